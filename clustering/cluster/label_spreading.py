"""Spreading a few labels to all samples of a clustering. docs/refine.md describes the steps.

The labels diffuse over the k-NN graph (Zhou et al., 2004). Linear discriminant analysis (LDA) of
the features, fitted to its own predictions, then corrects the boundaries. The app runs this, so it
needs only NumPy and SciPy.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from clustering.core.arrays import sample_indices
from clustering.metrics.silhouette import build_membership_matrix
from clustering.neighbors.knn_graph import build_directed_graph

# Empirical constants. docs/refine.md lists the development datasets.
# Which clusters the labels reach; see `find_reached_clusters`.
MIN_NEIGHBOR_SHARE = 0.8
MIN_LABEL_DENSITY_RATIO = 0.3
FRAGMENT_SIZE_RATIO = 0.5
MIN_CONDUCTANCE = 0.01
# The diffusion.
CONTINUATION_PROBABILITY = 0.95  # Of the random walk, at each step.
DIFFUSION_STEP_COUNT = 40
CLUSTER_SHARE = 0.1  # The part of the density that is averaged within each cluster.
MEMBER_WEIGHT = 3.0  # All members of a kept cluster together count as this many labels.
# The discriminant. Its logits are in units of a log likelihood.
DIFFUSION_WEIGHT = 5.0
NEW_CLUSTER_PENALTY = 5.0  # A cluster of only a few moved samples is probably a small class.
COVARIANCE_SHRINKAGE = 0.1
LDA_ITERATION_COUNT = 10
CONFIDENCE_TEMPERATURE = 6.0

# More features are reduced by PCA, which is fitted to a sample.
MAX_FEATURE_COUNT = 100
PCA_SAMPLE_SIZE = 500
EPSILON = 1e-12


@dataclass(frozen=True, eq=False)
class SampleGraph:
    """The features and the k-NN graph of the samples.

    Attributes:
        features: Centered features, shape (n_samples, n_features).
        neighbor_weights: Row i has the weight 1/r at the r-th nearest neighbor of sample i.
        degrees: Each sample's total weight in the symmetrized graph, shape (n_samples,).
        transitions: The step probabilities of a random walk on the symmetrized graph.
    """

    features: np.ndarray
    neighbor_weights: sparse.csr_matrix
    degrees: np.ndarray
    transitions: sparse.csr_matrix


class SpreadResult(NamedTuple):
    """The clusters after spreading.

    Attributes:
        cluster_labels: The cluster of each sample, shape (n_samples,).
        confidence: The estimated probability of that cluster, shape (n_samples,).
    """

    cluster_labels: np.ndarray
    confidence: np.ndarray


def build_sample_graph(features: np.ndarray, neighbor_indices: np.ndarray) -> SampleGraph:
    """Prepare the samples for `spread_labels`.

    Args:
        features: Shape (n_samples, n_features).
        neighbor_indices: Shape (n_samples, k), nearest first.
    """
    n_samples = len(neighbor_indices)
    neighbor_weights = build_directed_graph(neighbor_indices, n_samples).astype(np.float32)
    adjacency = neighbor_weights + neighbor_weights.T
    degrees = (adjacency @ np.ones(n_samples, dtype=np.float32)).clip(min=EPSILON)
    transitions = (sparse.diags(1 / degrees) @ adjacency).tocsr()

    features = features - features.mean(axis=0, dtype=np.float64)
    if features.shape[1] > MAX_FEATURE_COUNT:
        sample = features[sample_indices(n_samples, PCA_SAMPLE_SIZE)]
        _, _, components = np.linalg.svd(sample, full_matrices=False)
        features = features @ components[:MAX_FEATURE_COUNT].T
    features /= features.std() or 1
    return SampleGraph(features, neighbor_weights, degrees, transitions)


def spread_labels(
    graph: SampleGraph,
    cluster_labels: np.ndarray,
    is_labeled: np.ndarray,
    confirmed_ids: Collection[int] = (),
    closed_ids: Collection[int] = (),
) -> SpreadResult:
    """Reassign the unlabeled samples, given that the labeled ones are in their correct clusters.

    A cluster without labels is dissolved if the labels reach it, and is otherwise kept. A member
    of a kept cluster either stays or moves to a cluster that has labels.

    Args:
        graph: The samples.
        cluster_labels: The current cluster of each sample, shape (n_samples,).
        is_labeled: The samples whose cluster is given, shape (n_samples,). At least one is.
        confirmed_ids: Clusters whose members are mostly correct. They are kept in any case.
        closed_ids: Clusters that are kept, and that no other sample may join.
    """
    cluster_ids, clusters = np.unique(cluster_labels, return_inverse=True)
    has_labels = np.bincount(clusters, weights=is_labeled) > 0
    is_open = ~np.isin(cluster_ids, list(closed_ids))
    is_confirmed = np.isin(cluster_ids, list(confirmed_ids)) | ~is_open
    is_reached = find_reached_clusters(
        graph, clusters, is_labeled & is_open[clusters], has_labels & ~is_confirmed
    )
    is_kept = is_confirmed | ~(has_labels | is_reached)

    # From here on, an array has one column for each cluster of the result.
    columns = np.flatnonzero(has_labels | is_kept)
    is_member = clusters[:, None] == columns
    member_weights = MEMBER_WEIGHT * is_kept / np.bincount(clusters)
    source_weights = (is_labeled + member_weights[clusters]).astype(np.float32)
    density = compute_walk_density(graph, is_member * source_weights[:, None])

    # The clusters carry the labels to the samples that are too many steps away.
    cluster_means = build_membership_matrix(clusters) @ density / np.bincount(clusters)[:, None]
    density = (1 - CLUSTER_SHARE) * density + CLUSTER_SHARE * cluster_means[clusters]

    log_prior = DIFFUSION_WEIGHT * np.log(density + EPSILON)
    is_new = is_confirmed & (np.bincount(clusters, weights=~is_labeled) == 0)
    log_prior -= NEW_CLUSTER_PENALTY * is_new[columns]
    can_join = (has_labels[columns] | ~is_kept[clusters, None]) & ~is_labeled[:, None]
    log_prior[~(is_member | (can_join & is_open[columns]))] = -np.inf
    logits = fit_discriminant(graph.features, log_prior)

    confidence = softmax(logits / CONFIDENCE_TEMPERATURE, axis=1).max(axis=1)
    return SpreadResult(cluster_ids[columns[logits.argmax(axis=1)]], confidence)


def find_reached_clusters(
    graph: SampleGraph, clusters: np.ndarray, is_labeled: np.ndarray, is_class: np.ndarray
) -> np.ndarray:
    """Return whether each cluster contains labels, or is a fragment of one that does.

    A labeled sample has already been moved to its class, so its neighbors tell where it was.

    Args:
        graph: The samples.
        clusters: Cluster index of each sample, shape (n_samples,). No cluster is empty.
        is_labeled: Shape (n_samples,).
        is_class: The clusters that may absorb a fragment, shape (n_clusters,).
    """
    membership = build_membership_matrix(clusters)
    sizes = np.bincount(clusters)
    neighbor_shares = (graph.transitions[is_labeled].multiply(~is_labeled) @ membership.T).toarray()
    neighbor_shares /= neighbor_shares.sum(axis=1, keepdims=True).clip(min=EPSILON)

    # One label at the edge of a cluster is probably an error of the clustering. A label in its
    # interior is not, and neither are about as many labels per sample as the classes have.
    is_reached = neighbor_shares.max(axis=0, initial=0) >= MIN_NEIGHBOR_SHARE
    if not is_class.any():
        return is_reached
    label_counts = neighbor_shares.sum(axis=0)
    expected_counts = sizes * label_counts[is_class].sum() / sizes[is_class].sum()
    is_reached |= label_counts > MIN_LABEL_DENSITY_RATIO * expected_counts

    # A class extends over its own cluster and the reached clusters in which its labels prevail.
    votes = membership[:, is_labeled] @ neighbor_shares  # By label, and by surrounding cluster.
    owners = np.where(is_class, np.arange(len(sizes)), votes.argmax(axis=0))
    extents = (owners[:, None] == np.flatnonzero(is_class)) & (is_reached | is_class)[:, None]
    links = (membership @ graph.neighbor_weights @ membership.T).toarray()
    return is_reached | _find_fragments(links, extents.astype(np.float64))


def _find_fragments(links: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Return whether each cluster is linked to one class more than a typical class is to the rest.

    A large cluster would probably have received a label, so it needs proportionally more links.

    Args:
        links: The neighbor weight from each cluster to each, shape (n_clusters, n_clusters).
        extents: 1 where a cluster is part of a class, shape (n_clusters, n_classes).
    """
    volumes = links.sum(axis=1).clip(min=EPSILON)
    class_volumes = volumes @ extents
    class_conductances = 1 - np.diag(extents.T @ links @ extents) / class_volumes
    typical_conductance = max(float(np.median(class_conductances)), MIN_CONDUCTANCE)

    # A small, distinct group has neighbors outside itself too, but is not their neighbor.
    mutual_links = np.minimum(links, links.T)
    conductances = (mutual_links @ extents).max(axis=1) / volumes
    relative_sizes = volumes / (FRAGMENT_SIZE_RATIO * class_volumes.mean())
    return conductances > typical_conductance * np.maximum(1, relative_sizes)


