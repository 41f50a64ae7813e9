"""The subprocesses that import torch, so that the app and the command line do not have to."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, Self

import psutil

import clustering
from clustering.core.devices import DeviceList
from clustering.runs.job import (
    DISK_FULL_MESSAGE,
    KILLED_MESSAGE,
    POLL_INTERVAL_SECONDS,
    FailureType,
    Job,
    JobState,
    JobStatus,
)

type StatusCallback = Callable[[JobStatus], None]
type JobRunner = Callable[[Job, StatusCallback | None], JobStatus]

WORKER_MODULE = "clustering.execution.worker"
PERSISTENT_OPTION = "--persistent"

# Threads that spin for long while they wait make torch many times slower on busy cores.
THREAD_WAIT_ENVIRONMENT = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "GOMP_SPINCOUNT": "5000",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}

_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_KILLED_EXIT_CODES = (
    -9,  # SIGKILL
    -15,  # SIGTERM
    0xC0000017,  # STATUS_NO_MEMORY, on Windows
    0xC000012D,  # STATUS_COMMITMENT_LIMIT, on Windows
)
_FATAL_FAILURE_TYPES = (FailureType.KILLED, FailureType.EXCEPTION)
_DISK_FULL_THRESHOLD_BYTES = 100_000
_IMPORT_ROOT = Path(clustering.__file__).parent.parent

_device_query_lock = threading.Lock()


def start_module(
    module: str,
    *arguments: str,
    is_detached: bool = False,
    environment: Mapping[str, str] | None = None,
    **streams: Any,
) -> "subprocess.Popen[bytes]":
    """Start `python -m module arguments` with this interpreter.

    Args:
        module: The module to run.
        *arguments: Its command-line arguments.
        is_detached: Start a new session, so that Ctrl-C in the terminal does not reach it.
        environment: Variables to add to the inherited ones.
        **streams: Stream arguments of `Popen`. By default, standard input is empty.
    """
    return subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        cwd=_IMPORT_ROOT,
        env={**THREAD_WAIT_ENVIRONMENT, **os.environ, **(environment or {})},
        start_new_session=is_detached,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) if is_detached else 0,
        **{"stdin": subprocess.DEVNULL, **streams},
    )


class WorkerProcess:
    """Starts a worker process, sends it jobs, and records why a job ended if the worker cannot.

    The process is started on demand, and again after it dies. It exits when this process does,
    once it has finished the jobs that it was sent.

    Args:
        thread_count: Threads for the numerical libraries; None uses all cores.
        is_detached: Whether the worker continues after Ctrl-C in the terminal.
        is_persistent: Whether the worker is expected to execute many jobs. If so, it imports all
            methods when it starts. If not, it imports a method when a job needs it.
        environment: Variables to add to those that the worker inherits.
    """

    def __init__(
        self,
        thread_count: int | None = 1,
        *,
        is_detached: bool = False,
        is_persistent: bool = True,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.thread_count = thread_count
        self.is_detached = is_detached
        self.is_persistent = is_persistent
        self.environment = dict(environment or {})
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def run_jobs(
        self,
        jobs: Sequence[Job],
        *,
        timeout: float | None = None,
        on_status: StatusCallback | None = None,
    ) -> None:
        """Execute queued jobs in order, and return when all have ended.

        The jobs share a pretraining cache. If one ends the process, a new process gets the rest.

        Args:
            jobs: The jobs. One that another process has claimed is only waited for.
            timeout: Seconds after which each job is stopped.
            on_status: Called periodically with the status of the current job.
        """
        self.send_jobs(jobs)
        for index, job in enumerate(jobs):
            process = self.process
            if process is None:  # It could not be started, and `send_jobs` failed the jobs.
                return
            status = _supervise_job(process, job, timeout, on_status)
            is_exiting = job.is_stop_requested or status.failure_type in _FATAL_FAILURE_TYPES
            if is_exiting or process.poll() is not None:
                self.close()
                self.send_jobs(jobs[index + 1 :])

    def send_jobs(self, jobs: Sequence[Job]) -> None:
        """Send jobs to the worker without waiting. They fail if it cannot be started."""
        if not jobs:
            return
        try:
            process = self.ensure_started()
        except OSError as error:
            reason = (
                f"The worker could not start ({error.strerror}); "
                "free memory or disk space and try again."
            )
            for job in jobs:
                job.finalize_if_orphaned(FailureType.START_FAILED, reason)
            return

        request = [{"type": job.job_type, "directory": str(job.directory)} for job in jobs]
        assert process.stdin is not None
        # The write fails if the process has just exited, which `run_jobs` detects.
        with suppress(OSError, ValueError):
            process.stdin.write(json.dumps(request).encode() + b"\n")

    def ensure_started(
        self, output: IO[bytes] | int = subprocess.DEVNULL
    ) -> "subprocess.Popen[bytes]":
        """Return the live process. If there is none, start one that writes to `output`."""
        process = self.process
        if process is not None and process.poll() is None:
            return process

        self.close()
        environment = dict(self.environment)
        if self.thread_count:
            environment |= dict.fromkeys(_THREAD_COUNT_VARIABLES, str(self.thread_count))
        arguments = [PERSISTENT_OPTION] if self.is_persistent else []
        process = start_module(
            WORKER_MODULE,
            *arguments,
            is_detached=self.is_detached,
            environment=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            bufsize=0,
        )
        self.process = process
        return process

    def get_memory_usage(self) -> int:
        """Return the worker's resident memory in bytes, or 0 if it is not running."""
        if self.process is None:
            return 0
        try:
            process = psutil.Process(self.process.pid)
            # On Windows, the interpreter is the child of a launcher.
            return sum(member.memory_info().rss for member in [process, *process.children()])
        except psutil.Error:
            return 0

    def close(self) -> None:
        """Kill the process, if there is one, and wait for it to exit."""
        process = self.process
        self.process = None
        if process is not None:
            process.kill()
            process.wait()
            if process.stdin is not None:
                process.stdin.close()


