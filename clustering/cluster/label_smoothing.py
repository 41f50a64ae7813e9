"""Correcting and filtering cluster labels by the labels of each sample's nearest neighbors."""

import numpy as np
from scipy import sparse

from clustering.core.arrays import make_batch_slices
from clustering.metrics.silhouette import build_membership_matrix

MAX_DENSE_ELEMENTS = 2**22  # In one batch of the vote matrix.


def smooth_labels_by_knn(labels: np.ndarray, adjacency: sparse.csr_matrix) -> np.ndarray:
    """Relabel each sample by a weighted majority vote of its neighbors in feature space.

    This corrects the samples that t-SNE embedded in the wrong cluster.

    Args:
        labels: Cluster index of each sample, shape (n_samples,).
        adjacency: Symmetric k-NN edge weights, shape (n_samples, n_samples).

    Returns:
        The new labels, or `labels` unchanged if a cluster would become empty.
    """
    n_samples = len(labels)
    one_hot = build_membership_matrix(labels).T
    n_clusters = one_hot.shape[1]
    votes = adjacency @ one_hot  # (n_samples, n_clusters)

    # Use dense batches, because SciPy's sparse argmax loops in Python.
    batches = make_batch_slices(n_samples, MAX_DENSE_ELEMENTS // n_clusters)
    smoothed = np.concatenate([votes[batch].toarray().argmax(axis=1) for batch in batches])
    return smoothed if len(np.unique(smoothed)) == n_clusters else labels


def select_confident_samples(
    labels: np.ndarray, neighbor_indices: np.ndarray, min_agreement: float
) -> np.ndarray:
    """Return the indices of the samples whose neighbors agree with their label.

    Args:
        labels: Cluster index of each sample, shape (n_samples,).
        neighbor_indices: Shape (n_samples, k).
        min_agreement: Required fraction of neighbors in the same cluster. It is lowered for a
            cluster where necessary, so that at least half of each cluster is selected.
    """
    agreement = (labels[neighbor_indices] == labels[:, None]).mean(axis=1)
    n_clusters = labels.max() + 1
    cluster_medians = [np.median(agreement[labels == cluster]) for cluster in range(n_clusters)]
    thresholds = np.minimum(min_agreement, cluster_medians)
    return np.flatnonzero(agreement >= thresholds[labels])
