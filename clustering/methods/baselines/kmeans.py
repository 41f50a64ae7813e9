"""The k-means baseline."""

from dataclasses import dataclass
from typing import Any, Self, override

import numpy as np
from sklearn import cluster
from sklearn.metrics import pairwise_distances_argmin

from clustering.core.progress import Curve, MetricPoint, ProgressReporter
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor
from clustering.methods.base import Clusterer
from clustering.methods.baselines.settings import KMeansSettings
from clustering.methods.fit import FitContext, FitResult
from clustering.methods.n_clusters import resolve_n_clusters
from clustering.methods.predictor import ExtractorModel, ModelState

INERTIA_CURVE = Curve("inertia", "Inertia (the lowest is kept)")


@dataclass(frozen=True, eq=False)
class KMeansModel(ExtractorModel):
    """Assigns a sample to the nearest of `centroids`, shape (n_clusters, n_features)."""

    centroids: np.ndarray

    @override
    def assign_clusters(self, features: np.ndarray) -> np.ndarray:
        return pairwise_distances_argmin(features, self.centroids)

    @override
    def get_state(self) -> ModelState:
        return ModelState({**self.extractor.get_state(), "means": self.centroids})

    @classmethod
    @override
    def from_state(cls, state: ModelState, settings: Any, device: str) -> Self:
        extractor = FeatureExtractor.from_state(state.arrays, device)
        return cls(extractor, centroids=state.arrays["means"])


class KMeans(Clusterer[KMeansSettings], settings=KMeansSettings):
    """scikit-learn's k-means, on points or on the principal components of images."""

    model_class = KMeansModel

    @override
    def _fit(self, dataset: ImageSet, context: FitContext[KMeansSettings]) -> FitResult:
        n_clusters, context = resolve_n_clusters(dataset, context)
        settings = context.settings
        stages = context.progress.split(features=3, kmeans=7)

        extractor = FeatureExtractor(settings.features, settings.components, device=context.device)
        features = extractor.fit_transform(dataset, stages["features"])
        validate_clusterable(features, n_clusters)

        kmeans = _fit_best_kmeans(
            features, n_clusters, settings.restarts, context.seed, stages["kmeans"]
        )
        model = KMeansModel(extractor, centroids=kmeans.cluster_centers_)
        return FitResult(features=features, labels=kmeans.labels_, model=model)


def _fit_best_kmeans(
    features: np.ndarray, n_clusters: int, n_init: int, seed: int, progress: ProgressReporter
) -> cluster.KMeans:
    """Return the fit of lowest inertia. Unlike scikit-learn's `n_init`, this reports each one."""
    random_state = np.random.RandomState(seed)
    candidates = []
    for restart in range(1, n_init + 1):
        kmeans = cluster.KMeans(n_clusters, n_init=1, random_state=random_state).fit(features)
        candidates.append(kmeans)
        point = MetricPoint(INERTIA_CURVE, axis="restart", x=restart, y=kmeans.inertia_)
        progress.update("Running k-means", restart / n_init, point)
    return min(candidates, key=lambda candidate: candidate.inertia_)
