"""The k-means partition of an embedding, and the choice between it and merged density peaks.

Merged density peaks recover well-separated clusters of any size and shape. k-means places better
boundaries where clusters overlap.
"""

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans

from clustering.cluster.label_smoothing import smooth_labels_by_knn
from clustering.cluster.partition_quality import (
    compute_modularity,
    compute_separation_scores,
    is_well_separated,
)

KMEANS_N_INIT = 30
QUICK_KMEANS_N_INIT = 6  # For a partition that is only scored.
KMEANS_SELECTION_RESOLUTION = 3  # Of the modularity that selects among the initializations.
MIN_SEPARATION_MARGIN = 0.02  # By which overlapping peak clusters must outscore k-means.


def partition_by_kmeans(
    adjacency: sparse.csr_matrix,
    embedding: np.ndarray,
    n_clusters: int,
    seed: int,
    n_init: int = KMEANS_N_INIT,
) -> np.ndarray:
    """Run k-means on the embedding, and smooth the labels on the k-NN graph.

    The best initialization is selected by modularity instead of inertia, because the graph
    represents the feature space more accurately than the embedding does.

    Args:
        adjacency: Symmetric k-NN edge weights, shape (n_samples, n_samples).
        embedding: t-SNE coordinates, shape (n_samples, 2).
        n_clusters: Number of clusters.
        seed: Random seed for the initializations.
        n_init: Number of initializations.
    """
    kmeans = KMeans(n_clusters, n_init=1, random_state=np.random.RandomState(seed))
    candidates = (kmeans.fit_predict(embedding) for _ in range(n_init))
    best_labels = max(
        candidates,
        key=lambda labels: compute_modularity(labels, adjacency, KMEANS_SELECTION_RESOLUTION),
    )
    return smooth_labels_by_knn(best_labels, adjacency)


def is_peak_partition_preferred(
    peak_labels: np.ndarray,
    adjacency: sparse.csr_matrix,
    embedding: np.ndarray,
    seed: int,
    min_margin: float = MIN_SEPARATION_MARGIN,
) -> bool:
    """Return whether merged density peaks are well separated, or clearly outscore k-means.

    Args:
        peak_labels: Cluster index of each sample from merged peaks, shape (n_samples,).
        adjacency: Symmetric k-NN edge weights, shape (n_samples, n_samples).
        embedding: t-SNE coordinates, shape (n_samples, 2).
        seed: Random seed for k-means.
        min_margin: By how much their separation score must exceed that of k-means.
    """
    if is_well_separated(peak_labels, adjacency, embedding):
        return True
    n_clusters = int(peak_labels.max()) + 1
    kmeans_labels = partition_by_kmeans(
        adjacency, embedding, n_clusters, seed, n_init=QUICK_KMEANS_N_INIT
    )
    # A group is the intersection of one cluster from each partition.
    pair_ids = n_clusters * peak_labels + kmeans_labels
    _, members, groups = np.unique(pair_ids, return_index=True, return_inverse=True)
    peak_score, kmeans_score = compute_separation_scores(
        groups, [peak_labels[members], kmeans_labels[members]], adjacency, embedding
    )
    return bool(peak_score > kmeans_score + min_margin)
