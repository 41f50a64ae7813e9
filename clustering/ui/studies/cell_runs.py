"""The runs behind one cell of a study's table."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from clustering.export.code_snippets import format_command
from clustering.metrics.names import STUDY_METRICS
from clustering.runs.run import Run
from clustering.studies.reruns import build_trial_config, get_run_scores
from clustering.studies.result_tables import Cell
from clustering.studies.schema import Study, Trial, TrialResult
from clustering.ui.compare.selector import MAX_RUN_COUNT, MIN_RUN_COUNT
from clustering.ui.components.action_buttons import render_action_button
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.components.job_progress import render_job_progress
from clustering.ui.components.missing_dataset import render_dataset_requirement
from clustering.ui.components.run_actions import load_config_dataset
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, switch_page
from clustering.ui.session import (
    SessionVariable,
    get_workspace,
    make_key,
    select_compared_runs,
    select_run,
)

BUTTON_WIDTH = 80  # pixels

IS_COMPARISON_REQUESTED = SessionVariable[bool]("is_comparison_requested")


def render_cell_runs(cell: Cell, study: Study, trial_runs: Mapping[Trial, Run], key: str) -> None:
    """Render each trial's score with a button that opens or reruns it, and the first's command."""
    st.markdown(f"**{escape_markdown(cell.variant)}** on {escape_markdown(cell.dataset)}")
    if not cell.trial_results:
        st.caption("This cell has no runs.")
        return

    is_installed = render_dataset_requirement(cell.dataset, make_key("download", key))
    button_container = st.container()
    for trial_result in cell.trial_results:
        trial = trial_result.trial
        run = trial_runs.get(trial)
        status = run.get_status() if run else None
        finished_run = run if status and status.is_done else None
        button_key = make_key("trial", key, study.id, *trial)
        with st.container(horizontal=True, vertical_alignment="center"):
            if finished_run:
                if st.button("Open", key=button_key, width=BUTTON_WIDTH):
                    select_run(finished_run)
                    switch_page(Page.EXPLORE)
            else:
                render_action_button(
                    "Rerun",
                    partial(_rerun_trial, study, trial),
                    key=button_key,
                    width=BUTTON_WIDTH,
                    disabled=not is_installed or bool(status and status.is_active),
                )
            st.write(escape_markdown(_describe_trial(trial_result, finished_run, cell.score)))
        if run and not finished_run:
            render_job_progress(run, show_curves=False)

    # This reads the statuses last, so a run that it finds unfinished has a progress bar, which
    # reruns the page when the run ends.
    with button_container:
        _render_compare_button(cell, study, trial_runs, key, is_installed=is_installed)
    if is_installed:  # K may be the dataset's class count.
        config = build_trial_config(study, cell.trial_results[0].trial, load_dataset)
        st.code(format_command(config), language="bash", wrap_lines=True)


def _render_compare_button(
    cell: Cell, study: Study, trial_runs: Mapping[Trial, Run], key: str, *, is_installed: bool
) -> None:
    """Render a button that opens the cell's runs in Compare, after it trains the missing ones."""
    trials = [result.trial for result in cell.trial_results if result.scores][:MAX_RUN_COUNT]
    if len(trials) < MIN_RUN_COUNT:
        return
    runs = [trial_runs[trial] for trial in trials if trial in trial_runs]
    finished_run_ids = [run.id for run in runs if run.read_status().is_done]
    missing_count = len(trials) - len(finished_run_ids)
    is_requested = IS_COMPARISON_REQUESTED.with_scope(study.id, key, cell.variant, cell.dataset)
    button_key = make_key("compare", is_requested.key)

    def rerun_trials() -> None:
        for trial in trials:
            _rerun_trial(study, trial)  # A finished run is reused.

    with st.container(horizontal=True):
        is_clicked = len(finished_run_ids) >= MIN_RUN_COUNT and st.button(
            "Compare these runs", key=button_key, icon=":material/compare:"
        )
        if missing_count:
            render_action_button(
                f"Train {missing_count} and compare",
                rerun_trials,
                key=button_key,
                on_success=lambda _: is_requested.set(True),
                icon=":material/play_arrow:",
                disabled=not is_installed or any(run.get_status().is_active for run in runs),
                help="Train the runs that this computer lacks, and then open them in Compare.",
            )
    if is_clicked or (is_requested.get() and not missing_count):
        is_requested.clear()
        select_compared_runs(finished_run_ids)
        switch_page(Page.COMPARE)


def _describe_trial(trial_result: TrialResult, finished_run: Run | None, score: str) -> str:
    trial = trial_result.trial
    metric = STUDY_METRICS[score]
    repetition = f"Seed {trial.seed}, second fold" if trial.fold else f"Seed {trial.seed}"
    value_text = metric.format_value(trial_result.scores.get(score), missing="–")
    description = f"{repetition}: {trial_result.failure or f'{metric.label} {value_text}'}"
    if finished_run and finished_run.id != trial_result.run_id:
        rerun_value = get_run_scores(finished_run).get(score)
        description += f" · your rerun: {metric.format_value(rerun_value, missing='–')}"
    return description


def _rerun_trial(study: Study, trial: Trial) -> None:
    config = build_trial_config(study, trial, load_dataset)
    get_workspace().start_run(config, load_config_dataset(config))
