"""The Runs page: list, rename, annotate, stop, delete, export and import runs."""

from functools import partial
from pathlib import PurePath

import streamlit as st
from streamlit.typing import DataframeState, UploadedFile

from clustering.exceptions import InputError
from clustering.runs.run import Run
from clustering.runs.serialization import ARCHIVE_SUFFIX
from clustering.ui.components.action_buttons import render_delete_button
from clustering.ui.components.job_progress import render_job_progress
from clustering.ui.components.notes_editor import render_notes_editor
from clustering.ui.components.run_selector import get_selected_run
from clustering.ui.components.run_table import get_selected_rows, render_run_table
from clustering.ui.components.uploader import ResettableUploader
from clustering.ui.escaping import escape_markdown
from clustering.ui.grading.export_button import render_export_button
from clustering.ui.layout import (
    Page,
    display_errors,
    format_message,
    render_notes,
    render_page,
    switch_page,
)
from clustering.ui.session import SessionVariable, deselect_run, get_workspace, make_key, select_run

MAX_NAME_LENGTH = 100

# In CSS pixels.
TABLE_HEADER_HEIGHT = 38
TABLE_ROW_HEIGHT = 35
MAX_TABLE_HEIGHT = 290

TABLE_STATE = SessionVariable[DataframeState]("run_table")
RUN_NAME = SessionVariable[str]("run_name")
# The error messages of each uploaded file that has been processed, by file ID.
IMPORT_ERRORS = SessionVariable[dict[str, list[str]]]("import_errors")


def render_selectable_table(runs: list[Run], selected_run: Run) -> None:
    """Render the table of `runs`, in which a click selects a run."""
    # The selection is a row index, so it must be discarded when the list changes.
    table_state = TABLE_STATE.with_scope(hash(tuple(runs)))
    render_run_table(
        runs,
        key=table_state.key,
        height=min(MAX_TABLE_HEIGHT, TABLE_HEADER_HEIGHT + TABLE_ROW_HEIGHT * len(runs)),
        on_select=lambda: select_run(runs[get_selected_rows(table_state)[0]]),
        selection_mode="single-row-required",
        selection_default={"selection": {"rows": [runs.index(selected_run)]}},
    )
    workspace = get_workspace()
    if workspace.permissions.can_read_paths:
        storage_note = f"Runs are stored in {workspace.runs_directory}"
    else:
        storage_note = "Only you can see your runs."
    st.caption(escape_markdown(f"Select a run in the first column. {storage_note}"))


def render_run_editor(run: Run) -> None:
    """Render the controls for one run. Those that would change an example are disabled."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        render_name_input(run)
        if st.button("Explore", icon=":material/scatter_plot:"):
            switch_page(Page.EXPLORE)
        render_delete_button(
            "Delete",
            f"Delete {run.name}? Runs derived from it are not deleted.",
            partial(get_workspace().delete_run, run),
            key=make_key("delete_run", run.id),
            on_success=lambda _: deselect_run(),
            disabled=run.is_example,
        )
    if run.is_example:
        st.caption("Examples are read-only. Rerun one from Explore to get a copy that takes notes.")
        return

    if run.get_status().is_done:
        render_notes(run.summary.notes, run.summary.warnings)
    render_notes_editor(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        render_export_button(run)
        st.caption(escape_markdown(f"Run {run.id}"))
    render_job_progress(run, show_curves=False)


def render_name_input(run: Run) -> None:
    """Render an input that renames `run`."""
    name = RUN_NAME.with_scope(run.id)

    @display_errors()
    def rename_run() -> None:
        if not run.is_deleted:  # Otherwise `render_page` reports the deletion.
            run.rename(name.get_required())

    st.text_input(
        "Name",
        value=run.name,
        max_chars=MAX_NAME_LENGTH,
        key=name.key,
        live=True,
        on_change=rename_run,
        disabled=run.is_example,
    )


def import_uploaded_file(file: UploadedFile) -> tuple[list[Run], list[str]]:
    """Import every run in `file`. Return the new runs, and a message for each other one."""
    workspace = get_workspace()
    previous_runs = workspace.list_user_runs()
    imported_runs = []
    errors = []
    try:
        for archived_run in workspace.iter_archived_runs(file):
            location = "/".join(filter(None, [file.name, archived_run.name]))
            try:
                run = workspace.import_run(archived_run)
            except InputError as error:
                errors.append(f"{location}: {error}")
                continue
            if run in previous_runs:
                errors.append(f"{location}: This was already imported, as “{run.name}”.")
            else:
                imported_runs.append(run)
    except InputError as error:
        errors.append(f"{file.name}: {error}")
    return imported_runs, errors


def render_run_importer() -> None:
    """Import each uploaded file once. The uploader is cleared unless a message refers to it."""
    uploader = ResettableUploader("run_importer")
    files = uploader.render(f"Import exported runs ({ARCHIVE_SUFFIX} files, or a .zip of them)")
    errors_by_file_id = IMPORT_ERRORS.setdefault({})
    pending_files = [file for file in files if file.file_id not in errors_by_file_id]
    for file in pending_files:
        imported_runs, errors_by_file_id[file.file_id] = import_uploaded_file(file)
        if len(files) > 1 and len(imported_runs) == 1:
            # The runs that a class submits usually have equal names.
            imported_runs[0].rename(f"{imported_runs[0].name} ({PurePath(file.name).stem})")
        if imported_runs:
            select_run(imported_runs[-1])

    errors = [error for file in files for error in errors_by_file_id[file.file_id]]
    if pending_files:
        if not errors:
            uploader.clear_files()
        st.rerun()
    if errors:
        st.warning("\n\n".join(map(format_message, errors)))


with render_page(Page.RUNS):
    st.title("Runs", anchor=False)
    runs = get_workspace().list_runs()
    selected_run = get_selected_run(runs, get_default=lambda: runs[0] if runs else None)
    if selected_run is not None:
        render_selectable_table(runs, selected_run)
        with st.container(border=True):
            render_run_editor(selected_run)
    render_run_importer()
