"""A job: a directory whose results are computed by another process.

That process holds the job's file lock while it works. A job whose stored state is "running" while
its lock is free is therefore orphaned: its process has died. So is a queued job whose submitter has
exited.
"""

import json
import os
import platform
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, Self

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel, PositiveInt, computed_field

from clustering.core.atomic_io import write_bytes_atomic
from clustering.core.formatting import format_duration
from clustering.core.progress import MetricPoint
from clustering.exceptions import CorruptRunError
from clustering.runs.migrations import migrate_metric_point, migrate_status
from clustering.runs.serialization import (
    CURVES_FILE,
    INPUT_FILE,
    LOCK_FILE,
    LOG_FILE,
    STATUS_FILE,
    STATUS_KEYS,
    STOP_FILE,
    SUBMITTER_KEYS,
    decode_metric_point,
    encode_json_model,
    encode_metric_point,
    make_model_config,
    read_json_model,
    write_json_model,
)

POLL_INTERVAL_SECONDS = 0.05
PROGRESS_RETRY_TIMEOUT_SECONDS = 0.1

KILLED_MESSAGE = (
    "The worker was killed before it finished, which usually means that memory ran out; "
    "use fewer samples."
)
ABANDONED_MESSAGE = "The command was killed before this run started; run the command again."
DISK_FULL_MESSAGE = (
    "The disk was full; free disk space or set CLUSTERLAB_HOME to a directory on another disk, "
    "and train again."
)


class JobType(StrEnum):
    """Selects the task that a worker executes."""

    TRAINING = "training"
    EMBEDDING = "embedding"
    PREDICTION = "prediction"


class JobState(StrEnum):
    """The life cycle of a job. The values are stored."""

    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"
    CORRUPT = "damaged"

    @property
    def label(self) -> str:
        """The word to display."""
        return "corrupt" if self is JobState.CORRUPT else self.value


class FailureType(StrEnum):
    """Why a job failed. The values are stored."""

    INVALID_INPUT = "invalid_input"
    KILLED = "killed"
    CRASHED = "crashed"
    START_FAILED = "start_failed"
    DISK_FULL = "disk_full"
    OUT_OF_MEMORY = "out_of_memory"
    EXCEPTION = "exception"  # Any other error. The worker process exits after it.


class Submitter(BaseModel):
    """The process that queued a job and is responsible for starting its worker."""

    model_config = make_model_config(SUBMITTER_KEYS)

    host_name: str
    process_id: PositiveInt

    @classmethod
    def from_current_process(cls) -> Self:
        """Return the identity of this process."""
        return cls(host_name=platform.node(), process_id=os.getpid())

    @property
    def has_exited(self) -> bool:
        """Whether the process is known to have exited, which it never is on another host."""
        if self.host_name != platform.node():
            return False
        try:
            return psutil.Process(self.process_id).status() == psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return isinstance(error, psutil.NoSuchProcess)


class JobStatus(BaseModel):
    """The content of status.json.

    Attributes:
        stage: Name of the current step.
        fraction: Completed part of the whole job, from 0 to 1.
        reason: Message that explains why the job failed or is corrupt.
        submitter: For a queued job, the process that it depends on. None for a job in the app's
            queue, which is resumed after a restart.
    """

    model_config = make_model_config(STATUS_KEYS)

    state: JobState = JobState.QUEUED
    stage: str = "Starting"
    fraction: float = 0.0
    seconds_left: float | None = None
    reason: str | None = None
    failure_type: FailureType | None = None
    submitter: Submitter | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_input_error(self) -> bool:
        """Whether the dataset or the settings caused the failure."""
        return self.failure_type == FailureType.INVALID_INPUT

    @property
    def is_active(self) -> bool:
        """Whether the job is queued or running."""
        return self.state in (JobState.QUEUED, JobState.RUNNING)

    @property
    def is_abandoned(self) -> bool:
        """Whether the job is queued, and its submitter has exited."""
        is_queued = self.state == JobState.QUEUED
        return is_queued and self.submitter is not None and self.submitter.has_exited

    @property
    def requires_worker(self) -> bool:
        """Whether the job is orphaned unless a worker holds its lock."""
        return self.state == JobState.RUNNING or self.is_abandoned

    @property
    def is_done(self) -> bool:
        """Whether the job finished successfully."""
        return self.state == JobState.DONE

    @property
    def time_left_text(self) -> str:
        """The estimated remaining time, or "" if there is no estimate."""
        if self.seconds_left is None:
            return ""
        return f"{format_duration(self.seconds_left)} left"


