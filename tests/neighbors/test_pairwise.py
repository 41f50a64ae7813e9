"""Blockwise pairwise distances."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from clustering.neighbors.pairwise import SquaredDistances


def assemble_lower_blocks(points, max_squared_distance=None):
    """Return the squared distance matrix, with NaN where no block was yielded."""
    pairwise = SquaredDistances(points)
    if max_squared_distance is not None:
        max_squared_distance /= pairwise.scale**2
    matrix = np.full((len(points), len(points)), np.nan)
    for block in pairwise.iterate_lower_blocks(16, lambda fraction: None, max_squared_distance):
        matrix[block.rows, block.columns] = block.values.numpy() * pairwise.scale**2
    return matrix


def test_lower_blocks_cover_every_pair():
    points = np.random.default_rng(0).normal(size=(50, 8))
    expected = cdist(points, points, metric="sqeuclidean")
    np.fill_diagonal(expected, np.inf)
    np.testing.assert_allclose(np.tril(assemble_lower_blocks(points)), np.tril(expected), rtol=1e-4)


def test_only_blocks_beyond_max_distance_are_skipped():
    points = np.arange(100.0)[:, None]

    is_skipped = np.tril(np.isnan(assemble_lower_blocks(points, max_squared_distance=400)))

    assert is_skipped.any()
    assert cdist(points, points, metric="sqeuclidean")[is_skipped].min() >= 400


def test_take_does_not_share_read_only_indices_with_torch(monkeypatch):
    # torch warns only once per process, so a warning filter cannot detect this reliably.
    pairwise = SquaredDistances(np.eye(4))
    indices = np.array([2, 0])
    indices.flags.writeable = False
    monkeypatch.setattr(torch, "from_numpy", lambda array: pytest.fail("The array was shared."))

    assert pairwise.take(indices).row_count == 2


def test_reduced_matmul_precision_selects_float64():
    points = np.random.default_rng(0).normal(size=(50, 20))
    assert SquaredDistances(points).row_factors.dtype == torch.float32
    torch.set_float32_matmul_precision("medium")
    try:
        assert SquaredDistances(points).row_factors.dtype == torch.float64
    finally:
        torch.set_float32_matmul_precision("highest")
