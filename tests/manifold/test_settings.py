"""The t-SNE settings that are reported for a small dataset."""

import numpy as np
import pytest

from clustering.manifold.affinities import compute_affinities
from clustering.manifold.embedding import compute_pca_embedding, compute_tsne_embedding
from clustering.manifold.settings import TSNESettings
from clustering.neighbors.knn import find_neighbors

SETTINGS = TSNESettings(perplexity=30)
POINTS = np.random.default_rng(0).normal(size=(400, 3))


@pytest.mark.parametrize(("n_samples", "expected"), [(10, 1.5), (60, 5), (400, 30)])
def test_effective_perplexity_is_the_one_that_tsne_uses(n_samples, expected):
    knn = find_neighbors(POINTS[:n_samples], SETTINGS.n_neighbors)
    assert compute_affinities(knn, SETTINGS, symmetrize=True).perplexity == expected
    assert SETTINGS.compute_effective_perplexity(n_samples) == expected


def test_pca_embedding_has_no_perplexity():
    embedding = compute_tsne_embedding(POINTS[:9], SETTINGS)
    np.testing.assert_allclose(embedding, compute_pca_embedding(POINTS[:9]))
    assert SETTINGS.compute_effective_perplexity(9) is None
