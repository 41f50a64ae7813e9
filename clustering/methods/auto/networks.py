"""The small convolutional network that `auto` trains on its own pseudo-labels."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from clustering.core.arrays import ArrayDict, normalize_rows
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor
from clustering.nn.batching import apply_in_batches, evaluation_mode
from clustering.nn.devices import select_memory_format
from clustering.nn.serialization import export_state_dict, load_state_dict

MAX_IMAGE_SIZE = 32
HIDDEN_SIZE = 128
# The two strided convolutions and the pooling each halve the height and width.
DOWNSAMPLING_FACTOR = 8
# Weight of the extractor's features, relative to the learned ones, in the joint features.
BASE_FEATURE_WEIGHT = 0.7

_STORED_NAMES = {
    "features": "body",
    "classifier": "head",
    "architecture": "sizes",
    "background": "ground",
}


class NetworkOutput(NamedTuple):
    """The result of inference.

    Attributes:
        joint_features: The learned features followed by the extractor's. Keeping the latter
            preserves the true neighbors of an image that the network has only memorized.
        labels: The predicted cluster of each image, shape (n_samples,).
    """

    joint_features: np.ndarray
    labels: np.ndarray


class SelfTrainingNetwork(nn.Module):
    """Three convolutional blocks, a hidden layer and a linear classifier.

    Args:
        input_shape: (channels, height, width) of the images, whose values are in [0, 1].
        base_channels: Number of filters in the first block; each later block doubles it.
        n_clusters: Number of outputs of the classifier.
    """

    architecture: Tensor  # The arguments, so that stored weights can rebuild the network.
    background: Tensor  # The intensity that is subtracted from the input.

    def __init__(self, input_shape: Sequence[int], base_channels: int, n_clusters: int) -> None:
        super().__init__()
        in_channels, height, width = input_shape
        channels = [base_channels, 2 * base_channels, 4 * base_channels]
        output_height = math.ceil(height / DOWNSAMPLING_FACTOR)
        output_width = math.ceil(width / DOWNSAMPLING_FACTOR)
        self.features = nn.Sequential(
            nn.Conv2d(in_channels, channels[0], kernel_size=5, stride=2, padding=2, bias=False),
            nn.BatchNorm2d(channels[0]),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels[0], channels[1], kernel_size=3, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(channels[1]),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels[1], channels[2], kernel_size=3, stride=1, padding=1, bias=False),
            nn.BatchNorm2d(channels[2]),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(kernel_size=2, ceil_mode=True),
            nn.Flatten(),
            nn.Linear(channels[2] * output_height * output_width, HIDDEN_SIZE),
            nn.BatchNorm1d(HIDDEN_SIZE),
            nn.ReLU(),
        )
        self.classifier = nn.Linear(HIDDEN_SIZE, n_clusters)
        architecture = torch.tensor([*input_shape, base_channels, n_clusters])
        self.register_buffer("architecture", architecture)
        self.register_buffer("background", torch.zeros(()))

    @property
    def image_size(self) -> list[int]:
        """The (height, width) of the input."""
        return self.architecture[1:3].tolist()

    @property
    def first_layer_weight(self) -> Tensor:
        """The first convolution's filters, shape (base_channels, channels, 5, 5)."""
        return self.get_parameter("features.0.weight")

    def forward(self, images: Tensor) -> Tensor:
        """Return the hidden layer's activations, shape (batch, HIDDEN_SIZE)."""
        centered = images - self.background
        return self.features(centered.contiguous(memory_format=select_memory_format(images.device)))

    def extract_features(self, images: Tensor) -> Tensor:
        """Return the hidden layer's activations for uint8 `images`, in evaluation mode."""
        with evaluation_mode(self):
            return apply_in_batches(self, images)

    def predict(self, images: Tensor, base_features: np.ndarray) -> NetworkOutput:
        """Run inference on uint8 `images`, whose features from the extractor are given too."""
        hidden = self.extract_features(images)
        labels = self.classifier(hidden).argmax(dim=1).cpu().numpy()
        learned_features = normalize_rows(hidden.cpu().numpy())
        joint_features = np.hstack([learned_features, BASE_FEATURE_WEIGHT * base_features])
        return NetworkOutput(joint_features, labels)

    def get_state(self) -> ArrayDict:
        """Return the weights under their stored keys."""
        return export_state_dict(self, _STORED_NAMES)

    @classmethod
    def from_state(cls, weights: ArrayDict) -> Self:
        """Rebuild the network from `get_state`'s weights, for inference on the CPU."""
        *input_shape, base_channels, n_clusters = weights["sizes"].tolist()
        return load_state_dict(cls(input_shape, base_channels, n_clusters), weights, _STORED_NAMES)


def load_network_images(dataset: ImageSet, extractor: FeatureExtractor) -> Tensor:
    """Return the images as uint8, cropped as `extractor` crops them, shape (n, channels, h, w)."""
    batches = extractor.iter_image_batches(dataset, MAX_IMAGE_SIZE)
    return torch.cat([(255 * batch).round().byte() for batch in batches])
