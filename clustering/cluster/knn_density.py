"""The k-NN density at several scales, and the graph of its basins of attraction.

The density at scale k is proportional to r^−d, where r is the root mean square distance to the k
nearest points and d is the intrinsic dimension. Everything here is stated as log r, so a density
peak is a minimum.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clustering.cluster.decision_graph import find_roots
from clustering.neighbors.knn import KNNResult

SCALES = np.array([5, 8, 16, 24, 32, 48, 64, 96, 128])  # Values of k, including the point itself.
ASCENT_SCALE = 16
NEAR_NEIGHBOR_COUNT = 5  # For the ascent to a peak, and for the short edges of a boundary.
FAR_NEIGHBOR_COUNT = 30  # For all the edges of a boundary.
EDGE_RADIUS_FACTOR = 0.75  # An edge's radius is at least this fraction of its length.


@dataclass(frozen=True, eq=False)
class BasinGraph:
    """Basins of attraction of the density peaks, and the boundaries between adjacent ones.

    Basins are numbered by descending peak density.

    Attributes:
        scales: The values of k, shape (n_scales,).
        labels: Basin of each point, shape (n_points,).
        peak_log_radii: The smallest log r in each basin, shape (n_basins, n_scales).
        inverse_dimension_sums: Sum of the points' estimates of 1 / d, shape (n_basins, n_scales).
        pairs: The two basins of each boundary, in ascending order, shape (n_pairs, 2).
        saddle_log_radii: The smallest log r of a boundary's edges, shape (n_pairs, n_scales).
        min_ranks: The smallest neighbor rank of those edges, from 1, shape (n_pairs,).
        edge_counts: The numbers of short edges and of all edges, shape (n_pairs, 2).
    """

    scales: np.ndarray
    labels: np.ndarray
    peak_log_radii: np.ndarray
    inverse_dimension_sums: np.ndarray
    pairs: np.ndarray
    saddle_log_radii: np.ndarray
    min_ranks: np.ndarray
    edge_counts: np.ndarray

    def contract(self, parent: np.ndarray) -> Self:
        """Merge each basin into its root in the forest `parent`, shape (n_basins,)."""
        roots, new_indices = np.unique(find_roots(parent), return_inverse=True)
        pairs = np.sort(new_indices[self.pairs], axis=1)
        is_boundary = pairs[:, 0] != pairs[:, 1]
        pair_keys = pairs[is_boundary] @ [len(roots), 1]
        return type(self)(
            scales=self.scales,
            labels=new_indices[self.labels],
            peak_log_radii=_reduce_by_key(np.minimum, self.peak_log_radii, new_indices),
            inverse_dimension_sums=_reduce_by_key(np.add, self.inverse_dimension_sums, new_indices),
            pairs=np.column_stack(np.divmod(np.unique(pair_keys), len(roots))),
            saddle_log_radii=_reduce_by_key(
                np.minimum, self.saddle_log_radii[is_boundary], pair_keys
            ),
            min_ranks=_reduce_by_key(np.minimum, self.min_ranks[is_boundary], pair_keys),
            edge_counts=_reduce_by_key(np.add, self.edge_counts[is_boundary], pair_keys),
        )


def build_basin_graph(knn: KNNResult) -> BasinGraph:
    """Let each point ascend to a density peak, and describe the boundaries between the basins.

    Args:
        knn: Each point's neighbors, at positive distances and without the point itself.
    """
    n_points, neighbor_count = knn.indices.shape
    scales = SCALES[min(neighbor_count + 1, max(SCALES[0], n_points / 2)) >= SCALES]
    squared_distance_sums = np.square(knn.distances).cumsum(axis=1)[:, scales - 2]
    log_radii = np.log(squared_distance_sums / scales) / 2

    # Levina and Bickel's estimate: 1 / d is the mean of log(r_k / r_j) over j < k.
    log_distances = np.log(knn.distances)
    inner_means = log_distances.cumsum(axis=1)[:, scales - 3] / (scales - 2)
    inverse_dimensions = log_distances[:, scales - 2] - inner_means

    # Start with one basin for each point, numbered by descending density.
    order = np.argsort(log_radii[:, scales <= ASCENT_SCALE][:, -1], kind="stable")
    density_ranks = np.argsort(order)
    parent = _find_denser_neighbors(density_ranks[knn.indices[order, :NEAR_NEIGHBOR_COUNT]])

    basins = find_roots(parent)[density_ranks]
    sources, columns = np.nonzero(basins[:, None] != basins[knn.indices[:, :FAR_NEIGHBOR_COUNT]])
    targets = knn.indices[sources, columns]
    # As in HDBSCAN's mutual reachability, an edge is no denser than its ends or its length allow.
    source_log_radii, target_log_radii = log_radii[sources], log_radii[targets]
    end_log_radii = np.maximum(source_log_radii, target_log_radii)
    edge_lengths = knn.distances[sources, columns, None]
    length_log_radii = np.log(EDGE_RADIUS_FACTOR * edge_lengths)
    edge_log_radii = np.maximum(end_log_radii, length_log_radii)
    return BasinGraph(
        scales=scales,
        labels=density_ranks,
        peak_log_radii=log_radii[order],
        inverse_dimension_sums=inverse_dimensions[order],
        pairs=density_ranks[np.column_stack([sources, targets])],
        saddle_log_radii=edge_log_radii,
        min_ranks=columns + 1,
        edge_counts=np.column_stack([columns < NEAR_NEIGHBOR_COUNT, np.ones_like(columns)]),
    ).contract(parent)


def _find_denser_neighbors(neighbor_indices: np.ndarray) -> np.ndarray:
    """For points in descending density, return the nearest denser neighbor or the point itself."""
    indices = np.arange(len(neighbor_indices))
    is_denser = neighbor_indices < indices[:, None]
    nearest = neighbor_indices[indices, is_denser.argmax(axis=1)]
    return np.where(is_denser.any(axis=1), nearest, indices)


def _reduce_by_key(operation: np.ufunc, values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Reduce the rows of `values` that have equal `keys`, in ascending order of key."""
    order = np.argsort(keys)
    _, starts = np.unique(keys[order], return_index=True)
    return operation.reduceat(values[order], starts)
