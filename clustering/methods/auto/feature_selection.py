"""The choice of `auto`'s features: each candidate is scored on a sample, without labels."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from sklearn.cluster import KMeans

from clustering.cluster.partition_quality import compute_modularity
from clustering.core.arrays import find_unique_rows, normalize_rows, sample_indices
from clustering.core.progress import ProgressReporter
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import DownloadError
from clustering.features.backbone import Backbone
from clustering.features.extractor import (
    PRETRAINED_VECTOR_WEIGHTS,
    FeatureExtractor,
    FeatureType,
    fit_object_cropper,
)
from clustering.methods.auto.settings import AutoClusterSettings, is_grayscale_thumbnail
from clustering.methods.fit import FitContext
from clustering.neighbors.knn import find_neighbors

MIN_COMPONENTS = 2
DEFAULT_FEATURE_TYPE = FeatureType.PRETRAINED_LAYERS

# The score partitions the k-NN graph of a sample into a fixed number of parts.
SELECTION_SAMPLE_SIZE = 1000
SCORE_NEIGHBOR_COUNT = 15
SCORE_PART_COUNT = 16
SCORE_KMEANS_N_INIT = 3
MIN_SCORED_SAMPLES = 100  # With fewer, the scores are mostly noise.

# Empirical constants. docs/auto.md lists the development datasets.
# Gradients suffice for thumbnails whose nearest neighbors are this similar. A smaller sample has
# too few near neighbors to tell.
SUFFICIENT_NEIGHBOR_SIMILARITY = 0.78
MIN_SAMPLES_FOR_SUFFICIENCY_TEST = 500
# Gradients and the image center discard much of an image, so they must win by this margin.
SELECTION_MARGIN = 0.025

type AutoContext = FitContext[AutoClusterSettings]


@dataclass(frozen=True, eq=False)
class FeatureSelection:
    """The chosen features.

    Attributes:
        extractor: Their extractor.
        scores: The score of each candidate that was tried.
        neighbor_similarity: The similarity that showed that gradients suffice, if it did.
        download_error: Why the pretrained candidates could not be tried, if that is so.
        sample_features: Their values for the scored sample, to which `extractor` is then fitted.
    """

    extractor: FeatureExtractor
    scores: dict[FeatureType, float] = field(default_factory=dict)
    neighbor_similarity: float | None = None
    download_error: DownloadError | None = None
    sample_features: np.ndarray | None = None

    def fit_transform(self, dataset: ImageSet, progress: ProgressReporter) -> np.ndarray:
        """Fit `extractor` to `dataset`, unless that was the sample, and return its features."""
        unique_rows = dataset.unique_rows
        if self.sample_features is None or len(self.sample_features) < len(unique_rows.indices):
            return self.extractor.fit_transform(dataset, progress)
        return self.sample_features[unique_rows.inverse]


def select_features(dataset: ImageSet, context: AutoContext) -> FeatureSelection:
    """Return the candidate of the highest score, among those that the settings allow.

    Raises:
        DownloadError: The settings allow only pretrained features, and the weights are missing.
    """
    source = context.settings.feature_source
    if not dataset.is_images:
        return FeatureSelection(build_extractor(FeatureType.PRETRAINED, dataset, context))
    if context.settings.ignore_orientation:
        return FeatureSelection(build_extractor(FeatureType.ROTATION_INVARIANT, dataset, context))
    if source in ("gradients", "pixels"):
        return FeatureSelection(build_extractor(FeatureType(source), dataset, context))

    unique_indices = dataset.unique_rows.indices
    sample = dataset.take(
        unique_indices[sample_indices(len(unique_indices), SELECTION_SAMPLE_SIZE)]
    )
    if source == "pretrained":
        return _compare_with_pretrained([], sample, context)

    gradients = build_extractor(FeatureType.GRADIENTS, dataset, context)
    if is_grayscale_thumbnail(dataset.sample_shape):
        if len(sample) < MIN_SAMPLES_FOR_SUFFICIENCY_TEST or context.n_clusters == 1:
            return FeatureSelection(gradients)
        raw_extractor = FeatureExtractor(
            FeatureType.GRADIENTS, None, device=context.device, cropper=gradients.cropper
        )
        similarity = measure_neighbor_similarity(raw_extractor.transform(sample), context.device)
        if similarity >= SUFFICIENT_NEIGHBOR_SIMILARITY:
            return FeatureSelection(gradients, neighbor_similarity=similarity)
    try:
        return _compare_with_pretrained([gradients], sample, context)
    except DownloadError as error:
        return FeatureSelection(gradients, download_error=error)


def measure_neighbor_similarity(features: np.ndarray, device: str) -> float:
    """Return the median cosine similarity of a sample to its nearest neighbor, after centering.

    Gradients compare images position by position. That works if similar images are aligned, as
    digits are, and then each has a close match.
    """
    directions = normalize_rows(features - features.mean(axis=0))
    distances = find_neighbors(directions, 1, device).distances
    return float(1 - np.median(distances) ** 2 / 2)


def score_features(features: np.ndarray, device: str) -> float:
    """Return the modularity of a spectral partition of the features' k-NN graph.

    Unlike the silhouette, it depends only on the neighbors, so feature spaces can be compared.

    Args:
        features: Shape (n_samples, n_features), for about a thousand samples.
        device: Torch device for the neighbor search.
    """
    features = features[find_unique_rows(features).indices]
    if len(features) < MIN_SCORED_SAMPLES:  # The features ignore how most of the images differ.
        return 0.0
    adjacency = find_neighbors(features, SCORE_NEIGHBOR_COUNT, device).to_adjacency()
    kmeans = KMeans(SCORE_PART_COUNT, n_init=SCORE_KMEANS_N_INIT, random_state=0)
    labels = kmeans.fit_predict(_compute_spectral_embedding(adjacency))
    return compute_modularity(labels, adjacency, resolution=1)


def build_extractor(
    feature_type: FeatureType, dataset: ImageSet, context: AutoContext
) -> FeatureExtractor:
    """Return an unfitted extractor of `feature_type`."""
    settings = context.settings
    n_components = settings.components
    cropper = None
    if feature_type in PRETRAINED_VECTOR_WEIGHTS:
        # Half the components, but at least two for each requested cluster.
        n_components = max(MIN_COMPONENTS, n_components // 2, 2 * (context.n_clusters or 0))
    elif settings.framing:
        cropper = fit_object_cropper(dataset)

    return FeatureExtractor(
        feature_type,
        n_components,
        normalize=True,
        device=context.device,
        pretrained_image_size=settings.photo_side,
        backbone=Backbone(settings.backbone_name, settings.local_weights),
        cropper=cropper,
    )


def _compare_with_pretrained(
    other_candidates: list[FeatureExtractor], sample: ImageSet, context: AutoContext
) -> FeatureSelection:
    candidates = {
        feature_type: build_extractor(feature_type, sample, context)
        for feature_type in PRETRAINED_VECTOR_WEIGHTS
    }
    batches = candidates[DEFAULT_FEATURE_TYPE].iter_record_batches(sample, context.progress)
    records = np.concatenate(list(batches))
    if len(sample) < MIN_SCORED_SAMPLES:
        return FeatureSelection(candidates[DEFAULT_FEATURE_TYPE])

    context.progress.update("Comparing features", 1)
    features = {
        feature_type: extractor.fit_transform_records(records)
        for feature_type, extractor in candidates.items()
    }
    for extractor in other_candidates:
        candidates[extractor.feature_type] = extractor
        features[extractor.feature_type] = extractor.fit_transform(sample)
    scores = {
        feature_type: score_features(values, context.device)
        for feature_type, values in features.items()
    }
    general_type = max(DEFAULT_FEATURE_TYPE, FeatureType.PRETRAINED, key=scores.__getitem__)
    best_type = max(scores, key=scores.__getitem__)
    is_clear_winner = scores[best_type] > scores[general_type] + SELECTION_MARGIN
    winner = best_type if is_clear_winner else general_type
    return FeatureSelection(candidates[winner], scores, sample_features=features[winner])


def _compute_spectral_embedding(adjacency: sparse.csr_matrix) -> np.ndarray:
    """Return the leading eigenvectors of the normalized adjacency, with rows of unit length.

    A dense solver is used, because the repeated eigenvalues of a disconnected graph defeat ARPACK.
    """
    weights = adjacency.toarray().astype(np.float32)
    scales = weights.sum(axis=1) ** -0.5
    leading_indices = (len(weights) - SCORE_PART_COUNT, len(weights) - 1)
    _, eigenvectors = eigh(scales[:, None] * weights * scales, subset_by_index=leading_indices)
    return normalize_rows(eigenvectors)
