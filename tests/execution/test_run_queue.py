"""The app's queue."""

import os

import numpy as np
import pytest

from clustering.execution.run_queue import get_run_queue
from clustering.manifold.settings import TSNESettings
from clustering.runs.job import JobState, JobStatus
from clustering.runs.result import load_embedding, load_result
from clustering.runs.store import get_runs_directory
from tests.helpers.runs import copy_fixture_run, create_long_run, create_queued_run, wait_until


def test_each_home_directory_has_one_queue(monkeypatch, tmp_path):
    queue = get_run_queue()
    assert get_run_queue() is queue
    monkeypatch.setenv("CLUSTERLAB_HOME", str(tmp_path / "other"))
    assert get_run_queue() is not queue


@pytest.mark.slow
def test_killed_worker_fails_its_run_and_the_queue_continues():
    killed_run = create_long_run()
    stopped_run = create_queued_run(seed=1)
    last_run = create_queued_run()
    queue = get_run_queue()
    queue.resume_queued_runs()
    wait_until(killed_run.load_metric_history)
    assert last_run.get_status().state == JobState.QUEUED

    stopped_run.request_stop()
    queue.worker.process.kill()
    assert last_run.wait_until_finished(timeout=90).is_done
    assert stopped_run.get_status().state == JobState.STOPPED
    assert killed_run.get_status().state == JobState.FAILED
    assert "killed" in killed_run.get_status().reason


@pytest.mark.slow
def test_embedding_job_adds_an_embedding_and_preserves_the_clusters():
    run = copy_fixture_run("format-1-kmeans")
    original_result = load_result(run)
    tsne_settings = TSNESettings(perplexity=2)
    get_run_queue().start_embedding_job(run, tsne_settings)

    job = run.get_embedding_job(tsne_settings)
    assert job.wait_until_finished(timeout=90).is_done
    assert not np.allclose(load_embedding(job), original_result.embedding)
    np.testing.assert_array_equal(load_result(run).cluster_labels, original_result.cluster_labels)


def test_resume_removes_only_stale_staging_directories():
    run = copy_fixture_run("format-1-kmeans")
    for name in (".stale.1234", ".recent.1234"):
        (get_runs_directory() / name).mkdir()
    os.utime(get_runs_directory() / ".stale.1234", (0, 0))
    get_run_queue().resume_queued_runs()
    assert {path.name for path in get_runs_directory().iterdir()} == {run.id, ".recent.1234"}


def test_resume_finalizes_orphaned_runs():
    run = create_queued_run()
    run.write_status(JobStatus(state=JobState.RUNNING))
    get_run_queue().resume_queued_runs()
    assert run.read_status().state == JobState.FAILED
