"""Terminal output: tables on standard output, and messages and progress on standard error."""

import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from clustering.exceptions import InputError

if TYPE_CHECKING:
    from rich.progress import Progress

    from clustering.execution.processes import JobRunner
    from clustering.runs.job import Job, JobStatus

EXIT_FAILURE = 1
EXIT_INVALID_INPUT = 2

STOP_TIMEOUT_SECONDS = 2


def print_message(message: str) -> None:
    """Print to standard error, so that standard output holds only the command's result."""
    print(message, file=sys.stderr)


def print_notes(notes: Iterable[str], warnings: Container[str]) -> None:
    """Print each note as a message, and mark those that are also in `warnings`."""
    for note in notes:
        print_message(f"Note: {note}" if note in warnings else note)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print rows of equal length as left-aligned columns."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)]
        print("  ".join(cells).rstrip())


class ProgressBar:
    """Shows progress as a bar in a terminal, and otherwise as one line for each stage."""

    def __init__(self, display: "Progress") -> None:
        self._display = display
        self._task_id = display.add_task("", total=1, time_left="")
        self._stage = ""

    def update(self, stage: str, fraction: float, time_left: str = "") -> None:
        """Show the current stage and the completed fraction, from 0 to 1."""
        if stage != self._stage and not self._display.console.is_terminal:
            print_message(f"{fraction:4.0%} {stage}")
        self._stage = stage
        self._display.update(
            self._task_id, description=stage, completed=fraction, time_left=time_left
        )

    def show_status(self, status: "JobStatus") -> None:
        """Show a job's progress."""
        self.update(status.stage, status.fraction, status.time_left_text)


@contextmanager
def open_progress_bar() -> Iterator[ProgressBar]:
    """Yield a progress bar on standard error, and erase it on exit."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[time_left]}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as display:
        yield ProgressBar(display)


def execute_with_progress(job: "Job", run_job: "JobRunner | None" = None) -> None:
    """Execute a job unless it has ended, by `run_job` or in a new worker. Ctrl-C stops it.

    Raises:
        InputError: The job failed because of its data or settings.
        typer.Exit: The job was stopped, or failed for another reason.
    """
    from clustering.execution.processes import run_in_new_worker

    status = job.get_status()
    if status.is_active:
        with open_progress_bar() as progress_bar:
            try:
                status = (run_job or run_in_new_worker)(job, progress_bar.show_status)
            except KeyboardInterrupt:
                job.request_stop()
                job.wait_until_finished(timeout=STOP_TIMEOUT_SECONDS)
                raise
    if status.is_input_error:
        raise InputError(status.reason)
    if not status.is_done:
        print_message(status.reason or "The run was stopped.")
        raise typer.Exit(EXIT_FAILURE)