@contextmanager
def start_single_job_worker() -> Iterator[JobRunner]:
    """Start a process that uses all cores, and yield a function that executes one queued job in it.

    The process imports torch while the caller prepares the job. Its output goes to the job's log.
    """
    with (
        tempfile.TemporaryFile() as output,
        WorkerProcess(thread_count=None, is_persistent=False) as worker,
    ):
        with suppress(OSError):  # `run_jobs` tries again, and records the failure.
            worker.ensure_started(output)

        def run_job(job: Job, on_status: StatusCallback | None) -> JobStatus:
            worker.run_jobs([job], on_status=on_status)
            output.seek(0)
            with suppress(OSError), job.log_file.open("ab") as log:
                shutil.copyfileobj(output, log)
            return job.read_status()

        yield run_job


def run_in_new_worker(job: Job, on_status: StatusCallback | None = None) -> JobStatus:
    """Execute one queued job in a new process that uses all cores, and return its final status."""
    with start_single_job_worker() as run_job:
        return run_job(job, on_status)


def query_devices() -> DeviceList:
    """Return the devices that torch can use. The first call takes as long as importing torch."""
    with _device_query_lock:
        return _query_devices_in_subprocess()


def _supervise_job(
    process: "subprocess.Popen[bytes]",
    job: Job,
    timeout: float | None,
    on_status: StatusCallback | None,
) -> JobStatus:
    """Poll a job until it ends, and return its final status."""
    start_time = time.monotonic()
    while True:
        if timeout and time.monotonic() - start_time > timeout:
            job.request_stop()
        if job.is_stop_requested:
            # The worker may be inside a long call that does not check for a stop request.
            process.kill()

        status = job.read_status()
        exit_code = process.poll()
        if exit_code is not None:
            status = job.finalize_if_orphaned(*_diagnose_exit(exit_code, job))
        elif status.state == JobState.RUNNING:
            # Another process's worker may have claimed the job, and died.
            status = job.finalize_if_orphaned()
        if not status.is_active:
            return status

        if on_status is not None:
            on_status(status)
        time.sleep(POLL_INTERVAL_SECONDS)


def _diagnose_exit(exit_code: int, job: Job) -> tuple[FailureType, str]:
    """Return the failure type and the message for a worker that exited during `job`."""
    with suppress(OSError):
        if shutil.disk_usage(job.directory).free < _DISK_FULL_THRESHOLD_BYTES:
            return FailureType.DISK_FULL, DISK_FULL_MESSAGE
    if exit_code in _KILLED_EXIT_CODES:
        return FailureType.KILLED, KILLED_MESSAGE
    reason = f"The worker crashed with exit code {exit_code}; see {job.log_file}."
    return FailureType.CRASHED, reason


@cache
def _query_devices_in_subprocess() -> DeviceList:
    process = start_module(
        "clustering.nn.devices", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    output, _ = process.communicate()
    if not output:
        advice = "torch cannot be imported; reinstall it with: pip install -r requirements.txt."
        return DeviceList({"cpu": "CPU"}, advice)
    return DeviceList(**json.loads(output))
