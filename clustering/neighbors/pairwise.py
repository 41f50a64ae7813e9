"""Pairwise squared distances, computed block by block so that no n × n matrix is stored."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from clustering.core.arrays import make_batch_slices, sample_indices
from clustering.nn.devices import has_full_float32_precision

MAX_KD_TREE_DIMENSIONS = 6  # Up to this dimension, a k-d tree is faster than matrix products.
CPU_BLOCK_SIZE = 1024  # A square block fits in the CPU cache.
GPU_BLOCK_SIZE = 8192  # A square block saturates a GPU.

ORIGIN_SAMPLE_SIZE = 101  # Points whose median becomes the origin.
PRECISION_SAMPLE_SIZE = 16  # Points whose nearest-neighbor distances select the dtype.
FLOAT32_ROUNDING_ERROR = 1e-7  # Of a squared distance, relative to the squared norm.
MAX_RELATIVE_ERROR = 1e-4  # Tolerated in the smallest squared distance.


class DistanceBlock(NamedTuple):
    """A block of the squared distance matrix: `values` has shape (len(rows), len(columns))."""

    rows: slice
    columns: slice
    values: Tensor


class SquaredDistances:
    """A lazily evaluated matrix of squared Euclidean distances from queries to points.

    A block is one matrix product, because |a − b|² = (a, |a|², 1) · (−2b, 1, |b|²). The
    coordinates are centered and scaled first, which limits cancellation error.

    Args:
        points: The matrix columns, shape (n_points, n_features).
        device: Torch device for the products.
        queries: The matrix rows, shape (n_queries, n_features). Defaults to `points`.

    Attributes:
        scale: Factor that converts a scaled distance back to the units of `points`.
        block_size: Rows in a square block of the best size for the device.
        row_factors: (a, |a|², 1), shape (n_queries, n_features + 2).
        column_factors: (−2b, 1, |b|²), shape (n_points, n_features + 2).
    """

    def __init__(
        self, points: np.ndarray, device: str = "cpu", queries: np.ndarray | None = None
    ) -> None:
        origin = np.median(points[sample_indices(len(points), ORIGIN_SAMPLE_SIZE)], axis=0)
        scaled_points = np.subtract(points, origin, dtype=np.float64)
        self.scale = float(np.abs(scaled_points).max()) or 1.0
        scaled_points /= self.scale
        scaled_queries = scaled_points if queries is None else (queries - origin) / self.scale

        use_float32 = has_full_float32_precision(device) and _is_float32_sufficient(scaled_points)
        dtype = torch.float32 if use_float32 else torch.float64
        if device == "mps" and dtype == torch.float64:
            device = "cpu"  # MPS has no float64.
        self.block_size = CPU_BLOCK_SIZE if device == "cpu" else GPU_BLOCK_SIZE

        a = torch.from_numpy(scaled_queries).to(dtype).to(device)
        b = torch.from_numpy(scaled_points).to(dtype).to(device)
        a_squared_norms = a.square().sum(dim=1, keepdim=True)
        b_squared_norms = b.square().sum(dim=1, keepdim=True)
        self.row_factors = torch.cat([a, a_squared_norms, torch.ones_like(a[:, :1])], dim=1)
        self.column_factors = torch.cat([-2 * b, torch.ones_like(b[:, :1]), b_squared_norms], dim=1)
        self._buffer = self.row_factors.new_empty(0)

    @property
    def row_count(self) -> int:
        """The number of queries."""
        return len(self.row_factors)

    @property
    def _coordinates(self) -> Tensor:
        return self.row_factors[:, :-2]

    def take(self, indices: np.ndarray) -> Self:
        """Return the distance matrix of `points[indices]`: a subset or a permutation."""
        # Copy the indices, because torch cannot share a read-only array such as KDTree.indices.
        index_tensor = torch.tensor(indices)
        subset = copy.copy(self)
        subset.row_factors = self.row_factors[index_tensor]
        subset.column_factors = self.column_factors[index_tensor]
        return subset

    def compute_block(self, rows: slice | Tensor, columns: slice | Tensor) -> Tensor:
        """Return scaled squared distances, in a buffer that the next call overwrites."""
        row_factors = self.row_factors[rows]
        column_factors = self.column_factors[columns]
        element_count = len(row_factors) * len(column_factors)
        if element_count > len(self._buffer):
            self._buffer = self.row_factors.new_empty(element_count)
        output = self._buffer[:element_count].view(len(row_factors), len(column_factors))
        return torch.mm(row_factors, column_factors.T, out=output)

    def iterate_lower_blocks(
        self,
        block_size: int,
        on_progress: Callable[[float], None],
        max_squared_distance: float | None = None,
    ) -> Iterator[DistanceBlock]:
        """Yield the blocks on and below the diagonal, starting with the diagonal.

        The distance from a point to itself is set to infinity.

        Args:
            block_size: Rows and columns in a block.
            on_progress: Called with the completed fraction.
            max_squared_distance: A block with no smaller value may be skipped.
        """
        batches = make_batch_slices(self.row_count, block_size)
        if max_squared_distance:
            is_required = self._compute_bounding_box_distances(batches) < max_squared_distance
        else:
            is_required = np.ones((len(batches), len(batches)), dtype=bool)

        for diagonal_offset in range(len(batches)):
            on_progress(1 - (1 - diagonal_offset / len(batches)) ** 2)
            for column_batch in range(len(batches) - diagonal_offset):
                row_batch = column_batch + diagonal_offset
                if not is_required[row_batch, column_batch]:
                    continue
                values = self.compute_block(batches[row_batch], batches[column_batch])
                if diagonal_offset == 0:
                    values.fill_diagonal_(math.inf)
                yield DistanceBlock(batches[row_batch], batches[column_batch], values)

    def _compute_bounding_box_distances(self, batches: list[slice]) -> np.ndarray:
        """Return squared distances between the batches' bounding boxes, (n_batches, n_batches)."""
        boxes = [self._coordinates[rows].aminmax(dim=0) for rows in batches]
        lower_corners = torch.stack([box.min for box in boxes]).cpu()
        upper_corners = torch.stack([box.max for box in boxes]).cpu()
        squared_distances = []
        for lower, upper in zip(lower_corners, upper_corners, strict=True):
            axis_gaps = torch.maximum(lower_corners - upper, lower - upper_corners).relu()
            squared_distances.append(axis_gaps.square().sum(dim=1))
        return torch.stack(squared_distances).numpy()


def _is_float32_sufficient(points: np.ndarray) -> bool:
    """Return whether float32 rounding error is far below the squared nearest-neighbor distances."""
    sample = points[sample_indices(len(points), PRECISION_SAMPLE_SIZE)]
    squared_distances = cdist(sample, points, metric="sqeuclidean")
    min_squared_distance = np.where(squared_distances > 0, squared_distances, np.inf).min()
    max_squared_norm = np.einsum("ij,ij->i", points, points).max()
    rounding_error = FLOAT32_ROUNDING_ERROR * max_squared_norm
    return bool(rounding_error < MAX_RELATIVE_ERROR * min_squared_distance)
