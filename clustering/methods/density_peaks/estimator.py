"""The `density-peaks` estimator."""

from dataclasses import dataclass
from typing import override

import numpy as np

from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor
from clustering.manifold.settings import TSNESettings
from clustering.methods.base import Clusterer
from clustering.methods.density_peaks.center_selection import (
    find_peaks_in_embedding,
    find_peaks_in_features,
)
from clustering.methods.density_peaks.settings import DensityPeaksSettings
from clustering.methods.fit import FitContext, FitResult
from clustering.methods.predictor import ExtractorModel


@dataclass(frozen=True, eq=False, kw_only=True)
class DensityPeaksResult(FitResult):
    """Adds the sample index of each cluster's center, shape (n_clusters,)."""

    center_indices: np.ndarray


class DensityPeaks(Clusterer[DensityPeaksSettings], settings=DensityPeaksSettings):
    """The centers are the K samples of largest γ or, without K, those that `rule` selects."""

    space: str

    @property
    def center_indices_(self) -> np.ndarray:
        """Sample index of each cluster's center, shape (n_clusters,)."""
        return self.result_.center_indices

    @override
    def computes_embedding(self, dataset: ImageSet) -> bool:
        represents_images = dataset.is_images or dataset.is_image_embeddings
        return self.space == "map" or (self.space == "auto" and represents_images)

    @override
    def _fit(self, dataset: ImageSet, context: FitContext[DensityPeaksSettings]) -> FitResult:
        settings = context.settings
        stages = context.progress.split(features=0.12, peaks=0.88)

        extractor = FeatureExtractor(
            settings.features, settings.components, normalize=True, device=context.device
        )
        features = extractor.fit_transform(dataset, stages["features"])
        validate_clusterable(features, context.n_clusters)

        peaks_context = context.with_progress(stages["peaks"])
        if self.computes_embedding(dataset):
            peaks = find_peaks_in_embedding(features, TSNESettings(), peaks_context)
        else:
            peaks = find_peaks_in_features(features, peaks_context)

        return DensityPeaksResult(
            features=features,
            labels=peaks.labels,
            model=ExtractorModel(extractor),
            embedding=peaks.embedding,
            decision_graph=peaks.decision_graph,
            center_indices=peaks.center_indices,
        )
