"""The card of Train's selected run, with the previous result beside it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import streamlit as st

from clustering.exceptions import InputError
from clustering.metrics.matching import match_color_indices
from clustering.metrics.names import RUN_METRICS
from clustering.runs.naming import name_runs
from clustering.runs.run import Run
from clustering.runs.snapshot import request_snapshots
from clustering.ui.components.job_progress import (
    render_curves,
    render_job_progress,
    render_live_curves,
)
from clustering.ui.components.run_actions import load_config_dataset
from clustering.ui.components.run_selector import load_cached_result
from clustering.ui.components.run_summary import render_run_summary, render_scores
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, display_errors, render_notes, render_page_link
from clustering.ui.session import REUSED_RUN_ID, SessionVariable
from clustering.ui.train.visualizations import (
    Visualization,
    build_input_visualization,
    load_live_visualization,
    load_result_visualization,
    render_visualization,
)

VISUALIZATION_REFRESH_SECONDS = 1

CLUSTER_COLORS = SessionVariable[np.ndarray]("cluster_colors")  # Palette indices by cluster ID.


def render_run_card(run: Run, previous_run: Run | None) -> None:
    """Render the run's progress or scores, its picture and its curves.

    Args:
        run: A run in any state.
        previous_run: A finished run on the same dataset, to show beside it.
    """
    status = run.get_status()
    # The containers keep each part in position when the run finishes.
    with st.container():
        if not status.is_done:
            render_job_progress(run, show_curves=False)
    with st.container(gap="xsmall"):
        if previous_run is None:
            st.markdown(f"**{escape_markdown(run.name)}**")
            _render_current_visualization(
                run, None, is_done=status.is_done, is_active=status.is_active
            )
        else:
            _render_pair(run, previous_run, is_done=status.is_done)
    with st.container():
        if status.is_done:
            _render_outcome(run, previous_run)
    if status.is_active:
        render_live_curves(run)
    else:
        render_curves(run)


def _render_pair(run: Run, previous_run: Run, *, is_done: bool) -> None:
    previous_name, name = name_runs([previous_run, run])
    previous_column, latest_column = st.columns(2, border=True)
    with previous_column, st.container(gap="xsmall"):
        st.markdown(_format_heading("Previous", previous_name, previous_run))
        render_visualization(_load_colored_visualization(previous_run), is_compact=True)
    with latest_column, st.container(gap="xsmall"):
        st.markdown(_format_heading("Latest", name, run if is_done else None))
        _render_current_visualization(run, previous_run, is_done=is_done, is_active=not is_done)


def _format_heading(title: str, name: str, finished_run: Run | None) -> str:
    """Return the title and name, and a line with K and ACC or, without labels, the silhouette."""
    scores = "Training…"
    if finished_run is not None:
        summary = finished_run.summary
        metric = RUN_METRICS["acc" if "acc" in summary.metrics else "silhouette"]
        value = metric.format_value(summary.metrics.get(metric.name), missing="–")
        scores = f"K = {summary.n_clusters} · {metric.label} {value}"
    return f"{title}: **{escape_markdown(name)}**  \n{scores}"


def _render_current_visualization(
    run: Run, previous_run: Run | None, *, is_done: bool, is_active: bool
) -> None:
    is_compact = previous_run is not None
    if is_done:
        render_visualization(_load_matched_visualization(run, previous_run), is_compact=is_compact)
    elif is_active:
        request_snapshots(run)
        input_visualization = None
        with suppress(InputError):  # The files have been moved since the run was submitted.
            input_visualization = build_input_visualization(load_config_dataset(run.config))
        _render_live_visualization(run, input_visualization, is_compact=is_compact)
    elif (last_visualization := load_live_visualization(run, None)) is not None:
        render_visualization(last_visualization)


@st.fragment(run_every=VISUALIZATION_REFRESH_SECONDS)
@display_errors()
def _render_live_visualization(
    run: Run, input_visualization: Visualization | None, *, is_compact: bool
) -> None:
    visualization = load_live_visualization(run, input_visualization)
    if visualization is not None:
        render_visualization(visualization, is_compact=is_compact)


def _load_matched_visualization(run: Run, previous_run: Run | None) -> Visualization:
    """Give each cluster the color of its match in a previous result on the same samples."""
    result = load_cached_result(run.directory)
    colors = CLUSTER_COLORS.with_scope(run.id)
    colors.clear()
    if previous_run is not None:
        previous_result = load_cached_result(previous_run.directory)
        if result.dataset.fingerprint == previous_result.dataset.fingerprint:
            previous_colors = _get_sample_colors(previous_run)
            color_indices = match_color_indices(result.cluster_labels, previous_colors)
            # The lowest unused indices, so that a series of runs does not exhaust the palette.
            is_new = color_indices > previous_colors.max()
            unused_indices = np.setdiff1d(np.arange(color_indices.max() + 1), previous_colors)
            color_indices[is_new] = unused_indices[: is_new.sum()]
            colors.set(color_indices)
    return _load_colored_visualization(run)


def _load_colored_visualization(run: Run) -> Visualization:
    return replace(load_result_visualization(run), color_indices=_get_sample_colors(run))


def _get_sample_colors(run: Run) -> np.ndarray:
    """Return each sample's palette index from when the run was the latest, or else its cluster."""
    cluster_labels = load_cached_result(run.directory).cluster_labels
    color_indices = CLUSTER_COLORS.with_scope(run.id).get()
    return cluster_labels if color_indices is None else color_indices[cluster_labels]


def _render_outcome(run: Run, previous_run: Run | None) -> None:
    """Render the links to other pages, and the scores with their changes since `previous_run`."""
    with st.container(horizontal=True):
        render_page_link(Page.EXPLORE, "Explore the clusters")
        if previous_run is not None:
            query = {"runs": f"{previous_run.id},{run.id}"}
            render_page_link(Page.COMPARE, "Compare them in detail", query)
    if previous_run is None:
        render_run_summary(run)
    else:
        summary = run.summary
        render_scores(summary.n_clusters, summary.metrics, _select_baseline(run, previous_run))
        st.write(
            "The differences are between two single runs, so **they may be chance**. "
            "A sweep on the Ablations page compares several seeds."
        )
        render_notes(summary.notes, summary.warnings)
    if REUSED_RUN_ID.get() == run.id:
        st.caption("An identical run was already stored, so nothing was trained.")


def _select_baseline(run: Run, previous_run: Run) -> dict[str, float | None]:
    """Return the previous run's scores, without a silhouette from another feature space."""
    metrics = dict(previous_run.summary.metrics)
    features = load_cached_result(run.directory).features
    if not np.array_equal(features, load_cached_result(previous_run.directory).features):
        metrics.pop("silhouette", None)
    return metrics
