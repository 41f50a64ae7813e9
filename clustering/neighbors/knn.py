"""k-nearest-neighbor (k-NN) search, and the k-NN graph."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from clustering.core.arrays import find_unique_rows, sample_indices
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.neighbors.knn_graph import build_directed_graph
from clustering.neighbors.neighbor_count import limit_neighbor_count
from clustering.neighbors.pairwise import MAX_KD_TREE_DIMENSIONS, SquaredDistances
from clustering.nn.batching import map_batches

SEARCH_STAGE = "Finding nearest neighbors"

# Above this point count, a CPU searches approximately; see `_query_inverted_file`.
APPROXIMATE_SEARCH_THRESHOLD = 30_000
POINTS_PER_CELL = 256
PROBE_COUNT = 16
MIN_CANDIDATES_PER_NEIGHBOR = 2
SAMPLES_PER_CENTROID = 40
KMEANS_STEP_COUNT = 5

MIN_QUERY_BATCH_SIZE = 64
COLUMNS_PER_GROUP = 16  # See `select_smallest`.


class KNNResult(NamedTuple):
    """Neighbor indices and Euclidean distances, both of shape (n_queries, k), nearest first."""

    indices: np.ndarray
    distances: np.ndarray

    def truncate(self, k: int) -> "KNNResult":
        """Return a copy with only the `k` nearest neighbors of each query."""
        return KNNResult(self.indices[:, :k].copy(), self.distances[:, :k].copy())

    def to_adjacency(self) -> sparse.csr_matrix:
        """Build the symmetric k-NN graph, shape (n_samples, n_samples).

        Each sample adds the weight 1/r to the edge to its r-th nearest neighbor.
        """
        directed = build_directed_graph(self.indices, len(self.indices))
        return directed + directed.T


def find_neighbors(
    points: np.ndarray, k: int, device: str = "cpu", progress: ProgressReporter = NULL_PROGRESS
) -> KNNResult:
    """Find the `k` nearest neighbors of each point, excluding the point itself.

    On a CPU, the search is approximate above `APPROXIMATE_SEARCH_THRESHOLD` points.

    Args:
        points: Shape (n_samples, n_features).
        k: Neighbor count. In a small dataset it is reduced to a quarter of `n_samples`.
        device: Torch device for the distances.
        progress: Receives the completed fraction.
    """
    n_samples, n_features = points.shape
    k = limit_neighbor_count(k, n_samples)
    is_large = n_samples > APPROXIMATE_SEARCH_THRESHOLD
    if is_large and device == "cpu" and n_features > MAX_KD_TREE_DIMENSIONS:
        indices, distances = _query_inverted_file(points, k + 1, progress)
    else:
        indices, distances = query_neighbors(points, points, k + 1, device, progress)
    is_dropped = indices == np.arange(n_samples)[:, None]
    # A point with many near-duplicates can be missing from its result. Drop the farthest instead.
    is_dropped[~is_dropped.any(axis=1), -1] = True
    return KNNResult(
        indices=indices[~is_dropped].reshape(n_samples, k),
        distances=distances[~is_dropped].reshape(n_samples, k),
    )


def query_neighbors(
    points: np.ndarray,
    queries: np.ndarray,
    k: int,
    device: str = "cpu",
    progress: ProgressReporter = NULL_PROGRESS,
) -> KNNResult:
    """Find the `k` nearest points to each query.

    Args:
        points: Shape (n_points, n_features).
        queries: Shape (n_queries, n_features).
        k: Neighbor count, at most `n_points`.
        device: Torch device for the distances.
        progress: Receives the completed fraction.
    """
    if points.shape[1] <= MAX_KD_TREE_DIMENSIONS:
        # A range of ranks keeps the result two-dimensional when k is 1.
        distances, indices = KDTree(points).query(queries, k=range(1, k + 1), workers=-1)
        return KNNResult(indices, distances)

    pairwise = SquaredDistances(points, device, queries)
    squared_distances = np.empty((len(queries), k))
    indices = np.empty((len(queries), k), dtype=np.int64)
    batch_size = max(MIN_QUERY_BATCH_SIZE, 4 * pairwise.block_size**2 // len(points))

    def search_batch(rows: slice) -> None:
        progress.update(SEARCH_STAGE, rows.start / len(queries))
        values, columns = select_smallest(pairwise.compute_block(rows, slice(None)), k)
        squared_distances[rows] = values.cpu().numpy()
        indices[rows] = columns.cpu().numpy()

    map_batches(search_batch, len(queries), batch_size)
    return KNNResult(indices, np.sqrt(squared_distances.clip(min=0)) * pairwise.scale)


def find_distinct_neighbors(
    features: np.ndarray, unique_knn: KNNResult | None = None, device: str = "cpu", k: int = 10
) -> np.ndarray:
    """Find each sample's nearest neighbors, counting identical samples once.

    Args:
        features: Shape (n_samples, n_features).
        unique_knn: Neighbors among the unique rows of `features`, if already computed.
        device: Torch device for the distances.
        k: Maximum neighbor count.

    Returns:
        Sample indices, shape (n_samples, at most k).
    """
    unique_rows = find_unique_rows(features)
    if unique_knn is None:
        unique_knn = find_neighbors(features[unique_rows.indices], k, device)
    neighbor_indices = unique_rows.indices[unique_knn.indices[:, :k]]
    return neighbor_indices[unique_rows.inverse].astype(np.int32)


def select_smallest(matrix: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the `k` smallest values of each row and their columns, faster than `Tensor.topk`.

    The columns are divided into groups. The k smallest values must lie in the k groups with the
    smallest minima, so only those groups are searched.
    """
    row_count, column_count = matrix.shape
    group_count = column_count // COLUMNS_PER_GROUP
    if group_count <= k:
        return matrix.topk(k, largest=False)

    # Group g holds the columns g, g + group_count, g + 2 * group_count, ...
    grouped_count = group_count * COLUMNS_PER_GROUP
    grouped = matrix[:, :grouped_count].unflatten(dim=1, sizes=(COLUMNS_PER_GROUP, group_count))
    best_groups = grouped.amin(dim=1).topk(k, largest=False, sorted=False).indices

    columns = torch.arange(column_count, device=matrix.device)
    member_offsets = columns[:grouped_count:group_count]
    member_columns = (best_groups[:, :, None] + member_offsets).flatten(start_dim=1)
    ungrouped_columns = columns[grouped_count:].expand(row_count, -1)
    candidate_columns = torch.cat([member_columns, ungrouped_columns], dim=1)

    values, ranks = matrix.gather(dim=1, index=candidate_columns).topk(k, largest=False)
    return values, candidate_columns.gather(dim=1, index=ranks)


