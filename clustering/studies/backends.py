"""The interface of a study's workers, and the backend for local CPU cores and GPUs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, Protocol

from joblib import cpu_count

from clustering.core.memory import get_available_memory
from clustering.execution.processes import WorkerProcess, query_devices
from clustering.runs.run import Run

MEMORY_BYTES_PER_WORKER = 1.5e9


class Worker(Protocol):
    """Trains runs, on this machine or another."""

    def run_jobs(self, jobs: Sequence[Run]) -> None:
        """Train one batch of queued runs in sequence, and block until they have ended."""


class WorkerSlot(NamedTuple):
    """A worker that trains one batch at a time, and the device that its runs request."""

    worker: Worker
    device: str


def count_usable_cores() -> int:
    """Count the physical cores of this process, up to the number of workers that fit in memory."""
    max_worker_count = int(get_available_memory() / MEMORY_BYTES_PER_WORKER)
    return max(1, min(cpu_count(only_physical_cores=True), max_worker_count))


@contextmanager
def open_local_slots(device: str, worker_count: int | None) -> Iterator[list[WorkerSlot]]:
    """Create local workers, and terminate them on exit.

    Args:
        device: The requested device. "auto" and "cuda" use all CUDA devices.
        worker_count: None is one worker for each GPU or, on the CPU, for each usable core.
    """
    devices = _select_devices(device)
    if devices == ["cpu"]:
        worker_count = worker_count or count_usable_cores()
        thread_count = 1
    else:
        worker_count = worker_count or len(devices)
        thread_count = max(1, count_usable_cores() // worker_count)

    with ExitStack() as stack:
        slots = []
        for index in range(worker_count):
            worker = stack.enter_context(WorkerProcess(thread_count=thread_count))
            slots.append(WorkerSlot(worker, devices[index % len(devices)]))
        yield slots


def _select_devices(requested_device: str) -> list[str]:
    if requested_device == "cpu":  # Skip the query, which imports torch in a subprocess.
        return ["cpu"]
    device_list = query_devices()
    device = device_list.resolve(requested_device)
    if device == "cuda" and requested_device in ("auto", "cuda"):
        return [name for name in device_list.descriptions if name.startswith("cuda")]
    return [device]
