"""Writing a submission."""

import io

import pytest

from clustering import InputError
from clustering.runs.archive import import_archive
from clustering.runs.archive_discovery import iter_archived_runs
from clustering.runs.archive_manifest import MANIFEST_FILE, read_manifest
from clustering.runs.archive_submission import (
    Answer,
    SubmittedRun,
    build_submission,
    format_submission_file_name,
)
from tests.helpers.runs import copy_fixture_run, create_queued_run
from tests.helpers.submissions import read_entries


def test_lesson_submission_holds_the_answers_and_importable_runs():
    runs = [copy_fixture_run(name) for name in ("format-1-kmeans", "format-1-spectral")]
    answers = [Answer(key="answer 1", question="Why?", text="Zeile 1\nΓραμμή 2")]
    content = build_submission(
        " Zoe\u0308 \n 李",
        [SubmittedRun(runs[0], "exercise 1"), SubmittedRun(runs[1], is_assignment=True)],
        lesson="week-1",
        answers=answers,
    )
    manifest = read_manifest(io.BytesIO(read_entries(content)[MANIFEST_FILE]))
    assert (manifest.student, manifest.lesson_name) == ("Zoë 李", "week-1")
    assert manifest.answers == answers
    assert [run.is_assignment for run in manifest.runs] == [False, True]
    imported_runs = [import_archive(run) for run in iter_archived_runs(io.BytesIO(content))]
    assert [run.config.method for run in imported_runs] == ["kmeans", "spectral"]


@pytest.mark.parametrize("student", ["", " \n\x00", "x" * 101])
def test_blank_or_overlong_name_is_rejected(student):
    with pytest.raises(InputError, match="1 to 100 characters"):
        build_submission(student, [])


def test_unfinished_run_is_rejected():
    with pytest.raises(InputError, match="has no result"):
        build_submission("student-1", [SubmittedRun(create_queued_run())])


@pytest.mark.parametrize(
    ("student", "expected_stem"),
    [("Zoë 李", "run-Zoë-李"), ('../a\\b:"c"?.', "run-a-b-c"), ("😀" * 100, "run-" + "😀" * 56)],
)
def test_file_name_is_valid_on_every_platform(student, expected_stem):
    assert format_submission_file_name(student) == f"{expected_stem}.clusterlab"
