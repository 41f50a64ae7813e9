"""Choosing the partition of an embedding, and the number of clusters, without labels.

Merged density peaks suit well-separated clusters, and k-means suits overlapping ones. All labels
in this module are of the graph's unique samples.
"""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from clustering.cluster.embedding_graph import EmbeddingGraph
from clustering.cluster.graph_merging import score_merge_levels
from clustering.cluster.label_smoothing import smooth_labels_by_knn
from clustering.cluster.partition_quality import (
    SILHOUETTE_SAMPLE_SIZE,
    compute_conductance,
    compute_modularity,
    is_well_separated,
)
from clustering.cluster.partitioning import (
    QUICK_KMEANS_N_INIT,
    is_peak_partition_preferred,
    partition_by_kmeans,
)
from clustering.cluster.peak_prominence import find_peak_groups
from clustering.cluster.tendency import has_cluster_tendency, is_continuum
from clustering.core.arrays import compute_centroids
from clustering.core.progress import Curve, MetricPoint, ProgressReporter
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.methods.fit import FitContext
from clustering.metrics.silhouette import SilhouetteScorer

K_SCORE_CURVE = Curve("k_score", "Separation score of each K")

# Empirical constants. docs/auto.md lists the development datasets.
MAX_DENSITY_DIMENSIONS = 10  # Points with more dimensions are partitioned in their embedding.
# The best levels of peak merging are scored again, with these additional terms.
CANDIDATE_LEVEL_COUNT = 5
FEATURE_SILHOUETTE_WEIGHT = 1.5
CONDUCTANCE_WEIGHT = 0.5
# For overlapping clusters, k-means is scored for up to this many values of K.
KMEANS_CANDIDATE_COUNT = 20
MODULARITY_WEIGHT = 2
PLATEAU_TOLERANCE = 0.04  # Values of K within this of the best score are equally good.
ALTERNATIVE_COUNT = 3
MIN_PEAK_MARGIN = 0.05  # Of the separation score; a smaller one varies with the seed.
# k-means replaces merged peaks if its modularity plus its weighted silhouette is this much higher.
REPLACEMENT_MARGIN = 0.025
REPLACEMENT_SILHOUETTE_WEIGHT = 3
# The continuum test divides the data into this many segments.
CONTINUUM_SEGMENT_COUNT = 6
LDA_ITERATION_COUNT = 10
LDA_SHRINKAGE = 0.2


class PartitionAlgorithm(Enum):
    """The algorithm that produced a partition."""

    MERGED_PEAKS = auto()
    PROMINENT_PEAKS = auto()  # of the points themselves, instead of their embedding
    KMEANS = auto()
    KMEANS_WITH_LDA = auto()  # chosen automatically for overlapping clusters
    FEATURE_KMEANS_WITH_LDA = auto()  # of the features, instead of their embedding


@dataclass(frozen=True, eq=False)
class SelectedPartition:
    """The chosen partition.

    Attributes:
        labels: Cluster index of each unique sample, shape (n_unique,).
        algorithm: What produced it.
        alternative_n_clusters: The next-best values of K, if K was estimated.
    """

    labels: np.ndarray
    algorithm: PartitionAlgorithm
    alternative_n_clusters: list[int] = field(default_factory=list)


def select_partition(
    graph: EmbeddingGraph,
    context: FitContext[AutoClusterSettings],
    *,
    is_point_cloud: bool = False,
) -> SelectedPartition:
    """Partition the embedding into `context.n_clusters` clusters, or an estimated number.

    Args:
        graph: The embedding and the k-NN graph of the features.
        context: The parameters of the fit.
        is_point_cloud: Whether the features are the user's points, and not those of images.
    """
    if context.n_clusters is not None:
        return _partition_with_n_clusters(graph, context.n_clusters, context)
    if graph.is_low_dimensional or (is_point_cloud and _suits_density_estimation(graph)):
        return _partition_points(graph, context)
    return _estimate_n_clusters_and_partition(graph, context)


def can_improve_modularity(graph: EmbeddingGraph, labels: np.ndarray) -> bool:
    """Return whether the modularity of `labels` is clearly below its upper bound, 1 - 1/K."""
    max_modularity = 1 - 1 / _count_clusters(labels)
    modularity = compute_modularity(labels, graph.adjacency, resolution=1)
    return modularity <= max_modularity - REPLACEMENT_MARGIN


