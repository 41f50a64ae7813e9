"""Select a run and load its results. The selection persists across pages."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import streamlit as st

from clustering.exceptions import InputError
from clustering.runs.artifact_store import RunArtifacts, load_artifacts
from clustering.runs.naming import label_runs
from clustering.runs.result import RunResult, load_result
from clustering.runs.run import Run
from clustering.ui.components.job_progress import render_job_progress
from clustering.ui.layout import Page, render_page_link
from clustering.ui.query_params import read_query_param, write_query_param
from clustering.ui.session import SELECTED_RUN_ID, SessionVariable, get_workspace, select_run

# Separate from SELECTED_RUN_ID, which pages also assign after the menu is rendered.
RUN_MENU_VALUE = SessionVariable[str]("run_menu")


def validate_run_id(run_id: str, valid_ids: Collection[str]) -> str:
    """Return `run_id`, or raise `InputError` if it is not in `valid_ids`."""
    if run_id not in valid_ids:
        raise InputError(
            f"You have no run {run_id!r}; to share a run, export it on the Runs page "
            "and send the file."
        )
    return run_id


def get_selected_run(
    runs: list[Run], get_default: Callable[[], Run | None] | None = None
) -> Run | None:
    """Return the run in the URL, else the last selected run, else `get_default()`.

    The run's id is written to the URL, so that the selection survives a reload.
    """
    runs_by_id = {run.id: run for run in runs}
    parse_run_id = partial(validate_run_id, valid_ids=runs_by_id)
    read_query_param("run", SELECTED_RUN_ID, parse_run_id, default=SELECTED_RUN_ID.get())

    run = runs_by_id.get(SELECTED_RUN_ID.get() or "")
    if run is None and get_default is not None:
        run = get_default()
    if run is not None:
        select_run(run)
        write_query_param("run", run.id)
    return run


def render_run_selector(
    page: Page, is_suitable: Callable[[Run], bool] | None = None
) -> tuple[Run, RunResult]:
    """Render the page's title and the run menu, and return the selected run with its result.

    If the run has no result, this shows its status and stops the page.

    Args:
        page: The current page.
        is_suitable: If no run is selected, the newest finished run that satisfies this is used.
    """
    title_column, menu_column = st.columns([2, 3], vertical_alignment="center")
    title_column.title(page.title, anchor=False)
    runs = get_workspace().list_runs()

    def find_default_run() -> Run | None:
        for run in runs:
            if run.get_status().is_done and (is_suitable is None or is_suitable(run)):
                return run
        return None

    selected_run = get_selected_run(runs, find_default_run)
    if selected_run is None:
        st.info("There are no finished runs yet. Train one first: it takes about ten seconds.")
        render_page_link(Page.TRAIN, "Train a run")
        st.stop()

    with menu_column:
        _render_run_menu(runs, selected_run)
    status = selected_run.get_status()
    if not status.is_done:
        render_job_progress(selected_run)
        if not status.is_active:
            render_page_link(Page.TRAIN, "Train another run")
        st.stop()
    return selected_run, load_cached_result(selected_run.directory)


def _render_run_menu(runs: list[Run], selected_run: Run) -> None:
    labels = label_runs(runs)
    RUN_MENU_VALUE.set(selected_run.id)
    st.selectbox(
        "Run",
        list(labels),
        format_func=labels.__getitem__,
        key=RUN_MENU_VALUE.key,
        on_change=lambda: SELECTED_RUN_ID.set(RUN_MENU_VALUE.get_required()),
        label_visibility="collapsed",
    )


@st.cache_resource(max_entries=16, show_spinner="Loading the run…")
def load_cached_result(run_directory: Path) -> RunResult:
    """Return a finished run's result. All sessions share the object, so do not modify it."""
    return load_result(Run(run_directory))


@st.cache_resource(max_entries=16, show_spinner="Loading the run…")
def load_cached_artifacts(run_directory: Path) -> RunArtifacts:
    """Return a finished run's artifacts. All sessions share the object, so do not modify it."""
    return load_artifacts(Run(run_directory))
