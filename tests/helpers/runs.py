"""Creating, executing and inspecting runs in tests."""

import shutil
import time
from functools import cache

import numpy as np
import pytest

from clustering.execution.processes import WorkerProcess
from clustering.execution.run_queue import RunQueue, close_run_queues
from clustering.execution.submission import submit_run
from clustering.execution.worker import execute_job
from clustering.methods.model_views import ModelViewContext
from clustering.methods.registry import get_method
from clustering.runs.archive import extract_archive
from clustering.runs.artifact_store import load_artifacts, load_weights
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.job import JobState
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.runs.store import get_runs_directory, list_runs
from tests.helpers.constants import FIXTURE_DIRECTORY

FIXTURE_RUN_NAMES = sorted(path.name for path in (FIXTURE_DIRECTORY / "runs").iterdir())


@pytest.fixture(autouse=True)
def isolated_queue(monkeypatch):
    """Start a queue's worker only for a run, and kill it when the test ends."""
    monkeypatch.setattr(RunQueue, "_preload_worker", lambda queue: None)
    yield
    close_run_queues()


@pytest.fixture
def idle_queue(monkeypatch):
    """Leave queued runs queued, unless the test calls `run_until_empty`."""
    monkeypatch.setattr(RunQueue, "ensure_started", lambda queue: None)


@pytest.fixture
def in_process_worker(monkeypatch):
    """Execute a worker's jobs in the test's process, because a new one takes seconds to start."""

    def run_jobs(worker, jobs, **options):
        for job in jobs:
            execute_job(job)

    monkeypatch.setattr(WorkerProcess, "run_jobs", run_jobs)


@pytest.fixture(scope="session", autouse=True)
def cached_example_extraction(tmp_path_factory):
    """Decompress each example once. Each test's home directory gets a copy."""

    @cache
    def extract_once(archive_path):
        return extract_archive(archive_path, tmp_path_factory.mktemp("example"))

    def copy_example(archive_path, directory):
        shutil.copytree(extract_once(archive_path).directory, directory, dirs_exist_ok=True)
        return Run(directory)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("clustering.runs.examples.extract_archive", copy_example)
        yield


def wait_until(condition, timeout=90):
    """Poll `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"The condition was not met within {timeout} s."
        time.sleep(0.05)


def create_queued_run(method="kmeans", dataset_source="blobs", *, force_retrain=False, **options):
    """Submit a run on the CPU. `options` are the keywords of `RunConfig.create`."""
    config = RunConfig.create(method, str(dataset_source), **{"device": "cpu", **options})
    return submit_run(config, load_run_dataset(config), force_retrain=force_retrain).run


def execute_run(run):
    """Train a queued run in this process, assert that it succeeds, and return it."""
    execute_job(run)
    status = run.get_status()
    assert status.is_done, status.reason
    return run


def create_finished_run(*arguments, **options):
    """Submit and train a run. The arguments are those of `create_queued_run`."""
    return execute_run(create_queued_run(*arguments, **options))


def copy_fixture_run(name, run_id=None):
    """Copy a run from tests/fixtures/runs to the test's store. Its ID defaults to `name`."""
    run_directory = get_runs_directory() / (run_id or name)
    shutil.copytree(FIXTURE_DIRECTORY / "runs" / name, run_directory)
    return Run(run_directory)


def build_model_views(run):
    """Return the artifacts of each of the run's model views with default controls, by view ID."""
    result = load_result(run)
    context = ModelViewContext(
        dataset=result.dataset,
        features=result.features,
        labels=result.cluster_labels,
        settings=run.config.settings,
        weights=load_weights(run),
    )
    return {
        view.id: view.build(context, [3, 5], view.controls_class())
        for view in get_method(run.config.method).model_views
    }


def create_long_run():
    """Submit a run that reports curves for several seconds, so that a test can interrupt it."""
    return create_queued_run("auto", "digits", overrides={"map_steps": 2000, "perplexity": 60})


def assert_store_is_consistent(earlier_run, expected_labels):
    """Assert that `earlier_run` is unchanged, and every run is complete or failed with a reason."""
    np.testing.assert_array_equal(load_result(earlier_run).cluster_labels, expected_labels)
    for run in list_runs():
        status = run.get_status()
        if status.is_done:
            assert len(load_result(run).cluster_labels) == run.info.n_samples
            load_artifacts(run)
        else:
            assert status.state == JobState.FAILED, status
            assert status.reason
