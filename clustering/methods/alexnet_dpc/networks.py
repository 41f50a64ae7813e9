"""The feature network f_θ of section 1.3: a convolutional backbone and fully connected layers."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clustering.core.arrays import ArrayDict, add_prefix, sample_indices, select_by_prefix
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.exceptions import TrainingError
from clustering.features.oriented_gradients import pool_feature_maps
from clustering.methods.alexnet_dpc.backbones import (
    apply_weight_normalization,
    build_alexnet_convolutions,
    build_alexnet_dense_layers,
    build_resnet18_convolutions,
    build_resnet18_dense_layers,
)
from clustering.methods.alexnet_dpc.initialization import apply_small_initialization
from clustering.methods.alexnet_dpc.pretrained import load_pretrained_weights
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.methods.predictor import ModelState
from clustering.nn.batching import apply_in_batches, evaluation_mode
from clustering.nn.devices import select_memory_format
from clustering.nn.serialization import export_state_dict, load_state_dict
from clustering.nn.tensors import IMAGENET_MEAN, IMAGENET_STD

# With random weights, the input statistics are estimated from this many images.
STATISTICS_SAMPLE_SIZE = 1000
MIN_INPUT_STD = 1e-3
MAX_FEATURE_MAGNITUDE = 1e8  # A larger feature means that training has diverged.

_BACKBONE_STORED_NAMES = {"std": "spread"}
_DENSE_PREFIX = "dense."


class Backbone(nn.Module):
    """Input standardization and the convolutional layers, for images with values in [0, 1].

    Args:
        image_shape: (channels, height, width) of the images. A pretrained backbone resizes them,
            and repeats a single channel.
        settings: They select the architecture. Weight normalization is not applied here.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, image_shape: Sequence[int], settings: AlexNetDensityPeaksSettings) -> None:
        super().__init__()
        self.shape = list(image_shape)  # of the first layer's input
        if settings.has_pretrained_weights:
            self.shape = [3, settings.image_size, settings.image_size]
        in_channels = self.shape[0]

        if settings.backbone == "alexnet":
            self.layers = build_alexnet_convolutions(
                self.shape, width=settings.width_multiplier, use_lrn=settings.lrn
            )
        else:
            self.layers = build_resnet18_convolutions(in_channels, use_lrn=settings.lrn)

        # A random filter whose weights sum to zero is an edge detector.
        first_filters = self.layers[0].get_parameter("weight").data
        first_filters -= first_filters.mean(dim=(1, 2, 3), keepdim=True)

        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN[:in_channels])[:, None, None])
        self.register_buffer("std", torch.tensor(IMAGENET_STD[:in_channels])[:, None, None])
        # A buffer, so that stored weights can rebuild the network.
        self.register_buffer("input_shape", torch.tensor(self.shape))

    def forward(self, images: Tensor) -> Tensor:
        """Return the last layer's flattened feature maps, shape (batch, n_features)."""
        return self.layers(self._standardize_input(images)).flatten(start_dim=1)

    def extract_first_layer_features(self, images: Tensor) -> Tensor:
        """Return the first layer's pooled feature maps, shape (batch, n_features)."""
        feature_maps = self.layers[0](self._standardize_input(images)).relu()
        return pool_feature_maps(feature_maps)

    def fit_input_statistics(self, images: Tensor) -> None:
        """Replace ImageNet's mean and standard deviation by those of the uint8 `images`."""
        sample = images[sample_indices(len(images), STATISTICS_SAMPLE_SIZE)].cpu() / 255
        self.mean.copy_(sample.mean(dim=(0, 2, 3))[:, None, None])
        self.std.fill_(sample.std().clamp_min(MIN_INPUT_STD))

    def get_state(self) -> ArrayDict:
        """Return the weights under their stored keys."""
        return export_state_dict(self, _BACKBONE_STORED_NAMES)

    @classmethod
    def from_state(cls, weights: ArrayDict, settings: AlexNetDensityPeaksSettings) -> Self:
        """Rebuild the backbone from `get_state`'s weights, for inference on the CPU."""
        backbone = cls(weights["input_shape"].tolist(), settings)
        if settings.weight_norm:
            apply_weight_normalization(backbone)
        return load_state_dict(backbone, weights, _BACKBONE_STORED_NAMES)

    def _standardize_input(self, images: Tensor) -> Tensor:
        input_size = self.shape[1:]
        if list(images.shape[2:]) != input_size:
            images = F.interpolate(images, size=input_size, mode="bilinear")
        standardized = (images - self.mean) / self.std
        return standardized.contiguous(memory_format=select_memory_format(images.device))


