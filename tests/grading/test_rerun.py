"""Training submitted configurations again."""

import pytest

from clustering.datasets import download
from clustering.execution.processes import WorkerProcess
from clustering.execution.worker import execute_job
from clustering.grading.rerun import OFFLINE_ENVIRONMENT, RerunOptions
from clustering.runs.result import load_result
from clustering.runs.store import list_runs
from tests.helpers.runs import create_finished_run
from tests.helpers.submissions import (
    edit_json,
    export_submission,
    grade_file,
    grade_files,
    replace_arrays,
)

OPTIONS = RerunOptions("cpu", timeout=60)


@pytest.fixture
def trained_configs(monkeypatch):
    """Train in this process, and record each configuration."""
    configs = []

    def run_jobs(worker, jobs, timeout):
        assert worker.environment == OFFLINE_ENVIRONMENT
        configs.append(jobs[0].config)
        execute_job(jobs[0])

    monkeypatch.setattr(WorkerProcess, "run_jobs", run_jobs)
    return configs


def test_rerun_exposes_forged_clusters(tmp_path, trained_configs):
    run = create_finished_run("kmeans", "rings", max_samples=100)
    content = edit_json(
        export_submission(run), "run.json", lambda i: i["spec"].update(device="cuda:7")
    )
    labels = load_result(run).dataset.labels
    files = {
        "forged": replace_arrays(content, "result.npz", clusters=labels),
        "honest": edit_json(content, "submission.json", lambda m: m.update(student="student-2")),
    }
    forged_row, honest_row = grade_files(tmp_path, files, rerun_options=OPTIONS).values()

    accuracy = run.summary.metrics["acc"]
    assert (honest_row["rerun_agreement"], honest_row["warnings"]) == (1, None)
    assert (forged_row["acc"], forged_row["rerun_acc"]) == (1, accuracy)
    assert forged_row["rerun_agreement"] == accuracy
    assert "its configuration gives" in forged_row["warnings"]
    assert [config.device for config in trained_configs] == ["cpu"]
    assert list_runs() == [run]


@pytest.mark.parametrize(
    ("key", "changes"),
    [
        ("settings", {"weights": "private.safetensors"}),
        ("settings", {"backbone": "hf-hub:owner/model"}),
        ("reading", {"embeddings": "private.npy"}),
    ],
)
def test_configuration_that_names_a_file_or_model_is_not_rerun(
    moons_run, tmp_path, trained_configs, key, changes
):
    fields = {"method": "auto", "settings": {}, key: changes}
    content = edit_json(
        export_submission(moons_run), "run.json", lambda info: info["spec"].update(fields)
    )
    row = grade_file(tmp_path, content, rerun_options=OPTIONS)
    assert (trained_configs, row["rerun_agreement"]) == ([], None)
    assert "not rerun" in row["warnings"]
    assert next(iter(changes)) in row["warnings"]


def test_rerun_is_stopped_at_the_timeout(moons_run, tmp_path):
    row = grade_file(
        tmp_path, export_submission(moons_run), rerun_options=RerunOptions("cpu", timeout=1e-6)
    )
    assert "exceeded the timeout" in row["warnings"]


def test_workers_environment_prevents_a_download(monkeypatch):
    monkeypatch.setattr(download.pooch, "retrieve", pytest.fail)
    for name, value in OFFLINE_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(OSError, match="CLUSTERLAB_OFFLINE"):
        download.download_file("weights.pth", "sha256:0")
