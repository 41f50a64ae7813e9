"""Manual edits and derived runs."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering import InputError, load, score
from clustering.runs.archive import import_archive, write_archive
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.derivation import derive_run
from clustering.runs.edit_draft import EditDraft, MergeEdit, RenameEdit, SplitEdit
from clustering.runs.editing import EditState
from clustering.runs.k_source import MANUAL_K
from clustering.runs.result import load_result
from clustering.runs.schema import FORMAT_VERSION
from clustering.runs.store import delete_run, list_runs
from tests.helpers.runs import copy_fixture_run, create_finished_run, create_queued_run


@pytest.fixture
def blobs():
    return load("blobs")


@pytest.fixture
def blob_state(blobs):
    return EditState(blobs.labels, ("",) * 5)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=6, unique=True))
def test_merge_preserves_cluster_ids_and_names(merged_ids):
    names = "abcdef"
    old_labels = np.arange(60) % 6
    state = EditState(old_labels, tuple(names)).merge_clusters(merged_ids)
    expected_labels = [min(merged_ids) if label in merged_ids else label for label in old_labels]
    assert state.cluster_labels.tolist() == expected_labels
    assert state.cluster_names == tuple(
        name if cluster_id in expected_labels else "" for cluster_id, name in enumerate(names)
    )


def test_split_does_not_reuse_merged_id(blobs, blob_state):
    state = blob_state.merge_clusters([1, 4]).split_cluster(1, 2, blobs.values)
    assert state.cluster_ids == [0, 1, 2, 3, 5]
    assert "into clusters 1 and 5" in state.history[-1]


def test_split_undoes_merge(blobs, blob_state):
    state = blob_state.merge_clusters([1, 4]).split_cluster(1, 2, blobs.values)
    assert score(blobs.labels, state.cluster_labels)["acc"] > 0.99
    assert len(state.history) == 2


def test_split_of_identical_samples_is_rejected(blobs, blob_state):
    with pytest.raises(InputError, match="fewer than 2 distinct"):
        blob_state.split_cluster(0, 2, np.zeros_like(blobs.values))


def test_selected_samples_become_the_last_cluster(blob_state):
    state = blob_state.add_cluster().move_samples(np.arange(7), 5)
    assert np.flatnonzero(state.cluster_labels == 5).tolist() == list(range(7))


def test_derived_run_records_edits_outlives_parent_and_is_not_reused():
    parent = create_finished_run("density-peaks")
    result = load_result(parent)
    center_indices = result.decision_graph.ranking[:2]
    edits = {"centres": center_indices.tolist()}
    cluster_labels = result.decision_graph.assign_clusters(center_indices)
    child = derive_run(parent, result, cluster_labels, k_source=MANUAL_K, edits=edits)
    delete_run(parent)

    assert child.info.parent_id == parent.id
    assert child.info.edits == edits
    assert child.summary.n_clusters == 2
    assert len(np.unique(load_result(child).cluster_labels)) == 2
    assert child.summary.metrics["acc"] == pytest.approx(0.4, abs=0.01)
    assert create_queued_run("density-peaks") != child


def test_run_derived_from_format_1_has_current_format_and_no_rounds():
    parent = copy_fixture_run("format-1-alexnet-dpc")
    result = load_result(parent)
    child = EditState.from_run(parent, result).merge_clusters([0, 1]).save_as_run(parent, result)
    assert child.info.format_version == FORMAT_VERSION
    assert child.info.k_source == MANUAL_K
    artifacts = load_artifacts(child)
    assert artifacts.image_grids[0].is_untrained
    assert not artifacts.rounds


def test_naming_clusters_preserves_k_source():
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)
    state = EditState.from_run(parent, result).rename_clusters([" a  b ", "", "", ""])
    child = state.save_as_run(parent, result)
    assert child.summary.cluster_names == ["a b", "", "", ""]
    assert child.info.k_source == parent.info.k_source


def test_saving_equal_edits_twice_creates_one_run():
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)
    state = EditState.from_run(parent, result).rename_cluster(0, "a")
    child = state.save_as_run(parent, result)
    assert state.save_as_run(parent, result) == child
    assert state.rename_cluster(0, "b").save_as_run(parent, result) != child
    assert len(list_runs()) == 3


def test_saving_without_edits_is_rejected():
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)
    state = EditState.from_run(parent, result).rename_cluster(0, "a").rename_cluster(0, " ")
    with pytest.raises(InputError, match="no edits"):
        state.save_as_run(parent, result)


def test_preview_has_the_summary_of_the_saved_run():
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)
    state = EditState.from_run(parent, result).merge_clusters([0, 1]).rename_cluster(3, "a")
    preview, preview_result = state.preview_run(parent, result)
    assert list_runs() == [parent]

    child = state.save_as_run(parent, result)
    assert preview.summary.metrics == child.summary.metrics != parent.summary.metrics
    assert preview.summary.cluster_names == child.summary.cluster_names == ["", "", "", "a"]
    assert preview.info.history == child.info.history
    np.testing.assert_array_equal(preview_result.cluster_labels, load_result(child).cluster_labels)


def test_undo_keeps_later_names_of_existing_clusters():
    run = copy_fixture_run("format-1-kmeans")
    result = load_result(run)
    draft = EditDraft(
        edits=(
            RenameEdit(cluster_id=2, name="two"),
            MergeEdit(cluster_ids=(1, 2)),
            SplitEdit(cluster_id=0, part_count=2),
            RenameEdit(cluster_id=3, name="three"),
            RenameEdit(cluster_id=4, name="four"),
        )
    )
    assert draft.replay_edits(run, result).cluster_names == ("", "two", "", "three", "four")
    state = draft.undo_partition_edit().undo_partition_edit().replay_edits(run, result)
    assert state.cluster_names == ("", "", "two", "three")
    np.testing.assert_array_equal(state.cluster_labels, result.cluster_labels)


def test_run_with_gaps_in_cluster_ids_can_be_exported_and_imported():
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)
    state = EditState.from_run(parent, result).merge_clusters([1, 2]).rename_cluster(3, "a")
    child = state.save_as_run(parent, result)
    archive = io.BytesIO()
    write_archive(child, archive)
    delete_run(child)
    archive.seek(0)

    imported_run = import_archive(archive)
    assert np.unique(load_result(imported_run).cluster_labels).tolist() == [0, 1, 3]
    assert imported_run.summary.cluster_names[3] == "a"
