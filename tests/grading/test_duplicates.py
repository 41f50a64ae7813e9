"""Which files hold the very same stored run."""

import io
import shutil

import numpy as np
import pytest

from clustering.runs.archive import import_archive
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.workspaces.classroom import ClassroomWorkspace, get_shared_runs_directory
from tests.helpers.constants import FIXTURE_DIRECTORY
from tests.helpers.runs import create_finished_run, execute_run
from tests.helpers.submissions import build_zip, edit_json, export_submission, grade_files


def find_duplicates(directory, **files):
    return {name: row["duplicate_of"] for name, row in grade_files(directory, files).items()}


def change_creation_time(content):
    return edit_json(content, "run.json", lambda info: info.update(created="2030-01-01T00:00:00Z"))


def test_copies_name_each_other_but_an_equal_training_does_not(moons_run, tmp_path):
    content = export_submission(moons_run, "student-1")
    equal_run = create_finished_run("kmeans", "moons", max_samples=200, overrides={"restarts": 3})
    np.testing.assert_array_equal(load_result(equal_run).features, load_result(moons_run).features)
    assert find_duplicates(
        tmp_path,
        a=content,
        b=export_submission(import_archive(io.BytesIO(content)), "student-2"),
        c=change_creation_time(content),
        d=export_submission(equal_run, "student-4"),
    ) == {"a": "b", "b": "a", "c": "a", "d": None}


def test_equal_durations_from_a_coarse_clock_are_no_evidence(moons_run, tmp_path):
    content = edit_json(
        export_submission(moons_run), "summary.json", lambda s: s.update(seconds=10.954)
    )
    duplicates = find_duplicates(tmp_path, a=content, b=change_creation_time(content))
    assert duplicates == {"a": None, "b": None}


@pytest.mark.usefixtures("idle_queue")
def test_shared_run_is_no_duplicate_but_a_copy_of_its_file_is(tmp_path):
    config = RunConfig.create("kmeans", "blobs", max_samples=60, device="cpu")
    runs = [
        ClassroomWorkspace(token).start_run(config, load_run_dataset(config)).run
        for token in ("token-1", "token-2", "token-3")
    ]
    assert len({run.directory for run in runs}) == 1
    execute_run(Run(runs[0].directory))
    copied_run = import_archive(io.BytesIO(export_submission(runs[2])))
    assert find_duplicates(
        tmp_path,
        a=export_submission(runs[0]),
        b=export_submission(runs[1]),
        c=export_submission(runs[2]),
        d=export_submission(copied_run),
    ) == {"a": None, "b": None, "c": "d", "d": "c"}


def test_format_1_export_of_a_shared_run_is_no_duplicate_on_its_server(tmp_path):
    source = FIXTURE_DIRECTORY / "runs" / "format-1"
    content = build_zip({path.name: path.read_bytes() for path in source.glob("*.*")})
    assert find_duplicates(tmp_path, a=content, b=content) == {"a": "b", "b": "a"}
    shutil.copytree(source, get_shared_runs_directory() / "shared")
    assert find_duplicates(tmp_path, a=content, b=content) == {"a": None, "b": None}
