"""The two runs that Train displays: the selected one, and the one that was selected before it."""

from clustering.execution.submission import Submission
from clustering.runs.run import Run
from clustering.ui.components.run_selector import get_selected_run
from clustering.ui.query_params import read_query_param, write_query_param
from clustering.ui.session import (
    REUSED_RUN_ID,
    SELECTED_RUN_ID,
    SessionVariable,
    get_workspace,
    select_run,
)

SELECTION_PARAMS = ("run", "previous")

PREVIOUS_RUN_ID = SessionVariable[str | None]("previous_run")


def select_submission(submission: Submission) -> None:
    """Select a submitted run. The selected run becomes the previous one, unless it has failed."""
    run = submission.run
    replaced_run = _find_run(SELECTED_RUN_ID.get(), get_workspace().list_user_runs())
    if replaced_run is not None and replaced_run != run:
        status = replaced_run.get_status()
        if status.is_done or status.is_active:
            PREVIOUS_RUN_ID.set(replaced_run.id)
    select_run(run)
    REUSED_RUN_ID.set(run.id if submission.is_reused else None)


def read_selection_params() -> None:
    """Read both run IDs from the URL. An example or a deleted run needs no warning on this page."""
    read_query_param("run", SELECTED_RUN_ID, str, default=SELECTED_RUN_ID.get())
    read_query_param("previous", PREVIOUS_RUN_ID, str, default=None)


def get_displayed_runs(runs: list[Run]) -> tuple[Run | None, Run | None]:
    """Return the previous run, if it has finished on the same dataset, and the selected run."""
    selected_run = get_selected_run(runs)
    previous_run = _find_run(PREVIOUS_RUN_ID.get(), runs)
    if previous_run and not (selected_run and _is_comparable(previous_run, selected_run)):
        previous_run = None
    write_query_param("previous", previous_run and previous_run.id)
    return previous_run, selected_run


def _is_comparable(previous_run: Run, run: Run) -> bool:
    if previous_run == run or not previous_run.get_status().is_done:
        return False
    status = run.get_status()
    has_result = status.is_done or status.is_active
    return has_result and previous_run.config.dataset_source == run.config.dataset_source


def _find_run(run_id: str | None, runs: list[Run]) -> Run | None:
    return next((run for run in runs if run.id == run_id), None)
