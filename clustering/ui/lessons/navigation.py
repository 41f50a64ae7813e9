"""The list of lessons, and the steps of one lesson."""

import json
from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from clustering.lessons.errors import LessonError
from clustering.lessons.exercises import Exercise
from clustering.lessons.parser import read_lesson
from clustering.lessons.schema import Figure, Lesson, Overview, Question
from clustering.ui.components.chart import CHART_ASSETS
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, display_errors, format_message, render_page_link
from clustering.ui.lessons.blocks import render_block
from clustering.ui.lessons.submission import render_submit_button
from clustering.ui.lessons.work import LessonWork
from clustering.ui.media import read_package_text
from clustering.ui.query_params import (
    clear_query_params,
    make_choice_parser,
    make_integer_parser,
    read_query_param,
    write_query_param,
)
from clustering.ui.session import SessionVariable, make_key

FIRST_STEP = 1
PRELOAD_DELAY_MS = 3000
STYLESHEET_PATH = Path(__file__).with_name("lesson.css")

LESSON_NAME = SessionVariable[str | None]("lesson")
STEP_NUMBER = SessionVariable[int]("step")


def get_selected_lesson_name(lesson_files: Mapping[str, Path]) -> str | None:
    """Return the open lesson's name from the URL or the session, or None for the lesson list."""
    read_query_param("lesson", LESSON_NAME, make_choice_parser("lesson", list(lesson_files)), None)
    lesson_name = write_query_param("lesson", LESSON_NAME.get())
    return lesson_name if lesson_name in lesson_files else None


def render_lesson_list(lesson_files: Mapping[str, Path]) -> None:
    """Render a card for each lesson. An invalid file shows its error in its own card."""
    clear_query_params()
    st.title("Lessons", anchor=False)
    st.write(
        "Each takes 15 to 20 minutes. You predict what a method will do, try it, and then see why. "
        "Your answers are saved as you go."
    )
    with st.grid(3, min_column_width=270):
        for name, path in lesson_files.items():
            with st.container(border=True, height="stretch"):
                lesson = _read_or_render_errors(path)
                if lesson is None:
                    continue
                _render_card(LessonWork(name, lesson))


def render_lesson(name: str, path: Path) -> None:
    """Render the lesson's title, its step selector, and the blocks of the current step."""
    lesson = _read_or_render_errors(path)
    if lesson is None:
        st.write("Correct the file, and reload this page.")
        st.button("Back to the lessons", icon=":material/apps:", on_click=_close_lesson)
        return
    st.html(STYLESHEET_PATH)
    step_count = len(lesson.steps)
    parse_step = make_integer_parser("step", FIRST_STEP, step_count)
    read_query_param("step", STEP_NUMBER, parse_step, FIRST_STEP)
    step_number = min(STEP_NUMBER.get(FIRST_STEP), step_count)
    STEP_NUMBER.set(step_number)
    is_new_step = st.query_params.get("step", str(FIRST_STEP)) != str(step_number)
    write_query_param("step", step_number, default=FIRST_STEP)
    if is_new_step:  # The previous step's controls must not apply to this step's figures.
        clear_query_params(keep=("lesson", "step"))

    work = LessonWork(name, lesson)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(escape_markdown(lesson.title), anchor=False)
        with display_errors():
            work.update_progress(lambda progress: progress.visit_step(step_number))
        if step_number < step_count:
            render_submit_button(work, is_prominent=False)
        st.button(
            "All lessons",
            type="tertiary",
            icon=":material/apps:",
            key="all_lessons",
            on_click=_close_lesson,
        )
    step_titles = {
        number: escape_markdown(step.title)
        for number, step in enumerate(lesson.steps, start=FIRST_STEP)
    }
    st.pills(
        "Step",
        list(step_titles),
        format_func=step_titles.__getitem__,
        key=STEP_NUMBER.key,
        required=True,
        label_visibility="collapsed",
        persist_state="session",
    )

    with st.container(key=make_key("step", name, step_number)):
        if step_number == FIRST_STEP:
            _render_overview(lesson.overview)
        for index, block in enumerate(lesson.steps[step_number - FIRST_STEP].blocks):
            render_block(work, block, make_key(name, step_number, index))

    if step_number < step_count:
        st.button(
            f"Next: {step_titles[step_number + 1]}",
            icon=":material/arrow_forward:",
            on_click=STEP_NUMBER.set,
            args=(step_number + 1,),
        )
    else:
        _render_ending(work)
    _mark_completed_steps(work)
    if _is_chart_next(lesson, step_number):
        _preload_plotly()


