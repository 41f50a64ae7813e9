"""The default estimate of K: the window proposes peaks, and those of low prominence are merged."""

import numpy as np
import pytest

from clustering import AutoCluster, DensityPeaks, load, score
from clustering.cluster import peak_prominence
from clustering.cluster.peak_prominence import find_peak_groups
from tests.helpers.point_clouds import (
    generate_benchmark_analogs,
    generate_point_clouds,
    sample_gaussians,
)

DATASETS = generate_point_clouds(seed=0) | {
    name: load(name) for name in ("rings", "spirals", "blobs")
}
BENCHMARK_ANALOGS = generate_benchmark_analogs(seed=0)
GRID = np.indices((8, 8)).reshape(2, -1).T
TRIANGLE = [[0, 0], [10, 0], [0, 10]]


@pytest.mark.parametrize("name", DATASETS)
def test_n_clusters_is_estimated_on_point_clouds(name):
    dataset = DATASETS[name]

    model = DensityPeaks().fit(dataset)

    assert model.n_clusters_ == len(dataset.class_names)
    assert score(dataset.labels, model.labels_)["acc"] > 0.97


@pytest.mark.parametrize("name", BENCHMARK_ANALOGS)
def test_benchmark_analogs_are_clustered_without_n_clusters(name):
    dataset = BENCHMARK_ANALOGS[name]
    assert score(dataset.labels, DensityPeaks().fit_predict(dataset))["acc"] > 0.96


def test_merging_corrects_oversegmentation_by_window_rule():
    moons = DATASETS["moons"]
    assert DensityPeaks(rule="window", jump=0.005).fit(moons).n_clusters_ > 5
    assert AutoCluster().fit(moons).n_clusters_ == 2


@pytest.mark.parametrize("name", ["touching pairs", "moons", "uneven in 3-D"])
@pytest.mark.parametrize("scale", [1e-7, 1e9])
def test_labels_are_invariant_to_scale_and_row_order(name, scale):
    points = DATASETS[name].values
    permutation = np.random.default_rng(0).permutation(len(points))

    actual = DensityPeaks().fit_predict(points[permutation] * scale)

    np.testing.assert_array_equal(actual, DensityPeaks().fit_predict(points)[permutation])


@pytest.mark.parametrize(
    ("half_window", "jump_threshold", "expected_count"), [(1, 0.001, 4), (1, 0.02, 2), (4, 0.02, 3)]
)
def test_window_parameters_select_among_peak_groups(half_window, jump_threshold, expected_count):
    graph = DensityPeaks().fit(DATASETS["uneven sizes"]).graph_
    partition = graph.partition("merge", half_window, jump_threshold)
    assert len(partition.center_indices) == expected_count


@pytest.mark.parametrize(
    ("centers", "sizes", "stds"),
    [
        pytest.param(10 * GRID[:6], 40, [0.02] + [1] * 5, id="one tight cluster"),
        pytest.param(5.6 * GRID, 120, 1, id="64 clusters"),
        pytest.param(30 * GRID[:8], [2500] * 2 + [80] * 6, [0.5] * 2 + [2] * 6, id="unbalanced"),
        pytest.param(TRIANGLE, 7, 0.5, id="21 points"),
    ],
)
def test_n_clusters_is_independent_of_cluster_scale(centers, sizes, stds):
    points, labels = sample_gaussians(np.random.default_rng(0), centers, sizes, stds)

    model = DensityPeaks().fit(points)

    assert model.n_clusters_ == len(centers)
    assert score(labels, model.labels_)["acc"] > 0.98


def test_separate_gaussians_are_not_split():
    for seed in range(40):
        points, _ = sample_gaussians(np.random.default_rng(seed), TRIANGLE, sizes=100)
        assert find_peak_groups(points).max() == 2


@pytest.mark.parametrize("stds", [[1], [1, 0.01]], ids=str)
def test_random_gaps_do_not_split_a_thin_gaussian(stds):
    for seed in range(10):
        points = np.random.default_rng(seed).normal(scale=stds, size=(1000, len(stds)))
        assert not find_peak_groups(points).any()


def test_points_outside_the_subsample_join_their_nearest_group(monkeypatch):
    monkeypatch.setattr(peak_prominence, "MAX_POINT_COUNT", 200)
    points, labels = sample_gaussians(np.random.default_rng(0), TRIANGLE, sizes=500)
    assert score(labels, find_peak_groups(points))["acc"] == 1
