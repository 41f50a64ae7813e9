"""Running a study on local workers."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from clustering import ImageSet
from clustering.execution.processes import WORKER_MODULE
from clustering.runs.job import JobState
from clustering.runs.store import list_runs
from clustering.studies.result_tables import ResultTable
from clustering.studies.runner import get_split_type
from clustering.studies.store import StudyJob
from tests.helpers.runs import wait_until
from tests.helpers.studies import enqueue_and_run_study, make_small_study


def is_training():
    return any(run.read_status().state == JobState.RUNNING for run in list_runs())


def kill_worker_if_training():
    """Kill this process's newest worker if it is inside a run, and return whether it was."""
    if not is_training():
        return False
    workers = [child for child in psutil.Process().children() if WORKER_MODULE in child.cmdline()]
    worker = max(workers, key=psutil.Process.create_time)
    worker.suspend()  # Otherwise the run could finish between the check and the kill.
    wait_until(lambda: worker.status() == psutil.STATUS_STOPPED)
    if is_training():
        worker.kill()
        return True
    worker.resume()
    return False


@pytest.mark.slow
def test_study_resumes_after_a_stop_and_after_a_killed_worker():
    """The three executions continue each other. The yale dataset is not installed."""
    study = make_small_study(datasets=("blobs", "yale", "moons"), seed_count=3)

    def stop_after_first_run(status):
        if status.fraction > 0:
            StudyJob.from_study(study).request_stop()

    state, results = enqueue_and_run_study(study, worker_count=1, on_status=stop_after_first_run)
    first_run_ids = {result.run_id for result in results.trial_results if result.scores}
    assert state == JobState.STOPPED
    assert 0 < len(first_run_ids) < 12

    with ThreadPoolExecutor() as pool:
        execution = pool.submit(enqueue_and_run_study, study, worker_count=1)
        # A run can be shorter than the interval between two status callbacks.
        while not execution.done() and not kill_worker_if_training():
            time.sleep(0.002)
        state, results = execution.result()
    failures = [result.failure for result in results.trial_results if result.failure]
    assert state == JobState.DONE
    assert len(results.trial_results) == 18
    assert sum("not bundled" in failure for failure in failures) == 6
    assert sum("killed" in failure for failure in failures) == 1

    run_count = len(list_runs())
    state, results = enqueue_and_run_study(study, worker_count=1)
    assert len(list_runs()) == run_count + 1
    assert first_run_ids <= {result.run_id for result in results.trial_results}
    assert ResultTable(results, index=0).get_cell("spectral", "moons", "acc").verdict == "higher"


@pytest.mark.parametrize(
    ("field_names", "test_fraction", "expected_type"),
    [
        ([], 0, "by_sample"),
        (["object_id"], 0, "by_object"),
        (["split", "object_id"], 0, "predefined"),
        (["split"], 0.5, "by_sample"),
    ],
)
def test_split_type_follows_the_dataset(field_names, test_fraction, expected_type):
    fields = {"split": np.arange(8) // 4, "object_id": np.arange(8) // 2}
    dataset = ImageSet.from_array(np.eye(8), **{name: fields[name] for name in field_names})
    assert get_split_type(dataset, test_fraction) == expected_type