def _render_card(work: LessonWork) -> None:
    lesson = work.lesson
    summary = f"**{escape_markdown(lesson.title)}**  \n{lesson.description}"
    st.container(height="stretch").markdown(summary)
    progress = work.read_progress()
    completed_count = len(progress.list_completed_steps(lesson))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Continue" if progress.visited_steps else "Start",
            key=make_key("start", work.name),
            icon=":material/play_arrow:",
            on_click=_open_lesson,
            args=(work.name, progress.step_number),
        )
        if progress.visited_steps:
            step_count = len(lesson.steps)
            st.progress(completed_count / step_count, f"{completed_count} of {step_count} steps")


def _render_overview(overview: Overview) -> None:
    sections = {"You will learn to": overview.objectives, "You need": overview.prerequisites}
    lists = [
        f"**{heading}**\n" + "".join(f"\n- {item}" for item in items)
        for heading, items in sections.items()
        if items
    ]
    if lists:
        columns = st.container(key="lesson_overview").columns(len(lists), gap="medium")
        for column, markdown in zip(columns, lists, strict=True):
            column.markdown(markdown)


def _render_ending(work: LessonWork) -> None:
    """Render the Submit control, and the link to the paper's page."""
    with st.container(horizontal=True, vertical_alignment="center"):
        render_submit_button(work, is_prominent=True)
        if paper := work.lesson.overview.paper:
            with st.container(key="next_step", width="content"):
                render_page_link(Page.PAPERS, "Go on to the paper's results", {"paper": paper})
        st.button("Back to the lessons", icon=":material/apps:", on_click=_close_lesson)


def _mark_completed_steps(work: LessonWork) -> None:
    """Add a check mark by CSS, because a change of the labels would reset the step selector."""
    selectors = [
        f".st-key-{STEP_NUMBER.key} button:nth-of-type({number})::before"
        for number in work.read_progress().list_completed_steps(work.lesson)
    ]
    if selectors:
        st.html(f'<style>{", ".join(selectors)} {{ content: "✓" / ""; }}</style>')


def _is_chart_next(lesson: Lesson, step_number: int) -> bool:
    """Return whether the student's next click, on Run or on Next, may show a chart."""
    step, *later_steps = lesson.steps[step_number - FIRST_STEP :]
    next_blocks = later_steps[0].blocks if later_steps else []
    return any(isinstance(block, Exercise) for block in step.blocks) or any(
        isinstance(block, Figure | Question) for block in next_blocks
    )


def _preload_plotly() -> None:
    """Load plotly.js while the student reads, so that the first chart does not wait for it."""
    helpers = read_package_text("clustering.ui.components", "dom.js")
    url = json.dumps(CHART_ASSETS.get_required().plotly_url)
    st.html(
        f"<script>{{\n{helpers}setTimeout(loadPlotly, {PRELOAD_DELAY_MS}, {url}); }}</script>",
        unsafe_allow_javascript=True,
    )


def _read_or_render_errors(path: Path) -> Lesson | None:
    try:
        return read_lesson(path)
    except LessonError as error:
        st.error("\n\n".join(map(format_message, error.messages)))
        return None


def _open_lesson(name: str, step_number: int) -> None:
    LESSON_NAME.set(name)
    STEP_NUMBER.set(step_number)


def _close_lesson() -> None:
    LESSON_NAME.set(None)
    STEP_NUMBER.set(FIRST_STEP)
