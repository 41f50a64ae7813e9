"""Density peak clustering against a brute-force reference."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from clustering import DensityPeaks, load, score
from clustering.cluster import density_peaks
from clustering.cluster.density_peaks import build_decision_graph
from clustering.cluster.kernel_density import approximate_density_on_grid
from tests.helpers.reference_density_peaks import compute_reference_density_peaks


def assert_density_matches_reference(points, graph):
    expected = compute_reference_density_peaks(points, graph.cutoff).density
    np.testing.assert_allclose(graph.density, expected, rtol=1e-3, atol=1e-9)


def load_blobs_with_outlier(n_features):
    return np.concatenate([load("blobs").values[:, :n_features], np.full((1, n_features), 1e5)])


@pytest.mark.parametrize(
    ("n_samples", "n_features"),
    [
        (300, 1),
        (1500, 2),
        (1500, 50),
        (3000, 3),
        pytest.param(6000, 2, marks=pytest.mark.slow),
        pytest.param(10_000, 50, marks=pytest.mark.slow),
    ],
)
def test_blobs_match_reference(n_samples, n_features):
    points, _ = make_blobs(
        n_samples, n_features, centers=7, cluster_std=1.5, random_state=n_samples
    )

    model = DensityPeaks(rule="window", jump=0.005, device="cpu").fit(points)

    expected = compute_reference_density_peaks(points, model.graph_.cutoff)
    np.testing.assert_allclose(model.graph_.density, expected.density, rtol=1e-3, atol=1e-9)
    assert np.isclose(model.graph_.delta, expected.delta, rtol=1e-4).mean() > 0.999
    np.testing.assert_array_equal(model.center_indices_, expected.center_indices)
    np.testing.assert_array_equal(model.labels_, expected.labels)


@pytest.mark.slow
@given(
    seed=st.integers(0, 10_000),
    n_samples=st.integers(150, 400),
    n_features=st.integers(1, 12),
    half_window=st.integers(1, 4),
    jump=st.sampled_from([0.003, 0.03]),
)
def test_small_dataset_matches_reference_with_independent_cutoff(
    seed, n_samples, n_features, half_window, jump
):
    points = np.random.default_rng(seed).normal(size=(n_samples, n_features))

    model = DensityPeaks(rule="window", half_window=half_window, jump=jump, device="cpu")
    model.fit(points)

    expected = compute_reference_density_peaks(points, half_window=half_window, jump_threshold=jump)
    # The two points of an isolated pair have equal densities, so either can be the parent.
    parent_density = expected.density[model.graph_.parent]
    assume(np.isclose(expected.density, parent_density, rtol=1e-6, atol=0).sum() == 1)
    np.testing.assert_array_equal(model.center_indices_, expected.center_indices)
    np.testing.assert_array_equal(model.labels_, expected.labels)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_labels_are_invariant_to_scale_offset_and_row_order(scale, offset):
    points, _ = make_blobs(2500, n_features=8, centers=6, cluster_std=2, random_state=1)
    permutation = np.random.default_rng(0).permutation(len(points))

    actual = DensityPeaks().fit_predict(points[permutation] * scale + offset)

    np.testing.assert_array_equal(actual, DensityPeaks().fit_predict(points)[permutation])


def test_distant_outlier_does_not_reduce_precision():
    points, _ = make_blobs(600, n_features=20, centers=3, random_state=0)
    points[0] += 1e5
    assert_density_matches_reference(points, build_decision_graph(points, cutoff_percentile=2))


@pytest.fixture
def points_with_duplicates():
    """Blobs, followed by nine copies of point 3."""
    points = load("blobs").values[::5]
    return np.concatenate([points, points[[3] * 9]])


def test_duplicates_add_to_density(points_with_duplicates):
    graph = build_decision_graph(points_with_duplicates, cutoff_percentile=2)
    assert_density_matches_reference(points_with_duplicates, graph)


def test_parent_of_duplicate_is_first_occurrence(points_with_duplicates):
    graph = build_decision_graph(points_with_duplicates, cutoff_percentile=2)
    assert graph.parent[-9:].tolist() == [3] * 9
    assert graph.delta[-9:].tolist() == [0] * 9


@pytest.mark.parametrize("n_features", [1, 2])
def test_grid_density_matches_exact_density_despite_outlier(n_features):
    points = load_blobs_with_outlier(n_features)
    exact_graph = build_decision_graph(points, cutoff_percentile=2)

    density = approximate_density_on_grid(points, np.ones(len(points)), exact_graph.cutoff)

    np.testing.assert_allclose(density, exact_graph.density, rtol=2e-3, atol=5e-3)


@pytest.mark.parametrize("n_features", [1, 2])
def test_large_dataset_path_gives_same_clusters(n_features, monkeypatch):
    points = load_blobs_with_outlier(n_features)
    exact_graph = build_decision_graph(points, cutoff_percentile=2)

    monkeypatch.setattr("clustering.cluster.cutoff.MAX_POINT_COUNT", 1000)
    monkeypatch.setattr(density_peaks, "GRID_DENSITY_THRESHOLD", 1000)
    monkeypatch.delattr(density_peaks, "compute_exact_density")
    grid_graph = build_decision_graph(points, cutoff_percentile=2)

    expected = exact_graph.assign_clusters(exact_graph.ranking[:2])
    actual = grid_graph.assign_clusters(grid_graph.ranking[:2])
    assert score(expected, actual)["acc"] > 0.98
