"""External validation metrics, which compare clusters with true classes: ACC, NMI and ARI."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from clustering.datasets.labels import NO_LABEL
from clustering.exceptions import InputError
from clustering.metrics.silhouette import SilhouetteScorer


def score(labels: ArrayLike, clusters: ArrayLike) -> dict[str, float]:
    """Score a clustering against the true classes.

    Args:
        labels: Class of each sample, shape (n_samples,). Samples with the label −1 are ignored.
        clusters: Cluster of each sample, shape (n_samples,).

    Returns:
        The keys `acc`, `nmi` and `ari`, or an empty dict if no sample has a label.

    Raises:
        InputError: The arguments are not vectors of equal length.
    """
    labels = np.asarray(labels)
    clusters = np.asarray(clusters)
    if labels.ndim != 1 or labels.shape != clusters.shape:
        raise InputError(
            "labels and clusters must both have shape (n_samples,), "
            f"got {labels.shape} and {clusters.shape}."
        )
    is_labeled = labels != NO_LABEL
    if not is_labeled.any():
        return {}
    _, class_indices = np.unique(labels[is_labeled], return_inverse=True)
    _, cluster_indices = np.unique(clusters[is_labeled], return_inverse=True)
    table = compute_contingency_table(class_indices, cluster_indices)
    return {"acc": compute_accuracy(table), "nmi": compute_nmi(table), "ari": compute_ari(table)}


def compute_run_metrics(
    clusters: np.ndarray, labels: np.ndarray | None, silhouette: SilhouetteScorer
) -> dict[str, float | None]:
    """Compute the silhouette score and, if there are `labels`, ACC, NMI and ARI."""
    external_metrics = {} if labels is None else score(labels, clusters)
    return {**external_metrics, "silhouette": silhouette.score(clusters)}


def compute_contingency_table(classes: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Count the samples of each class in each cluster, ignoring unlabeled samples.

    Args:
        classes: Class index or `NO_LABEL` for each sample, shape (n_samples,).
        clusters: Cluster index of each sample, shape (n_samples,).

    Returns:
        Sample counts, shape (n_classes, n_clusters).
    """
    n_classes = int(classes.max()) + 1
    n_clusters = int(clusters.max()) + 1
    cell_indices = classes.astype(np.int64) * n_clusters + clusters
    counts = np.bincount(cell_indices[classes != NO_LABEL], minlength=n_classes * n_clusters)
    return counts.reshape(n_classes, n_clusters)


def compute_accuracy(table: np.ndarray) -> float:
    """Compute ACC from a contingency table (Yang et al., 2019, eq. 21).

    ACC is the fraction of correct samples under the best one-to-one matching of clusters to
    classes.
    """
    matched_cells = linear_sum_assignment(table, maximize=True)
    return float(table[matched_cells].sum() / table.sum())


def compute_nmi(table: np.ndarray) -> float:
    """Compute NMI = I(l; c) / max(H(l), H(c)) from a contingency table (Yang et al., eq. 22)."""
    class_entropy = _compute_entropy(table.sum(axis=1))
    cluster_entropy = _compute_entropy(table.sum(axis=0))
    max_entropy = max(class_entropy, cluster_entropy)
    if max_entropy == 0:
        return 1.0
    mutual_information = class_entropy + cluster_entropy - _compute_entropy(table)
    return float(np.clip(mutual_information / max_entropy, 0, 1))


def compute_ari(table: np.ndarray) -> float:
    """Compute the adjusted Rand index from a contingency table: 0 at chance level, at most 1."""
    agreeing_pairs = _count_pairs(table)
    same_class_pairs = _count_pairs(table.sum(axis=1))
    same_cluster_pairs = _count_pairs(table.sum(axis=0))
    total_pairs = _count_pairs(table.sum())

    expected_pairs = same_class_pairs * same_cluster_pairs / (total_pairs or 1)
    max_pairs = (same_class_pairs + same_cluster_pairs) / 2
    if max_pairs == expected_pairs:
        return 1.0
    return (agreeing_pairs - expected_pairs) / (max_pairs - expected_pairs)


def _compute_entropy(counts: np.ndarray) -> float:
    return entr(counts / counts.sum()).sum()


def _count_pairs(group_sizes: np.ndarray) -> float:
    """Count the unordered pairs of samples that are in the same group."""
    return float((group_sizes * (group_sizes - 1) / 2).sum())
