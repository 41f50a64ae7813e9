"""The decision graph of density peak clustering, and the rules that select centers from it.

Everything here is fast and needs only NumPy, so the app repeats it as a slider moves.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clustering.core.arrays import UniqueRows


@dataclass(frozen=True)
class SlidingWindow:
    """The position at which the sliding window detected a jump in γ.

    Attributes:
        first_rank: Rank of the window's largest γ. Rank 0 is the largest γ of all.
        last_rank: Rank of the window's smallest γ.
        threshold: The window's largest γ.
    """

    first_rank: int
    last_rank: int
    threshold: float


class Partition(NamedTuple):
    """Cluster centers, shape (n_clusters,), and each sample's cluster, shape (n_samples,)."""

    center_indices: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class DecisionGraph:
    """The local density ρ and the distance δ of each point (Rodriguez and Laio, 2014).

    Attributes:
        density: ρ, shape (n_samples,).
        delta: δ, the distance to the parent, shape (n_samples,).
        parent: Index of the nearest denser point, shape (n_samples,). The densest point is the
            root, and is its own parent.
        cutoff: The cutoff distance d_c, which is the width of the density kernel.
        candidate_cutoffs: A range of values for d_c.
        entropies: The entropy of the densities at each of `candidate_cutoffs`.
        peak_groups: Group index of each point, shape (n_samples,), if computed. Peaks are in the
            same group unless a significant drop in density separates them. In a method's t-SNE
            embedding, they are grouped along the k-NN graph instead.
        has_significant_groups: Whether each peak group passed a significance test, so that its
            size can make it a cluster even if its γ is small.
    """

    density: np.ndarray
    delta: np.ndarray
    parent: np.ndarray
    cutoff: float
    candidate_cutoffs: np.ndarray
    entropies: np.ndarray
    peak_groups: np.ndarray | None = None
    has_significant_groups: bool = False

    @cached_property
    def gamma(self) -> np.ndarray:
        """γ = ρ · δ, divided by its maximum."""
        product = self.density * self.delta
        return product / (product.max() or 1.0)

    @cached_property
    def ranking(self) -> np.ndarray:
        """Point indices by descending γ. In a tie, the root is first and duplicates are last."""
        is_root = self.parent == np.arange(len(self.parent))
        return np.lexsort((-self.delta, -self.gamma, ~is_root))

    def expand(self, unique_rows: UniqueRows) -> Self:
        """Convert a graph of the unique rows to a graph of all rows.

        The parent of a duplicate is its first occurrence, at δ = 0.
        """
        inverse = unique_rows.inverse
        first_occurrences = unique_rows.indices[inverse]
        is_duplicate = first_occurrences != np.arange(len(inverse))
        unique_parents = unique_rows.indices[self.parent]
        return replace(
            self,
            density=self.density[inverse],
            delta=np.where(is_duplicate, 0.0, self.delta[inverse]),
            parent=np.where(is_duplicate, first_occurrences, unique_parents[inverse]),
            peak_groups=None if self.peak_groups is None else self.peak_groups[inverse],
        )

    def find_window(self, half_window: int, jump_threshold: float) -> SlidingWindow | None:
        """Slide a window along the ascending γ, and return its position at the first jump.

        The test for a jump is our reconstruction of Hou et al., eqs. 6 to 8.

        Args:
            half_window: m. The window holds 2m + 1 values.
            jump_threshold: ε. At a jump, the window's mean is more than ε from its middle value.
        """
        ascending_gamma = self.gamma[self.ranking[::-1]]
        return _find_first_jump(ascending_gamma, half_window, jump_threshold)

    def select_centers_by_window(self, half_window: int, jump_threshold: float) -> np.ndarray:
        """Return the points whose γ reaches the window's threshold (Hou et al., eq. 9).

        If there is no jump, the root is the only center.
        """
        window = self.find_window(half_window, jump_threshold)
        center_count = 1 if window is None else np.count_nonzero(self.gamma >= window.threshold)
        return self.ranking[:center_count]

    def select_centers_by_group_size(self, half_window: int, jump_threshold: float) -> np.ndarray:
        """Slide the window along the sizes of the peak groups, and return one center for each.

        γ depends on a cluster's density and on its distance to the others, and its size does not.
        """
        if self.peak_groups is None or not self.has_significant_groups:
            return self.ranking[:1]
        _, center_ranks, sizes = np.unique(
            self.peak_groups[self.ranking], return_index=True, return_counts=True
        )
        relative_sizes = sizes / sizes.max()
        # The zeros are the points that are no group's center.
        ascending_sizes = np.pad(np.sort(relative_sizes), (2 * half_window, 0))
        window = _find_first_jump(ascending_sizes, half_window, jump_threshold)
        if window is None:
            return self.ranking[:1]
        return self.ranking[center_ranks[relative_sizes >= window.threshold]]

    def select_centers_manually(self, selected_indices: np.ndarray) -> np.ndarray:
        """Return the selected points by descending γ, without duplicates and with the root."""
        is_selected = np.isin(self.ranking, selected_indices)
        is_duplicate = self.delta[self.ranking] == 0
        is_center = is_selected & ~is_duplicate
        is_center[0] = True  # The root has no parent to take a cluster from.
        return self.ranking[is_center]

    def assign_clusters(self, center_indices: np.ndarray) -> np.ndarray:
        """Assign each point to its parent's cluster. `center_indices` must include the root.

        Returns:
            For each point, the position of its center in `center_indices`.
        """
        return _propagate_labels(self.parent, center_indices)

    def partition(self, rule: str, half_window: int, jump_threshold: float) -> Partition:
        """Select the centers automatically, and assign every point to one.

        Args:
            rule: "window" keeps all the centers that the sliding window selects. "merge" keeps
                at most one for each peak group.
            half_window: See `find_window`.
            jump_threshold: See `find_window`.
        """
        candidate_indices = self.select_centers_by_window(half_window, jump_threshold)
        if rule == "window":
            return Partition(candidate_indices, self.assign_clusters(candidate_indices))
        group_centers = self.select_centers_by_group_size(half_window, jump_threshold)
        is_candidate = np.isin(self.ranking, np.concatenate([candidate_indices, group_centers]))
        return self.merge_centers(self.ranking[is_candidate])

    def merge_centers(self, candidate_indices: np.ndarray) -> Partition:
        """Keep the first candidate center in each peak group, and assign whole groups.

        A group without a candidate joins the cluster of its densest point's parent.
        """
        peak_groups = self.peak_groups
        if peak_groups is None:
            return Partition(candidate_indices, self.assign_clusters(candidate_indices))

        _, first_candidates = np.unique(peak_groups[candidate_indices], return_index=True)
        center_indices = candidate_indices[np.sort(first_candidates)]

        density_order = np.lexsort((-self.delta, -self.density))
        group_ids, densest_ranks = np.unique(peak_groups[density_order], return_index=True)
        # Each group links to its center, or else to its densest point's parent.
        group_parents = np.zeros(group_ids.max() + 1, dtype=np.int64)
        densest_points = density_order[densest_ranks]
        group_parents[group_ids] = self.parent[densest_points]
        group_parents[peak_groups[center_indices]] = center_indices

        labels = _propagate_labels(group_parents[peak_groups], center_indices)
        return Partition(center_indices, labels)


