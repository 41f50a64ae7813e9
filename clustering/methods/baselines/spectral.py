"""The spectral clustering baseline."""

import warnings
from typing import override

import numpy as np
from sklearn.cluster import spectral_clustering

from clustering.core.arrays import find_unique_rows
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor
from clustering.methods.base import Clusterer
from clustering.methods.baselines.settings import SpectralSettings
from clustering.methods.fit import FitContext, FitResult
from clustering.methods.n_clusters import resolve_n_clusters
from clustering.methods.predictor import ExtractorModel
from clustering.neighbors.knn import find_neighbors

# ARPACK factorizes the Laplacian, which is fast only if the graph is small or nearly planar.
ARPACK_SAMPLE_LIMIT = 2000
ARPACK_MAX_FEATURES = 3


class Spectral(Clusterer[SpectralSettings], settings=SpectralSettings):
    """scikit-learn's normalized cut of the k-NN graph. Duplicate samples count once."""

    @override
    def _fit(self, dataset: ImageSet, context: FitContext[SpectralSettings]) -> FitResult:
        n_clusters, context = resolve_n_clusters(dataset, context)
        settings = context.settings
        stages = context.progress.split(features=1, partition=4)

        extractor = FeatureExtractor(settings.features, settings.components, device=context.device)
        features = extractor.fit_transform(dataset, stages["features"])
        validate_clusterable(features, n_clusters)

        unique_rows = find_unique_rows(features)
        unique_labels = _partition_knn_graph(
            features[unique_rows.indices], n_clusters, context.with_progress(stages["partition"])
        )
        labels = unique_labels[unique_rows.inverse]
        return FitResult(features=features, labels=labels, model=ExtractorModel(extractor))


def _partition_knn_graph(
    features: np.ndarray, n_clusters: int, context: FitContext[SpectralSettings]
) -> np.ndarray:
    """Return the cluster of each row of `features`, which must be unique."""
    n_samples, n_features = features.shape
    if n_clusters == 1:
        return np.zeros(n_samples, dtype=np.intp)
    if n_clusters == n_samples:
        return np.arange(n_samples)

    stages = context.progress.split(neighbors=1, eigenvectors=3)
    knn = find_neighbors(features, context.settings.neighbours, context.device, stages["neighbors"])

    stages["eigenvectors"].update("Partitioning the graph")
    use_arpack = n_samples < ARPACK_SAMPLE_LIMIT or n_features <= ARPACK_MAX_FEATURES
    # scikit-learn warns of a disconnected graph, which well-separated clusters produce.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return spectral_clustering(
            knn.to_adjacency(),
            n_clusters=n_clusters,
            eigen_solver="arpack" if use_arpack else "lobpcg",
            random_state=context.seed,
        )
