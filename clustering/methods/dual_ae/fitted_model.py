"""The trained networks that process new images, and their stored form."""

from dataclasses import dataclass
from typing import Self, override

import numpy as np
import torch

from clustering.core.arrays import add_prefix, select_by_prefix
from clustering.datasets.image_set import ImageSet
from clustering.methods.dual_ae.networks import Autoencoder, SpectralNet
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.methods.predictor import FittedModel, ModelState
from clustering.nn.batching import evaluation_mode
from clustering.nn.tensors import load_image_tensor

SPECTRAL_NET_PREFIX = "spectral."  # Of its keys in fitted.npz.


@dataclass(frozen=True, eq=False, kw_only=True)
class DualAutoencoderModel(FittedModel):
    """A trained dual autoencoder.

    Attributes:
        autoencoder: Computes the features, which are the latent vectors z.
        spectral_net: Assigns clusters, or is None if there was no joint training.
        image_size: The longer edge to which larger images are downscaled.
        device: The torch device of the networks.
    """

    autoencoder: Autoencoder
    spectral_net: SpectralNet | None
    image_size: int
    device: str

    @override
    def transform(self, dataset: ImageSet) -> np.ndarray:
        images = load_image_tensor(dataset, self.image_size, self.device)
        return self.autoencoder.encode_images(images).cpu().numpy()

    @override
    def assign_clusters(self, features: np.ndarray) -> np.ndarray | None:
        if self.spectral_net is None:
            return None
        z = torch.from_numpy(features).to(self.device)
        with evaluation_mode(self.spectral_net):
            return self.spectral_net.compute_log_membership(z).argmax(dim=1).cpu().numpy()

    @override
    def get_state(self) -> ModelState:
        arrays = {}
        if self.spectral_net is not None:
            arrays = add_prefix(self.spectral_net.get_state(), SPECTRAL_NET_PREFIX)
        return ModelState(arrays, weights=self.autoencoder.get_state())

    @classmethod
    @override
    def from_state(cls, state: ModelState, settings: DualAutoencoderSettings, device: str) -> Self:
        spectral_weights = select_by_prefix(state.arrays, SPECTRAL_NET_PREFIX)
        spectral_net = None
        if spectral_weights:
            spectral_net = SpectralNet.from_state(spectral_weights, settings).to(device)
        return cls(
            autoencoder=Autoencoder.from_state(state.weights, settings).to(device),
            spectral_net=spectral_net,
            image_size=settings.side,
            device=device,
        )
