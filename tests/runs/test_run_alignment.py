"""Matching clusters between runs, as the figures of a study's rows require."""

import numpy as np
import pytest

from clustering.runs.comparison import align_runs, find_config_differences
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from tests.helpers.runs import create_finished_run

pytestmark = pytest.mark.slow


def align_with_base_run(other_run):
    runs = [create_finished_run(), other_run]
    return align_runs(runs, [load_result(run) for run in runs], ["base", "other"])


def get_sample_colors(compared_run):
    return compared_run.color_indices[compared_run.result.cluster_labels]


def test_clusters_are_matched_on_the_same_samples():
    base, other = align_with_base_run(create_finished_run("spectral", seed=3, n_clusters=6))
    np.testing.assert_array_equal(other.sample_ids, base.sample_ids)
    assert sorted(other.color_indices) == list(range(6))
    assert np.mean(get_sample_colors(base) == get_sample_colors(other)) > 0.8


def test_clusters_are_matched_on_a_subset_of_the_samples():
    base, other = align_with_base_run(create_finished_run(max_samples=400, seed=5))
    subset_indices = other.result.dataset.names
    np.testing.assert_array_equal(other.sample_ids, base.sample_ids[subset_indices])
    assert np.mean(get_sample_colors(base)[subset_indices] == get_sample_colors(other)) > 0.98


def test_samples_of_different_datasets_have_distinct_ids():
    base, other = align_with_base_run(create_finished_run(dataset_source="digits", max_samples=200))
    assert not np.isin(other.sample_ids, base.sample_ids).any()


def test_clusters_without_match_in_first_run_are_matched_with_each_other():
    runs = [create_finished_run(n_clusters=2), create_finished_run(), create_finished_run(seed=1)]
    _, second, third = align_runs(runs, [load_result(run) for run in runs], "abc")
    assert not np.array_equal(second.result.cluster_labels, third.result.cluster_labels)
    assert np.mean(second.sample_colors == third.sample_colors) > 0.99


def test_merged_cluster_keeps_the_color_of_its_id():
    parent = create_finished_run()
    result = load_result(parent)
    # Cluster 0 becomes the smaller part of the merged cluster.
    moved_indices = np.flatnonzero(result.cluster_labels == 0)[5:]
    state = EditState.from_run(parent, result).move_samples(moved_indices, 2).merge_clusters([0, 1])
    _, child = align_with_base_run(state.save_as_run(parent, result))
    np.testing.assert_array_equal(child.sample_colors, child.result.cluster_labels)


def test_config_differences_list_only_the_values_that_differ():
    runs = [create_finished_run(), create_finished_run(max_samples=400, seed=5)]
    assert find_config_differences(runs) == {"seed": [0, 5], "limit": [None, 400]}
