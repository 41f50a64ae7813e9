"""Stored answers, submissions, the lecturer's page and projector mode, without a browser."""

import pytest

from clustering.ui.layout import Page
from clustering.workspaces import inbox
from clustering.workspaces.classroom import (
    ClassroomWorkspace,
    LecturerWorkspace,
    get_inbox_directory,
)
from tests.helpers.pages import find_widget_by_label, open_page

pytestmark = pytest.mark.usefixtures("idle_queue", "lesson_file")

LESSON_TEXT = """## First

```question
question = "Which?"
guesses = ["Left", "Right"]
right = 2
answer = "Because."
```

```question
question = "Why?"
```

## Second
"""
QUERY = {"lesson": "mine"}
STUDENTS = [ClassroomWorkspace(f"student-{number}") for number in (1, 2, 3)]


@pytest.fixture
def lesson_file(tmp_path, monkeypatch):
    (tmp_path / "mine.md").write_text(LESSON_TEXT)
    monkeypatch.setenv("CLUSTERLAB_LESSONS", str(tmp_path))


def get_page_text(app):
    return " ".join(str(getattr(element, "proto", "")) for element in app.main)


def test_answers_and_open_step_survive_a_new_session():
    app = open_page(Page.LESSONS, QUERY)
    app.radio[0].set_value("Left").run()
    app.text_area[0].set_value("My reason").run()
    find_widget_by_label(app.button, "Next: Second").click().run()

    app = open_page(Page.LESSONS)
    assert "2 of 2 steps" in get_page_text(app)
    find_widget_by_label(app.button, "Continue").click().run()
    assert app.query_params["step"] == "2"
    app = open_page(Page.LESSONS, QUERY)
    assert (app.radio[0].value, app.text_area[0].value) == ("Left", "My reason")


def test_only_the_lecturer_sees_the_class_answers():
    for student, choice in zip(STUDENTS, ["Left", "Right", "Right"], strict=True):
        app = open_page(Page.LESSONS, QUERY, workspace=student)
        app.radio[0].set_value(choice)
        app.text_area[0].set_value("<b>Mine</b>").run()
    assert not app.toggle
    assert "Mine" not in get_page_text(open_page(Page.CLASSROOM, QUERY, workspace=STUDENTS[0]))

    text = get_page_text(open_page(Page.CLASSROOM, workspace=LecturerWorkspace("lecturer")))
    assert "Left: **1** (33%)" in text
    assert "Right: **2** (67%)" in text
    assert text.count("&lt;b&gt;Mine") == 3

    app = open_page(Page.LESSONS, QUERY, workspace=LecturerWorkspace("lecturer"))
    assert "67%" not in get_page_text(app)
    assert "Right: **2** (67%)" in get_page_text(app.toggle[0].set_value(True).run())


def test_new_submission_replaces_only_that_of_the_same_user_and_lesson():
    first, second, _ = STUDENTS
    first.send_submission("mine", "old name.clusterlab", b"old")
    second.send_submission("mine", "NAME.clusterlab", b"second")
    first.send_submission("mine", "NAME.clusterlab", b"new")
    first.send_submission("runs", "a.clusterlab", b"run a")
    first.send_submission("runs", "../../../b.clusterlab", b"run b")
    contents = {path.read_bytes() for path in inbox.list_submissions(get_inbox_directory())}
    assert contents == {b"second", b"new", b"run a", b"run b"}
    assert first.find_sent_submission("mine").read_bytes() == b"new"


def test_presentation_lasts_across_steps():
    app = open_page(Page.LESSONS, QUERY | {"present": "1"})
    find_widget_by_label(app.button, "Next: Second").click().run()
    assert app.query_params == QUERY | {"step": "2", "present": "1"}
    assert "Exit presentation" in get_page_text(app)


def test_train_page_accepts_present():
    assert not open_page(Page.TRAIN, {"present": "1", "data": "blobs"}).warning
    assert "present" in open_page(Page.LESSONS, {"present": "x"}).warning[0].value