def compute_walk_density(graph: SampleGraph, sources: np.ndarray) -> np.ndarray:
    """Return how often random walks from `sources` visit each sample, relative to its degree.

    Args:
        graph: The samples.
        sources: The weight of each starting sample, shape (n_samples, n_classes).

    Returns:
        The same shape. Each column sums to 1, so a class gains nothing from having more labels.
    """
    sources = sources / graph.degrees[:, None]
    density = sources
    for _ in range(DIFFUSION_STEP_COUNT):
        density = sources + CONTINUATION_PROBABILITY * (graph.transitions @ density)
    return density / density.sum(axis=0).clip(min=EPSILON)


def fit_discriminant(features: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """Fit one Gaussian to each class, with a shared covariance, by expectation-maximization.

    Args:
        features: Centered, shape (n_samples, n_features).
        log_prior: Each sample's own log prior, shape (n_samples, n_classes); −∞ excludes a class.

    Returns:
        The unnormalized log posterior, shape (n_samples, n_classes).
    """
    n_samples, n_features = features.shape
    total_scatter = features.T @ features
    logits = log_prior
    for _ in range(LDA_ITERATION_COUNT):
        responsibilities = softmax(logits, axis=1)
        sizes = responsibilities.sum(axis=0).clip(min=EPSILON)
        means = features.T @ responsibilities / sizes  # (n_features, n_classes)
        covariance = (total_scatter - (means * sizes) @ means.T) / n_samples
        mean_variance = max(np.trace(covariance) / n_features, EPSILON)
        covariance *= 1 - COVARIANCE_SHRINKAGE
        covariance += COVARIANCE_SHRINKAGE * mean_variance * np.eye(n_features)
        weights = np.linalg.solve(covariance, means)
        logits = log_prior + features @ weights - (means * weights).sum(axis=0) / 2
    return logits
