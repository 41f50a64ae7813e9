"""Running a study on a Dask cluster that the test starts on this machine."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from clustering.execution.processes import WORKER_MODULE
from clustering.export.study_tables import list_cell_records
from clustering.runs.job import JobState
from clustering.runs.result import load_result
from clustering.runs.store import list_runs
from clustering.studies.schema import Study, TableSpec, Variant
from clustering.studies.store import StudyJob
from tests.helpers.constants import PROJECT_ROOT
from tests.helpers.studies import enqueue_and_run_study, make_small_study

pytestmark = [pytest.mark.e2e, pytest.mark.slow]


@contextmanager
def start_dask_worker(scheduler_address, name):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler_address]
    options = ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard", f"--name={name}"]
    with subprocess.Popen([*command, *options], cwd=PROJECT_ROOT) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.exhaustive
def test_cluster_gives_the_local_results_although_a_worker_is_killed(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    study = make_small_study(seed_count=3)
    _, local_results = enqueue_and_run_study(study, worker_count=1)

    # An empty store, so that no run is reused.
    monkeypatch.setenv("CLUSTERLAB_HOME", str(tmp_path / "second_home"))
    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
        start_dask_worker(cluster.scheduler_address, "first") as first_worker,
        start_dask_worker(cluster.scheduler_address, "second"),
        ThreadPoolExecutor(max_workers=1) as executor,
    ):
        client.wait_for_workers(2, timeout=60)
        future = executor.submit(
            enqueue_and_run_study, study, scheduler_address=cluster.scheduler_address
        )
        while not future.done() and not all(client.processing().values()):
            time.sleep(0.02)
        assert not future.done()
        first_worker.kill()
        state, remote_results = future.result(timeout=120)

    expected_records = list_cell_records(local_results)
    assert state == JobState.DONE
    assert expected_records[0]["n"] == 3
    assert list_cell_records(remote_results) == expected_records
    assert all(len(load_result(run).cluster_labels) == 300 for run in list_runs())


def test_stop_ends_the_remote_training():
    distributed = pytest.importorskip("distributed")
    variant = Variant(name="long", method="dual-ae", settings={"steps": 100_000})
    table = TableSpec(title="T", datasets=["digits"], variants=[variant])
    study = Study(name="long", description="", seed_count=1, tables=[table])
    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
        start_dask_worker(cluster.scheduler_address, "first") as worker,
    ):
        client.wait_for_workers(1, timeout=60)
        worker_process = psutil.Process(worker.pid)
        training_processes = []

        def stop_once_training(_status):
            children = worker_process.children(recursive=True)
            training_processes.extend(
                child for child in children if WORKER_MODULE in child.cmdline()
            )
            if training_processes:
                StudyJob.from_study(study).request_stop()

        state, _ = enqueue_and_run_study(
            study, scheduler_address=cluster.scheduler_address, on_status=stop_once_training
        )
        _, surviving_processes = psutil.wait_procs(set(training_processes), timeout=20)
        for process in surviving_processes:
            process.kill()

    assert state == JobState.STOPPED
    assert not surviving_processes
