"""Matching of clusters to classes and to other clusterings."""

import numpy as np
import pytest
from hypothesis import given

from clustering import score
from clustering.metrics.matching import (
    align_labels,
    compute_confusion_matrix,
    find_changed_samples,
    find_clustering_errors,
    match_color_indices,
)
from tests.helpers.strategies import LABELING_PAIRS


def make_consecutive(labels):
    return np.unique_inverse(labels).inverse_indices


def test_clustering_errors_include_unmatched_clusters_but_not_unlabeled_samples():
    labels = np.array([0, 0, 0, 0, 1, 1, -1])
    clusters = np.array([2, 2, 2, 1, 0, 0, 1])
    assert np.flatnonzero(find_clustering_errors(labels, clusters)).tolist() == [3]


@given(LABELING_PAIRS)
def test_alignment_preserves_partition(labelings):
    clusters, reference = map(make_consecutive, labelings)

    aligned = align_labels(clusters, reference)

    assert aligned.min() >= 0
    assert score(clusters, aligned)["acc"] == 1


@given(LABELING_PAIRS)
def test_alignment_inverts_permutation(labelings):
    clusters = make_consecutive(labelings[0])
    permuted = clusters.max() - clusters
    np.testing.assert_array_equal(align_labels(permuted, clusters), clusters)


def test_unmatched_cluster_is_ordered_last():
    matrix = compute_confusion_matrix(np.array([0, 0, 0, 1, 1]), np.array([0, 2, 2, 1, 1]))
    assert matrix.cluster_ids.tolist() == [2, 1, 0]


def test_unmatched_class_is_ordered_last():
    matrix = compute_confusion_matrix(np.array([0, 1, 1, 2, 2]), np.array([4, 4, 4, 1, 1]))
    assert matrix.class_indices.tolist() == [1, 2, 0]
    assert matrix.cluster_ids.tolist() == [4, 1]
    assert matrix.counts.tolist() == [[2, 0], [0, 2], [1, 0]]


@given(LABELING_PAIRS)
def test_confusion_diagonal_holds_the_samples_that_acc_counts(labelings):
    labels, clusters = map(make_consecutive, labelings)
    counts = compute_confusion_matrix(labels, 2 * clusters).counts  # The IDs have gaps.
    assert counts.sum() == len(labels)
    assert np.trace(counts) / len(labels) == pytest.approx(score(labels, clusters)["acc"])


@given(LABELING_PAIRS)
def test_changed_fraction_is_the_complement_of_acc(labelings):
    source, target = map(make_consecutive, labelings)
    changed_fraction = find_changed_samples(2 * source, 3 * target).mean()
    assert changed_fraction == pytest.approx(1 - score(source, target)["acc"])


def test_unmatched_cluster_gets_unused_color():
    clusters = np.array([0, 0, 1, 2, 2])
    reference = np.array([1, 1, -1, 0, 0])
    assert match_color_indices(clusters, reference).tolist() == [1, 2, 0]
