"""The Runs page's controls that export a run, with or without a student's name."""

import io
from functools import partial

import streamlit as st

from clustering.runs.archive import write_archive
from clustering.runs.archive_submission import (
    MAX_STUDENT_NAME_LENGTH,
    SubmittedRun,
    build_submission,
    format_submission_file_name,
    validate_student_name,
)
from clustering.runs.run import Run
from clustering.runs.serialization import ARCHIVE_SUFFIX
from clustering.ui.drafts import Draft
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable, get_workspace, make_key
from clustering.workspaces.inbox import RUNS_TOPIC

ID_SUFFIX_LENGTH = 7

STUDENT_NAME = Draft.declare("student_name", str)
# The name that the student has confirmed for one run.
CONFIRMED_NAME = SessionVariable[str]("confirmed_student_name")


def render_export_button(run: Run) -> None:
    """Render a popover that downloads the run, or hands it in.

    Opening the popover saves the notes. A direct download could start before they are saved.
    """
    with st.popover("Export run", icon=":material/outbox:", disabled=not run.get_status().is_done):
        st.write("One file that any ClusterLab can import. It includes image thumbnails.")
        st.download_button(
            "Download with notes",
            data=partial(_build_archive, run),
            file_name=run.id + ARCHIVE_SUFFIX,
        )
        _render_submission_controls(run)


@st.fragment
@display_errors()
def _render_submission_controls(run: Run) -> None:
    """Ask for the name in a form, since a download could start before a typed name is sent."""
    confirmed_name = CONFIRMED_NAME.with_scope(run.id)
    with (
        st.form(make_key("submission_form", run.id), border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        entered_name = st.text_input(
            "**To hand it in,** enter your name",
            value=STUDENT_NAME.get(""),
            max_chars=MAX_STUDENT_NAME_LENGTH,
            key=make_key("submission_name", run.id),
        )
        is_confirmed = st.form_submit_button("Add my name")
    if is_confirmed:
        confirmed_name.clear()
        confirmed_name.set(validate_student_name(entered_name))
        STUDENT_NAME.set(confirmed_name.get_required())
    student = confirmed_name.get()
    if student is None:
        return

    workspace = get_workspace()
    build_content = partial(build_submission, student, [SubmittedRun(run)])
    file_name = format_submission_file_name(student, f"run-{run.id[-ID_SUFFIX_LENGTH:]}")
    st.write(f"The submission of **{escape_markdown(student)}** has this run and its notes.")
    with st.container(horizontal=True):
        is_sent = workspace.permissions.can_submit and st.button(
            "Send to the lecturer", type="primary", icon=":material/send:"
        )
        st.download_button(
            "Download submission",
            data=build_content,
            file_name=file_name,
            type="secondary" if workspace.permissions.can_submit else "primary",
            icon=":material/download:",
        )
    if is_sent:
        workspace.send_submission(RUNS_TOPIC, file_name, build_content())
        st.success("The lecturer has received it.")


def _build_archive(run: Run) -> bytes:
    buffer = io.BytesIO()
    write_archive(run, buffer)
    return buffer.getvalue()
