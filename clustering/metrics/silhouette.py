"""The silhouette score (Rousseeuw, 1987), an internal validation metric that needs no classes."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from clustering.core.arrays import make_batch_slices, sample_indices

DEFAULT_MAX_SAMPLES = 10_000
MAX_CACHED_SAMPLES = 2500  # The distance matrix is cached up to this size (50 MB).
BLOCK_SIZE = 256  # Columns of the distance matrix computed at once.


class SilhouetteScorer:
    """Scores any number of clusterings of the same points.

    The score is the mean of (b − a) / max(a, b), where a is a point's mean distance to the rest
    of its cluster, and b is its mean distance to the nearest other cluster. A point in a
    singleton cluster contributes 0.

    Args:
        points: Shape (n_samples, n_features).
        max_samples: A larger dataset is scored on a fixed random subset of this size.
    """

    def __init__(self, points: np.ndarray, max_samples: int = DEFAULT_MAX_SAMPLES) -> None:
        self._indices = sample_indices(len(points), max_samples)
        subset = points[self._indices]
        self._points = subset - subset.mean(axis=0, dtype=np.float64)
        is_cacheable = len(subset) <= MAX_CACHED_SAMPLES
        self._cached_blocks = list(self._iterate_distance_blocks()) if is_cacheable else None

    def score(self, labels: np.ndarray) -> float | None:
        """Return the score of `labels`, shape (n_samples,), or None if there is one cluster."""
        cluster_ids, groups = np.unique(labels, return_inverse=True)
        return self.score_merged_groups(groups, [np.arange(len(cluster_ids))])[0]

    def score_merged_groups(
        self, groups: np.ndarray, partitions: Sequence[np.ndarray]
    ) -> list[float | None]:
        """Score several clusterings that merge the same groups, in one pass over the distances.

        Args:
            groups: Group index of each sample, shape (n_samples,).
            partitions: In each, the cluster of each group, shape (n_groups,).
        """
        group_ids, subset_groups = np.unique(groups[self._indices], return_inverse=True)
        group_membership = build_membership_matrix(subset_groups)

        # Number each partition's clusters from 0, counting only those in the subset.
        merges = [
            np.unique(partition[group_ids], return_inverse=True)[1] for partition in partitions
        ]
        scored_merges = {
            index: (build_membership_matrix(merge), merge[subset_groups])
            for index, merge in enumerate(merges)
            if merge.any()
        }
        totals = dict.fromkeys(scored_merges, 0.0)
        for columns, distances in self._cached_blocks or self._iterate_distance_blocks():
            group_sums = group_membership @ distances
            for index, (membership, labels) in scored_merges.items():
                totals[index] += _sum_coefficients(
                    membership @ group_sums, labels[columns], np.bincount(labels)
                )
        return [
            totals[index] / len(subset_groups) if index in totals else None
            for index in range(len(merges))
        ]

    def _iterate_distance_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield column ranges and their Euclidean distances, shape (n_samples, block size)."""
        squared_norms = np.square(self._points).sum(axis=1)
        for columns in make_batch_slices(len(self._points), BLOCK_SIZE):
            # |a − b|² = −2 a · b + |a|² + |b|², in place.
            block = self._points @ (-2 * self._points[columns].T)
            block += squared_norms[:, None]
            block += squared_norms[columns]
            block.clip(min=0, out=block)
            yield columns, np.sqrt(block, out=block)


def compute_silhouette(
    points: np.ndarray, labels: np.ndarray, max_samples: int = DEFAULT_MAX_SAMPLES
) -> float | None:
    """Return the silhouette score of one clustering. See `SilhouetteScorer`."""
    return SilhouetteScorer(points, max_samples).score(labels)


def build_membership_matrix(labels: np.ndarray) -> sparse.csr_matrix:
    """Return the one-hot encoding of `labels`, shape (n_clusters, n_samples)."""
    n_samples = len(labels)
    return sparse.csr_matrix((np.ones(n_samples), (labels, np.arange(n_samples))))


def _sum_coefficients(
    distance_sums: np.ndarray, labels: np.ndarray, cluster_sizes: np.ndarray
) -> float:
    """Sum the silhouette coefficients of a batch of points.

    Args:
        distance_sums: Total distance from each cluster to each point, shape (n_clusters, batch).
        labels: Cluster index of each point, shape (batch,).
        cluster_sizes: Shape (n_clusters,).
    """
    assigned_cells = (labels, np.arange(len(labels)))
    a = distance_sums[assigned_cells] / np.maximum(cluster_sizes[labels] - 1, 1)

    mean_distances = distance_sums / cluster_sizes[:, None]
    mean_distances[assigned_cells] = np.inf
    b = mean_distances.min(axis=0)

    coefficients = (b - a) / np.maximum(a, b).clip(min=1e-300)
    is_singleton = cluster_sizes[labels] == 1
    return float(coefficients[~is_singleton].sum())
