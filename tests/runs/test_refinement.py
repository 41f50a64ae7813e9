"""Labels, refinement and the semi-supervised run."""

import io
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from clustering import InputError, score
from clustering.export.html_report import render_html_report
from clustering.runs import refinement
from clustering.runs.archive import import_archive, write_archive
from clustering.runs.edit_draft import (
    CutEdit,
    EditDraft,
    LabelEdit,
    MoveEdit,
    RefineEdit,
    RenameEdit,
    SplitEdit,
)
from clustering.runs.editing import EditState
from clustering.runs.examples import load_examples
from clustering.runs.naming import label_runs, name_runs
from clustering.runs.refinement import assign_labels, refine_clusters, refine_run, suggest_samples
from clustering.runs.result import load_result
from clustering.runs.store import delete_run
from tests.helpers.runs import copy_fixture_run


def load_example(name):
    run = load_examples()[name]
    result = load_result(run)
    return run, result, EditState.from_run(run, result)


def draw_labels(classes, labeled_classes, count_per_class=3):
    rng = np.random.default_rng(0)
    return {
        int(index): str(label)
        for label in labeled_classes
        for index in rng.choice(np.flatnonzero(classes == label), count_per_class, replace=False)
    }


def get_sample_names(state):
    return np.array(state.cluster_names)[state.cluster_labels]


@pytest.mark.parametrize("n_clusters", [3, 10, 16])
def test_three_labels_per_class_name_nearly_all_digits(n_clusters):
    _, result, state = load_example("auto")
    classes = result.dataset.labels
    state = state.cut_hierarchy(result.hierarchy, n_clusters)
    state = refine_clusters(assign_labels(state, draw_labels(classes, range(10))), result)
    assert np.mean(get_sample_names(state) == classes.astype(str)) > 0.92


def test_digits_without_labels_stay_in_unnamed_clusters():
    _, result, state = load_example("auto")
    classes = result.dataset.labels
    state = refine_clusters(assign_labels(state, draw_labels(classes, range(5))), result)
    expected_names = np.where(classes < 5, classes.astype(str), "")
    assert np.mean(get_sample_names(state) == expected_names) > 0.95
    assert score(classes, state.cluster_labels)["acc"] > 0.95


@pytest.mark.parametrize("name", ["density-peaks", "spectral"])
def test_one_label_names_a_whole_spiral_or_ring(name):
    _, result, state = load_example(name)
    classes = result.dataset.labels
    state = refine_clusters(assign_labels(state, draw_labels(classes, range(3), 1)), result)
    assert np.mean(get_sample_names(state) == classes.astype(str)) > 0.99


def test_duplicate_of_a_labeled_sample_gets_its_label():
    _, result, state = load_example("auto")
    features = result.features.copy()
    other_index = np.flatnonzero(result.cluster_labels != result.cluster_labels[0])[0]
    features[other_index] = features[0]
    state = refine_clusters(assign_labels(state, {0: "a"}), replace(result, features=features))
    assert get_sample_names(state)[other_index] == "a"
    assert state.labeled_indices.tolist() == [0]


def test_new_name_takes_over_only_a_cluster_without_a_name():
    state = EditState(np.array([0, 0, 0, 1, 1, 1]), ("", "dog"))
    state = assign_labels(state, {0: "cat", 1: "cat", 2: "dog", 3: "fox"})
    assert state.cluster_names == ("cat", "dog", "fox")
    assert state.cluster_labels.tolist() == [0, 0, 1, 2, 1, 1]


def test_refined_run_is_marked_and_scored_without_its_labels():
    parent = copy_fixture_run("format-1-kmeans")
    parent_result = load_result(parent)
    run = refine_run(parent, parent_result, dict.fromkeys(range(10), "wrong"))
    result = load_result(run)

    assert np.flatnonzero(result.is_labeled).tolist() == list(range(10))
    assert (run.info.n_labeled, parent.info.is_semi_supervised) == (10, False)
    expected_scores = score(result.dataset.labels[10:], result.cluster_labels[10:])
    assert expected_scores.items() <= run.summary.metrics.items()
    assert score(result.scoring_labels, result.cluster_labels) == expected_scores
    assert "semi-supervised" in name_runs([parent, run])[1]
    assert "semi-supervised" in label_runs([run])[run.id]
    assert b"Semi-supervised" in render_html_report(run, result)

    state = EditState.from_run(run, result).rename_cluster(result.cluster_labels[0], "a")
    assert state.save_as_run(run, result).info.is_semi_supervised


