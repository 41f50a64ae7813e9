"""Scores come from the clusters and the lecturer's labels, whatever a file states."""

import numpy as np
import pytest
from PIL import Image

from clustering import load
from clustering.datasets.catalog import is_catalog_name
from clustering.grading.marks import Grader
from clustering.metrics.scores import score
from clustering.runs.editing import EditState
from clustering.runs.examples import load_examples
from clustering.runs.result import load_result
from clustering.runs.store import list_runs
from tests.helpers.constants import FIXTURE_DIRECTORY
from tests.helpers.runs import FIXTURE_RUN_NAMES, create_finished_run
from tests.helpers.submissions import (
    build_zip,
    edit_json,
    export_submission,
    grade_file,
    grade_files,
    read_arrays,
    read_entries,
    replace_arrays,
)


def test_row_describes_the_run(moons_run, tmp_path):
    row = grade_file(tmp_path, export_submission(moons_run, "Zoë"))
    assert {name: value for name, value in row.items() if value is not None} == {
        "file": "a.clusterlab",
        "student": "Zoë",
        "method": "kmeans",
        "data": "moons",
        "n_clusters": 2,
        **{name: moons_run.summary.metrics[name] for name in ("acc", "nmi", "ari")},
        "changed": "limit=200; restarts=3",
        "origin": "trained",
        "n_samples": 200,
        "n_scored": 200,
    }
    assert list_runs() == []


def test_stated_score_is_ignored_and_reported(moons_run, tmp_path):
    content = edit_json(
        export_submission(moons_run), "summary.json", lambda s: s["metrics"].update(acc=0.99)
    )
    row = grade_file(tmp_path, content)
    assert row["acc"] == moons_run.summary.metrics["acc"] < 0.95
    assert "states ACC 0.990" in row["problem"]


def test_stored_labels_are_ignored_and_reported(moons_run, tmp_path):
    clusters = load_result(moons_run).cluster_labels
    row = grade_file(
        tmp_path, replace_arrays(export_submission(moons_run), "items.npz", labels=clusters)
    )
    assert row["acc"] == moons_run.summary.metrics["acc"]
    assert "labels differ from yours" in row["problem"]


def test_selected_subset_is_reported(moons_run, tmp_path):
    content = edit_json(
        export_submission(moons_run), "run.json", lambda info: info["spec"].update(seed=1)
    )
    assert "not those that its configuration selects" in grade_file(tmp_path, content)["problem"]


@pytest.mark.parametrize("key", ["values", "names"])
def test_other_samples_under_a_catalog_name_are_not_scored(moons_run, tmp_path, key):
    content = export_submission(moons_run)
    arrays = {key: read_arrays(content, "items.npz")[key][::-1]}
    row = grade_file(tmp_path, replace_arrays(content, "items.npz", **arrays))
    assert row["acc"] is None
    assert "samples differ" in row["problem"]


def test_slice_is_scored_with_the_labels_of_that_slice(tmp_path):
    run = create_finished_run("kmeans", "moons[100:400]", max_samples=90, seed=3)
    row = grade_file(tmp_path, export_submission(run))
    assert (row["data"], row["problem"]) == ("moons[100:400]", None)
    assert row["acc"] == run.summary.metrics["acc"]


def test_missing_dataset_is_not_downloaded(moons_run, tmp_path, monkeypatch):
    monkeypatch.setattr("clustering.datasets.download.download_file", pytest.fail)
    content = edit_json(
        export_submission(moons_run), "run.json", lambda i: i["spec"].update(data="usps")
    )
    row = grade_file(tmp_path, content)
    assert (row["method"], row["n_clusters"], row["acc"]) == ("kmeans", 2, None)
    assert "do not have the dataset usps" in row["problem"]


def test_path_in_a_submission_is_not_read(moons_run, tmp_path):
    moons = load("moons")
    np.savez(tmp_path / "secret.npz", images=moons.values, labels=moons.labels)
    path = str(tmp_path / "secret.npz")
    content = edit_json(
        export_submission(moons_run), "run.json", lambda i: i["spec"].update(data=path)
    )
    row = grade_file(tmp_path, content)
    assert (row["data"], row["acc"]) == ("secret.npz", None)
    assert grade_file(tmp_path, content, Grader(own_datasets=[load(path)]))["acc"] is not None


def test_renamed_unlabeled_images_are_scored_with_the_lecturers_labels(tmp_path):
    generator = np.random.default_rng(0)
    for index in range(12):
        is_light = index % 2
        image = Image.fromarray(generator.integers(0, 60, (8, 8), np.uint8) + 190 * is_light)
        # The lecturer's classes disagree with the brightness of one image.
        class_name = "light" if is_light and index > 1 else "dark"
        for path in (f"lecturer/{class_name}/{index}.png", f"student/{99 - index}.png"):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            image.save(tmp_path / path)
    overrides = {"features": "pixels"}
    run = create_finished_run("kmeans", tmp_path / "student", n_clusters=2, overrides=overrides)
    row = grade_file(
        tmp_path, export_submission(run), Grader(own_datasets=[load(tmp_path / "lecturer")])
    )
    assert (row["acc"], row["problem"]) == (11 / 12, None)


def test_edited_and_refined_runs_are_marked(moons_run, tmp_path):
    result = load_result(moons_run)
    state = EditState.from_run(moons_run, result)
    edited_run = state.merge_clusters([0, 1]).save_as_run(moons_run, result)
    refined_run = state.move_samples(np.arange(50), 0).save_as_run(moons_run, result)
    rows = grade_files(
        tmp_path,
        {"edited": export_submission(edited_run), "refined": export_submission(refined_run)},
    )
    assert [(row["origin"], row["problem"], row["duplicate_of"]) for row in rows.values()] == [
        ("edited", None, None),
        ("refined", None, None),
    ]
    assert "merged" in rows["edited"]["edits"]
    expected_scores = score(result.dataset.labels[50:], result.cluster_labels[50:])
    assert (rows["refined"]["acc"], rows["refined"]["n_scored"]) == (expected_scores["acc"], 150)


def test_undeclared_mask_cannot_hide_errors(moons_run, tmp_path):
    content = replace_arrays(
        export_submission(moons_run), "result.npz", is_labeled=np.arange(200) < 100
    )
    row = grade_file(tmp_path, content)
    assert row["acc"] is None
    assert "result.npz" in row["problem"]


def test_renamed_example_is_recognized(tmp_path):
    content = export_submission(load_examples()["spectral"])
    row = grade_file(tmp_path, build_zip(read_entries(content) | {"name.txt": "Mine"}))
    assert row["origin"] == "example"
    assert "bundled example" in row["warnings"]


def test_format_1_file_is_graded_without_a_student(tmp_path):
    row = grade_file(tmp_path, (FIXTURE_DIRECTORY / "format-1.clusterlab").read_bytes())
    assert (row["student"], row["data"], row["acc"], row["problem"]) == (None, "spirals", 1, None)


def test_format_1_runs_of_every_method_are_readable():
    rows = Grader().grade_source(FIXTURE_DIRECTORY / "runs").rows
    assert [row["file"] for row in rows if row["method"]] == FIXTURE_RUN_NAMES
    catalog_rows = [row for row in rows if is_catalog_name(row["data"])]
    assert {(row["problem"], row["acc"] is None) for row in catalog_rows} == {(None, False)}