@dataclass(frozen=True)
class Job:
    """The status, log, curves and stop request in a job's directory.

    Each subclass that a worker executes sets `job_type`.
    """

    job_type: ClassVar[JobType]

    directory: Path

    @property
    def lock(self) -> FileLock:
        """The lock that the executing process holds."""
        return FileLock(self.directory / LOCK_FILE)

    @property
    def curves_file(self) -> Path:
        """The metric history, one JSON object per line."""
        return self.directory / CURVES_FILE

    @property
    def log_file(self) -> Path:
        """The worker's standard output and standard error."""
        return self.directory / LOG_FILE

    @property
    def input_file(self) -> Path:
        """The full-size dataset for the worker, which is deleted when the job ends."""
        return self.directory / INPUT_FILE

    @property
    def stop_file(self) -> Path:
        """The file whose existence requests a stop."""
        return self.directory / STOP_FILE

    @property
    def is_stop_requested(self) -> bool:
        """Whether `request_stop` was called, in any process."""
        return self.stop_file.exists()

    def read_status(self) -> JobStatus:
        """Return the stored status, which for an orphaned job is still active."""
        try:
            return read_json_model(self.directory / STATUS_FILE, JobStatus, migrate_status)
        except CorruptRunError as error:
            return JobStatus(state=JobState.CORRUPT, reason=str(error))

    def get_status(self) -> JobStatus:
        """Return the actual status: an orphaned job is stopped or failed. Nothing is stored."""
        status = self.read_status()
        if status.requires_worker:
            with suppress(Timeout, OSError), self.lock.acquire(timeout=0):
                # The worker may have finished since the first read.
                status = self.read_status()
                if status.is_active:
                    status = self._make_orphan_status(status, FailureType.KILLED, KILLED_MESSAGE)
        return status

    def write_status(self, status: JobStatus) -> None:
        """Store the status. A final status also deletes the input file."""
        if not status.is_active:
            # Delete first: on a full disk, this frees the space that the status needs.
            self.input_file.unlink(missing_ok=True)
        write_json_model(self.directory / STATUS_FILE, status)

    def write_progress(self, status: JobStatus) -> None:
        """Store an intermediate status, unless another program has locked the file."""
        with suppress(PermissionError):
            write_bytes_atomic(
                self.directory / STATUS_FILE,
                encode_json_model(status),
                retry_timeout=PROGRESS_RETRY_TIMEOUT_SECONDS,
            )

    def finalize_if_orphaned(
        self, failure_type: FailureType = FailureType.KILLED, reason: str = KILLED_MESSAGE
    ) -> JobStatus:
        """End the job if it is queued or running and no process holds its lock.

        It ends as stopped if a stop was requested, and otherwise with the specified failure.

        Returns:
            The resulting status.
        """
        status = self.read_status()
        if status.is_active:
            with suppress(Timeout, OSError), self.lock.acquire(timeout=0):
                status = self.read_status()
                if status.is_active:
                    status = self._make_orphan_status(status, failure_type, reason)
                    self.write_status(status)
        return status

    def request_stop(self) -> None:
        """Ask the worker to stop. The log and the curves are preserved."""
        if self.read_status().is_active:
            self.stop_file.touch()
            self.finalize_if_orphaned()

    def wait_until_finished(self, timeout: float) -> JobStatus:
        """Block until the job is no longer active or `timeout` seconds pass; return its status."""
        deadline = time.monotonic() + timeout
        status = self.get_status()
        while status.is_active and time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL_SECONDS)
            status = self.get_status()
        return status

    def append_metric_point(self, point: MetricPoint) -> None:
        """Add a point to the metric history, unless another program has locked the file."""
        with suppress(PermissionError), self.curves_file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(encode_metric_point(point)) + "\n")

    def load_metric_history(self) -> list[MetricPoint]:
        """Return the points of all curves so far. A truncated or malformed line ends the list."""
        points = []
        with (
            suppress(OSError, ValueError, TypeError, KeyError),
            self.curves_file.open("rb") as file,
        ):
            for line in file:
                points.append(decode_metric_point(migrate_metric_point(json.loads(line))))
        return points

    def _make_orphan_status(
        self, status: JobStatus, failure_type: FailureType, reason: str
    ) -> JobStatus:
        if self.is_stop_requested:
            return status.model_copy(update={"state": JobState.STOPPED})
        if status.is_abandoned:
            reason = ABANDONED_MESSAGE
        return status.model_copy(
            update={"state": JobState.FAILED, "failure_type": failure_type, "reason": reason}
        )
