"""Supervision of worker processes."""

import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from clustering.execution import processes
from clustering.execution.processes import WORKER_MODULE, WorkerProcess, run_in_new_worker
from clustering.runs.job import FailureType, JobState
from clustering.runs.result import load_result
from tests.helpers.runs import (
    assert_store_is_consistent,
    copy_fixture_run,
    create_long_run,
    create_queued_run,
    execute_run,
    wait_until,
)


@pytest.mark.slow
def test_stop_kills_a_suspended_worker_and_preserves_its_curves():
    run = create_long_run()
    earlier_children = set(psutil.Process().children())
    with ThreadPoolExecutor() as pool:
        final_status = pool.submit(run_in_new_worker, run)
        logged_points = wait_until(run.load_metric_history)
        new_children = set(psutil.Process().children()) - earlier_children
        (process,) = [child for child in new_children if WORKER_MODULE in child.cmdline()]
        process.suspend()
        assert run.get_status().state == JobState.RUNNING
        run.request_stop()
        assert final_status.result(timeout=30).state == JobState.STOPPED
    assert not process.is_running()
    assert run.load_metric_history()[: len(logged_points)] == logged_points
    assert not run.input_file.exists()


def test_run_is_stopped_after_its_timeout():
    run = create_queued_run("dual-ae", "digits", preset="paper")
    worker = WorkerProcess()
    worker.run_jobs([run], timeout=0.5)
    assert run.get_status().state == JobState.STOPPED
    assert worker.process is None


def test_worker_that_cannot_start_fails_its_job(monkeypatch, tmp_path):
    run = create_queued_run()
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert run_in_new_worker(run).failure_type == FailureType.START_FAILED


def test_crash_at_startup_is_logged_and_fails_the_job(monkeypatch):
    monkeypatch.setattr(processes, "WORKER_MODULE", "clustering.missing")
    run = create_queued_run()
    assert run_in_new_worker(run).failure_type == FailureType.CRASHED
    assert "clustering.missing" in run.log_file.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("kill_count", [1, pytest.param(3, marks=pytest.mark.exhaustive)])
def test_store_is_consistent_after_kills_at_random_times(kill_count):
    earlier_run = copy_fixture_run("format-1-kmeans")
    earlier_labels = load_result(earlier_run).cluster_labels
    rng = random.Random(0)
    for attempt in range(kill_count):
        runs = [create_queued_run(seed=10 * attempt + index) for index in range(4)]
        with WorkerProcess() as worker:
            worker.send_jobs(runs)
            assert runs[0].wait_until_finished(timeout=90).is_done
            time.sleep(rng.uniform(0, 0.15))
        for run in runs:
            if run.get_status().state == JobState.QUEUED:
                execute_run(run)
        assert_store_is_consistent(earlier_run, earlier_labels)


# Imitates a CUDA error, which makes every later task in the same process fail too.
FAILING_WORKER_SOURCE = """
from clustering.execution import tasks, worker

train_run = tasks.train_run
failed_runs = []

def train_unless_failed(run, *arguments):
    if run.config.seed == 0 or failed_runs:
        failed_runs.append(run)
        raise RuntimeError("CUDA error: an illegal memory access was encountered")
    train_run(run, *arguments)

tasks.train_run = train_unless_failed
worker.serve_requests(is_persistent=False)
"""


@pytest.mark.slow
def test_cuda_error_ends_the_worker_and_the_next_run_gets_a_new_one(monkeypatch, tmp_path):
    (tmp_path / "failing_worker.py").write_text(FAILING_WORKER_SOURCE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(processes, "WORKER_MODULE", "failing_worker")
    first_run, second_run = (create_queued_run(seed=seed) for seed in range(2))
    with WorkerProcess() as worker:
        worker.run_jobs([first_run, second_run])
    assert "CUDA error" in first_run.get_status().reason
    assert second_run.get_status().is_done
