"""What Explore says about the run: above the view, below it, and in the This run tab."""

import streamlit as st

from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.dataset_selector import render_load_notes
from clustering.ui.components.job_progress import render_curves
from clustering.ui.components.run_actions import render_code_snippets, render_rerun_link
from clustering.ui.components.run_summary import (
    render_run_badges,
    render_run_provenance,
    render_scores,
)
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.escaping import escape_markdown
from clustering.ui.explore.edit_controls import render_edit_toolbar
from clustering.ui.explore.edit_session import EditSession
from clustering.ui.explore.export_tab import render_clusters_download
from clustering.ui.layout import render_notes


def render_run_header(session: EditSession, thumbnails: Thumbnails) -> None:
    """Render the run's scores and warnings, and the buttons that edit, download or rerun it."""
    run = session.run
    with st.container(key="score_row", horizontal=True, vertical_alignment="center"):
        with st.container(key="scores"):
            render_scores(run.summary.n_clusters, run.summary.metrics)
        with st.container(key="badges", horizontal=True, gap="xsmall", width="content"):
            render_run_badges(run)
        render_clusters_download(run, session.result)
    with st.container(horizontal=True, vertical_alignment="center"):
        render_edit_toolbar(session, thumbnails)
        # With unsaved edits, the toolbar needs the whole row.
        if not (session.has_unsaved_edits or run.info.is_saved_estimator):
            render_rerun_link(run.config)
    render_notes([], run.summary.warnings)


def render_run_footer(run: Run) -> None:
    """Render how the run was produced, the user's notes, and why no GPU was used."""
    render_run_provenance(run)
    render_notes([note for note in run.summary.notes if note not in run.summary.warnings], [])
    if run.notes:
        st.expander("Notes", expanded=bool(run.info.imported_at)).text(run.notes)
    if run.summary.device_advice:
        message = f"This run used the CPU, because {run.summary.device_advice}"
        st.warning(escape_markdown(message), icon=":material/memory:")


def render_run_details_tab(run: Run, result: RunResult) -> None:
    """Render the dataset's load notes, the training curves, and code that reproduces the run."""
    render_load_notes(result.dataset)
    render_curves(run)
    if run.info.is_saved_estimator:
        st.caption("This run was fitted in Python, so the script that fitted it reproduces it.")
        return
    if run.info.parent_id:
        st.caption("This run was edited manually. The code below reproduces the original run.")
    has_labels = result.dataset.labels is not None
    render_code_snippets(run.config, run.info.n_clusters, has_labels=has_labels)
