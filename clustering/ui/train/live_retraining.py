"""Retraining whenever a setting changes, for runs that are fast enough to follow a slider."""

import streamlit as st

from clustering.core.formatting import format_duration
from clustering.core.settings import STARTUP_SECONDS
from clustering.datasets.image_set import ImageSet
from clustering.runs.config import RunConfig
from clustering.runs.run import Run
from clustering.ui.components.run_selector import get_selected_run
from clustering.ui.session import SessionVariable, get_workspace
from clustering.ui.train.selection import select_submission

MAX_LIVE_SECONDS = 3
MAX_REFERENCE_RUNS = 20

IS_LIVE = SessionVariable[bool]("is_live_retraining")
SUBMITTED_CONFIG = SessionVariable[RunConfig]("live_config")


def estimate_warm_duration(config: RunConfig, dataset: ImageSet, runs: list[Run]) -> float | None:
    """Estimate the seconds that `config` takes on this computer, from its latest similar runs.

    Each of their durations is scaled by the relative cost of the settings. The minimum is used,
    because a run in a new worker also waits for imports.

    Args:
        config: The planned run.
        dataset: Its samples.
        runs: The user's runs, newest first.

    Returns:
        None if no recent run has this method, dataset and device.
    """

    def estimate_cost(run_config: RunConfig, n_samples: int) -> float:
        seconds = run_config.build_settings().estimate_duration(n_samples, dataset.input_shape)
        return seconds - STARTUP_SECONDS

    cost = estimate_cost(config, len(dataset))
    similar_runs = [run for run in runs[:MAX_REFERENCE_RUNS] if _is_similar(run, config)]
    estimates = [
        run.summary.seconds * cost / estimate_cost(run.config, run.info.n_samples)
        for run in similar_runs
    ]
    return min(estimates, default=None)


def render_live_retraining(
    config: RunConfig, dataset: ImageSet, seconds: float | None, runs: list[Run]
) -> None:
    """Offer to retrain on every change if `seconds` is short, and do so while the toggle is on."""
    is_fast = seconds is not None and seconds < MAX_LIVE_SECONDS
    if not is_fast and not IS_LIVE.get():
        return

    is_live = st.toggle(
        "Retrain when a setting changes",
        key=IS_LIVE.key,
        help=f"Offered where a run takes under {MAX_LIVE_SECONDS} s. Runs lists each result.",
    )
    if not is_live:
        SUBMITTED_CONFIG.clear()
        return

    # Changes made during a run are combined: the page reruns when that run ends.
    selected_run = get_selected_run(runs)
    is_training = selected_run is not None and selected_run.read_status().is_active
    is_current = selected_run is not None and selected_run.config == config
    if is_training or is_current or config == SUBMITTED_CONFIG.get():
        return
    if seconds is None:
        st.info("Press **Train** once, to measure this method's speed on this dataset.")
    elif not is_fast:
        st.info(f"These settings take {format_duration(seconds)} here, so press **Train**.")
    else:
        SUBMITTED_CONFIG.set(config)
        select_submission(get_workspace().start_run(config, dataset))


def _is_similar(run: Run, config: RunConfig) -> bool:
    """Return whether `run` was trained here with the method, dataset and device of `config`."""
    if not run.get_status().is_done:
        return False
    is_trained_here = run.info.parent_id is None and run.info.imported_at is None
    return (
        is_trained_here
        and run.config.method == config.method
        and run.config.dataset_source == config.dataset_source
        and run.config.load_options == config.load_options
        and run.config.device == config.device
    )
