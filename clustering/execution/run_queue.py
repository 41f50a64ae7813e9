"""The app's queue. A background thread sends runs, one at a time, to a persistent worker.

Scheduling is round-robin between owners, so that a user with many runs delays another user's run by
at most one of them.
"""

import threading
import time
from pathlib import Path
from typing import NamedTuple

from clustering.core.atomic_io import create_directory_atomic, remove_stale_staging_directories
from clustering.execution.processes import WorkerProcess, run_in_new_worker
from clustering.manifold.settings import TSNESettings
from clustering.runs.job import POLL_INTERVAL_SECONDS, Job, JobState, JobStatus
from clustering.runs.run import EmbeddingJob, Run
from clustering.runs.serialization import TSNE_SETTINGS_FILE, write_json_model
from clustering.runs.store import delete_directory, get_runs_directory, list_runs

# An idle worker that holds more memory is restarted. CUDA's libraries need most of the difference.
MAX_IDLE_WORKER_BYTES = 1.2e9
MAX_IDLE_CUDA_WORKER_BYTES = 4e9
BLOCKED_POLL_INTERVAL_SECONDS = 0.5


class QueueEntry(NamedTuple):
    """One owner's request for a run. Entries with a lower `round_number` are served first."""

    round_number: int
    run: Run
    owner_id: str
    timeout: float | None


