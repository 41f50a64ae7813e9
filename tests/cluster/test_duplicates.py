"""Duplicate points as evidence for clusters."""

import numpy as np
import pytest

from clustering import AutoCluster, DensityPeaks, score
from clustering.cluster.peak_prominence import find_peak_groups
from tests.helpers.point_clouds import sample_gaussians


@pytest.mark.parametrize("estimator_class", [DensityPeaks, AutoCluster])
@pytest.mark.parametrize("std", [0, 0.3, 0.5])
def test_groups_of_ratings_are_found(estimator_class, std):
    centers = [[1, 1, 5], [5, 1, 1], [3, 5, 3]]
    points, labels = sample_gaussians(np.random.default_rng(0), centers, sizes=200, stds=std)

    model = estimator_class().fit(np.rint(points).clip(1, 5))

    assert model.n_clusters_ == 3
    assert score(labels, model.labels_)["acc"] > 0.99


def test_rounding_creates_no_groups():
    points = np.rint(np.random.default_rng(0).normal(size=(2000, 2)))
    assert not find_peak_groups(points).any()


def test_copying_the_dataset_does_not_change_its_groups():
    points, _ = sample_gaussians(np.random.default_rng(0), 10 * np.eye(3, 2), sizes=100)
    actual = find_peak_groups(points.repeat(10, axis=0))
    np.testing.assert_array_equal(actual, find_peak_groups(points).repeat(10))
