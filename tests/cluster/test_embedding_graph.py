"""Partitions of an embedding graph, and their expansion to duplicate rows."""

import numpy as np

from clustering import score
from clustering.cluster.embedding_graph import build_embedding_graph
from clustering.manifold.settings import TSNESettings
from tests.helpers.point_clouds import generate_point_clouds

DATASETS = generate_point_clouds(seed=0)


def build_graph_of_points(points):
    return build_embedding_graph(
        points, TSNESettings(), seed=0, device="cpu", is_low_dimensional=True
    )


def test_selected_partition_preserves_clusters_of_unequal_size():
    dataset = DATASETS["uneven sizes"]
    graph = build_graph_of_points(dataset.values)

    labels = graph.expand_values(graph.select_partition(n_clusters=4, seed=0))

    assert score(dataset.labels, labels)["acc"] > 0.99


def test_expansion_restores_input_order_and_duplicates():
    dataset = DATASETS["a few points"]
    source_indices = np.concatenate([np.arange(len(dataset)), [100, 7, 100]])
    points = dataset.values[source_indices]
    graph = build_graph_of_points(points)
    unique_labels = graph.merge_peaks(n_clusters=3, device="cpu")

    clustering = graph.expand(unique_labels, peak_groups=unique_labels)

    assert len(unique_labels) == len(dataset)
    np.testing.assert_array_equal(clustering.features, points)
    np.testing.assert_array_equal(clustering.embedding, points)
    assert score(dataset.labels[source_indices], clustering.labels)["acc"] == 1
    np.testing.assert_array_equal(clustering.decision_graph.peak_groups, clustering.labels)
    assert clustering.decision_graph.parent[-3:].tolist() == [100, 7, 100]