def reconsider_merged_peaks(
    graph: EmbeddingGraph, partition: SelectedPartition, context: FitContext[AutoClusterSettings]
) -> SelectedPartition:
    """Replace merged peaks by k-means if that clearly fits the features and their graph better.

    Merging can join two clusters while a part of a third stays alone, and t-SNE loses the
    distances between disconnected groups, such as the views of different objects.
    """
    is_choice_open = context.settings.cut == "auto" and not graph.is_low_dimensional
    if not is_choice_open or partition.algorithm is not PartitionAlgorithm.MERGED_PEAKS:
        return partition
    if not can_improve_modularity(graph, partition.labels):
        return partition

    n_clusters = _count_clusters(partition.labels)
    silhouette_scorer = SilhouetteScorer(graph.features, max_samples=SILHOUETTE_SAMPLE_SIZE)

    def compute_score(candidate: SelectedPartition) -> float:
        silhouette = silhouette_scorer.score(candidate.labels) or 0.0
        modularity = compute_modularity(candidate.labels, graph.adjacency, resolution=1)
        margin = 0 if candidate is partition else REPLACEMENT_MARGIN
        return modularity + REPLACEMENT_SILHOUETTE_WEIGHT * silhouette - margin

    candidates = [partition]
    for algorithm, points in (
        (PartitionAlgorithm.KMEANS_WITH_LDA, graph.embedding),
        (PartitionAlgorithm.FEATURE_KMEANS_WITH_LDA, graph.features),
    ):
        labels = partition_by_kmeans(
            graph.adjacency, points, n_clusters, context.seed, n_init=QUICK_KMEANS_N_INIT
        )
        labels = smooth_labels_by_knn(refine_labels_by_lda(graph.features, labels), graph.adjacency)
        # Both scores would also reward cutting through one large cluster.
        if is_well_separated(labels, graph.adjacency, graph.embedding):
            candidates.append(replace(partition, labels=labels, algorithm=algorithm))
    return max(candidates, key=compute_score)


def has_discrete_clusters(graph: EmbeddingGraph, labels: np.ndarray, device: str) -> bool:
    """Return False if the features are one blob or one continuum, which t-SNE would fragment."""
    if not has_cluster_tendency(graph.features, labels, device):
        return False
    segment_labels = graph.merge_peaks(min(CONTINUUM_SEGMENT_COUNT, len(graph.features)), device)
    return not is_continuum(graph.features, segment_labels, device)


