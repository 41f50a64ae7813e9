"""One-to-one matching of clusters to classes or to another clustering (linear assignment)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from clustering.datasets.labels import NO_LABEL
from clustering.metrics.scores import compute_contingency_table


class ConfusionMatrix(NamedTuple):
    """A contingency table whose diagonal holds the samples that ACC counts as correct.

    Attributes:
        counts: Sample counts, shape (n_classes, n_clusters).
        class_indices: The class of each row. Unmatched classes come last.
        cluster_ids: The cluster of each column. Unmatched clusters come last.
    """

    counts: np.ndarray
    class_indices: np.ndarray
    cluster_ids: np.ndarray


def match_clusters_to_classes(table: np.ndarray) -> np.ndarray:
    """Find the one-to-one matching that maximizes the number of correct samples.

    Args:
        table: Contingency table, shape (n_classes, n_clusters).

    Returns:
        Class index of each cluster, or `NO_LABEL` if it is unmatched, shape (n_clusters,).
    """
    class_indices, cluster_indices = linear_sum_assignment(table, maximize=True)
    matched_classes = np.full(table.shape[1], NO_LABEL)
    matched_classes[cluster_indices] = class_indices
    return matched_classes


def compute_confusion_matrix(labels: np.ndarray, clusters: np.ndarray) -> ConfusionMatrix:
    """Count the samples by class and cluster, with the matched pairs on the diagonal."""
    table = compute_contingency_table(labels, clusters)
    cluster_ids = np.unique(clusters)
    matched_classes = match_clusters_to_classes(table)[cluster_ids]
    is_matched = matched_classes != NO_LABEL
    column_order = np.argsort(np.where(is_matched, matched_classes, len(table)), kind="stable")
    is_unmatched_class = ~np.isin(np.arange(len(table)), matched_classes)
    class_indices = np.argsort(is_unmatched_class, kind="stable")
    cluster_ids = cluster_ids[column_order]
    return ConfusionMatrix(table[np.ix_(class_indices, cluster_ids)], class_indices, cluster_ids)


def find_clustering_errors(labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return a mask, shape (n_samples,), of the labeled samples that ACC counts as incorrect."""
    matched_classes = match_clusters_to_classes(compute_contingency_table(labels, clusters))
    return (labels != NO_LABEL) & (matched_classes[clusters] != labels)


def align_labels(clusters: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the partition `clusters`, with each cluster numbered like its match in `reference`."""
    return match_color_indices(clusters, reference)[clusters]


def match_color_indices(clusters: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Give each cluster the palette index of its match in a reference clustering.

    Args:
        clusters: Cluster index of each sample, shape (n_samples,).
        reference: Cluster index in the reference, or −1 for a sample that it does not contain.

    Returns:
        Palette indices by cluster ID. An unmatched cluster gets an index above the reference's.
    """
    return assign_color_indices(compute_contingency_table(reference, clusters), np.unique(clusters))


def assign_color_indices(table: np.ndarray, cluster_ids: np.ndarray) -> np.ndarray:
    """Give each cluster a distinct palette index, maximizing the agreement in `table`.

    Args:
        table: The number of samples of each palette index (row) in each cluster (column).
        cluster_ids: The columns that are clusters. The others are gaps in the IDs.

    Returns:
        The palette index of each column. A cluster that shares no sample with its match gets an
        index from `len(table)` upward, and a gap gets `NO_LABEL`.
    """
    color_indices = np.full(table.shape[1], NO_LABEL)
    rows, columns = linear_sum_assignment(table, maximize=True)
    has_overlap = table[rows, columns] > 0
    color_indices[columns[has_overlap]] = rows[has_overlap]
    unmatched_ids = cluster_ids[color_indices[cluster_ids] == NO_LABEL]
    color_indices[unmatched_ids] = len(table) + np.arange(len(unmatched_ids))
    return color_indices


def find_changed_samples(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return a mask of the samples whose cluster differs under the best matching of two runs."""
    return align_labels(target, source) != source
