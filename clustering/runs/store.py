"""The run store: a directory with one subdirectory per run."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

from clustering.core.atomic_io import remove_directory_atomic
from clustering.exceptions import CorruptRunError, InputError
from clustering.paths import get_home_directory
from clustering.runs.run import Run

LATEST_QUERY = "latest"
STOP_TIMEOUT_SECONDS = 5


def get_runs_directory() -> Path:
    """Return the directory of the default store."""
    return get_home_directory() / "runs"


def list_runs(runs_directory: Path | None = None) -> list[Run]:
    """Return the runs, newest first. No file is read, so a corrupt run raises no error here."""
    runs_directory = runs_directory or get_runs_directory()
    # Hidden directories are being written or deleted.
    run_directories = (path for path in runs_directory.glob("[!.]*") if path.is_dir())
    return [Run(directory) for directory in sorted(run_directories, reverse=True)]


def find_finished_run(query: str) -> Run:
    """Return the one run that `query` identifies, which must be done.

    Args:
        query: A run ID, a run name, a prefix or suffix of an ID, or "latest" for the run that the
            user last trained, reused, edited or imported.
    """
    matches = _find_matching_runs(query)
    if len(matches) != 1:
        raise InputError(
            f"{len(matches) or 'No'} runs match {query!r}; use an ID listed by: clusterlab runs"
        )
    run = matches[0]
    status = run.get_status()
    if not status.is_done:
        message = (
            f"Run {run.id} ({run.name}) is {status.state.label}, so it has no result; "
            "for the finished runs, see: clusterlab runs."
        )
        raise InputError(f"{message} {status.reason}" if status.reason else message)
    return run


def allocate_run(runs_directory: Path | None = None) -> Run:
    """Return a run with a new ID, without creating its directory. IDs sort by creation time."""
    now = datetime.now(UTC)
    milliseconds = now.microsecond // 1000
    run_id = f"{now:%Y%m%d-%H%M%S}-{milliseconds:03}{token_hex(2)}"
    return Run((runs_directory or get_runs_directory()) / run_id)


def delete_run(run: Run) -> None:
    """Stop the run and its embedding jobs, then delete its directory."""
    if run.is_example:
        raise InputError("An example cannot be deleted.")
    jobs = [run, *run.list_embedding_jobs()]
    for job in jobs:
        job.request_stop()
    if any(job.wait_until_finished(STOP_TIMEOUT_SECONDS).is_active for job in jobs):
        raise InputError("This run is still stopping; delete it again in a few seconds.")
    delete_directory(run.directory)


def delete_directory(directory: Path) -> None:
    """Delete a run's or an upload's directory, or raise `InputError` if the system refuses."""
    try:
        remove_directory_atomic(directory)
    except FileNotFoundError:
        return  # Another session has deleted it.
    except OSError as error:
        raise InputError(
            f"{directory} cannot be deleted ({error.strerror}); "
            "close any program that has one of its files open, and try again."
        ) from None


def _find_matching_runs(query: str) -> list[Run]:
    runs = list_runs()
    if query == LATEST_QUERY:
        latest_run = _find_latest_run(runs)
        return [] if latest_run is None else [latest_run]
    exact_matches = [run for run in runs if run.id == query]
    exact_matches = exact_matches or [run for run in runs if run.name == query]
    if exact_matches or not query:
        return exact_matches
    return [run for run in runs if run.id.startswith(query) or run.id.endswith(query)]


def _find_latest_run(runs: list[Run]) -> Run | None:
    """Return the run last requested by the user, or else the first finished one in `runs`.

    An unfinished run is not skipped, since the one before it may be of another dataset.
    """
    request_times: dict[Run, datetime] = {}
    for run in runs:
        with suppress(CorruptRunError):
            if run.info.requested_at is not None:
                request_times[run] = run.info.requested_at
    if request_times:
        return max(request_times, key=request_times.__getitem__)
    return next((run for run in runs if run.get_status().is_done), None)
