"""A job's progress bar, training curves and failure message."""

from collections.abc import Collection

import streamlit as st

from clustering.core.progress import MetricPoint
from clustering.execution.run_queue import get_run_queue
from clustering.plotting.curves import plot_curve
from clustering.runs.job import Job, JobState, JobStatus
from clustering.ui.components.chart import render_chart
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors, format_message
from clustering.ui.session import make_key

PROGRESS_REFRESH_SECONDS = 0.5
CURVE_REFRESH_SECONDS = 2  # Drawing curves takes CPU time from a job on the same computer.


def render_job_progress(job: Job, *, show_curves: bool = True, can_stop: bool = True) -> None:
    """Show live progress while `job` is active, and afterwards the reason if it has no result."""
    status = job.get_status()
    if status.is_active:
        _render_live_progress(job, can_stop=can_stop)
        if show_curves:
            render_live_curves(job)
        return

    match status.state:
        case JobState.STOPPED:
            st.warning(f"Stopped at {status.fraction:.0%}. The metrics logged so far are saved.")
        case JobState.FAILED:
            st.error(format_message(f"Failed. {status.reason}"))
        case JobState.CORRUPT:
            st.error(format_message(f"This run cannot be opened. {status.reason}"))
    if show_curves:
        render_curves(job)


@st.fragment(run_every=PROGRESS_REFRESH_SECONDS)
@display_errors()
def _render_live_progress(job: Job, *, can_stop: bool) -> None:
    status = job.get_status()
    if not status.is_active:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        render_progress_bar(job, status)
        if can_stop:
            key = make_key("stop", job.directory.name)
            st.button(
                "Stop", key=key, icon=":material/stop:", on_click=display_errors()(job.request_stop)
            )


@st.fragment(run_every=CURVE_REFRESH_SECONDS)
@display_errors()
def render_live_curves(job: Job) -> None:
    """Plot the curves of an active job, and refresh them at intervals."""
    render_curves(job)


def render_progress_bar(job: Job, status: JobStatus, name: str = "") -> None:
    """Render a bar that shows `name`, the stage or queue position, and the remaining time."""
    stage = status.stage
    if status.state == JobState.QUEUED:
        position = get_run_queue().count_runs_ahead(job)
        if position > 0:
            stage = f"Queued at position {position}"
    text = " · ".join(part for part in (name, stage, status.time_left_text) if part)
    st.progress(min(status.fraction, 1.0), text=escape_markdown(text))


def render_curves(job: Job, only: Collection[str] = ()) -> None:
    """Plot the curves that `job` has logged. If `only` is not empty, it lists ids or labels."""
    points_by_curve_id: dict[str, list[MetricPoint]] = {}
    for point in job.load_metric_history():
        if not only or point.curve.id in only or point.curve.label in only:
            points_by_curve_id.setdefault(point.curve.id, []).append(point)
    with st.grid(2, min_column_width=230):
        for curve_id, points in points_by_curve_id.items():
            label = points[0].curve.label
            key = make_key("curve", job.directory.name, curve_id)
            with st.container(gap=None):
                st.markdown(f"**{escape_markdown(label)}**")
                render_chart(plot_curve(points), key, aria_label=label)
