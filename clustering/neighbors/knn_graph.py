"""Sparse matrices of neighbor lists. The app imports this module, so it does not import torch."""

import numpy as np
from scipy import sparse


def build_directed_graph(
    indices: np.ndarray, column_count: int, weights: np.ndarray | None = None
) -> sparse.csr_matrix:
    """Return a matrix whose row i has the value `weights[i, j]` in the column `indices[i, j]`.

    Args:
        indices: Each row's neighbors, nearest first, shape (row_count, k).
        column_count: The number of columns.
        weights: Shape (row_count, k). By default, the r-th nearest neighbor has the weight 1/r.
    """
    row_count, k = indices.shape
    if weights is None:
        weights = np.tile(1 / np.arange(1, k + 1), row_count)
    row_offsets = np.arange(row_count + 1) * k
    return sparse.csr_matrix(
        (weights.flatten(), indices.flatten(), row_offsets), shape=(row_count, column_count)
    )
