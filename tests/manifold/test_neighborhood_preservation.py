"""How well the embeddings preserve nearest neighbors."""

import pytest

from clustering import load
from clustering.manifold import opentsne_backend
from clustering.manifold.embedding import compute_pca_embedding, compute_tsne_embedding
from clustering.manifold.settings import TSNESettings
from clustering.neighbors.knn import find_neighbors


def compute_neighbor_purity(embedding, labels):
    return (labels[find_neighbors(embedding, k=5).indices] == labels[:, None]).mean()


@pytest.mark.slow
def test_tsne_preserves_classes_better_than_pca_at_any_scale():
    dataset = load("digits", limit=500)
    features = dataset.values.reshape(len(dataset), -1) * 1e-9

    pca_embedding = compute_pca_embedding(features)
    tsne_embedding = compute_tsne_embedding(features, TSNESettings(perplexity=5, exaggeration=4))

    assert compute_neighbor_purity(pca_embedding, dataset.labels) < 0.7
    assert compute_neighbor_purity(tsne_embedding, dataset.labels) > 0.9


def test_reordering_of_large_dataset_keeps_each_sample_in_its_row(monkeypatch):
    dataset = load("digits", limit=300)
    features = dataset.values.reshape(len(dataset), -1).astype(float)
    monkeypatch.setattr(opentsne_backend, "LARGE_SAMPLE_COUNT", 0)

    embedding = compute_tsne_embedding(features, TSNESettings(), step_count=50)

    assert compute_neighbor_purity(embedding, dataset.labels) > 0.85
