"""The Marks page, without a browser."""

import shutil

from clustering.grading.marks import Grader
from clustering.runs.archive_submission import SubmittedRun, build_submission
from clustering.runs.examples import load_examples
from clustering.runs.result import load_result
from clustering.runs.store import list_runs
from clustering.ui.layout import Page
from clustering.workspaces.classroom import ClassroomWorkspace, get_inbox_directory
from tests.helpers.pages import find_widget_by_label, open_page
from tests.helpers.submissions import export_submission, replace_arrays, write_files


def test_only_opened_rows_are_imported(moons_run, tmp_path):
    files = {
        name: export_submission(moons_run, student)
        for name, student in zip("abcd", "xyyz", strict=True)
    }
    clusters = load_result(moons_run).cluster_labels
    files["a"] = replace_arrays(files["a"], "items.npz", labels=clusters)
    directory = write_files(tmp_path / "submissions", files)
    selection = {"marks_selection-marks": ["a", "b", "c"]}
    app = open_page(Page.MARKS, {"path": str(directory)}, **selection)
    assert list(app.dataframe[0].value["student"]) == ["x", "y", "y", "z"]
    assert list_runs() == []

    find_widget_by_label(app.button, "Open in Compare").click().run()
    assert not app.exception
    assert sorted(run.name for run in list_runs()) == ["b", "c", "x"]
    assert {run.summary.metrics["acc"] for run in list_runs()} == {moons_run.summary.metrics["acc"]}
    assert sorted(app.session_state["runs"]) == sorted(run.id for run in list_runs())


def test_classroom_user_cannot_read_the_servers_files(moons_run, tmp_path):
    directory = write_files(
        tmp_path / "submissions", {"a.clusterlab": export_submission(moons_run)}
    )
    app = open_page(Page.MARKS, {"path": str(directory)}, workspace=ClassroomWorkspace("token"))
    assert (len(app.dataframe), len(app.text_input)) == (0, 0)
    assert "not available" in app.info[0].value
    assert "Marks" not in [link.proto.label for link in app.get("page_link")]


def test_classroom_user_sends_a_named_run_to_the_inbox(moons_run):
    workspace = ClassroomWorkspace("token")
    shutil.copytree(moons_run.directory, workspace.runs_directory / moons_run.id)
    app = open_page(Page.RUNS, workspace=workspace)
    find_widget_by_label(app.button, "Add my name").click().run()
    assert "1 to 100 characters" in app.error[0].value

    find_widget_by_label(app.text_input, "**To hand it in,** enter your name").input("student-1")
    find_widget_by_label(app.button, "Add my name").click().run()
    find_widget_by_label(app.button, "Send to the lecturer").click().run()
    (row,) = Grader().grade_source(get_inbox_directory()).rows
    assert (row["student"], row["acc"]) == ("student-1", moons_run.summary.metrics["acc"])


def test_one_row_opens_all_runs_of_its_lesson(moons_run, tmp_path):
    runs = [SubmittedRun(run, run.name) for run in (moons_run, load_examples()["spectral"])]
    files = {"a": build_submission("x", runs, lesson="week-1")}
    query = {"path": str(write_files(tmp_path / "submissions", files))}
    app = open_page(Page.MARKS, query, **{"marks_selection-marks": ["a"]})
    find_widget_by_label(app.button, "Open in Compare").click().run()
    assert len(app.session_state["runs"]) == len(list_runs()) == 2
