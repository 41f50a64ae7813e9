"""The columns that --lesson adds."""

import numpy as np
import pytest

from clustering import load
from clustering.grading.marks import Grader, find_lesson
from clustering.runs.archive_submission import Answer, SubmittedRun, build_submission
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from tests.helpers.runs import create_finished_run
from tests.helpers.submissions import edit_json, export_submission, grade_file, grade_files

LESSON = """# Week 1

## Predict

```question
question = "Does k-means separate the arcs?"
guesses = ["Yes", "No"]
right = 2
```

```question
question = "Why?"
```

```assignment
task = "Separate the arcs."
start = {{ method = "kmeans", data = "{data}", limit = 200 }}
may_change = ["restarts", "clusters"]
runs = {runs}
conditions = {conditions}
```
"""
PREDICTION = Answer(key="prediction 1", question="Does k-means separate the arcs?", text="No")
EXPLANATION = Answer(key="answer 1", question="Why?", text="They are curved.")


@pytest.fixture
def make_grader(tmp_path):
    def build_grader(conditions=("A.acc > 0.6",), runs=("Best",), data="moons"):
        path = tmp_path / "week-1.md"
        text = LESSON.format(data=data, runs=list(runs), conditions=list(conditions))
        path.write_text(text, encoding="utf-8")
        return Grader(find_lesson(str(path)))

    return build_grader


def test_answers_and_conditions_have_columns(moons_run, make_grader, tmp_path):
    other_run = create_finished_run("kmeans", "moons", max_samples=200, n_clusters=6)
    runs = [
        SubmittedRun(other_run, "exercise 1"),
        SubmittedRun(moons_run, "Best", is_assignment=True),
        SubmittedRun(other_run, "Baseline", is_assignment=True),
    ]
    content = build_submission("x", runs, lesson="week-1", answers=[PREDICTION, EXPLANATION])
    conditions = ["A.acc > B.acc + 0.1", "B.k = 6", "A.silhouette > 0.2", "A.widths > 1"]
    row = grade_file(tmp_path, content, make_grader(conditions, ["Best", "Baseline"]))
    assert [row[condition] for condition in conditions] == ["yes"] * 4
    assert (row["assignment"], row["violations"], row["problem"]) == ("met", None, None)
    assert (row["n_clusters"], row["changed"], row["B.changed"]) == (2, "restarts=3", "clusters=6")
    assert (row["predictions_correct"], row["prediction 1"]) == (1, "No")
    assert (row["answered"], row["answer 1"]) == (2, "They are curved.")
    assert row["runs"].splitlines()[2].startswith("Baseline: kmeans on moons, k 6, acc 0.")


def test_duplicate_that_meets_the_conditions_is_to_be_checked(moons_run, make_grader, tmp_path):
    rows = grade_files(tmp_path, dict.fromkeys("ab", export_submission(moons_run)), make_grader())
    assert [row["assignment"] for row in rows.values()] == ["check", "check"]


def test_conditions_use_no_stated_score(moons_run, make_grader, tmp_path):
    stated_metrics = {"acc": 1, "silhouette": 1, "hoyer": 1}
    content = edit_json(
        export_submission(moons_run),
        "summary.json",
        lambda summary: summary["metrics"].update(stated_metrics),
    )
    conditions = ["A.acc > 0.99", "A.silhouette > 0.9", "A.hoyer > 0.9"]
    row = grade_file(tmp_path, content, make_grader(conditions))
    assert [row[condition] for condition in conditions] == ["no", "no", None]
    assert row["assignment"] == "not met"


def test_forbidden_changes_and_edits_are_violations(make_grader, tmp_path):
    run = create_finished_run("kmeans", "blobs", max_samples=200, seed=1)
    result = load_result(run)
    run = EditState.from_run(run, result).merge_clusters([0, 1]).save_as_run(run, result)
    row = grade_file(tmp_path, export_submission(run), make_grader(runs=["Best", "Baseline"]))
    assert (row["A.acc > 0.6"], row["assignment"]) == ("yes", "not met")
    assert row["violations"] == "A changes data, seed. A was edited after training. B is missing."


def test_run_keeps_its_letter_if_an_earlier_one_is_missing(moons_run, make_grader, tmp_path):
    runs = [SubmittedRun(moons_run, "Baseline", is_assignment=True)]
    grader = make_grader(["A.k = 2", "B.k = 2"], ["Best", "Baseline"])
    row = grade_file(tmp_path, build_submission("x", runs, lesson="week-1"), grader)
    assert (row["A.k = 2"], row["B.k = 2"], row["violations"]) == (None, "yes", "A is missing.")


def test_assignments_dataset_file_is_matched_by_content(make_grader, tmp_path):
    (tmp_path / "student").mkdir()
    for name, source in [("arcs", "moons"), ("student/copy", "moons"), ("student/arcs", "blobs")]:
        np.savez(tmp_path / f"{name}.npz", images=load(source).values, labels=load(source).labels)
    verdicts = []
    for name in ("copy.npz", "arcs.npz"):
        run = create_finished_run("kmeans", tmp_path / "student" / name, max_samples=200)
        row = grade_file(tmp_path, export_submission(run), make_grader(data="arcs.npz"))
        verdicts.append((row["assignment"], row["violations"]))
    assert verdicts == [("met", None), ("not met", "A changes data.")]


def test_answers_follow_their_questions_through_a_revision(make_grader, tmp_path):
    answers = [
        Answer(key="prediction 1", question="An earlier wording?", text="Yes"),
        Answer(key="answer 1", question="A deleted question?", text="Other"),
        EXPLANATION.model_copy(update={"key": "answer 2"}),
    ]
    content = build_submission("x", [], lesson="week-1", answers=answers)
    row = grade_file(tmp_path, content, make_grader())
    assert (row["prediction 1"], row["answer 1"]) == ("Yes", "They are curved.")
    assert row["warnings"] == "The student saw another wording of prediction 1."


def test_other_lesson_is_a_problem(make_grader, tmp_path):
    answers = [Answer(key="prediction 1", question="Another question?", text="No")]
    content = build_submission("x", [], lesson="week-2", answers=answers)
    row = grade_file(tmp_path, content, make_grader())
    assert (row["problem"], row["prediction 1"]) == ("It is for the lesson week-2.", None)


def test_exercises_own_settings_are_no_change(tmp_path):
    run = create_finished_run("spectral", "rings", overrides={"neighbours": 100})
    content = build_submission("x", [SubmittedRun(run, "exercise 2")], lesson="1-clusters")
    assert grade_file(tmp_path, content)["changed"] == "neighbours=100"
    assert grade_file(tmp_path, content, Grader(find_lesson("1-clusters")))["changed"] is None


def test_repeated_student_name_is_a_warning(tmp_path):
    files = {path: build_submission(name, []) for path, name in zip("abc", "xXy", strict=True)}
    assert [row["warnings"] for row in grade_files(tmp_path, files).values()] == [
        "The same student name is in b.",
        "The same student name is in a.",
        None,
    ]
