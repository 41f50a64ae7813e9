"""The first and last part of an exercise or a question: the student's input, and the answer."""

import streamlit as st

from clustering.lessons.schema import Prompt
from clustering.ui.layout import display_errors
from clustering.ui.lessons.class_answers import render_class_answers_toggle
from clustering.ui.lessons.work import LessonWork
from clustering.ui.session import SessionVariable, get_workspace, make_key

MAX_ANSWER_LENGTH = 5000  # characters

RESPONSE_TEXT = SessionVariable[str | None]("response")
STORED_TEXT = SessionVariable[str]("stored_response")  # As of the session's previous rerun.


def render_response_input(work: LessonWork, prompt: Prompt, heading: str, key: str) -> None:
    """Render the question, with its choices or a text area. Each change is stored at once."""
    st.markdown(f"**{heading}** {prompt.question}")
    if get_workspace().permissions.can_view_class and render_class_answers_toggle(
        work, prompt, key
    ):
        return  # The tally lists the choices too, and a projector has no room for both.
    response = work.read_response(prompt)
    choices = prompt.block.choices
    variable = RESPONSE_TEXT.with_scope(key)
    stored_text = STORED_TEXT.with_scope(key)

    @display_errors()
    def store_response() -> None:
        text = variable.get() or ""
        if not work.read_response(prompt).is_final:  # Another tab may have shown the result.
            work.write_response(prompt, text)
            stored_text.set(text)

    if choices:
        variable.set(response.text or None)
        st.radio(
            "Your prediction",
            choices,
            index=None,
            key=variable.key,
            label_visibility="collapsed",
            on_change=store_response,
            disabled=response.is_final,
        )
    else:
        # Assigning on every rerun would overwrite what was typed since the browser's last message.
        if variable.get() is None or stored_text.get() != response.text:
            variable.set(response.text)
        stored_text.set(response.text)
        st.text_area(
            "Your answer",
            key=variable.key,
            max_chars=MAX_ANSWER_LENGTH,
            placeholder="Write a sentence or two. It is saved as you type.",
            label_visibility="collapsed",
            on_change=store_response,
        )


def render_explanation(work: LessonWork, prompt: Prompt, heading: str, key: str) -> None:
    """Render the collapsed answer. Opening it fixes the student's prediction."""
    if not (prompt.block.answer or prompt.correct_answer):
        return
    prediction = work.read_response(prompt).text
    with st.expander(
        f"**{heading}**",
        key=make_key("explanation", key),
        on_change=display_errors()(lambda: work.finalize_prediction(prompt)),
    ):
        if prediction and prediction == prompt.correct_answer:
            st.markdown(":green[**You were right.**]")
        elif prediction and prompt.correct_answer:
            st.markdown(
                f"**Not quite.** You chose: {prediction}  \nThe answer: **{prompt.correct_answer}**"
            )
        st.markdown(prompt.block.answer, anchors=False)
