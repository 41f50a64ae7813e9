"""Unsupervised measures of how well a partition separates the k-NN graph and the embedding.

The arguments have the same meaning throughout:

    labels: Cluster index of each sample, shape (n_samples,).
    adjacency: Symmetric k-NN edge weights, shape (n_samples, n_samples).
    embedding: t-SNE coordinates, shape (n_samples, 2).
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from clustering.metrics.silhouette import (
    SilhouetteScorer,
    build_membership_matrix,
    compute_silhouette,
)

SILHOUETTE_SAMPLE_SIZE = 2500

# Empirical thresholds. docs/auto.md lists the development datasets.
MAX_MEAN_CONDUCTANCE = 0.022
MAX_CLUSTER_CONDUCTANCE = 0.09
MIN_EMBEDDING_SILHOUETTE = 0.54

# Just high enough that splitting off one small, isolated cluster does not score best.
SEPARATION_RESOLUTION = 0.3


def compute_conductance(labels: np.ndarray, adjacency: sparse.csr_matrix) -> np.ndarray:
    """Return the fraction of each cluster's edge weight that leaves it, shape (n_clusters,)."""
    edges = adjacency.tocoo()
    source_labels = labels[edges.row]
    is_cut = source_labels != labels[edges.col]
    cut_weights = np.bincount(source_labels, weights=np.where(is_cut, edges.data, 0.0))
    volumes = np.bincount(source_labels, weights=edges.data)
    return cut_weights / volumes


def compute_modularity(
    labels: np.ndarray, adjacency: sparse.csr_matrix, resolution: float
) -> float:
    """Return the fraction of edge weight within clusters, minus its expectation in a random graph.

    The expectation is multiplied by `resolution`. A higher value favors more clusters, and
    clusters of more equal size.
    """
    # The order of these sums affects rounding, because SciPy's total sorts the indices in place.
    degrees = np.asarray(adjacency.sum(axis=1)).ravel()
    total_weight = adjacency.sum()
    volume_fractions = np.bincount(labels, weights=degrees) / total_weight

    edges = adjacency.tocoo()
    is_internal = labels[edges.row] == labels[edges.col]
    internal_fraction = edges.data[is_internal].sum() / total_weight
    return float(internal_fraction - resolution * volume_fractions @ volume_fractions)


def compute_separation_scores(
    groups: np.ndarray,
    partitions: Sequence[np.ndarray],
    adjacency: sparse.csr_matrix,
    embedding: np.ndarray,
) -> np.ndarray:
    """Score several merges of the same groups: silhouette in the embedding, plus modularity.

    The modularity term is necessary because t-SNE also produces gaps that the features lack.

    Args:
        groups: Group index of each sample, shape (n_samples,).
        partitions: In each, the cluster of each group, shape (n_groups,).
        adjacency: Symmetric k-NN edge weights, shape (n_samples, n_samples).
        embedding: t-SNE coordinates, shape (n_samples, 2).
    """
    scorer = SilhouetteScorer(embedding, max_samples=SILHOUETTE_SAMPLE_SIZE)
    silhouettes = [score or 0.0 for score in scorer.score_merged_groups(groups, partitions)]
    group_adjacency = contract_graph(adjacency, groups)
    modularities = [
        compute_modularity(partition, group_adjacency, resolution=SEPARATION_RESOLUTION)
        for partition in partitions
    ]
    return np.add(silhouettes, modularities)


def contract_graph(adjacency: sparse.csr_matrix, groups: np.ndarray) -> sparse.csr_matrix:
    """Sum the edge weights between each pair of groups, giving shape (n_groups, n_groups)."""
    membership = build_membership_matrix(groups)
    return membership @ adjacency @ membership.T


def is_well_separated(
    labels: np.ndarray, adjacency: sparse.csr_matrix, embedding: np.ndarray
) -> bool:
    """Return whether the clusters have low conductance in the k-NN graph.

    Moderate conductance is accepted if the silhouette score in the embedding is high.
    """
    conductance = compute_conductance(labels, adjacency)
    if conductance.mean() <= MAX_MEAN_CONDUCTANCE:
        return True
    if conductance.max() > MAX_CLUSTER_CONDUCTANCE:
        return False
    silhouette = compute_silhouette(embedding, labels, max_samples=SILHOUETTE_SAMPLE_SIZE)
    return silhouette is not None and silhouette >= MIN_EMBEDDING_SILHOUETTE
