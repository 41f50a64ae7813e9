"""The non-negative matrix factorization (NMF) baseline."""

import warnings
from dataclasses import dataclass
from typing import Any, Self, override

import numpy as np
from sklearn import cluster, decomposition
from sklearn.exceptions import ConvergenceWarning

from clustering.core.arrays import find_unique_rows
from clustering.core.progress import Curve, MetricPoint, ProgressReporter
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor
from clustering.methods.base import Clusterer
from clustering.methods.baselines.settings import NMFSettings
from clustering.methods.fit import FitContext, FitResult
from clustering.methods.n_clusters import resolve_n_clusters
from clustering.methods.predictor import FittedModel, ModelState

RECONSTRUCTION_ERROR_CURVE = Curve("reconstruction_error", "Reconstruction error")
MIN_COMPONENTS = 2
STEPS_PER_REPORT = 10


@dataclass(frozen=True, eq=False)
class NMFModel(FittedModel):
    """Maps a sample to its coefficients in the factorization.

    Attributes:
        extractor: Computes the raw features.
        offset: Minimum of each raw feature, which is subtracted to make it non-negative.
        components: The matrix H, shape (n_components, n_raw_features).
    """

    extractor: FeatureExtractor
    offset: np.ndarray
    components: np.ndarray

    @override
    def transform(self, dataset: ImageSet) -> np.ndarray:
        non_negative = (self.extractor.transform(dataset) - self.offset).clip(min=0)
        return _solve_coefficients(non_negative, self.components)

    @override
    def get_state(self) -> ModelState:
        arrays = {**self.extractor.get_state(), "parts": self.components, "floor": self.offset}
        return ModelState(arrays)

    @classmethod
    @override
    def from_state(cls, state: ModelState, settings: Any, device: str) -> Self:
        extractor = FeatureExtractor.from_state(state.arrays, device)
        return cls(extractor, offset=state.arrays["floor"], components=state.arrays["parts"])


class NMF(Clusterer[NMFSettings], settings=NMFSettings):
    """scikit-learn's factorization X ≈ WH with K components, then k-means on the rows of W."""

    model_class = NMFModel

    @override
    def _fit(self, dataset: ImageSet, context: FitContext[NMFSettings]) -> FitResult:
        n_clusters, context = resolve_n_clusters(dataset, context)
        settings = context.settings
        stages = context.progress.split(features=1, factorization=8, kmeans=1)

        extractor = FeatureExtractor(settings.features, n_components=None, device=context.device)
        raw_features = extractor.fit_transform(dataset, stages["features"])
        offset = raw_features.min(axis=0)
        unique_rows = find_unique_rows(raw_features)
        non_negative = raw_features[unique_rows.indices] - offset

        components = _fit_components(
            non_negative, n_clusters, settings.steps, context.seed, stages["factorization"]
        )
        features = _solve_coefficients(non_negative, components)[unique_rows.inverse]
        validate_clusterable(features, n_clusters)

        kmeans = cluster.KMeans(n_clusters, n_init=10, random_state=context.seed)
        model = NMFModel(extractor, offset=offset, components=components)
        return FitResult(features=features, labels=kmeans.fit_predict(features), model=model)


def _fit_components(
    matrix: np.ndarray, n_clusters: int, step_count: int, seed: int, progress: ProgressReporter
) -> np.ndarray:
    """Factorize the non-negative `matrix`, and return H, shape (n_components, n_raw_features).

    scikit-learn's solver has no callback, so it is resumed every STEPS_PER_REPORT steps.
    """
    n_components = min(max(n_clusters, MIN_COMPONENTS), *matrix.shape)
    nmf = decomposition.NMF(n_components, init="nndsvda", tol=0, random_state=seed)
    coefficients = None
    components = None
    for completed_steps in range(0, step_count, STEPS_PER_REPORT):
        nmf.max_iter = min(STEPS_PER_REPORT, step_count - completed_steps)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            coefficients = nmf.fit_transform(matrix, W=coefficients, H=components)
        components = nmf.components_
        nmf.init = "custom"

        step = completed_steps + nmf.max_iter
        error = float(nmf.reconstruction_err_)
        point = MetricPoint(RECONSTRUCTION_ERROR_CURVE, axis="step", x=step, y=error)
        progress.update("Factorizing", step / step_count, point)
    return nmf.components_


def _solve_coefficients(matrix: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Return W for a fixed H, scaled as if H had unit rows so that its columns are comparable."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        coefficients, _, _ = decomposition.non_negative_factorization(
            matrix, H=components, n_components=len(components), update_H=False, tol=0
        )
    return coefficients * np.linalg.norm(components, axis=1)
