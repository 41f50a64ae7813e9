"""Nearest-neighbor search and the k-NN graph."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from clustering.neighbors import knn
from clustering.neighbors.knn import (
    KNNResult,
    find_distinct_neighbors,
    find_neighbors,
    query_neighbors,
    select_smallest,
)
from clustering.neighbors.pairwise import SquaredDistances


@given(seed=st.integers(0, 10_000), n_samples=st.integers(2, 700), n_features=st.integers(1, 30))
def test_neighbors_match_full_sort(seed, n_samples, n_features):
    points = np.random.default_rng(seed).normal(size=(n_samples, n_features))
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)

    result = find_neighbors(points, k=10)

    expected = np.sort(distances, axis=1)[:, : result.indices.shape[1]]
    np.testing.assert_allclose(result.distances, expected, rtol=1e-4)
    distances_at_indices = np.take_along_axis(distances, result.indices, axis=1)
    np.testing.assert_allclose(distances_at_indices, expected, rtol=1e-4)


@pytest.mark.parametrize("k", [15, 90])
def test_approximate_search_finds_nearly_all_neighbors(k, monkeypatch):
    rng = np.random.default_rng(k)
    points = rng.normal(size=(4000, 10))
    points += 4 * rng.normal(size=(5, 10))[rng.integers(5, size=len(points))]
    expected = find_neighbors(points, k)

    monkeypatch.setattr(knn, "APPROXIMATE_SEARCH_THRESHOLD", 0)
    monkeypatch.setattr(knn, "POINTS_PER_CELL", 40)
    actual = find_neighbors(points, k)

    recall = (expected.indices[:, :, None] == actual.indices[:, None, :]).any(axis=2).mean()
    assert recall > 0.98
    distances_at_indices = np.linalg.norm(points[:, None] - points[actual.indices], axis=2)
    np.testing.assert_allclose(actual.distances, distances_at_indices, rtol=1e-3)


def test_approximate_search_handles_outliers_and_duplicates(monkeypatch):
    rng = np.random.default_rng(0)
    outliers = 100 * np.vstack([np.eye(10), -np.eye(10)])
    points = np.vstack([outliers, np.zeros((300, 10)), rng.normal(size=(600, 10))])
    expected = find_neighbors(points, 15)

    monkeypatch.setattr(knn, "APPROXIMATE_SEARCH_THRESHOLD", 0)
    monkeypatch.setattr(knn, "POINTS_PER_CELL", 1)
    monkeypatch.setattr(knn, "PROBE_COUNT", 1)
    actual = find_neighbors(points, 15)

    assert not (actual.indices == np.arange(len(points))[:, None]).any()
    assert all(len(set(row)) == 15 for row in actual.indices)
    assert (actual.distances >= expected.distances - 1e-3).all()
    np.testing.assert_allclose(actual.distances[20:320], 0, atol=1e-3)


@pytest.mark.parametrize("n_features", [2, 20])
def test_query_returns_nearest_point(n_features):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, n_features))
    queries = rng.normal(size=(40, n_features))

    result = query_neighbors(points, queries, k=1)

    expected = cdist(queries, points).argmin(axis=1, keepdims=True)
    np.testing.assert_array_equal(result.indices, expected)


def test_distinct_neighbors_exclude_duplicates():
    features = np.array([[0.0], [0.0], [1.0], [3.0], [1.0]])
    assert find_distinct_neighbors(features).tolist() == [[2, 3], [2, 3], [0, 3], [2, 0], [0, 3]]


def test_adjacency_sums_reciprocal_ranks_of_both_directions():
    result = KNNResult(indices=np.array([[1, 2], [0, 2], [1, 0]]), distances=np.ones((3, 2)))
    assert result.to_adjacency().toarray().tolist() == [[0, 2, 1], [2, 0, 1.5], [1, 1.5, 0]]


def test_search_creates_no_tensor_on_another_device():
    points = np.random.default_rng(0).normal(size=(500, 20))
    pairwise = SquaredDistances(points, device="meta").take(np.arange(500))

    block = pairwise.compute_block(slice(9), slice(None))

    for tensor in select_smallest(block, k=5):
        assert tensor.is_meta
        assert tensor.shape == (9, 5)
