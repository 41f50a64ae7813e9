"""The trained networks that process new images, and their stored form."""

from dataclasses import dataclass
from typing import Self, override

import numpy as np

from clustering.core.arrays import add_prefix, select_by_prefix
from clustering.datasets.image_set import ImageSet
from clustering.features.pca import PCAProjection
from clustering.methods.classifier_base import ClassifyingModel
from clustering.methods.osg_dbn.networks import DBNClassifier, DeepBeliefNetwork
from clustering.methods.osg_dbn.settings import SparseGroupDBNSettings
from clustering.methods.predictor import ModelState
from clustering.nn.tensors import load_image_tensor

CLASSIFIER_PREFIX = "tuned."  # Of its keys in fitted.npz.


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseGroupDBNModel(ClassifyingModel):
    """A pretrained network and its fine-tuned copy.

    Attributes:
        dbn: The network before fine-tuning, which computes the inputs of `projection`.
        classifier: Predicts an index into `classes`, or is None if there were no labels.
        device: The torch device of the networks.
    """

    dbn: DeepBeliefNetwork
    classifier: DBNClassifier | None
    device: str

    @override
    def transform(self, dataset: ImageSet) -> np.ndarray:
        images = load_image_tensor(dataset, self.dbn.settings.side, self.device)
        return self.projection.transform(self.dbn.extract_features(images))

    @override
    def classify(self, dataset: ImageSet) -> np.ndarray | None:
        if self.classifier is None:
            return None
        images = load_image_tensor(dataset, self.dbn.settings.side, self.device)
        return self.classes[self.classifier.predict(images)]

    @override
    def get_state(self) -> ModelState:
        arrays = self.get_common_arrays()
        if self.classifier is not None:
            arrays |= add_prefix(self.classifier.get_state(), CLASSIFIER_PREFIX)
        return ModelState(arrays, weights=self.dbn.get_state())

    @classmethod
    @override
    def from_state(cls, state: ModelState, settings: SparseGroupDBNSettings, device: str) -> Self:
        classes = state.arrays["classes"]
        classifier = None
        if len(classes):
            classifier_weights = select_by_prefix(state.arrays, CLASSIFIER_PREFIX)
            classifier = DBNClassifier.from_state(classifier_weights, settings).to(device)
        return cls(
            projection=PCAProjection.from_state(state.arrays),
            classes=classes,
            dbn=DeepBeliefNetwork.from_state(state.weights, settings).to(device),
            classifier=classifier,
            device=device,
        )