def refine_labels_by_lda(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Alternately fit linear discriminant analysis to the labels and replace them by its output.

    This is k-means in the metric that makes the clusters spherical. It stops before an iteration
    that would empty a cluster.

    Args:
        features: Shape (n_samples, n_features).
        labels: Initial cluster indices, shape (n_samples,).
    """
    n_clusters = _count_clusters(labels)
    for _ in range(LDA_ITERATION_COUNT):
        centroids = compute_centroids(features, labels, n_clusters)
        within_covariance = np.atleast_2d(np.cov(features - centroids[labels], rowvar=False))
        shrinkage = LDA_SHRINKAGE * within_covariance.diagonal().mean() or 1.0
        regularized_covariance = within_covariance + shrinkage * np.eye(len(within_covariance))
        weights = np.linalg.solve(regularized_covariance, centroids.T)  # (n_features, n_clusters)

        # The discriminant (x - μ/2)·w, with both terms shifted by one centroid to limit rounding.
        origin = centroids[0]
        thresholds = ((centroids / 2 - origin) * weights.T).sum(axis=1)
        discriminants = (features - origin) @ weights - thresholds
        new_labels = discriminants.argmax(axis=1)
        if len(np.unique(new_labels)) < n_clusters:
            break
        labels = new_labels
    return labels


def _partition_with_n_clusters(
    graph: EmbeddingGraph, n_clusters: int, context: FitContext[AutoClusterSettings]
) -> SelectedPartition:
    """Merge peaks into `n_clusters`, and fall back to k-means and LDA if the clusters overlap."""
    peak_labels = graph.merge_peaks(n_clusters, context.device, context.progress)
    if (
        context.settings.cut != "auto"
        or graph.is_low_dimensional
        or is_peak_partition_preferred(
            peak_labels, graph.adjacency, graph.embedding, context.seed, MIN_PEAK_MARGIN
        )
    ):
        return _apply_partition_setting(graph, peak_labels, context)

    kmeans_labels = partition_by_kmeans(graph.adjacency, graph.embedding, n_clusters, context.seed)
    labels = refine_labels_by_lda(graph.features, kmeans_labels)
    return SelectedPartition(labels, PartitionAlgorithm.KMEANS_WITH_LDA)


def _suits_density_estimation(graph: EmbeddingGraph) -> bool:
    """Return whether the points have few dimensions, or are mostly duplicates that t-SNE omits."""
    n_unique, n_features = graph.features.shape
    return n_features <= MAX_DENSITY_DIMENSIONS or 2 * n_unique <= len(graph.unique_rows.inverse)


def _partition_points(
    graph: EmbeddingGraph, context: FitContext[AutoClusterSettings]
) -> SelectedPartition:
    """Take K from the significant density peaks of the points, including their duplicates."""
    points = graph.expand_values(graph.features)
    groups = find_peak_groups(points, context.device, context.progress)[graph.unique_rows.indices]
    if context.settings.cut == "kmeans":
        return _apply_partition_setting(graph, groups, context)
    return SelectedPartition(groups, PartitionAlgorithm.PROMINENT_PEAKS)


def _apply_partition_setting(
    graph: EmbeddingGraph, peak_labels: np.ndarray, context: FitContext[AutoClusterSettings]
) -> SelectedPartition:
    """Return the merged peaks or, if `cut` is "kmeans", k-means with as many clusters."""
    if context.settings.cut != "kmeans":
        return SelectedPartition(peak_labels, PartitionAlgorithm.MERGED_PEAKS)
    n_clusters = _count_clusters(peak_labels)
    labels = partition_by_kmeans(graph.adjacency, graph.embedding, n_clusters, context.seed)
    return SelectedPartition(labels, PartitionAlgorithm.KMEANS)


def _estimate_n_clusters_and_partition(
    graph: EmbeddingGraph, context: FitContext[AutoClusterSettings]
) -> SelectedPartition:
    """Take K from the best level of peak merging or, if its clusters overlap, from k-means."""
    stages = context.progress.split(merging=3, kmeans=7, result=0)
    result_context = context.with_progress(stages["result"])

    peak_labels, scores = _select_merge_level(graph, context.device, stages["merging"])
    n_clusters = _count_clusters(peak_labels)
    if (
        context.settings.cut != "auto"
        or n_clusters == 1
        or is_well_separated(peak_labels, graph.adjacency, graph.embedding)
    ):
        partition = _apply_partition_setting(graph, peak_labels, result_context)
    else:
        scores = _score_kmeans_partitions(graph, n_clusters, context.seed, stages["kmeans"])
        n_clusters = _select_from_plateau(scores)
        partition = _partition_with_n_clusters(graph, n_clusters, result_context)

    for k, score in sorted(scores.items()):
        point = MetricPoint(K_SCORE_CURVE, axis="clusters K", x=k, y=score)
        stages["result"].update("Choosing K", 1, point)
    alternatives = [k for k in _rank_by_score(scores) if k != n_clusters]
    return replace(partition, alternative_n_clusters=alternatives[:ALTERNATIVE_COUNT])


def _select_merge_level(
    graph: EmbeddingGraph, device: str, progress: ProgressReporter
) -> tuple[np.ndarray, dict[int, float]]:
    """Choose the best level of peak merging, or a single cluster if the data has no structure.

    The best levels score almost equally in the embedding, so the features help to rank them.

    Returns:
        The labels of the best level, and the score of each candidate K.
    """
    progress.update("Merging peaks")
    separation_scores = score_merge_levels(
        graph.decision_graph, graph.adjacency, graph.embedding
    ).scores
    candidates = _rank_by_score(separation_scores)[:CANDIDATE_LEVEL_COUNT]
    labels_by_k = {k: graph.merge_peaks(k, device) for k in candidates}

    best_separated_labels = labels_by_k[candidates[0]]
    if not has_discrete_clusters(graph, best_separated_labels, device):
        return np.zeros_like(best_separated_labels), {}

    silhouette_scorer = SilhouetteScorer(graph.features, max_samples=SILHOUETTE_SAMPLE_SIZE)
    scores = {}
    for k, labels in labels_by_k.items():
        silhouette = silhouette_scorer.score(labels) or 0.0
        max_conductance = compute_conductance(labels, graph.adjacency).max()
        scores[k] = float(
            separation_scores[k]
            + FEATURE_SILHOUETTE_WEIGHT * silhouette
            - CONDUCTANCE_WEIGHT * max_conductance
        )
    return labels_by_k[_rank_by_score(scores)[0]], scores


def _score_kmeans_partitions(
    graph: EmbeddingGraph, peak_n_clusters: int, seed: int, progress: ProgressReporter
) -> dict[int, float]:
    """Score k-means on the embedding, for values of K around the one that peak merging found.

    The silhouette score alone favors many clusters, so modularity in the k-NN graph is added.
    """
    min_k = max(2, peak_n_clusters / 4)
    max_k = min(1.25 * peak_n_clusters + 2, len(graph.embedding) - 1)
    geometric_range = np.geomspace(min_k, max_k, num=KMEANS_CANDIDATE_COUNT)
    candidates = np.unique(geometric_range.round()).astype(int).tolist()

    silhouette_scorer = SilhouetteScorer(graph.embedding, max_samples=SILHOUETTE_SAMPLE_SIZE)
    scores = {}
    for index, k in enumerate(candidates):
        progress.update("Choosing K", index / len(candidates))
        labels = partition_by_kmeans(
            graph.adjacency, graph.embedding, k, seed, n_init=QUICK_KMEANS_N_INIT
        )
        silhouette = silhouette_scorer.score(labels) or 0.0
        modularity = compute_modularity(labels, graph.adjacency, resolution=1)
        scores[k] = silhouette + MODULARITY_WEIGHT * modularity
    return scores


def _select_from_plateau(scores: dict[int, float]) -> int:
    """Return the lower quartile of the near-best values of K; the smallest depends on noise."""
    min_score = max(scores.values()) - PLATEAU_TOLERANCE
    plateau = sorted(k for k, score in scores.items() if score >= min_score)
    return plateau[len(plateau) // 4]


def _rank_by_score(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=lambda k: scores[k], reverse=True)


def _count_clusters(labels: np.ndarray) -> int:
    return int(labels.max()) + 1
