"""A sortable table of runs."""

from typing import Any

import streamlit as st
from streamlit.typing import DataframeState

from clustering.metrics.names import RUN_TABLE_METRICS
from clustering.runs.job import JobState
from clustering.runs.naming import label_runs
from clustering.runs.run import Run
from clustering.ui.session import SessionVariable

# The title and width of each column after the name. Widths are in CSS pixels.
COLUMN_LAYOUTS = {
    "state": ("State", 68),
    "method": ("Method", 112),
    "n_samples": ("Samples", 67),
    "n_clusters": ("K", 40),
    **{
        name: (metric.label, max(51, 16 + 6 * len(metric.label)))
        for name, metric in RUN_TABLE_METRICS.items()
    },
    "seconds": ("Seconds", 67),
    "created_at": ("Created", 98),
}
TABLE_WIDTH = 935  # Fits a window of 1280 pixels. A wider window stretches all columns.
NUMBER_FORMATS = {
    "n_samples": "%,d",
    "n_clusters": "%d",
    "seconds": "%.1f",
    **{name: f"%.{metric.decimals}f" for name, metric in RUN_TABLE_METRICS.items()},
}


def render_run_table(runs: list[Run], **dataframe_options: Any) -> None:
    """Render one row for each run. `dataframe_options` are passed to `st.dataframe`."""
    labels = label_runs(runs)
    rows = [
        {"name": labels[run.id], **dict.fromkeys(COLUMN_LAYOUTS), **_build_row(run)} for run in runs
    ]
    layouts = dict(COLUMN_LAYOUTS)
    if all(row["state"] == JobState.DONE.label for row in rows):
        del layouts["state"]
    name_width = TABLE_WIDTH - sum(width for _, width in layouts.values())
    layouts = {"name": ("Name", name_width), **layouts}
    st.dataframe(
        rows,
        column_order=list(layouts),
        column_config={name: _build_column(name, *layout) for name, layout in layouts.items()},
        placeholder="",
        **dataframe_options,
    )


def _build_column(name: str, title: str, width: int) -> Any:
    if name in NUMBER_FORMATS:
        return st.column_config.NumberColumn(title, width=width, format=NUMBER_FORMATS[name])
    if name == "created_at":
        return st.column_config.DatetimeColumn(title, width=width, format="MMM D, HH:mm")
    return st.column_config.TextColumn(title, width=width)


def _build_row(run: Run) -> dict[str, Any]:
    """Return the cells that are defined in the run's current state."""
    status = run.get_status()
    row: dict[str, Any] = {"state": status.state.label}
    if status.state != JobState.CORRUPT:
        row["method"] = "semi-supervised" if run.info.is_semi_supervised else run.config.method
        row["n_samples"] = run.info.n_samples
        if not run.is_example:
            row["created_at"] = run.info.created_at.astimezone().replace(tzinfo=None)
    if status.is_done:
        row["n_clusters"] = run.summary.n_clusters
        row["seconds"] = run.summary.seconds
        row |= {name: run.summary.metrics.get(name) for name in RUN_TABLE_METRICS}
    return row


def get_selected_rows(table_state: SessionVariable[DataframeState]) -> list[int]:
    """Return the indices of the selected rows, in the table whose key is `table_state.key`."""
    return table_state.get_required().selection.rows
