"""Start the runs of an exercise or an assignment, and show their progress and measures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import streamlit as st

from clustering.datasets.loading import resolve_source
from clustering.lessons.claims import Measures
from clustering.lessons.exercises import compute_measures
from clustering.metrics.names import LESSON_METRICS
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.run import Run
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.components.job_progress import render_job_progress, render_progress_bar
from clustering.ui.components.run_selector import load_cached_result
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.session import get_workspace, make_key

POLL_INTERVAL_SECONDS = 1
MEASURES_CACHE_SIZE = 500


def start_lesson_run(config: RunConfig, *, is_upload: bool = False) -> Run:
    """Queue or reuse a run. `is_upload` says that its dataset is the user's, not the lesson's."""
    dataset = load_run_dataset(
        config, lambda source, options: load_dataset(resolve_source(source), options)
    )
    if not is_upload:  # Matches the run that `clusterlab prepare` stores.
        config = config.strip_dataset_path()
    return get_workspace().start_run(config, dataset).run


@st.cache_resource(max_entries=MEASURES_CACHE_SIZE, show_spinner=False)
def load_cached_measures(run_directory: Path) -> Measures:
    """Return `compute_measures` of a finished run. All sessions share the object."""
    return compute_measures(Run(run_directory), load_cached_result(run_directory))


def render_unfinished_runs(runs: Mapping[str, Run], key: str) -> bool:
    """Render the runs' progress, or the first that failed or was stopped. Return whether any is."""
    statuses = {name: run.get_status() for name, run in runs.items()}
    if any(status.is_active for status in statuses.values()):
        _render_progress(runs, key)
        return True
    for name, status in statuses.items():
        if not status.is_done:
            render_job_progress(runs[name], show_curves=False)
            return True
    return False


@st.fragment(run_every=POLL_INTERVAL_SECONDS)
@display_errors()
def _render_progress(runs: Mapping[str, Run], key: str) -> None:
    statuses = {name: run.get_status() for name, run in runs.items()}
    active_names = [name for name, status in statuses.items() if status.is_active]
    if not active_names:
        st.rerun()
    for name in active_names:
        render_progress_bar(runs[name], statuses[name], name)
    if st.button("Stop", icon=":material/stop:", key=make_key("stop", key)):
        # Stop the last run first, so that no queued run starts when the running one stops.
        for run in reversed(list(runs.values())):
            run.request_stop()
        st.rerun()


def render_measure_table(runs: Mapping[str, Run], measure_names: Sequence[str]) -> None:
    """Render a row for each finished run. Omit the measures that no run has."""
    measures_by_run = {name: load_cached_measures(run.directory) for name, run in runs.items()}
    metrics = [
        LESSON_METRICS[name]
        for name in measure_names
        if any(measures.get(name) is not None for measures in measures_by_run.values())
    ]
    header = ["", *(metric.label for metric in metrics)]
    rows = [header, ["---"] * len(header)]
    for run_name, measures in measures_by_run.items():
        values = [measures.get(metric.name) for metric in metrics]
        cells = ["–" if value is None else f"{value:.3g}" for value in values]
        rows.append([escape_markdown(run_name), *cells])
    st.markdown(
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        width="content",
    )
