"""Submit a lesson whole: the student's name, predictions, written answers and runs."""

from datetime import datetime
from typing import Literal

import streamlit as st

from clustering.lessons.exercises import Exercise
from clustering.runs.archive_manifest import normalize_name
from clustering.runs.archive_submission import (
    MAX_STUDENT_NAME_LENGTH,
    Answer,
    SubmittedRun,
    build_submission,
    format_submission_file_name,
)
from clustering.ui.escaping import escape_markdown
from clustering.ui.grading.export_button import STUDENT_NAME
from clustering.ui.layout import display_errors
from clustering.ui.lessons.assignment import find_assignment_runs
from clustering.ui.lessons.exercise import find_exercise_runs
from clustering.ui.lessons.work import LessonWork
from clustering.ui.session import SessionVariable, get_workspace

ENTERED_NAME = SessionVariable[str]("submission_student_name")


def render_submit_button(work: LessonWork, *, is_prominent: bool) -> None:
    """Render the button that opens the dialog, unless the lesson asks for nothing."""
    if not (work.lesson.prompts or work.lesson.assignment):
        return
    button_type: Literal["secondary", "tertiary"] = "secondary" if is_prominent else "tertiary"
    if st.button("Submit", type=button_type, icon=":material/outbox:", key="submit_lesson"):
        _render_dialog(work)


def collect_answers(work: LessonWork) -> list[Answer]:
    """Return the user's answer to each prompt. Its text is empty if there is none."""
    progress = work.read_progress()
    responses = [progress.get_response(work.lesson, prompt) for prompt in work.lesson.prompts]
    return [
        Answer(key=response.key, question=response.question, text=response.text)
        for response in responses
    ]


def collect_runs(work: LessonWork) -> list[SubmittedRun]:
    """Return the runs of the assignment, and then those of the exercises."""
    submitted_runs = []
    if assignment := work.lesson.assignment:
        for name, run in find_assignment_runs(work, assignment).items():
            submitted_runs.append(SubmittedRun(run, name, is_assignment=True))
    for prompt in work.lesson.prompts:
        if isinstance(prompt.block, Exercise):
            for name, run in find_exercise_runs(work, prompt.block).items():
                submitted_runs.append(SubmittedRun(run, f"{prompt.key}: {name}"))
    return submitted_runs


@st.dialog("Submit this lesson")
@display_errors()
def _render_dialog(work: LessonWork) -> None:
    workspace = get_workspace()
    answers = collect_answers(work)
    started_runs = collect_runs(work)
    runs = [submitted for submitted in started_runs if submitted.run.get_status().is_done]
    _render_summary(work, answers, runs)
    if unfinished_count := len(started_runs) - len(runs):
        st.warning(f"Runs that have not finished are left out: {unfinished_count}.")
    student = _render_name_input()
    if student is None:
        return
    file_name = format_submission_file_name(student, work.name)

    def build_content() -> bytes:
        return build_submission(student, runs, lesson=work.name, answers=answers)

    can_submit = workspace.permissions.can_submit
    with st.container(horizontal=True):
        is_send_clicked = can_submit and st.button(
            "Send to the lecturer", type="primary", icon=":material/send:"
        )
        st.download_button(
            "Download",
            build_content,
            file_name,
            mime="application/zip",
            on_click="ignore",
            type="secondary" if can_submit else "primary",
            icon=":material/download:",
        )
    if is_send_clicked:
        workspace.send_submission(work.name, file_name, build_content())
    if sent_file := workspace.find_sent_submission(work.name):
        sent_at = datetime.fromtimestamp(sent_file.stat().st_mtime).astimezone()
        st.success(
            f"The lecturer received your submission on {sent_at:%d %b at %H:%M:%S %Z}. "
            "Sending again replaces it."
        )
    elif not can_submit:
        st.write("Hand in the downloaded file, for example on your course site.")


def _render_name_input() -> str | None:
    """Return the stored name, or ask for it in a form: a download could outrun a plain input."""
    if student := STUDENT_NAME.get(""):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Your name: **{escape_markdown(student)}**", width="content")
            st.button(
                "Change", type="tertiary", icon=":material/edit:", on_click=STUDENT_NAME.clear
            )
        return student

    def store_name() -> None:
        STUDENT_NAME.set(normalize_name(ENTERED_NAME.get("")))

    with st.form("student_name_form", border=False):
        st.text_input("Your name", key=ENTERED_NAME.key, max_chars=MAX_STUDENT_NAME_LENGTH)
        st.form_submit_button("Continue", type="primary", on_click=display_errors()(store_name))
    return None


def _render_summary(work: LessonWork, answers: list[Answer], runs: list[SubmittedRun]) -> None:
    """Say what the submission holds, and in which steps something is missing."""
    lesson = work.lesson
    unanswered_prompts = work.read_progress().list_unanswered_prompts(lesson)
    answered_count = len(answers) - len(unanswered_prompts)
    st.write(f"Answers: **{answered_count} of {len(answers)}**. Finished runs: **{len(runs)}**.")

    warnings = []
    step_titles = [lesson.steps[prompt.step_number - 1].title for prompt in unanswered_prompts]
    if step_titles:
        warnings.append(
            f"Steps with an unanswered question: {'; '.join(dict.fromkeys(step_titles))}."
        )
    if lesson.assignment:
        submitted_names = {submitted.name for submitted in runs if submitted.is_assignment}
        missing_names = [
            name for name in lesson.assignment.run_names if name not in submitted_names
        ]
        if missing_names:
            warnings.append(f"The assignment has no finished run for: {'; '.join(missing_names)}.")
    if warnings:
        st.warning("\n\n".join(map(escape_markdown, warnings)))