def find_roots(parent: np.ndarray) -> np.ndarray:
    """Return the root of each node in a forest, where `parent[root] == root`.

    This is pointer jumping: each iteration halves the depth of the trees.
    """
    for _ in range(len(parent).bit_length()):
        parent = parent[parent]
    return parent


def _find_first_jump(
    ascending_values: np.ndarray, half_window: int, jump_threshold: float
) -> SlidingWindow | None:
    """Return the first window whose mean is more than `jump_threshold` from its middle value."""
    window_size = 2 * half_window + 1
    if window_size > len(ascending_values):
        return None

    windows = sliding_window_view(ascending_values, window_size)
    means, middle_values = windows.mean(axis=1), windows[:, half_window]
    deviations = np.abs(means - middle_values)
    jump_indices = np.flatnonzero(deviations > jump_threshold)
    if len(jump_indices) == 0:
        return None

    window_index = int(jump_indices[0])
    last_rank = len(ascending_values) - 1 - window_index
    return SlidingWindow(
        first_rank=last_rank - window_size + 1,
        last_rank=last_rank,
        threshold=float(windows[window_index, -1]),
    )


def _propagate_labels(parent: np.ndarray, center_indices: np.ndarray) -> np.ndarray:
    """Label each point with the position in `center_indices` of its nearest ancestor center."""
    forest = parent.copy()
    forest[center_indices] = center_indices
    root_labels = np.zeros(len(parent), dtype=np.int64)
    root_labels[center_indices] = np.arange(len(center_indices))
    return root_labels[find_roots(forest)]
