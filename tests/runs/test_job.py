"""The status and the metric history of a job."""

from clustering.core.progress import Curve, MetricPoint
from clustering.runs.job import FailureType, JobState, JobStatus
from tests.helpers.runs import create_queued_run


def test_running_job_with_free_lock_is_reported_as_killed():
    run = create_queued_run()
    with run.lock:
        run.write_status(JobStatus(state=JobState.RUNNING))
        assert run.get_status().state == JobState.RUNNING
    status = run.get_status()
    assert status.state == JobState.FAILED
    assert status.failure_type == FailureType.KILLED
    assert "killed" in status.reason


def test_orphaned_job_is_stored_as_failed_only_when_finalized():
    run = create_queued_run()
    run.write_status(JobStatus(state=JobState.RUNNING))
    expected_status = run.get_status()
    assert run.read_status().state == JobState.RUNNING

    run.finalize_if_orphaned()
    assert run.read_status() == expected_status
    assert not run.input_file.exists()


def test_truncated_line_ends_the_metric_history():
    run = create_queued_run()
    point = MetricPoint(Curve("loss", "Loss"), "step", 1, 0.5)
    run.append_metric_point(point)
    with run.curves_file.open("a") as file:
        file.write('{"curve_id": "lo')
    assert run.load_metric_history() == [point]
