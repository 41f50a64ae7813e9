"""Embeddings of feature snapshots."""

import numpy as np
from scipy.spatial.transform import Rotation

from clustering.artifacts.playback import align_embedding, build_playback
from clustering.artifacts.types import FeatureSnapshots
from clustering.manifold.embedding import compute_tsne_embedding
from clustering.manifold.settings import TSNESettings


def compute_between_cluster_variance_ratio(embedding, labels):
    centroids = [embedding[labels == label].mean(axis=0) for label in np.unique(labels)]
    return np.var(centroids, axis=0).sum() / embedding.var(axis=0).sum()


def test_alignment_undoes_rotation_reflection_and_scale():
    target = np.random.default_rng(0).normal(size=(50, 2))
    rotation = Rotation.from_euler("z", 2).as_matrix()[:2, :2]
    aligned = align_embedding(7 * target @ rotation * [1, -1] + 3, target)
    np.testing.assert_allclose(aligned, align_embedding(target, target), atol=1e-9)
    assert np.corrcoef(aligned[:, 0], target[:, 0])[0, 1] > 0.999


def test_frames_show_clusters_only_where_the_features_have_them_and_move_smoothly():
    labels = np.arange(300) % 3
    noise = np.random.default_rng(0).normal(size=(300, 8))
    features = {str(distance): noise + distance * np.eye(8)[labels] for distance in (0, 10, 11)}
    final_embedding = compute_tsne_embedding(features["11"], TSNESettings())
    frames = build_playback(FeatureSnapshots(np.arange(300), features), final_embedding).frames

    assert compute_between_cluster_variance_ratio(frames[0], labels) < 0.1
    assert compute_between_cluster_variance_ratio(frames[1], labels) > 0.8
    assert np.linalg.norm(frames[2] - frames[1], axis=1).mean() < 0.15
