"""How the class answered a prompt. Only the lecturer sees this, and it names no student."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from clustering.lessons.progress import LessonProgress, count_choices, list_class_answers
from clustering.lessons.schema import Prompt
from clustering.ui.lessons.work import LessonWork, read_class_progress
from clustering.ui.session import make_key

REFRESH_INTERVAL_SECONDS = 3
WRITTEN_ANSWERS_HEIGHT = 260  # pixels
MAX_UNSCROLLED_ANSWER_COUNT = 4


def render_class_answers_toggle(work: LessonWork, prompt: Prompt, key: str) -> bool:
    """Render a toggle for the tally, and return whether it is on.

    It starts off, because a projected tally would influence those who have not answered yet.
    """
    is_on = st.toggle("Show the class's answers", key=make_key("class_answers", key))
    if is_on:
        _render_live_answers(work, prompt)
    return is_on


@st.fragment(run_every=REFRESH_INTERVAL_SECONDS)
def _render_live_answers(work: LessonWork, prompt: Prompt) -> None:
    render_class_answers(work, prompt, read_class_progress(work.name), show_correct=False)


def render_class_answers(
    work: LessonWork,
    prompt: Prompt,
    class_progress: Sequence[LessonProgress],
    *,
    show_correct: bool,
) -> None:
    """Render a bar for each choice of a prediction, or else the written answers."""
    answers = list_class_answers(class_progress, work.lesson, prompt)
    for choice, count in count_choices(prompt, answers).items():
        fraction = count / max(1, len(answers))
        is_marked = show_correct and choice == prompt.correct_answer
        mark = " :green[:material/check: correct]" if is_marked else ""
        st.progress(fraction, f"{choice}: **{count}** ({fraction:.0%}){mark}")
    if answers and not prompt.block.choices:
        is_long = len(answers) > MAX_UNSCROLLED_ANSWER_COUNT
        items = "".join(f"<li>{escape(answer)}</li>" for answer in sorted(answers))
        with st.container(height=WRITTEN_ANSWERS_HEIGHT if is_long else "content", border=False):
            st.html(f'<ul class="cl-written-answers">{items}</ul>')
    st.markdown(f"Answered: **{len(answers)} of {len(class_progress)}** who opened this lesson.")
