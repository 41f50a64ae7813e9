"""Selection of the cutoff distance d_c."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy
from sklearn.datasets import make_blobs

from clustering import load
from clustering.cluster.density_peaks import build_decision_graph


@pytest.mark.slow
def test_sampled_cutoff_approximates_exact_percentile():
    points, _ = make_blobs(5000, n_features=10, centers=6, random_state=0)
    graph = build_decision_graph(points, cutoff_percentile=2)
    assert graph.cutoff == pytest.approx(np.percentile(pdist(points), 2), rel=0.03)


@pytest.mark.slow
def test_entropy_cutoff_minimizes_exact_entropy_curve():
    points = load("blobs").values[::2]
    distances = cdist(points, points)

    graph = build_decision_graph(points, cutoff_percentile=None)

    candidates = graph.candidate_cutoffs
    expected = [entropy(np.exp(-((distances / cutoff) ** 2)).sum(axis=1)) for cutoff in candidates]
    np.testing.assert_allclose(graph.entropies, expected, atol=1e-3)
    assert graph.cutoff == pytest.approx(candidates[np.argmin(expected)], rel=0.1)
    assert candidates[0] < graph.cutoff < candidates[-1]
