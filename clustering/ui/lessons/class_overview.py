"""The lecturer's page: how the class answered a lesson, and the submissions that it sent."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from clustering.lessons.errors import LessonError
from clustering.lessons.parser import read_lesson
from clustering.server.config import get_server_config
from clustering.ui.escaping import escape_markdown
from clustering.ui.grading.panel import render_marks
from clustering.ui.layout import Page, render_page_link
from clustering.ui.lessons.class_answers import REFRESH_INTERVAL_SECONDS, render_class_answers
from clustering.ui.lessons.work import LessonWork, read_class_progress
from clustering.ui.query_params import make_choice_parser, read_query_param, write_query_param
from clustering.ui.session import SessionVariable
from clustering.workspaces import inbox
from clustering.workspaces.classroom import get_inbox_directory

VIEW_LABELS = {"answers": "Answers", "submissions": "Submissions"}

TOPIC = SessionVariable[str]("class_topic")
VIEW = SessionVariable[str]("class_view")


def render_lecturer_code_form() -> None:
    """Tell a user who is not the lecturer how to become one. `server/auth.py` handles the form."""
    if get_server_config().join_code is None:
        st.info(
            "On a classroom server, this page shows the lecturer the class's answers and "
            "submissions. Start one with `clusterlab --host 0.0.0.0`."
        )
    else:
        st.write("This page is for the lecturer. The server printed the code when it started.")
        st.html(
            '<form method="post" class="cl-lecturer-form"><label>Lecturer code '
            '<input name="code" type="password" autocomplete="off" required></label>'
            "<button>Open</button></form>"
        )
    render_page_link(Page.LESSONS, "Go to the lessons")


def render_class_overview(lesson_files: Mapping[str, Path]) -> None:
    """Render the selected lesson's answers or submissions. Call this only for the lecturer."""
    titles = {name: _read_title(path) for name, path in lesson_files.items()}
    titles.setdefault(inbox.RUNS_TOPIC, "Single runs, sent from the Runs page")
    active_lesson = max(lesson_files, key=_get_last_visit_time)
    read_query_param("lesson", TOPIC, make_choice_parser("lesson", list(titles)), active_lesson)
    TOPIC.setdefault(active_lesson)
    read_query_param("tab", VIEW, make_choice_parser("tab", list(VIEW_LABELS)), "answers")
    VIEW.setdefault("answers")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        topic = st.selectbox(
            "Lesson",
            list(titles),
            format_func=titles.__getitem__,
            key=TOPIC.key,
            persist_state="session",
        )
        is_lesson = topic in lesson_files
        view: str | None = "submissions"
        if is_lesson:
            view = st.segmented_control(
                "View",
                list(VIEW_LABELS),
                format_func=VIEW_LABELS.__getitem__,
                key=VIEW.key,
                required=True,
                label_visibility="collapsed",
                persist_state="session",
            )
        st.metric("Students' join code", get_server_config().join_code, width="content")
    write_query_param("lesson", topic)
    write_query_param("tab", view, default="answers")

    if view == "answers":
        _render_answers(LessonWork(topic, read_lesson(lesson_files[topic])))
    else:
        _render_submissions(topic, lesson_name=topic if is_lesson else None)


def _get_last_visit_time(lesson_name: str) -> float:
    return max((progress.visited_at for progress in read_class_progress(lesson_name)), default=0)


def _read_title(path: Path) -> str:
    try:
        return read_lesson(path).title
    except LessonError:
        return path.name  # Selecting it shows the error.


@st.fragment(run_every=REFRESH_INTERVAL_SECONDS)
def _render_answers(work: LessonWork) -> None:
    if not work.lesson.prompts:
        st.info("This lesson asks no questions.")
        return
    show_correct = st.toggle("Mark the correct predictions", key="show_correct_predictions")
    class_progress = read_class_progress(work.name)
    with st.grid(2, min_column_width=400):
        for prompt in work.lesson.prompts:
            with st.container(border=True, height="stretch"):
                step_title = escape_markdown(work.lesson.steps[prompt.step_number - 1].title)
                st.markdown(f"**{step_title}.** {prompt.question}")
                render_class_answers(work, prompt, class_progress, show_correct=show_correct)


def _render_submissions(topic: str, lesson_name: str | None) -> None:
    file_count = len(inbox.list_submissions(get_inbox_directory(), topic))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Received: **{file_count}**", width="content")
        st.button("Refresh", icon=":material/refresh:")
    if file_count:
        directory = inbox.get_topic_directory(get_inbox_directory(), topic)
        render_marks(directory, lesson_name=lesson_name)
    else:
        st.info("Students send a lesson with its Submit button, and a run with Export run.")
