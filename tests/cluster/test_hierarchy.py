"""Nested partitions around a fitted clustering."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering import InputError, score
from clustering.cluster.embedding_graph import build_embedding_graph
from clustering.cluster.graph_merging import build_hierarchy_around
from clustering.manifold.settings import TSNESettings

BLOB_CENTERS = np.array([[0, 0], [9, 0], [60, 0], [69, 0], [30, 90], [39, 90]])
BLOB_LABELS = np.repeat(np.arange(6), [60, 30, 60, 30, 60, 30])


@pytest.fixture(scope="module")
def graph():
    """Three distant pairs of blobs."""
    points = BLOB_CENTERS[BLOB_LABELS] + np.random.default_rng(0).normal(size=(270, 2))
    return build_embedding_graph(
        points, TSNESettings(), seed=0, device="cpu", is_low_dimensional=True
    )


def build_hierarchy(graph, labels):
    return build_hierarchy_around(labels, graph.decision_graph, graph.adjacency, graph.embedding)


@settings(max_examples=10)
@given(n_clusters=st.integers(1, 12), seed=st.integers(0, 1000))
def test_partitions_are_nested_and_include_the_fitted_one(graph, n_clusters, seed):
    labels = np.random.default_rng(seed).permutation(np.arange(270) % n_clusters)
    hierarchy = build_hierarchy(graph, labels)
    np.testing.assert_array_equal(hierarchy.get_labels(n_clusters), labels)
    for k in range(2, hierarchy.max_clusters + 1):
        coarse, fine = hierarchy.get_labels(k - 1), hierarchy.get_labels(k)
        assert np.unique(fine).tolist() == list(range(k))
        assert len(set(zip(coarse, fine, strict=True))) == k


def test_split_changes_the_id_of_only_the_new_cluster(graph):
    hierarchy = build_hierarchy(graph, BLOB_LABELS[graph.unique_rows.indices])
    for k in range(2, hierarchy.max_clusters + 1):
        coarse, fine = hierarchy.get_cluster_ids(k - 1), hierarchy.get_cluster_ids(k)
        (new_id,) = set(fine[coarse != fine])
        assert new_id not in coarse


def test_finer_partition_recovers_blobs_and_keeps_the_numbers_of_larger_parts(graph):
    blob_labels = BLOB_LABELS[graph.unique_rows.indices]
    pair_labels = 2 - blob_labels // 2
    finer_labels = build_hierarchy(graph, pair_labels).get_labels(6)
    assert score(blob_labels, finer_labels)["acc"] == 1
    is_larger_blob = blob_labels % 2 == 0
    np.testing.assert_array_equal(finer_labels[is_larger_blob], pair_labels[is_larger_blob])


def test_coarser_partition_recovers_pairs(graph):
    blob_labels = BLOB_LABELS[graph.unique_rows.indices]
    assert score(blob_labels // 2, build_hierarchy(graph, blob_labels).get_labels(3))["acc"] == 1


@pytest.mark.parametrize("n_clusters", [0, 31, 2.5])
def test_n_clusters_outside_the_hierarchy_is_refused(graph, n_clusters):
    with pytest.raises(InputError, match="n_clusters must be an integer"):
        build_hierarchy(graph, np.zeros(270, int)).get_labels(n_clusters)
