"""The marks of a directory or zip file: the table, its download, and the selected rows' runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from clustering.datasets.catalog import CATALOG
from clustering.datasets.loading import compute_mtime_signature, resolve_source
from clustering.exceptions import InputError
from clustering.export.csv_writer import add_utf8_bom
from clustering.export.marks_csv import format_marks_csv
from clustering.grading.file_report import list_marked_run_indices
from clustering.grading.marks import (
    Grader,
    MarksTable,
    NamedLesson,
    Row,
    find_lesson,
    iter_submitted_files,
)
from clustering.grading.reference_data import ReferenceDatasets
from clustering.grading.relabeling import open_relabeled_run
from clustering.runs.archive_discovery import ArchivedRun, NoExportedRunError
from clustering.runs.run import Run
from clustering.ui.compare.selector import MAX_RUN_COUNT
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.escaping import escape_markdown
from clustering.ui.grading.table import render_marks_table, render_row_details
from clustering.ui.layout import Page, display_errors, switch_page
from clustering.ui.session import (
    get_lessons_directory,
    get_workspace,
    make_key,
    select_compared_runs,
    select_run,
)

MAX_CACHED_TABLE_COUNT = 4
MAX_LISTED_SKIPPED_FILES = 200


class _Marks(NamedTuple):
    table: MarksTable
    references: ReferenceDatasets


def render_marks(
    source: Path, *, lesson_name: str | None = None, dataset_path: str = "", key: str = "marks"
) -> None:
    """Grade the files in `source`, and render the table. The caller checks the user's access.

    Args:
        source: A directory, a zip file or one submission. It need not exist.
        lesson_name: The lesson whose answers and conditions to add.
        dataset_path: The lecturer's copy of a dataset that is not in the catalog.
        key: Distinguishes the widgets of several tables.
    """
    marks = _get_marks(source, lesson_name, dataset_path)
    if marks is None:
        st.info("There is no .clusterlab file here yet.")
        return
    table, references = marks

    toolbar = st.container(horizontal=True, vertical_alignment="center")
    selected_rows = render_marks_table(table, key)
    with toolbar:
        is_clicked = st.button(
            "Open in Compare",
            type="primary",
            icon=Page.COMPARE.icon,
            disabled=not selected_rows,
            key=make_key("open", key),
        )
        st.download_button(
            "Download CSV",
            data=lambda: add_utf8_bom(format_marks_csv(table)),
            file_name="marks.csv",
            mime="text/csv",
            icon=":material/download:",
            key=make_key("download", key),
        )
        st.write(table.format_summary())
    with display_errors():
        if is_clicked:
            _open_rows(source, selected_rows, references)
    if not lesson_name and (name := table.find_submitted_lesson()):
        st.info(f"Select the lesson {escape_markdown(name)} to add its answers and conditions.")
    if not selected_rows:
        st.write("Select rows in the first column to read them in full, or to compare their runs.")
    for row in selected_rows[:MAX_RUN_COUNT]:
        render_row_details(row, table)
    if table.skipped_paths:
        with st.expander(f"Files that are not submissions: {len(table.skipped_paths):,}"):
            st.text("\n".join(table.skipped_paths[:MAX_LISTED_SKIPPED_FILES]))


def _get_marks(source: Path, lesson_name: str | None, dataset_path: str) -> _Marks | None:
    """Return the marks, which are computed again only if an input has changed."""
    if not source.exists():
        return None
    named_lesson = find_lesson(lesson_name, get_lessons_directory()) if lesson_name else None
    dataset_source = resolve_source(dataset_path) if dataset_path else ""
    signature = (
        compute_mtime_signature(str(source.absolute())),
        dataset_source and compute_mtime_signature(dataset_source),
        repr(named_lesson),
        [name for name, dataset_info in CATALOG.items() if dataset_info.is_available],
    )
    return _compute_marks(str(source), named_lesson, dataset_source, signature)


@st.cache_resource(max_entries=MAX_CACHED_TABLE_COUNT, show_spinner="Marking the submissions…")
def _compute_marks(
    source: str,
    _named_lesson: NamedLesson | None,  # Streamlit does not hash this; `signature` describes it.
    dataset_source: str,
    signature: object,
) -> _Marks | None:
    own_datasets = [load_dataset(dataset_source)] if dataset_source else []
    grader = Grader(_named_lesson, own_datasets)
    try:
        return _Marks(grader.grade_source(Path(source)), grader.references)
    except NoExportedRunError:
        return None


def _open_rows(source: Path, rows: Sequence[Row], references: ReferenceDatasets) -> None:
    """Import the runs of `rows`, and open them in Compare, or a single one in Explore."""
    if len(rows) > MAX_RUN_COUNT:
        raise InputError(f"Compare shows at most {MAX_RUN_COUNT} runs; select fewer rows.")
    for row in rows:
        if row["method"] is None:
            raise InputError(f"{row['file']} has no run that can be opened; deselect it.")

    rows_by_path = {row["file"]: row for row in rows}
    runs = []
    with st.spinner("Importing the runs…"):
        for file in iter_submitted_files(source):
            if file.manifest is None or file.path not in rows_by_path:
                continue
            archived_runs = file.list_runs()
            indices = list_marked_run_indices(file.manifest)
            if len(rows) == 1:  # Compare the student's runs with each other.
                indices = list(dict.fromkeys([*indices, *range(len(archived_runs))]))
            indices = indices[: MAX_RUN_COUNT // len(rows)]
            label = _get_label(rows_by_path[file.path], rows)
            for index in indices:
                run_name = file.manifest.runs[index].name if len(indices) > 1 else ""
                name = f"{label}: {run_name}" if run_name else label
                # The path distinguishes the copies of one run.
                archived_run = archived_runs[index]._replace(name=file.path)
                runs.append(_import_run(archived_run, references, file.max_bytes))
                runs[-1].rename(name)
    if not runs:
        raise InputError("The selected files no longer exist; reload the page.")
    runs = list(dict.fromkeys(runs))  # An exercise and the assignment may have the same run.
    select_run(runs[0])
    if len(runs) > 1:
        select_compared_runs([run.id for run in runs])
    switch_page(Page.COMPARE if len(runs) > 1 else Page.EXPLORE)


def _get_label(row: Row, rows: Sequence[Row]) -> str:
    """Return the student's name if no other row has it, or else the account or the path."""
    for column in ("student", "account"):
        if row[column] and sum(other[column] == row[column] for other in rows) == 1:
            return str(row[column])
    return str(row["file"])


def _import_run(source: ArchivedRun, references: ReferenceDatasets, max_bytes: float) -> Run:
    try:
        with open_relabeled_run(source, references, max_bytes) as relabeled_source:
            return get_workspace().import_run(relabeled_source)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
