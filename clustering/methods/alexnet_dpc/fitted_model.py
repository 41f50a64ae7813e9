"""The fitted parts of `alexnet-dpc`, which map new images to the last round's features."""

from dataclasses import dataclass, replace
from typing import Any, Self, override

import numpy as np

from clustering.datasets.image_set import ImageSet
from clustering.features.pca import PCAProjection
from clustering.methods.alexnet_dpc.networks import PseudoLabelNetwork
from clustering.methods.predictor import FittedModel, ModelState
from clustering.nn.tensors import load_image_tensor


@dataclass(frozen=True, eq=False)
class AlexNetModel(FittedModel):
    """The trained network, which is on `device`, and the PCA of its features."""

    network: PseudoLabelNetwork
    pca: PCAProjection
    device: str

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        # Torch cannot pickle a layer with weight normalization, so pickle the stored form.
        return type(self).from_state, (self.get_state(), self.network.settings, self.device)

    @override
    def transform(self, dataset: ImageSet) -> np.ndarray:
        images = load_image_tensor(dataset, self.network.settings.image_size, self.device)
        raw_features = self.network.extract_features(self.network.prepare_inputs(images))
        return self.pca.transform(raw_features)

    @override
    def get_state(self) -> ModelState:
        state = self.network.get_state()
        return replace(state, arrays=self.pca.get_state() | state.arrays)

    @classmethod
    @override
    def from_state(cls, state: ModelState, settings: Any, device: str) -> Self:
        network = PseudoLabelNetwork.from_state(state, settings).to(device)
        return cls(network, PCAProjection.from_state(state.arrays), device)