class RunQueue:
    """Schedules the jobs that the app starts. All methods are thread-safe.

    Args:
        runs_directory: The store that the app shares with the command line.
    """

    def __init__(self, runs_directory: Path) -> None:
        self.runs_directory = runs_directory
        self.worker = WorkerProcess(thread_count=None, is_detached=True)
        self._entries: list[QueueEntry] = []  # In order of arrival.
        self._embedding_jobs: set[EmbeddingJob] = set()
        self._state_lock = threading.RLock()
        self._interactive_job_lock = threading.Lock()
        self._has_work = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._max_idle_bytes = MAX_IDLE_WORKER_BYTES

    def enqueue(self, run: Run, owner_id: str = "", timeout: float | None = None) -> None:
        """Add an active run, which is stopped if it trains for more than `timeout` seconds.

        An owner's first run joins the current round, and each further run the next round.
        """
        if not run.read_status().is_active:
            return
        with self._state_lock:
            self._entries = [entry for entry in self._entries if entry.run.read_status().is_active]
            owner_entries = [entry for entry in self._entries if entry.owner_id == owner_id]
            if all(entry.run != run for entry in owner_entries):
                if owner_entries:
                    round_number = max(entry.round_number for entry in owner_entries) + 1
                else:
                    round_number = min((entry.round_number for entry in self._entries), default=0)
                self._entries.append(QueueEntry(round_number, run, owner_id, timeout))
        self.ensure_started()

    def dequeue(self, run: Run, owner_id: str) -> None:
        """Remove one owner's request for a run. The requests of other owners remain."""
        with self._state_lock:
            self._entries = [
                entry for entry in self._entries if entry.run != run or entry.owner_id != owner_id
            ]

    def resume_queued_runs(self) -> None:
        """Enqueue the runs that were waiting when the app last exited, and clean up the store."""
        remove_stale_staging_directories(self.runs_directory)
        for run in reversed(list_runs(self.runs_directory)):
            status = run.read_status()
            if status.requires_worker:
                run.finalize_if_orphaned()
            elif status.state == JobState.QUEUED:
                self.enqueue(run)

    def count_runs_ahead(self, job: Job) -> int:
        """Return how many runs are trained before `job`, including the current one."""
        directories = list(dict.fromkeys(entry.run.directory for entry in self._get_schedule()))
        return directories.index(job.directory) if job.directory in directories else 0

    def ensure_started(self) -> None:
        """Have the background thread process the queue and preload a worker. Does not block."""
        with self._state_lock:
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(
                    target=self._serve_queue, name="run-queue", daemon=True
                )
                self._thread.start()
        self._has_work.set()

    def run_until_empty(self) -> None:
        """Train the queued runs, and return when none is left. Only one thread may call this."""
        while not self._is_closed:
            schedule = self._get_schedule()
            if not schedule:
                return
            entry = schedule[0]
            if self._is_other_process_training(entry.run):
                time.sleep(BLOCKED_POLL_INTERVAL_SECONDS)
                continue
            self.worker.run_jobs([entry.run], timeout=entry.timeout)
            self.dequeue(entry.run, entry.owner_id)
            if entry.run.get_status().is_done and entry.run.summary.device.startswith("cuda"):
                self._max_idle_bytes = MAX_IDLE_CUDA_WORKER_BYTES

    def run_interactive_job(self, job: Job) -> None:
        """Execute a short job and block until it ends.

        Interactive jobs wait for each other, but not for training.
        """
        with self._interactive_job_lock:
            if job.read_status().is_active:
                run_in_new_worker(job)

    def start_embedding_job(self, run: Run, tsne_settings: TSNESettings) -> None:
        """Start another embedding of a finished run, unless it is done or in progress."""
        job = run.get_embedding_job(tsne_settings)
        with self._state_lock:
            status = job.get_status()
            if job in self._embedding_jobs or status.is_done:
                return
            if job.directory.exists() and not status.is_active:
                delete_directory(job.directory)
            if not job.directory.exists():
                with create_directory_atomic(job.directory) as staging_directory:
                    write_json_model(staging_directory / TSNE_SETTINGS_FILE, tsne_settings)
                    Job(staging_directory).write_status(JobStatus())
            self._embedding_jobs.add(job)
        threading.Thread(target=self._run_embedding_job, args=[job], daemon=True).start()

    def close(self) -> None:
        """End the background thread and kill its worker. Waiting runs stay queued on disk."""
        self._is_closed = True
        self._has_work.set()
        while self._thread is not None and self._thread.is_alive():
            self.worker.close()
            self._thread.join(POLL_INTERVAL_SECONDS)
        self.worker.close()

    def _serve_queue(self) -> None:
        while not self._is_closed:
            self._has_work.wait()
            self._has_work.clear()
            self.run_until_empty()
            if not self._is_closed:
                self._preload_worker()

    def _preload_worker(self) -> None:
        if self.worker.get_memory_usage() > self._max_idle_bytes:
            self.worker.close()
        self.worker.ensure_started()

    def _run_embedding_job(self, job: EmbeddingJob) -> None:
        try:
            self.run_interactive_job(job)
        finally:
            with self._state_lock:
                self._embedding_jobs.discard(job)

    def _get_schedule(self) -> list[QueueEntry]:
        """Return the active entries in training order: running first, then by round."""
        with self._state_lock:
            entries = list(self._entries)
        statuses = {run: run.read_status() for run in {entry.run for entry in entries}}
        return sorted(
            (entry for entry in entries if statuses[entry.run].is_active),
            key=lambda entry: (statuses[entry.run].state != JobState.RUNNING, entry.round_number),
        )

    def _is_other_process_training(self, next_run: Run) -> bool:
        """Return whether the queue must wait for another process. It does not wait for studies."""
        for run in [next_run, *list_runs(self.runs_directory)]:
            if run.read_status().state != JobState.RUNNING:
                continue
            run.finalize_if_orphaned()
            if run.get_status().state == JobState.RUNNING and run.info.study_name is None:
                return True
        return False


_queues: dict[Path, RunQueue] = {}
_queues_lock = threading.Lock()


def get_run_queue() -> RunQueue:
    """Return this process's queue for the current home directory, created on first use."""
    runs_directory = get_runs_directory()
    with _queues_lock:
        if runs_directory not in _queues:
            _queues[runs_directory] = RunQueue(runs_directory)
        return _queues[runs_directory]


def close_run_queues() -> None:
    """Close every queue that `get_run_queue` has created. The next call creates a new one."""
    with _queues_lock:
        queues = list(_queues.values())
        _queues.clear()
    for queue in queues:
        queue.close()
