"""The centers of a given clustering in a decision graph."""

import numpy as np

from clustering.cluster.centers import find_cluster_centers
from clustering.runs.result import load_result
from tests.helpers.runs import copy_fixture_run


def test_manually_selected_centers_are_recovered_from_their_clusters():
    graph = load_result(copy_fixture_run("format-1-kmeans")).decision_graph
    center_indices = graph.select_centers_manually(graph.ranking[[2, 9, 30]])
    labels = graph.assign_clusters(center_indices)
    assert find_cluster_centers(graph, labels).tolist() == center_indices.tolist()


def test_each_cluster_has_one_center_after_a_merge():
    result = load_result(copy_fixture_run("format-1-kmeans"))
    labels = np.where(result.cluster_labels == 1, 0, result.cluster_labels)
    center_indices = find_cluster_centers(result.decision_graph, labels)
    assert sorted(labels[center_indices]) == [0, 2, 3]
