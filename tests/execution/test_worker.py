"""How a worker claims a job and records its end. The tasks run in the test's process."""

import errno
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest
import torch

from clustering import InputError
from clustering.core.progress import Curve, MetricPoint, Progress
from clustering.execution.worker import ProgressRecorder, execute_job, execute_task
from clustering.runs.job import DISK_FULL_MESSAGE, FailureType, JobState
from clustering.runs.result import load_result
from clustering.runs.store import get_runs_directory
from tests.helpers.runs import assert_store_is_consistent, copy_fixture_run, create_queued_run


@contextmanager
def simulate_full_disk(allowed_write_count):
    """Make every write after the first `allowed_write_count` fail with ENOSPC."""
    open_path = Path.open
    write_counter = itertools.count()

    def open_until_full(path, mode="r", *arguments, **options):
        is_write = "w" in mode or "a" in mode
        # Deleting a run's input frees enough space for its status.
        has_freed_space = (
            path.with_name("status.json").exists() and not path.with_name("input.npz").exists()
        )
        if is_write and next(write_counter) >= allowed_write_count and not has_freed_space:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open_path(path, mode, *arguments, **options)

    with patch.object(Path, "open", open_until_full):
        yield


def test_refused_progress_write_does_not_end_the_job():
    run = create_queued_run()
    refusal = PermissionError(errno.EACCES, "Access is denied")

    def run_task(progress):
        with patch.object(Path, "replace", side_effect=refusal):
            progress.update("Renaming", 0.1)
        with patch.object(Path, "open", side_effect=refusal):
            progress.update("Writing", 0.2, MetricPoint(Curve("loss", "Loss"), "step", 1, 0.5))

    execute_task(run, run_task)
    assert run.read_status().is_done


def test_unsupervised_worker_obeys_a_stop_request():
    run = create_queued_run()
    point = MetricPoint(Curve("loss", "Loss"), "step", 1, 0.5)

    def run_task(progress):
        progress.update("Working", 0.1, point)
        run.request_stop()
        progress.update("Working", 0.2)

    execute_task(run, run_task)
    assert run.get_status().state == JobState.STOPPED
    assert run.load_metric_history() == [point]


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_failed_allocation_is_reported_as_out_of_memory(allocate):
    run = create_queued_run()
    execute_task(run, lambda progress: allocate(2**55))
    status = run.get_status()
    assert status.state == JobState.FAILED
    assert status.failure_type == FailureType.OUT_OF_MEMORY
    assert "ran out of memory" in status.reason


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [(InputError("cause"), FailureType.INVALID_INPUT), (KeyError("cause"), FailureType.EXCEPTION)],
)
def test_exception_is_stored_with_its_failure_type(error, expected_type):
    run = create_queued_run()

    def run_task(progress):
        raise error

    execute_task(run, run_task)
    assert run.get_status().failure_type == expected_type
    assert "cause" in run.get_status().reason


def test_concurrent_workers_execute_a_job_once():
    run = create_queued_run()
    calls = []

    def run_task(progress):
        calls.append(progress)
        time.sleep(0.2)

    with ThreadPoolExecutor() as pool:
        list(pool.map(execute_task, [run] * 3, [run_task] * 3))
    assert len(calls) == 1


@pytest.mark.slow
def test_full_disk_at_any_write_fails_only_that_run():
    earlier_run = copy_fixture_run("format-1-kmeans")
    earlier_labels = load_result(earlier_run).cluster_labels
    failure_reasons = []
    for allowed_write_count in itertools.count():
        try:
            with simulate_full_disk(allowed_write_count):
                run = create_queued_run("density-peaks", max_samples=100)
                execute_job(run)
        except InputError as error:
            assert "free disk space" in str(error)
            run = None
        assert_store_is_consistent(earlier_run, earlier_labels)
        if run is None:
            continue
        if run.get_status().is_done:
            break
        failure_reasons.append(run.get_status().reason)

    assert set(failure_reasons) == {DISK_FULL_MESSAGE}
    assert len(failure_reasons) >= 5
    assert not list(get_runs_directory().rglob(".*"))


def test_time_left_ignores_the_time_before_the_first_advance():
    recorder = ProgressRecorder(Mock())
    with patch("clustering.execution.worker.time") as clock:
        for seconds, fraction in [(0, 0.0), (100, 0.1), (102, 0.3)]:
            clock.monotonic.return_value = seconds
            recorder(Progress("Extracting features", fraction))
    assert recorder.status.seconds_left == pytest.approx(7)
