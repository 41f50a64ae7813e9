"""The worker process: it claims a job, executes its task, and records how it ended.

Each line of standard input is a JSON list of jobs that share a pretraining cache. The process exits
at the end of its input. `processes.WorkerProcess` is the other end of this protocol.
"""

import errno
import gc
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
from filelock import Timeout

from clustering.core.progress import Progress, ProgressReporter, Stopped
from clustering.exceptions import CorruptRunError, DeviceMemoryError, InputError
from clustering.execution.prediction import PredictionJob
from clustering.execution.processes import PERSISTENT_OPTION
from clustering.runs.job import DISK_FULL_MESSAGE, FailureType, Job, JobState, JobStatus, JobType
from clustering.runs.run import EmbeddingJob, Run

if TYPE_CHECKING:
    from clustering.methods.pretraining_cache import PretrainingCache

# Readers hold the lock briefly to test whether a job is orphaned, so claiming must wait a little.
LOCK_TIMEOUT_SECONDS = 2
STATUS_INTERVAL_SECONDS = 0.2
MIN_FRACTION_FOR_ESTIMATE = 0.05  # Below this, the elapsed time does not predict the remainder.
NICENESS = 10
# Allocations between two garbage collections. With the default, they are a quarter of an import.
GC_THRESHOLD = 100_000

JOB_CLASSES: dict[JobType, type[Job]] = {
    job_class.job_type: job_class for job_class in (Run, EmbeddingJob, PredictionJob)
}


class ProgressRecorder:
    """The worker's progress callback: it stores curves and status, and relays a stop request."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.status = JobStatus(state=JobState.RUNNING)
        self._start_time = 0.0
        self._start_fraction = 0.0
        self._last_write_time = 0.0

    def __call__(self, progress: Progress) -> bool:
        """Record `progress`, and return whether to stop."""
        now = time.monotonic()
        # The time until the first advance is spent on imports and downloads, and predicts nothing.
        if self._start_fraction == 0:
            self._start_time = now
            self._start_fraction = progress.fraction
        if progress.reading is not None:
            self.job.append_metric_point(progress.reading)

        is_new_stage = progress.stage != self.status.stage
        if is_new_stage or now - self._last_write_time > STATUS_INTERVAL_SECONDS:
            self.status = JobStatus(
                state=JobState.RUNNING,
                stage=progress.stage,
                fraction=progress.fraction,
                seconds_left=_estimate_seconds_left(
                    now - self._start_time, self._start_fraction, progress.fraction
                ),
            )
            self.job.write_progress(self.status)
            self._last_write_time = now
        return self.job.is_stop_requested


def execute_job(job: Job, pretraining_cache: "PretrainingCache | None" = None) -> None:
    """Execute a queued job in this process, with the task for its type."""

    def run_task(progress: ProgressReporter) -> None:
        start_time = time.monotonic()
        from clustering.execution import tasks

        match job:
            case Run():
                tasks.train_run(job, progress, start_time, pretraining_cache)
            case EmbeddingJob():
                tasks.compute_embedding(job, progress)
            case PredictionJob():
                tasks.compute_prediction(job, progress)
            case _:
                raise TypeError(f"There is no task for a job of type {type(job).__name__}.")

    execute_task(job, run_task)


def execute_task(job: Job, task: Callable[[ProgressReporter], object]) -> None:
    """Claim `job`, call `task`, and store the final status.

    Nothing happens if the job has been stopped, or claimed by another worker.
    """
    if job.read_status().state != JobState.QUEUED:
        return
    with suppress(Timeout), job.lock.acquire(timeout=LOCK_TIMEOUT_SECONDS):
        if job.read_status().state != JobState.QUEUED:
            return
        recorder = ProgressRecorder(job)
        outcome: dict[str, Any]
        try:
            job.write_status(recorder.status)
            task(ProgressReporter(recorder))
            outcome = {"state": JobState.DONE, "fraction": 1.0}
        except (Stopped, KeyboardInterrupt):
            outcome = {"state": JobState.STOPPED}
        except Exception as error:
            failure_type, reason = _diagnose_error(error, job)
            if failure_type != FailureType.INVALID_INPUT:
                with suppress(OSError):
                    traceback.print_exc()
            outcome = {"state": JobState.FAILED, "failure_type": failure_type, "reason": reason}
        job.write_status(recorder.status.model_copy(update={**outcome, "seconds_left": None}))


def serve_requests(*, is_persistent: bool) -> None:
    """Execute the jobs on standard input.

    An error that cannot be stored ends the process, which the supervising process detects.
    """
    from clustering.execution import tasks  # This takes seconds, which `GC_THRESHOLD` shortens.

    if is_persistent:
        tasks.preload_modules()
    for line in sys.stdin:
        jobs = [
            JOB_CLASSES[JobType(request["type"])](Path(request["directory"]))
            for request in json.loads(line)
        ]
        if not _execute_batch(jobs):
            return
        if is_persistent:
            tasks.release_gpu_memory()


def _execute_batch(jobs: Sequence[Job]) -> bool:
    """Execute the jobs in order, and return whether this process can execute more."""
    pretraining_cache = None
    if len(jobs) > 1:
        from clustering.methods.pretraining_cache import PretrainingCache

        pretraining_cache = PretrainingCache()
    for job in jobs:
        with (
            suppress(FileNotFoundError),  # The job's directory has been deleted.
            # Line buffering preserves the output if this process is killed.
            job.log_file.open("a", buffering=1, encoding="utf-8") as log,
            redirect_stdout(log),
            redirect_stderr(log),
        ):
            execute_job(job, pretraining_cache)
        # After a CUDA error, for example, every later CUDA call in this process would fail.
        if job.read_status().failure_type == FailureType.EXCEPTION:
            return False
    return True


def _estimate_seconds_left(
    elapsed_seconds: float, start_fraction: float, fraction: float
) -> float | None:
    if fraction - start_fraction <= MIN_FRACTION_FOR_ESTIMATE:
        return None
    return elapsed_seconds * (1 - fraction) / (fraction - start_fraction)


def _diagnose_error(error: Exception, job: Job) -> tuple[FailureType, str]:
    """Return the failure type and the message for an exception that a task raised."""
    if isinstance(error, InputError | CorruptRunError):
        return FailureType.INVALID_INPUT, str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return FailureType.DISK_FULL, DISK_FULL_MESSAGE
    if isinstance(error, DeviceMemoryError):
        return FailureType.OUT_OF_MEMORY, str(error)

    message = str(error).strip().partition("\n")[0]
    # torch reports a failed allocation on the CPU or MPS as a plain RuntimeError.
    if isinstance(error, MemoryError) or "out of memory" in message or "allocate memory" in message:
        reason = "The worker ran out of memory; use fewer samples, or another device."
        return FailureType.OUT_OF_MEMORY, reason
    return FailureType.EXCEPTION, f"{type(error).__name__}: {message} (details in {job.log_file})"


def _lower_priority() -> None:
    """Lower the scheduling priority, so that the app stays responsive during training."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        return
    os.nice(NICENESS)
    # Linux divides CPU time between sessions first, so a session leader sets its group's too.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(NICENESS))


if __name__ == "__main__":
    _lower_priority()
    gc.set_threshold(GC_THRESHOLD)
    serve_requests(is_persistent=PERSISTENT_OPTION in sys.argv)
    sys.stdout.flush()
    os._exit(0)  # All results are on disk, and unloading torch would take another second.
