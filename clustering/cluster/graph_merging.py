"""Over-segmentation by density peaks, followed by agglomerative merging on the k-NN graph.

The arguments have the same meaning throughout:

    graph: The decision graph of the embedding.
    adjacency: Symmetric k-NN edge weights, shape (n_samples, n_samples).
    embedding: t-SNE coordinates, shape (n_samples, 2).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from clustering.cluster.decision_graph import DecisionGraph
from clustering.cluster.hierarchy import ClusterHierarchy
from clustering.cluster.partition_quality import compute_separation_scores, contract_graph
from clustering.core.progress import NULL_PROGRESS, Curve, MetricPoint, ProgressReporter
from clustering.metrics.silhouette import build_membership_matrix

SEPARATION_CURVE = Curve("separation_score", "Separation score (maximum gives K)")

MIN_PEAK_COUNT = 30
MAX_PEAK_COUNT = 240  # When K is unknown.
PEAKS_PER_CLUSTER = 2  # When K is known.
MAX_BEST_K_FRACTION = 0.9  # If the best K reaches this fraction of the peak count, it is doubled.


class MergeLevels(NamedTuple):
    """The separation score and the labels at each level of a hierarchy, keyed by `n_clusters`."""

    scores: dict[int, float]
    labels: dict[int, np.ndarray]

    @property
    def best_n_clusters(self) -> int:
        """The level with the highest score."""
        return max(self.scores, key=self.scores.__getitem__)


def merge_density_peaks(
    graph: DecisionGraph,
    adjacency: sparse.csr_matrix,
    embedding: np.ndarray,
    n_clusters: int | None,
    progress: ProgressReporter = NULL_PROGRESS,
) -> np.ndarray:
    """Return each sample's cluster. If `n_clusters` is None, use the best-separated level."""
    progress.update("Merging peaks")
    if n_clusters is not None:
        peak_count = max(MIN_PEAK_COUNT, PEAKS_PER_CLUSTER * n_clusters)
        groups = graph.assign_clusters(graph.ranking[:peak_count])
        hierarchy = build_merge_hierarchy(groups, adjacency, embedding, min_clusters=n_clusters)
        return hierarchy[n_clusters][groups]

    levels = score_merge_levels(graph, adjacency, embedding)
    for level, score in levels.scores.items():
        progress.update("Choosing K", 1, MetricPoint(SEPARATION_CURVE, "clusters K", level, score))
    return levels.labels[levels.best_n_clusters]


def score_merge_levels(
    graph: DecisionGraph, adjacency: sparse.csr_matrix, embedding: np.ndarray
) -> MergeLevels:
    """Build the merge hierarchy, and score each of its levels with at least two clusters."""
    peak_count = MIN_PEAK_COUNT
    while True:
        groups = graph.assign_clusters(graph.ranking[:peak_count])
        hierarchy = build_merge_hierarchy(groups, adjacency, embedding)
        labels = {level: hierarchy[level][groups] for level in range(2, len(hierarchy) + 1)}
        scores = compute_separation_scores(
            groups, [hierarchy[level] for level in labels], adjacency, embedding
        )
        levels = MergeLevels(dict(zip(labels, scores.tolist(), strict=True)), labels)

        is_best_interior = levels.best_n_clusters < MAX_BEST_K_FRACTION * peak_count
        if is_best_interior or peak_count >= min(len(embedding), MAX_PEAK_COUNT):
            return levels
        peak_count *= 2


def build_hierarchy_around(
    labels: np.ndarray, graph: DecisionGraph, adjacency: sparse.csr_matrix, embedding: np.ndarray
) -> ClusterHierarchy:
    """Return nested partitions, of which `labels` is one.

    Coarser ones merge its clusters. Finer ones divide them along the density peaks.
    """
    n_clusters = int(labels.max()) + 1
    peak_count = max(MIN_PEAK_COUNT, PEAKS_PER_CLUSTER * n_clusters)
    peak_groups = graph.assign_clusters(graph.ranking[:peak_count])
    _, members, groups = np.unique(
        peak_count * labels + peak_groups, return_index=True, return_inverse=True
    )
    levels = build_merge_hierarchy(groups, adjacency, embedding, constraint=labels[members])
    max_clusters = min(peak_count, len(members))
    return ClusterHierarchy.from_partitions(
        groups, [levels[level] for level in range(1, max_clusters + 1)], labels[members]
    )


def build_merge_hierarchy(
    groups: np.ndarray,
    adjacency: sparse.csr_matrix,
    embedding: np.ndarray,
    min_clusters: int = 1,
    constraint: np.ndarray | None = None,
) -> dict[int, np.ndarray]:
    """Repeatedly merge the two clusters with the highest affinity.

    Args:
        groups: Initial cluster of each sample, shape (n_samples,).
        adjacency: Symmetric k-NN edge weights, shape (n_samples, n_samples).
        embedding: t-SNE coordinates, shape (n_samples, 2).
        min_clusters: The number of clusters at which merging stops.
        constraint: A label for each group. Groups of equal label are merged before any others.

    Returns:
        For each number of clusters, the cluster of each initial group, shape (n_groups,).
    """
    weights = contract_graph(adjacency, groups).toarray()  # (n_clusters, n_clusters)
    sizes = np.bincount(groups)
    coordinate_sums = build_membership_matrix(groups) @ embedding

    cluster_of_group = np.arange(len(sizes))
    cluster_labels = np.zeros_like(sizes) if constraint is None else constraint
    hierarchy = {len(sizes): cluster_of_group}
    while len(sizes) > min_clusters:
        is_allowed = np.triu(cluster_labels[:, None] == cluster_labels, k=1)
        if not is_allowed.any():
            is_allowed = np.triu(np.ones_like(is_allowed), k=1)
        target, source = _select_pair_to_merge(weights, sizes, coordinate_sums, is_allowed)
        cluster_labels = np.delete(cluster_labels, source)
        weights = _merge_entries(weights, target, source, axis=0)
        weights = _merge_entries(weights, target, source, axis=1)
        sizes = _merge_entries(sizes, target, source, axis=0)
        coordinate_sums = _merge_entries(coordinate_sums, target, source, axis=0)

        # Cluster `source` no longer exists, so the higher indices move down by one.
        new_indices = np.insert(np.arange(len(sizes)), source, target)
        cluster_of_group = new_indices[cluster_of_group]
        hierarchy[len(sizes)] = cluster_of_group
    return hierarchy


def _select_pair_to_merge(
    weights: np.ndarray, sizes: np.ndarray, coordinate_sums: np.ndarray, is_allowed: np.ndarray
) -> tuple[int, int]:
    """Return the clusters a < b that maximize the normalized cut W_ab / vol_a + W_ab / vol_b.

    Only pairs for which `is_allowed[a, b]` is true count. If no edge connects any such pair, return
    the one with the nearest centroids.
    """
    normalized_weights = weights / weights.sum(axis=1, keepdims=True)
    affinity = (normalized_weights + normalized_weights.T) * is_allowed
    if not affinity.any():
        centroids = coordinate_sums / sizes[:, None]
        affinity = is_allowed / (cdist(centroids, centroids) + 1e-300)
    a, b = np.unravel_index(affinity.argmax(), affinity.shape)
    return int(a), int(b)


def _merge_entries(totals: np.ndarray, target: int, source: int, axis: int) -> np.ndarray:
    """Add entry `source` to entry `target` along `axis`, and delete it. `target` < `source`."""
    merged = np.delete(totals, source, axis=axis)
    merged.swapaxes(0, axis)[target] += totals.take(source, axis=axis)
    return merged
