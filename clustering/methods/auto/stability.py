"""Cluster stability under subsampling (Hennig, 2007)."""

from dataclasses import replace

import numpy as np

from clustering.cluster.embedding_graph import EmbeddingGraph
from clustering.core.arrays import sample_indices
from clustering.core.progress import NULL_PROGRESS
from clustering.methods.auto.partitioning import reconsider_merged_peaks, select_partition
from clustering.methods.auto.representation import embed_features
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.methods.fit import FitContext
from clustering.metrics.scores import compute_contingency_table

# A subsample is this fraction of the samples, up to the larger of the two limits below.
SUBSAMPLE_FRACTION = 0.8
MAX_SUBSAMPLE_SIZE = 2100
MAX_SUBSAMPLE_SIZE_PER_CLUSTER = 30


def measure_stability(
    graph: EmbeddingGraph,
    labels: np.ndarray,
    context: FitContext[AutoClusterSettings],
    *,
    reconsiders_peaks: bool,
) -> list[float]:
    """Cluster random subsamples again, and compare their clusters with `labels`.

    With `reconsiders_peaks`, each partition passes through `reconsider_merged_peaks`.

    Returns:
        Each cluster's best Jaccard index with a cluster of a subsample, averaged over `checks`
        subsamples. It is empty if `checks` is 0, or K is 1 or not below the subsample size.
    """
    n_samples = len(labels)
    n_clusters = int(labels.max()) + 1
    check_count = context.settings.checks
    size_limit = max(MAX_SUBSAMPLE_SIZE, MAX_SUBSAMPLE_SIZE_PER_CLUSTER * n_clusters)
    subsample_size = min(int(SUBSAMPLE_FRACTION * n_samples), size_limit)
    if check_count == 0 or not 1 < n_clusters < subsample_size:
        return []

    jaccard_indices = []
    for check_index in range(check_count):
        context.progress.update("Checking stability", check_index / check_count)
        seed = (context.seed + 1 + check_index) % 2**32
        check_context = replace(context, n_clusters=n_clusters, seed=seed, progress=NULL_PROGRESS)

        indices = sample_indices(n_samples, subsample_size, seed)
        subsample_graph = embed_features(
            graph.features[indices], check_context, is_low_dimensional=graph.is_low_dimensional
        )
        partition = select_partition(subsample_graph, check_context)
        if reconsiders_peaks:
            partition = reconsider_merged_peaks(subsample_graph, partition, check_context)
        new_labels = subsample_graph.expand_values(partition.labels)
        jaccard_indices.append(_compute_best_jaccard(labels[indices], new_labels, n_clusters))
    return np.mean(jaccard_indices, axis=0).round(3).tolist()


def _compute_best_jaccard(
    labels: np.ndarray, other_labels: np.ndarray, n_clusters: int
) -> np.ndarray:
    """Return each cluster's largest Jaccard index with any cluster of `other_labels`."""
    intersections = compute_contingency_table(labels, other_labels)
    absent_cluster_count = n_clusters - len(intersections)
    intersections = np.pad(intersections, ((0, absent_cluster_count), (0, 0)))
    sizes = intersections.sum(axis=1, keepdims=True)
    other_sizes = intersections.sum(axis=0)
    unions = sizes + other_sizes - intersections
    return (intersections / unions).max(axis=1)
