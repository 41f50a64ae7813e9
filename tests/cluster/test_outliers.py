"""Points that are far from all others."""

import numpy as np
import pytest

from clustering import AutoCluster, DensityPeaks, score
from clustering.cluster.outliers import find_outliers
from tests.helpers.point_clouds import sample_gaussians


@pytest.mark.parametrize("estimator_class", [DensityPeaks, AutoCluster])
@pytest.mark.parametrize("value", [9999, -1e9])
def test_outlier_is_named_and_does_not_change_n_clusters(estimator_class, value):
    points, labels = sample_gaussians(np.random.default_rng(1), 10 * np.eye(3, 2), sizes=100)
    points[123, 0] = value

    model = estimator_class().fit(points)

    assert model.n_clusters_ == 3
    assert score(labels, model.labels_)["acc"] > 0.99
    assert any("sample 123" in note and f"{value:g}" in note for note in model.notes_)


def test_distant_cluster_is_not_an_outlier():
    points, _ = sample_gaussians(np.random.default_rng(0), [[0, 0], [500, 0]], sizes=[2000, 15])
    assert len(find_outliers(points)) == 0
