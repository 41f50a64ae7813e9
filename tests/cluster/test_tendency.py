"""Detection of datasets that have no clusters."""

import numpy as np
import pytest

from clustering import AutoCluster, DensityPeaks, load
from clustering.cluster.tendency import has_cluster_tendency, infer_evident_n_clusters, is_continuum


@pytest.mark.parametrize(
    "estimator_class", [DensityPeaks, pytest.param(AutoCluster, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    "shape", [(60, 2), (400, 1), (400, 2), (400, 3), (400, 5), (400, 40), (300, 12, 12)], ids=str
)
def test_single_gaussian_gives_one_cluster_with_note(estimator_class, shape):
    model = estimator_class().fit(np.random.default_rng(1).normal(size=shape))
    assert model.n_clusters_ == 1
    assert "K is 1" in model.notes_[0]


@pytest.mark.parametrize("n_features", [2, 30])
def test_bisected_gaussian_has_no_tendency(n_features):
    points = np.random.default_rng(0).normal(size=(600, n_features))
    labels = (points[:, 0] > 0).astype(int)
    assert not has_cluster_tendency(points, labels)


@pytest.mark.parametrize("n_features", [2, 30])
def test_two_gaussians_have_tendency(n_features):
    points = np.random.default_rng(0).normal(size=(600, n_features))
    labels = (points[:, 0] > 0).astype(int)
    points[:, 0] = np.random.default_rng(1).normal(size=600) + 5 * labels
    assert has_cluster_tendency(points, labels)


@pytest.mark.parametrize(("gap", "expected"), [(0, True), (3, False)])
def test_segments_of_curve_are_continuum_unless_separated(gap, expected):
    positions = np.random.default_rng(0).uniform(0, 4, size=400)
    labels = positions.astype(int)
    points = np.column_stack([positions + gap * labels, np.sin(positions)])
    assert is_continuum(points, labels) is expected


@pytest.mark.parametrize("probability", [0.0005, 0.002, 0.02, 0.5])
def test_noise_images_have_one_cluster(probability):
    images = np.random.default_rng(0).random((120, 28, 28)) < probability
    assert infer_evident_n_clusters(images.astype(np.uint8)) == 1


@pytest.mark.parametrize("name", ["digits", "mnist-test"])
@pytest.mark.parametrize("n_samples", [30, 400])
def test_real_images_have_no_evident_n_clusters(name, n_samples):
    assert infer_evident_n_clusters(load(name).values[:n_samples]) is None


@pytest.mark.parametrize("estimator_class", [DensityPeaks, AutoCluster])
def test_copies_of_four_images_are_four_clusters(estimator_class):
    model = estimator_class().fit(load("digits").values[:4].repeat(50, axis=0))
    assert np.bincount(model.labels_).tolist() == [50] * 4


def test_near_duplicates_do_not_make_a_continuum():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(50, 12)).repeat(8, axis=0) + rng.normal(0, 0.01, size=(400, 12))
    assert not is_continuum(points, (points[:, 0] > 0) + 2 * (points[:, 1] > 0))
