"""The backend for a Dask cluster. Runs travel as bytes, so the machines need no shared disk."""

import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from clustering.core.atomic_io import write_bytes_atomic
from clustering.exceptions import InputError
from clustering.execution.processes import StatusCallback, WorkerProcess
from clustering.methods.registry import METHODS
from clustering.runs.job import FailureType, JobState, JobStatus
from clustering.runs.run import Run
from clustering.runs.serialization import INFO_FILE, LOCK_FILE, STATUS_FILE
from clustering.studies.backends import WorkerSlot

if TYPE_CHECKING:
    from distributed import Client, Event

type RunFiles = dict[str, bytes]  # File contents by file name.

CONNECT_TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 0.05
STOP_CHECK_INTERVAL_SECONDS = 0.5

# On a Dask worker, each thread keeps one `WorkerProcess`, so that torch is imported once.
_thread_state = threading.local()


@contextmanager
def open_dask_slots(
    scheduler_address: str, device: str, worker_count: int | None
) -> Iterator[list[WorkerSlot]]:
    """Connect to a Dask scheduler, and disconnect on exit.

    Args:
        scheduler_address: Such as "tcp://host:8786".
        device: The device that the runs request on the remote machines.
        worker_count: The number of concurrent batches. None is the cluster's thread count.
    """
    with _connect_client(scheduler_address) as client:
        slot_count = worker_count or sum(client.nthreads().values())
        if slot_count == 0:
            raise InputError(
                f"The scheduler at {scheduler_address} has no workers; "
                "start some, or pass --workers to wait for them."
            )
        yield [WorkerSlot(DaskWorker(client), device)] * slot_count


def _connect_client(scheduler_address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler requires Dask; install it with: pip install "dask[distributed]"'
        ) from None
    try:
        return Client(scheduler_address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"Cannot connect to a Dask scheduler at {scheduler_address}; "
            "start one, or check --scheduler."
        ) from None


class DaskWorker:
    """Submits each batch as one Dask task. If a machine fails, Dask reschedules the task."""

    def __init__(self, client: "Client") -> None:
        self.client = client

    def run_jobs(self, jobs: Sequence[Run]) -> None:
        """Train the runs that no other process has claimed, and hold their locks meanwhile."""
        with ExitStack() as locks:
            claimed_runs = []
            for run in jobs:
                try:
                    locks.enter_context(run.lock.acquire(timeout=0))
                except Timeout:
                    continue
                if run.read_status().state == JobState.QUEUED:
                    status = JobStatus(state=JobState.RUNNING, stage="Training on the cluster")
                    run.write_status(status)
                    claimed_runs.append(run)
            if claimed_runs:
                self._train_remotely(claimed_runs)

    def _train_remotely(self, runs: list[Run]) -> None:
        from distributed import Event

        # Dask cannot cancel a task that has started, so the task polls this event.
        stop_event = Event(client=self.client)
        run_infos = [(run.directory / INFO_FILE).read_bytes() for run in runs]
        dataset_content = runs[0].input_file.read_bytes()  # A batch has one dataset.
        future = self.client.submit(
            train_batch, run_infos, dataset_content, _get_method_versions(), stop_event, pure=False
        )
        try:
            while not future.done():
                if all(run.is_stop_requested for run in runs):
                    stop_event.set()
                    future.cancel()
                    _write_statuses(runs, JobStatus(state=JobState.STOPPED))
                    return
                time.sleep(POLL_INTERVAL_SECONDS)
            files_by_run = future.result()
        except Exception as error:  # Any remote error fails this batch, and the study continues.
            status = JobStatus(
                state=JobState.FAILED,
                reason=f"The Dask task failed ({type(error).__name__}: {error})",
                failure_type=FailureType.EXCEPTION,
            )
            _write_statuses(runs, status)
            return
        for run, files in zip(runs, files_by_run, strict=True):
            _store_run_files(run, files)


def train_batch(
    run_infos: list[bytes],
    dataset_content: bytes,
    method_versions: dict[str, int],
    stop_event: "Event",
) -> list[RunFiles]:
    """Train one batch in a temporary directory. This function runs on a Dask worker.

    Args:
        run_infos: The content of each run's run.json.
        dataset_content: The content of the input file, which is the same for all runs.
        method_versions: The client's method versions, which must equal this machine's.
        stop_event: Stops the batch when the client sets it.

    Returns:
        The files that training wrote, for each run.
    """
    if method_versions != _get_method_versions():
        raise RuntimeError(
            "a worker has a different ClusterLab version; install the same one on every machine"
        )
    if not hasattr(_thread_state, "worker"):
        _thread_state.worker = WorkerProcess()

    # On Windows, a file that the worker process still has open cannot be deleted.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as batch_directory:
        runs = []
        for index, run_info in enumerate(run_infos):
            run = Run(Path(batch_directory) / str(index))
            run.directory.mkdir()
            (run.directory / INFO_FILE).write_bytes(run_info)
            run.input_file.write_bytes(dataset_content)
            run.write_status(JobStatus())
            runs.append(run)
        _thread_state.worker.run_jobs(runs, on_status=_make_stop_poller(runs, stop_event))
        return [_read_run_files(run) for run in runs]


def _make_stop_poller(runs: list[Run], stop_event: "Event") -> StatusCallback:
    """Return a callback that stops all `runs` once `stop_event` is set."""
    next_check_time = 0.0

    def poll_stop_event(_status: JobStatus) -> None:
        nonlocal next_check_time
        if time.monotonic() < next_check_time:  # Each check is a request to the scheduler.
            return
        next_check_time = time.monotonic() + STOP_CHECK_INTERVAL_SECONDS
        if stop_event.is_set():
            for run in runs:
                run.request_stop()

    return poll_stop_event


def _read_run_files(run: Run) -> RunFiles:
    return {
        path.name: path.read_bytes()
        for path in run.directory.glob("[!.]*")
        if path.name not in (INFO_FILE, LOCK_FILE)
    }


def _store_run_files(run: Run, files: RunFiles) -> None:
    """Write the status last, because it tells readers that the other files are complete."""
    for name in sorted(files.keys() - {STATUS_FILE}):
        # `Path.name` keeps a name from another machine inside the run directory.
        write_bytes_atomic(run.directory / Path(name).name, files[name])
    run.write_status(JobStatus.model_validate_json(files[STATUS_FILE]))


def _write_statuses(runs: list[Run], status: JobStatus) -> None:
    for run in runs:
        run.write_status(status)


def _get_method_versions() -> dict[str, int]:
    return {name: method.version for name, method in METHODS.items()}
