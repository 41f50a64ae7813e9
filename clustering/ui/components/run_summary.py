"""The scores of a finished run, and how the run was produced."""

from collections.abc import Mapping
from typing import Literal

import streamlit as st

from clustering.metrics.names import RUN_METRICS
from clustering.runs.derivation import UnsavedRun
from clustering.runs.run import Run
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import render_notes

# How `st.metric` colors a difference, by `MetricInfo.better_direction`.
DELTA_COLORS: dict[str | None, Literal["normal", "inverse", "off"]] = {
    "higher": "normal",
    "lower": "inverse",
    None: "off",
}


def render_scores(
    n_clusters: int,
    metrics: Mapping[str, float | None],
    baseline_metrics: Mapping[str, float | None] | None = None,
) -> None:
    """Render K and `metrics` in a row, each with its difference from `baseline_metrics`."""
    baseline_metrics = baseline_metrics or {}
    with st.container(horizontal=True):
        st.metric("Clusters K", f"{n_clusters:,}")
        for name, value in metrics.items():
            metric = RUN_METRICS[name]
            st.metric(
                metric.label,
                metric.format_value(value, missing="–"),
                delta=_format_difference(value, baseline_metrics.get(name), metric.decimals),
                delta_color=DELTA_COLORS[metric.better_direction],
                help=metric.description,
            )


def _format_difference(value: float | None, baseline: float | None, decimals: int) -> str | None:
    """Return the signed difference, or None if it is undefined or rounds to zero."""
    if value is None or baseline is None:
        return None
    difference = round(value - baseline, decimals)
    return f"{difference:+.{decimals}f}" if difference else None


def render_run_badges(run: Run) -> None:
    """Render the badges that qualify a run's scores, if it has any."""
    if run.info.is_semi_supervised:
        help_text = f"The scores leave out the {run.info.n_labeled:,} samples that were labeled."
        st.badge("Semi-supervised", color="violet", help=help_text)
    if isinstance(run, UnsavedRun):
        st.badge("Unsaved edits", color="orange")


def render_run_provenance(run: Run) -> None:
    """Render how a finished run was produced."""
    steps = " ".join([*run.summary.steps, *run.info.history])
    st.caption(f"{escape_markdown(_describe_run(run))}  \n{escape_markdown(steps)}")


def render_run_summary(run: Run) -> None:
    """Render a finished run's scores, provenance and notes."""
    with st.container(horizontal=True, vertical_alignment="center"):
        render_scores(run.summary.n_clusters, run.summary.metrics)
        render_run_badges(run)
    render_run_provenance(run)
    render_notes(run.summary.notes, run.summary.warnings)


def _describe_run(run: Run) -> str:
    """Return one line with the method, the sample count, the source of K and the run's origin."""
    info = run.info
    summary = run.summary

    k_description = f"K is {info.k_source.label}"
    if summary.alternative_n_clusters:
        k_description += f" (next best: {', '.join(map(str, summary.alternative_n_clusters))})"

    if isinstance(run, UnsavedRun):
        origin = "with unsaved edits"
    elif info.parent_id:
        origin = f"edited from run {info.parent_id}"
    else:
        origin = f"{summary.seconds:.1f} s on {summary.device}"
    if info.imported_at:
        origin += ", according to the imported file"
    return f"{info.config.method} · {info.n_samples:,} samples · {k_description} · {origin}"