class PseudoLabelNetwork(nn.Module):
    """The network without its output layer. Create it by `from_images` or `from_state`.

    Its methods take the output of `prepare_inputs`, so that a frozen backbone runs only once.

    Attributes:
        backbone: The convolutional layers.
        dense: The hidden fully connected layers.
        completed_steps: The number of training steps so far.
    """

    def __init__(self, backbone: Backbone, settings: AlexNetDensityPeaksSettings) -> None:
        super().__init__()
        self.settings = settings
        self.completed_steps = 0
        self.backbone = backbone
        if settings.backbone == "alexnet":
            in_features = backbone(torch.zeros(1, *backbone.shape)).numel()
            self.dense = build_alexnet_dense_layers(in_features, width=settings.width_multiplier)
        else:
            self.dense = build_resnet18_dense_layers()

    @classmethod
    def from_images(cls, images: Tensor, settings: AlexNetDensityPeaksSettings) -> Self:
        """Create an untrained network on the CPU for uint8 `images`, (n, channels, h, w)."""
        network = cls(Backbone(images.shape[1:], settings), settings)
        if settings.has_pretrained_weights:
            load_pretrained_weights(network.backbone.layers, network.dense, settings)
        else:
            network.backbone.fit_input_statistics(images)
        if settings.initialization == "small":
            apply_small_initialization(network)
        if settings.weight_norm:
            apply_weight_normalization(network)
        return network

    @property
    def n_features(self) -> int:
        """The size of the last hidden layer."""
        linear_layers = [layer for layer in self.dense if isinstance(layer, nn.Linear)]
        return linear_layers[-1].out_features

    def get_first_filters(self) -> Tensor:
        """Return the first layer's weights w, shape (n_filters, channels, size, size)."""
        return cast(Tensor, self.backbone.layers[0].weight).detach()

    def prepare_inputs(self, images: Tensor, progress: ProgressReporter = NULL_PROGRESS) -> Tensor:
        """Return the uint8 `images` or, if the backbone is frozen, its output for them."""
        if not self.settings.is_backbone_frozen:
            return images
        with evaluation_mode(self):
            return apply_in_batches(self.backbone, images, progress, self.backbone.shape)

    def forward(self, batch: Tensor) -> Tensor:
        """Map images in [0, 1], or a frozen backbone's output, to shape (batch, n_features)."""
        if self.settings.is_backbone_frozen:
            return self.dense(batch)
        return self.dense(self.backbone(batch))

    def extract_features(
        self, inputs: Tensor, progress: ProgressReporter = NULL_PROGRESS
    ) -> np.ndarray:
        """Return the features that are clustered, shape (n_samples, n_features).

        These are the last hidden layer's activations. While the weights are random, the first
        layer's are used instead, because each further random layer loses information.

        Raises:
            TrainingError: If the features have diverged.
        """
        has_random_weights = self.completed_steps == 0 and not self.settings.has_pretrained_weights
        extract = self.backbone.extract_first_layer_features if has_random_weights else self
        with evaluation_mode(self):
            if self.settings.is_backbone_frozen:
                features = self(inputs)
            else:
                features = apply_in_batches(extract, inputs, progress, self.backbone.shape)
        if not features.abs().max() < MAX_FEATURE_MAGNITUDE:  # Also true of NaN.
            raise TrainingError.from_divergence("the features grew without bound")
        return features.cpu().numpy()

    def get_state(self) -> ModelState:
        """Return the backbone as the weights, which model views read, and the rest as arrays."""
        arrays = add_prefix(export_state_dict(self.dense), _DENSE_PREFIX)
        return ModelState({**arrays, "steps": self.completed_steps}, self.backbone.get_state())

    @classmethod
    def from_state(cls, state: ModelState, settings: AlexNetDensityPeaksSettings) -> Self:
        """Rebuild the network from `get_state`'s output, for inference on the CPU."""
        network = cls(Backbone.from_state(state.weights, settings), settings)
        if settings.weight_norm:
            apply_weight_normalization(network.dense)
        load_state_dict(network.dense, select_by_prefix(state.arrays, _DENSE_PREFIX))
        network.completed_steps = int(state.arrays["steps"])
        return network
