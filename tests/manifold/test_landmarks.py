"""t-SNE of a large dataset, from the embedding of its landmarks."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from clustering.core.progress import ProgressReporter
from clustering.manifold import embedding
from clustering.manifold.landmarks import select_landmarks
from clustering.manifold.settings import TSNESettings
from clustering.neighbors.knn import find_neighbors


@pytest.mark.parametrize("seed", range(3))
def test_each_sample_gets_a_landmark_of_its_own_cluster(seed):
    features, labels = make_blobs(600, n_features=20, centers=4, random_state=seed)

    landmarks = select_landmarks(features, find_neighbors(features, 15), 60, seed, "cpu")

    assert np.array_equal(landmarks.assignments[landmarks.indices], np.arange(60))
    assert np.array_equal(labels[landmarks.indices[landmarks.assignments]], labels)


def test_component_without_a_landmark_gets_the_nearest_one_in_feature_space():
    features, labels = make_blobs(600, n_features=20, centers=30, random_state=0)

    landmarks = select_landmarks(features, find_neighbors(features, 15), 5, 0, "cpu")

    is_unreachable = ~np.isin(labels, labels[landmarks.indices])
    distances = np.linalg.norm(features[:, None] - features[landmarks.indices], axis=2)
    assert is_unreachable.sum() >= 500
    assert np.array_equal(
        landmarks.assignments[is_unreachable], distances[is_unreachable].argmin(axis=1)
    )


def test_embedding_from_landmarks_separates_clusters_and_reports_all_samples(monkeypatch):
    monkeypatch.setattr(embedding, "MAX_DIRECT_SAMPLES", 400)
    monkeypatch.setattr(embedding, "LANDMARK_COUNT", 200)
    features, labels = make_blobs([400, 400, 180, 20], n_features=20, random_state=0)
    fractions = []
    probe_shapes = set()

    def record_progress(progress):
        fractions.append(progress.fraction)
        if progress.probe is not None:
            probe_shapes.add(progress.probe.read_samples(np.arange(1000)).shape)

    coordinates = embedding.compute_tsne_embedding(
        features, TSNESettings(), progress=ProgressReporter(record_progress)
    )

    nearest_indices = find_neighbors(coordinates, 5).indices
    assert (labels[nearest_indices] == labels[:, None]).all()
    assert probe_shapes == {(1000, 2)}
    assert fractions == sorted(fractions)
