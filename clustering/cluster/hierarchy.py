"""Nested partitions of a dataset. Cutting them needs only NumPy, so the app can do it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clustering.cluster.decision_graph import find_roots
from clustering.core.settings import validate_integer


@dataclass(frozen=True, eq=False)
class ClusterHierarchy:
    """One partition for each K from 1 to `max_clusters`, each of which splits the previous one.

    Leaves are the clusters of the finest partition, in the order in which they split off.

    Attributes:
        leaves: The leaf of each sample, shape (n_samples,).
        parents: The earlier leaf from which each leaf splits off, shape (max_clusters,). Leaf 0
            is its own parent.
        cluster_ids: The cluster number of each leaf, shape (max_clusters,). At the fitted K these
            are the fitted labels. In a split, the larger part keeps the number.
    """

    leaves: np.ndarray
    parents: np.ndarray
    cluster_ids: np.ndarray

    @classmethod
    def from_partitions(
        cls, groups: np.ndarray, partitions: Sequence[np.ndarray], fitted_labels: np.ndarray
    ) -> Self:
        """Encode nested partitions of groups of samples.

        Args:
            groups: The group of each sample, shape (n_samples,).
            partitions: The cluster of each group, shape (n_groups,), for K = 1, 2, and so on.
            fitted_labels: One of `partitions`, with the cluster numbers to keep.
        """
        group_sizes = np.bincount(groups)
        group_leaves = np.zeros_like(group_sizes)
        parents = np.zeros(len(partitions), dtype=np.int64)
        cluster_ids = np.arange(len(partitions))
        for leaf, partition in enumerate(partitions):
            if leaf > 0:
                # The leaf that splits is the only one whose groups are in two clusters.
                pairs = np.unique(np.column_stack([group_leaves, partition]), axis=0)
                parents[leaf] = np.bincount(pairs[:, 0]).argmax()
                parts = pairs[pairs[:, 0] == parents[leaf], 1]
                smaller_part = parts[np.bincount(partition, group_sizes)[parts].argmin()]
                group_leaves[partition == smaller_part] = leaf
            if leaf == fitted_labels.max():
                cluster_ids[group_leaves] = fitted_labels
        return cls(group_leaves[groups], parents, cluster_ids)

    @property
    def max_clusters(self) -> int:
        """The K of the finest partition."""
        return len(self.parents)

    def get_labels(self, n_clusters: int) -> np.ndarray:
        """Return each sample's cluster, from 0 to `n_clusters` - 1, shape (n_samples,).

        Raises:
            InputError: `n_clusters` is not from 1 to `max_clusters`.
        """
        # Below the fitted K, the remaining numbers are made consecutive.
        return np.unique(self.get_cluster_ids(n_clusters), return_inverse=True)[1]

    def get_cluster_ids(self, n_clusters: int) -> np.ndarray:
        """Like `get_labels`, but a merge leaves a gap, so that no other cluster is renumbered."""
        n_clusters = validate_integer("n_clusters", n_clusters, 1, self.max_clusters)
        forest = self.parents.copy()
        forest[:n_clusters] = np.arange(n_clusters)
        return self.cluster_ids[find_roots(forest)][self.leaves]

    def take(self, indices: np.ndarray) -> Self:
        """Return the hierarchy of the samples at `indices`, which must include every leaf."""
        return replace(self, leaves=self.leaves[indices])
