"""Label spreading and the selection of samples to label, on synthetic features."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from clustering.cluster.active_learning import select_uncertain_samples
from clustering.cluster.label_spreading import build_sample_graph, spread_labels

CLASS_SIZE = 100


def build_graph(features):
    _, indices = KDTree(features).query(features, k=range(2, min(12, len(features) + 1)))
    return build_sample_graph(features, indices)


def make_classes(class_count, separation=8.0):
    """Return the graph and the classes of unit Gaussians, whose means are on separate axes."""
    classes = np.repeat(np.arange(class_count), CLASS_SIZE)
    noise = np.random.default_rng(0).normal(size=(len(classes), 8))
    return build_graph(noise + separation * np.eye(8)[classes]), classes


def make_mask(n_samples, indices):
    return np.isin(np.arange(n_samples), indices)


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 40), st.sampled_from([1, 3, 120]), st.booleans())
def test_labels_are_kept_and_confidence_is_a_probability(seed, n_samples, n_features, is_constant):
    rng = np.random.default_rng(seed)
    graph = build_graph(rng.normal(size=(n_samples, n_features)) * (not is_constant))
    clusters = rng.choice([0, 2, 3, 7], n_samples)
    is_labeled = make_mask(n_samples, rng.integers(n_samples, size=rng.integers(1, 60)))
    actual = spread_labels(graph, clusters, is_labeled, confirmed_ids=[2])

    np.testing.assert_array_equal(actual.cluster_labels[is_labeled], clusters[is_labeled])
    assert set(actual.cluster_labels) <= set(clusters)
    assert (actual.confidence[is_labeled] == 1).all()
    assert ((actual.confidence > 0) & (actual.confidence <= 1)).all()


@pytest.mark.parametrize("separation", [4.0, 20.0])
@pytest.mark.parametrize("labeled_class_count", [1, 2, 4])
def test_clusters_without_labels_are_kept(labeled_class_count, separation):
    graph, classes = make_classes(5, separation)
    is_labeled = make_mask(len(classes), CLASS_SIZE * np.arange(labeled_class_count))
    actual = spread_labels(graph, classes, is_labeled).cluster_labels
    assert np.mean(actual == classes) > 0.98


def test_small_distant_cluster_is_kept():
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], [100, 100, 6])
    graph = build_graph(rng.normal(size=(206, 4)) + 10 * np.eye(4)[classes])
    actual = spread_labels(graph, classes, make_mask(206, [0, 100])).cluster_labels
    np.testing.assert_array_equal(actual, classes)


def test_fragments_without_labels_join_their_class():
    graph, classes = make_classes(3)
    is_fragment = graph.features[:, -1] > np.quantile(graph.features[:, -1], 0.7)
    clusters = np.where(is_fragment, classes + 3, classes)
    labeled_indices = [np.flatnonzero(clusters == label)[0] for label in range(3)]
    actual = spread_labels(graph, clusters, make_mask(len(classes), labeled_indices))
    np.testing.assert_array_equal(actual.cluster_labels, classes)


def test_correction_splits_merged_cluster_and_leaves_the_others():
    graph, classes = make_classes(4, separation=6.0)
    clusters = np.where(classes == 3, 0, classes)
    moved_indices = np.flatnonzero(classes == 3)[:3]
    clusters[moved_indices] = 3
    is_labeled = make_mask(len(classes), moved_indices)
    actual = spread_labels(graph, clusters, is_labeled, confirmed_ids=[0, 3]).cluster_labels
    assert np.mean(actual == classes) > 0.99


def test_moving_one_sample_does_not_move_its_cluster():
    graph, classes = make_classes(3)
    clusters = classes.copy()
    clusters[0] = 1
    actual = spread_labels(graph, clusters, make_mask(len(classes), [0]), confirmed_ids=[0, 1])
    assert np.count_nonzero(actual.cluster_labels != clusters) <= 2


def test_selection_starts_in_the_uncertain_class_and_skips_excluded_samples():
    graph, classes = make_classes(3)
    is_excluded = make_mask(len(classes), [0, 100, 200])
    confidence = np.where(classes == 1, 0.5, 1)
    indices = select_uncertain_samples(graph, confidence, is_excluded, count=1000)
    assert classes[indices[:2]].tolist() == [1, 1]
    assert sorted(indices) == np.flatnonzero(~is_excluded).tolist()
