"""The `density-peaks` estimator."""

import numpy as np

from clustering import DensityPeaks, load


def test_larger_jump_threshold_gives_fewer_centers():
    blobs = load("blobs")
    n_clusters = {
        jump: DensityPeaks(rule="window", jump=jump).fit(blobs).n_clusters_
        for jump in (0.0001, 0.005, 0.3)
    }
    assert n_clusters[0.0001] > 5
    assert n_clusters[0.005] == 5
    assert n_clusters[0.3] < 5


def test_specified_n_clusters_selects_largest_gamma_as_centers():
    model = DensityPeaks(4).fit(load("blobs"))
    np.testing.assert_array_equal(model.center_indices_, np.argsort(-model.graph_.gamma)[:4])
    np.testing.assert_array_equal(model.labels_[model.center_indices_], np.arange(4))
