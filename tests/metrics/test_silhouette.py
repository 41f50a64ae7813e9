"""The silhouette score against scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import silhouette_score

from clustering.metrics import silhouette
from clustering.metrics.silhouette import SilhouetteScorer, compute_silhouette


@given(seed=st.integers(0, 10_000), n_samples=st.integers(8, 600), n_clusters=st.integers(2, 6))
def test_silhouette_matches_scikit_learn(seed, n_samples, n_clusters):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n_samples, 5))
    labels = np.concatenate([[0, 1], rng.integers(n_clusters, size=n_samples - 2)])
    expected = silhouette_score(points, labels)
    assert compute_silhouette(points, labels) == pytest.approx(expected, abs=1e-6)


def test_silhouette_of_one_cluster_is_none():
    assert compute_silhouette(np.eye(8), np.zeros(8, dtype=int)) is None


@pytest.mark.parametrize("max_cached_samples", [0, 1000])
def test_scorer_is_reusable_with_and_without_cache(max_cached_samples, monkeypatch):
    monkeypatch.setattr(silhouette, "MAX_CACHED_SAMPLES", max_cached_samples)
    points = np.random.default_rng(0).normal(size=(300, 2))
    scorer = SilhouetteScorer(points)

    for labels in (points > 0).T.astype(int):
        assert scorer.score(labels) == pytest.approx(silhouette_score(points, labels), abs=1e-6)


def test_merged_groups_score_like_the_clusterings_that_they_describe():
    generator = np.random.default_rng(0)
    points = generator.normal(size=(600, 3))
    groups = generator.integers(12, size=600)
    partitions = [np.arange(12), np.arange(12) % 3, np.zeros(12, dtype=int)]
    expected = [silhouette_score(points, partition[groups]) for partition in partitions[:2]]
    *scores, single_cluster_score = SilhouetteScorer(points).score_merged_groups(groups, partitions)
    assert scores == pytest.approx(expected)
    assert single_cluster_score is None
