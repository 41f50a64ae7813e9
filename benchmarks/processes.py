"""Commands in subprocesses, with their wall time and peak memory."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil

from benchmarks.harness import PROJECT_ROOT, format_mean_and_std
from clustering.runs import store

MAX_ERROR_LENGTH = 2000


class PeakMemoryMonitor:
    """A context that polls the total resident memory of a process and its descendants.

    Attributes:
        peak_gigabytes: The largest total so far.
    """

    def __init__(self, pid: int, *, interval_seconds: float = 0.1) -> None:
        self.peak_gigabytes = 0.0
        self._process = psutil.Process(pid)
        self._interval_seconds = interval_seconds
        self._stop_event = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._poll_memory, daemon=True).start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._stop_event.set()

    def _poll_memory(self) -> None:
        while not self._stop_event.wait(self._interval_seconds):
            with suppress(psutil.Error):  # A process can exit between two calls.
                processes = [self._process, *self._process.children(recursive=True)]
                total_bytes = sum(process.memory_info().rss for process in processes)
                self.peak_gigabytes = max(self.peak_gigabytes, total_bytes / 1e9)


@dataclass(frozen=True)
class ProcessMeasurement:
    """The standard output of a command, and the resources that it used with its descendants."""

    stdout: bytes
    seconds: float
    peak_gigabytes: float


@dataclass(frozen=True)
class RunMeasurement:
    """The result of one `clusterlab run`, and the resources that the whole command used."""

    run_id: str
    n_samples: int
    n_clusters: int
    metrics: dict[str, Any]
    seconds: float
    peak_gigabytes: float


def measure_command(
    command: Sequence[object],
    *,
    environment: Mapping[str, str] | None = None,
    source_root: Path = PROJECT_ROOT,
) -> ProcessMeasurement:
    """Run a command.

    Args:
        command: The program and its arguments.
        environment: Variables to add to this process's.
        source_root: The first directory of Python's module search path.

    Raises:
        RuntimeError: If the exit code is not 0.
    """
    variables = {
        **os.environ,
        "PYTHONPATH": str(source_root),
        "PYTHONSAFEPATH": "1",  # Otherwise the working directory would precede `source_root`.
        "PYTHONDONTWRITEBYTECODE": "",
        **(environment or {}),
    }
    start_time = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=variables
    )
    with PeakMemoryMonitor(process.pid) as monitor:
        stdout, stderr = process.communicate()
    seconds = time.perf_counter() - start_time
    if process.returncode != 0:
        error_text = stderr.decode()[-MAX_ERROR_LENGTH:]
        raise RuntimeError(f"{command} exited with code {process.returncode}: {error_text}")
    return ProcessMeasurement(stdout, seconds, monitor.peak_gigabytes)


def measure_module(
    module: str, *arguments: object, source_root: Path = PROJECT_ROOT
) -> ProcessMeasurement:
    """Run `python -m module *arguments`."""
    return measure_command([sys.executable, "-m", module, *arguments], source_root=source_root)


def build_umap_command(*arguments: object) -> list[object]:
    """Return a command that runs this Python with umap-learn, and the older NumPy that it needs."""
    uv_path = os.environ.get("UV") or "uv"  # `uv run` sets the variable.
    options = [f"--python={sys.executable}", "--with=umap-learn", "--with=numpy<2.6"]
    return [uv_path, "run", "--no-project", *options, "python", *arguments]


def measure_run(*arguments: object, source_root: Path = PROJECT_ROOT) -> RunMeasurement:
    """Run `clusterlab run *arguments`, which trains even if an equal run is stored."""
    measurement = measure_module(
        "clustering", "run", *arguments, "--fresh", "--json", source_root=source_root
    )
    output = json.loads(measurement.stdout)
    return RunMeasurement(
        run_id=output["run"],
        n_samples=output["n_items"],
        n_clusters=output["n_clusters"],
        metrics=output["metrics"],
        seconds=measurement.seconds,
        peak_gigabytes=measurement.peak_gigabytes,
    )


def populate_run_store(
    run_count: int, method_name: str = "kmeans", dataset_source: object = "blobs"
) -> None:
    """Train one run, and copy it until the store has `run_count` runs."""
    run_id = measure_run(method_name, dataset_source).run_id
    run_directory = store.find_finished_run(run_id).directory
    for index in range(1, run_count):
        shutil.copytree(run_directory, run_directory.with_name(f"20000101-000000-{index:07}"))


def format_metric(runs: Sequence[RunMeasurement], metric_name: str, decimals: int = 4) -> str:
    """Return the mean and standard deviation of one metric."""
    return format_mean_and_std([run.metrics[metric_name] for run in runs], decimals)


def format_seconds(runs: Sequence[RunMeasurement], decimals: int = 0) -> str:
    """Return the mean and standard deviation of the wall time."""
    return format_mean_and_std([run.seconds for run in runs], decimals)