def test_imported_run_keeps_its_labels_and_scores():
    parent = copy_fixture_run("format-1-kmeans")
    run = refine_run(parent, load_result(parent), {0: "a", 1: "b", 2: "b"})
    archive = io.BytesIO()
    write_archive(run, archive)
    expected_metrics = run.summary.metrics
    delete_run(run)

    imported_run = import_archive(io.BytesIO(archive.getvalue()))
    assert imported_run.info.n_labeled == load_result(imported_run).is_labeled.sum() == 3
    assert imported_run.summary.metrics == pytest.approx(expected_metrics)


def test_run_in_which_every_sample_is_labeled_has_no_accuracy():
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)
    run = refine_run(parent, result, dict(enumerate(result.dataset.labels.astype(str))))
    assert list(run.summary.metrics) == ["silhouette"]
    assert load_result(run).scoring_labels is None


def test_labels_survive_later_edits_and_undo_restores_the_clusters():
    run, result, _ = load_example("auto")
    moved_indices = (0, 1, 2)
    draft = EditDraft(
        edits=(
            MoveEdit(sample_indices=moved_indices, name="moved"),
            LabelEdit(sample_index=3, name="labeled"),
        )
    )
    cache = deque(maxlen=2)
    for edit in [RefineEdit(), SplitEdit(cluster_id=10, part_count=2), CutEdit(n_clusters=2)]:
        previous_labels = draft.replay_edits(run, result, cache).cluster_labels
        draft = draft.append_edit(edit)
        state = draft.replay_edits(run, result, cache)
        assert get_sample_names(state)[:4].tolist() == ["moved"] * 3 + ["labeled"]
        assert not np.array_equal(state.cluster_labels, previous_labels)
        undone_state = draft.undo_partition_edit().replay_edits(run, result)
        np.testing.assert_array_equal(undone_state.cluster_labels, previous_labels)


def test_history_counts_new_labels_and_those_that_were_spread():
    parent = copy_fixture_run("format-1-kmeans")
    run = refine_run(parent, load_result(parent), {0: "a", 1: "b"})
    result = load_result(run)
    state = refine_clusters(assign_labels(EditState.from_run(run, result), {2: "a"}), result)
    child = assign_labels(state, {3: "a"}).save_as_run(run, result)
    assert child.info.history[len(run.info.history) :] == [
        "Refine spread 3 labels to the other samples.",
        "2 more samples were labeled manually.",
    ]
    assert child.name == f"{parent.name}, 4 labels"
    assert load_result(child).confidence is None  # The last label has not been spread.


def test_samples_that_are_set_aside_attract_no_others():
    _, result, state = load_example("auto")
    indices = np.flatnonzero(result.cluster_labels == 0)[:10].tolist()
    state = refine_clusters(assign_labels(state, dict.fromkeys(indices, "set aside")), result)
    assert np.flatnonzero(state.cluster_labels != result.cluster_labels).tolist() == indices


def test_names_return_with_the_original_cut():
    run, result, _ = load_example("auto")
    draft = EditDraft(edits=tuple(RenameEdit(cluster_id=i, name=f"n{i}") for i in range(10)))
    draft = draft.append_edit(CutEdit(n_clusters=3)).append_edit(CutEdit(n_clusters=10))
    state = draft.replay_edits(run, result)
    assert state.cluster_names == tuple(f"n{i}" for i in range(10))
    assert state.history == ()


def test_first_suggestions_cover_the_clusters_without_labels():
    _, result, state = load_example("auto")
    indices = suggest_samples(state, result, count=10)
    assert sorted(result.cluster_labels[indices]) == list(range(10))

    state = assign_labels(state, {indices[0]: "a"})
    next_indices = suggest_samples(state, result, count=12, skipped_indices=[indices[1]])
    assert len(set(next_indices) - set(indices[:2])) == 12
    assert set(result.cluster_labels[next_indices[:9]]) == set(result.cluster_labels[indices[1:]])


def test_uncertain_samples_are_suggested_once_all_clusters_are_named():
    _, result, state = load_example("auto")
    for cluster_id in state.cluster_ids:
        state = state.rename_cluster(cluster_id, str(cluster_id))
    confidence = result.get_confidence()
    assert confidence[suggest_samples(state, result)].max() < np.quantile(confidence, 0.05)


def test_refinement_needs_labels_and_limits_their_variety(monkeypatch):
    _, result, state = load_example("spectral")
    with pytest.raises(InputError, match="No sample is labeled"):
        refine_clusters(state, result)
    monkeypatch.setattr(refinement, "MAX_CLUSTER_COUNT", 4)
    with pytest.raises(InputError, match="at most 4 clusters"):
        assign_labels(state, {index: str(index) for index in range(5)})
