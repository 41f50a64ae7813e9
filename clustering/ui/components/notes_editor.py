"""A text area that saves a run's notes while the user types, and merges another tab's changes."""

from dataclasses import dataclass

import streamlit as st

from clustering.runs.run import Run
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable

MAX_NOTES_LENGTH = 50_000


@dataclass
class _EditorState:
    """The notes of one run in one session.

    Attributes:
        text: The text area's content when it was last filled or saved.
        revision: A part of the widget's key. Incrementing it replaces the text area's content.
    """

    text: str
    revision: int = 0


EDITOR_STATE = SessionVariable[_EditorState]("notes_editor")
ENTERED_NOTES = SessionVariable[str]("run_notes")


def merge_notes(base: str, edited: str, stored: str) -> str:
    """Apply the change from `base` to `edited` to `stored`, which another tab may have changed.

    If it has, removed lines are removed from `stored`, and new or changed lines are appended.
    """
    if stored in (base, edited):
        return edited
    base_lines, edited_lines = base.splitlines(), edited.splitlines()
    removed_lines = set(base_lines) - set(edited_lines) - {""}
    retained_lines = [line for line in stored.splitlines() if line not in removed_lines]
    known_lines = {*base_lines, *retained_lines}
    return "\n".join([*retained_lines, *(line for line in edited_lines if line not in known_lines)])


def render_notes_editor(run: Run) -> None:
    """Render the text area, filled with the stored notes of `run`."""
    stored_notes = run.notes
    state = EDITOR_STATE.with_scope(run.id).setdefault(_EditorState(stored_notes))
    if state.text != stored_notes:
        state.text = stored_notes
        state.revision += 1
    _render_text_area(run, state)


@st.fragment
def _render_text_area(run: Run, state: _EditorState) -> None:
    """Render the text area. Saving reruns only this fragment, which never replaces its content."""
    entered_notes = ENTERED_NOTES.with_scope(run.id, state.revision)

    @display_errors()
    def save_notes() -> None:
        text = entered_notes.get_required()
        if not run.is_deleted:
            run.write_notes(merge_notes(state.text, text, run.notes))
            state.text = text

    st.text_area(
        "Notes",
        value=state.text,
        max_chars=MAX_NOTES_LENGTH,
        key=entered_notes.key,
        placeholder="What you changed, what you expected, and what you observed",
        help="Notes are saved while you type.",
        on_change=save_notes,
    )
    if run.is_deleted:
        st.warning(
            "This run was deleted, perhaps in another tab. Copy your notes if you need them.",
            icon=":material/delete:",
        )
    elif run.notes != state.text:
        st.info("Another tab changed these notes. Both versions are saved.")
        if st.button("Show the merged notes"):
            st.rerun()
