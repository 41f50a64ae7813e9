"""Processing new samples with a fitted model, whether it was just trained or is stored in a run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self, override

import numpy as np

from clustering.core.arrays import ArrayDict
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor
from clustering.methods.input_format import InputFormat
from clustering.neighbors.knn import query_neighbors


@dataclass(frozen=True, eq=False)
class ModelState:
    """A fitted model as arrays. The keys are part of the stored run format.

    Attributes:
        arrays: The content of fitted.npz.
        weights: The content of weights.safetensors, which model views read too.
    """

    arrays: ArrayDict
    weights: ArrayDict = field(default_factory=dict)


class FittedModel(ABC):
    """The trained parts of a method."""

    @abstractmethod
    def transform(self, dataset: ImageSet) -> np.ndarray:
        """Return the feature vectors of new samples, shape (n_samples, n_features)."""

    def assign_clusters(self, features: np.ndarray) -> np.ndarray | None:
        """Return each feature vector's cluster, or None to use the nearest fitted sample's."""
        return None

    def classify(self, dataset: ImageSet) -> np.ndarray | None:
        """Return the class of each sample, or None if the model has no trained classifier."""
        return None

    @abstractmethod
    def get_state(self) -> ModelState:
        """Return all that `from_state` needs."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: ModelState, settings: Any, device: str) -> Self:
        """Rebuild the model from its state and the settings that it was trained with."""


@dataclass(frozen=True, eq=False)
class ExtractorModel(FittedModel):
    """The model of a method whose only fitted part is its feature extractor."""

    extractor: FeatureExtractor

    @override
    def transform(self, dataset: ImageSet) -> np.ndarray:
        return self.extractor.transform(dataset)

    @override
    def get_state(self) -> ModelState:
        return ModelState(self.extractor.get_state())

    @classmethod
    @override
    def from_state(cls, state: ModelState, settings: Any, device: str) -> Self:
        return cls(FeatureExtractor.from_state(state.arrays, device))


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """A fitted model, with the clustering that it assigns new samples to.

    Attributes:
        model: The method's trained parts.
        input_format: The format that new samples are converted to.
        features: Features of the fitted samples, shape (n_samples, n_features).
        labels: Cluster index of each fitted sample, shape (n_samples,).
        device: The torch device that `model` is on.
    """

    model: FittedModel
    input_format: InputFormat
    features: np.ndarray
    labels: np.ndarray
    device: str

    @classmethod
    def from_state(
        cls,
        model_class: type[FittedModel],
        state: ModelState,
        settings: Any,
        *,
        features: np.ndarray,
        labels: np.ndarray,
        device: str,
    ) -> Self:
        """Rebuild the predictor of a stored run, on a `device` that is available."""
        return cls(
            model=model_class.from_state(state, settings, device),
            input_format=InputFormat.from_state(state.arrays),
            features=features,
            labels=labels,
            device=device,
        )

    def get_state(self) -> ModelState:
        """Return all that `from_state` needs besides the settings, features and labels."""
        state = self.model.get_state()
        return replace(state, arrays=self.input_format.get_state() | state.arrays)

    def convert_samples(self, X: Any) -> ImageSet:
        """Return new samples in the fitted format, with any warnings as their `notes`."""
        return self.input_format.convert_samples(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return the feature vectors of new samples, shape (n_samples, n_features)."""
        return self.model.transform(self.convert_samples(X))

    def assign_clusters(self, features: np.ndarray) -> np.ndarray:
        """Return the cluster index of each feature vector, shape (n_samples,)."""
        labels = self.model.assign_clusters(features)
        if labels is not None:
            return labels
        nearest = query_neighbors(self.features, features, k=1, device=self.device)
        return self.labels[nearest.indices[:, 0]]

    def classify(self, X: Any) -> np.ndarray | None:
        """Return the class of each new sample, or None if there is no trained classifier."""
        return self.model.classify(self.convert_samples(X))
