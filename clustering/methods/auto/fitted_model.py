"""The fitted parts of `auto`, which map new samples to its features."""

from dataclasses import dataclass
from typing import Any, Self, override

import numpy as np

from clustering.core.arrays import add_prefix, select_by_prefix
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor
from clustering.features.pca import PCAProjection
from clustering.methods.auto.networks import SelfTrainingNetwork, load_network_images
from clustering.methods.predictor import FittedModel, ModelState

_JOINT_PCA_PREFIX = "joined."


@dataclass(frozen=True, eq=False)
class SelfTrainedEncoder:
    """The self-trained network, and the PCA of its joint features."""

    network: SelfTrainingNetwork
    pca: PCAProjection


@dataclass(frozen=True, eq=False)
class AutoModel(FittedModel):
    """The feature extractor, followed by `encoder` if self-training was accepted."""

    extractor: FeatureExtractor
    encoder: SelfTrainedEncoder | None = None

    @override
    def transform(self, dataset: ImageSet) -> np.ndarray:
        base_features = self.extractor.transform(dataset)
        if self.encoder is None:
            return base_features
        images = load_network_images(dataset, self.extractor)
        output = self.encoder.network.predict(images, base_features)
        return self.encoder.pca.transform(output.joint_features)

    @override
    def get_state(self) -> ModelState:
        arrays = self.extractor.get_state()
        if self.encoder is None:
            return ModelState(arrays)
        arrays |= add_prefix(self.encoder.pca.get_state(), _JOINT_PCA_PREFIX)
        return ModelState(arrays, weights=self.encoder.network.get_state())

    @classmethod
    @override
    def from_state(cls, state: ModelState, settings: Any, device: str) -> Self:
        extractor = FeatureExtractor.from_state(state.arrays, device, settings.local_weights)
        if not state.weights:
            return cls(extractor)
        encoder = SelfTrainedEncoder(
            network=SelfTrainingNetwork.from_state(state.weights).to(device),
            pca=PCAProjection.from_state(select_by_prefix(state.arrays, _JOINT_PCA_PREFIX)),
        )
        return cls(extractor, encoder)