def _query_inverted_file(points: np.ndarray, k: int, progress: ProgressReporter) -> KNNResult:
    """Find about the `k` nearest points to each point, including the point itself.

    k-means divides the space into cells. Each point is listed under its `PROBE_COUNT` nearest
    centroids, and is compared only with the list of its own cell.
    """
    n_samples = len(points)
    centroids = _fit_centroids(points, count=n_samples // max(POINTS_PER_CELL, k))
    nearest_cells = query_neighbors(centroids, points, min(PROBE_COUNT, len(centroids))).indices
    is_listed = build_directed_graph(nearest_cells, len(centroids)).tocsc()

    indices = np.empty((n_samples, k), dtype=np.int64)
    distances = np.empty((n_samples, k))
    for cell, candidates in enumerate(np.split(is_listed.indices, is_listed.indptr[1:-1])):
        progress.update(SEARCH_STAGE, cell / len(centroids))
        members = candidates[nearest_cells[candidates, 0] == cell]
        if len(members) == 0:
            continue
        if len(candidates) < MIN_CANDIDATES_PER_NEIGHBOR * k:  # A cell of a few outliers.
            candidates = np.arange(n_samples)
        knn = query_neighbors(points[candidates], points[members], k)
        indices[members] = candidates[knn.indices]
        distances[members] = knn.distances
    return KNNResult(indices, distances)


def _fit_centroids(points: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` centroids, from a few steps of k-means on a sample."""
    sample = points[sample_indices(len(points), SAMPLES_PER_CENTROID * count)]
    kmeans = KMeans(count, init="random", n_init=1, max_iter=KMEANS_STEP_COUNT, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Duplicates.
        return kmeans.fit(sample).cluster_centers_
