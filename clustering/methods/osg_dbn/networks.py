"""The deep belief network, and the classifier that is fine-tuned from a copy of it (section 4)."""

import copy
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from clustering.core.arrays import ArrayDict
from clustering.methods.osg_dbn.rbm import RBM
from clustering.methods.osg_dbn.settings import SparseGroupDBNSettings
from clustering.nn.batching import apply_in_batches
from clustering.nn.serialization import export_state_dict, load_state_dict

# Attribute name -> name in stored runs, where they differ.
CLASSIFIER_STORED_NAMES = {"dbn": "stack"}


class DeepBeliefNetwork(nn.Module):
    """A stack of RBMs, each of which models the hidden probabilities of the one below.

    Args:
        image_shape: (channels, height, width). Pixel values are in [0, 1].
        settings: Determines the layer sizes and the penalties.
    """

    def __init__(self, image_shape: Sequence[int], settings: SparseGroupDBNSettings) -> None:
        super().__init__()
        self.image_shape = tuple(image_shape)
        self.settings = settings
        sizes = [math.prod(image_shape), *settings.layer_sizes]
        self.rbms = [RBM(n_visible, n_hidden, settings) for n_visible, n_hidden in pairwise(sizes)]
        self.layers = nn.Sequential(*self.rbms)
        self.register_buffer("input_shape", torch.tensor(self.image_shape))  # For `from_state`.

    @classmethod
    def from_state(cls, weights: ArrayDict, settings: SparseGroupDBNSettings) -> Self:
        """Rebuild the network from the result of `get_state`."""
        return load_state_dict(cls(weights["input_shape"].tolist(), settings), weights)

    def get_state(self) -> ArrayDict:
        """Return `input_shape`, and each RBM's arrays under the prefix `layers.INDEX.`."""
        return export_state_dict(self)

    def forward(self, images: Tensor) -> Tensor:
        """Return the top layer's hidden probabilities, shape (batch, n_hidden)."""
        return self.layers(images.flatten(start_dim=1))

    def extract_features(self, images: Tensor) -> np.ndarray:
        """Return the top layer's hidden probabilities for any number of uint8 images."""
        return apply_in_batches(self, images).cpu().numpy()

    def compute_layer_activations(self, images: Tensor) -> list[Tensor]:
        """Return the hidden probabilities of every layer, from bottom to top."""
        activations = []
        hidden = images.flatten(start_dim=1)
        for rbm in self.rbms:
            hidden = rbm(hidden)
            activations.append(hidden)
        return activations

    def compute_filters(self, layer_index: int) -> Tensor:
        """Project a layer's weights linearly to pixels, shape (n_hidden, channels, h, w)."""
        weight: Tensor = self.rbms[0].weight
        for rbm in self.rbms[1 : layer_index + 1]:
            weight = rbm.weight @ weight
        return weight.unflatten(dim=1, sizes=self.image_shape).clone()

    def reconstruct_images(self, images: Tensor) -> Tensor:
        """Propagate images up through every layer and down again."""
        return self._propagate_down(self(images), self.rbms)

    def sample_gibbs_chain(self, images: Tensor, recorded_steps: Sequence[int]) -> list[Tensor]:
        """Run the top RBM's Gibbs chain, with one chain starting from each image.

        Returns:
            For each of the increasing `recorded_steps`, the chains' states as images.
        """
        *lower_rbms, top_rbm = self.rbms
        visible = self.layers[:-1](images.flatten(start_dim=1))
        samples = []
        for step in range(1, recorded_steps[-1] + 1):
            probabilities = top_rbm.run_gibbs_step(visible)
            visible = torch.bernoulli(probabilities)
            if step in recorded_steps:
                samples.append(self._propagate_down(probabilities, lower_rbms))
        return samples

    def _propagate_down(self, hidden: Tensor, rbms: Sequence[RBM]) -> Tensor:
        """Decode the hidden probabilities of the last of `rbms` to images."""
        for rbm in reversed(rbms):
            hidden = rbm.decode(hidden)
        return hidden.unflatten(dim=1, sizes=self.image_shape)


class DBNClassifier(nn.Module):
    """A trainable copy of a pretrained network, followed by a linear output layer."""

    def __init__(self, dbn: DeepBeliefNetwork, n_classes: int) -> None:
        super().__init__()
        self.dbn = copy.deepcopy(dbn).requires_grad_()
        self.head = nn.Linear(in_features=dbn.settings.layer_sizes[-1], out_features=n_classes)

    @classmethod
    def from_state(cls, weights: ArrayDict, settings: SparseGroupDBNSettings) -> Self:
        """Rebuild a frozen classifier from the result of `get_state`."""
        dbn = DeepBeliefNetwork(weights["stack.input_shape"].tolist(), settings)
        classifier = cls(dbn, n_classes=len(weights["head.bias"]))
        return load_state_dict(classifier, weights, CLASSIFIER_STORED_NAMES)

    def get_state(self) -> ArrayDict:
        """Return the parameters and buffers under their stored names."""
        return export_state_dict(self, CLASSIFIER_STORED_NAMES)

    def forward(self, images: Tensor) -> Tensor:
        """Return the class logits, shape (batch, n_classes)."""
        return self.head(self.dbn(images))

    def predict(self, images: Tensor) -> np.ndarray:
        """Return the class index of each of any number of uint8 images."""
        return apply_in_batches(self, images).argmax(dim=1).cpu().numpy()
