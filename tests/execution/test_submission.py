"""Reuse of runs, and the choice of K."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from clustering import load
from clustering.datasets.load_options import LoadOptions
from clustering.execution.submission import compute_reuse_key, submit_run
from clustering.methods.registry import METHODS
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.job import ABANDONED_MESSAGE, JobState, JobStatus
from clustering.runs.run import Run
from clustering.runs.store import find_finished_run, list_runs
from tests.helpers.runs import copy_fixture_run, create_finished_run, create_queued_run, execute_run


@pytest.fixture
def unlabeled_path(tmp_path):
    path = tmp_path / "points.csv"
    np.savetxt(path, load("blobs").values, delimiter=",")
    return path


def resubmit_on_cpu(run):
    config = run.config.model_copy(update={"device": "cpu"})
    return submit_run(config, load_run_dataset(config)).run


def test_run_is_reused_for_equal_content_at_another_path(unlabeled_path, tmp_path):
    run = create_finished_run("kmeans", unlabeled_path, n_clusters=5)
    copy_path = shutil.copy(unlabeled_path, tmp_path / "copy.csv")
    reused_run = create_queued_run("kmeans", copy_path, n_clusters=5, max_samples=10**6)
    assert reused_run == run
    for current_run in (reused_run, find_finished_run(run.id)):
        assert current_run.config.dataset_source == str(copy_path)
        assert current_run.config.max_samples == 10**6
        assert current_run.name == "kmeans on copy.csv"


def test_reused_run_takes_the_requested_load_options():
    dataset = load("blobs")
    config = RunConfig.create("kmeans", "blobs", load_options=LoadOptions(labels="/old/a.csv"))
    run = submit_run(config, dataset).run
    load_options = LoadOptions(labels="/new/a.csv", page=1, channels=(2,))
    submit_run(config.model_copy(update={"load_options": load_options}), dataset)
    assert Run(run.directory).config.load_options == load_options


@pytest.mark.parametrize("is_path_first", [True, False])
def test_reuse_neither_adds_nor_removes_a_path(unlabeled_path, is_path_first):
    config = RunConfig.create("kmeans", str(unlabeled_path))
    dataset = load_run_dataset(config)
    configs = [config, config.strip_paths()]
    for current_config in configs if is_path_first else reversed(configs):
        submit_run(current_config, dataset)
    sources = {run.config.dataset_source for run in list_runs()}
    assert sources == {str(unlabeled_path), "./points.csv"}


def test_latest_is_the_reused_run():
    run = create_finished_run(max_samples=30)
    assert find_finished_run("latest") == run
    other_run = create_finished_run(max_samples=50)
    assert find_finished_run("latest") == other_run
    create_queued_run(max_samples=30)
    assert find_finished_run("latest") == run


@pytest.mark.parametrize("options", [{"study_name": "sweep"}, {"update_latest": False}], ids=str)
def test_batch_submission_does_not_change_latest(options):
    earlier_run = create_finished_run(max_samples=30)
    run = create_finished_run(max_samples=50)
    for config in (earlier_run.config, earlier_run.config.model_copy(update={"seed": 1})):
        execute_run(submit_run(config, load_run_dataset(config), **options).run)
    assert find_finished_run("latest") == run


@pytest.mark.parametrize("is_resumable", [False, True])
def test_queued_run_depends_on_its_submitter_unless_resumable(is_resumable, monkeypatch):
    process = subprocess.Popen([sys.executable, "-S", "-c", ""])
    process.wait()
    config = RunConfig.create("kmeans", "blobs", device="cpu")
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: process.pid)
        run = submit_run(config, load_run_dataset(config), is_resumable=is_resumable).run

    expected_state = JobState.QUEUED if is_resumable else JobState.FAILED
    assert run.get_status().state == expected_state
    assert (create_queued_run() == run) == is_resumable
    assert run.read_status().reason == (None if is_resumable else ABANDONED_MESSAGE)


def test_path_that_is_not_utf8_is_stored_exactly_and_displayed_with_a_replacement(tmp_path):
    source = str(tmp_path / "Pr\udcfcfung")
    run = submit_run(RunConfig.create("kmeans", source), load("blobs")).run
    assert run.config.dataset_source == source
    assert run.name == "kmeans on Pr\ufffdfung"


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"n_clusters": 4},
        {"max_samples": 99},
        {"overrides": {"restarts": 3}},
        {"force_retrain": True},
    ],
    ids=str,
)
def test_run_is_not_reused_for_another_configuration(unlabeled_path, change):
    run = create_finished_run("kmeans", unlabeled_path, n_clusters=5)
    assert create_queued_run("kmeans", unlabeled_path, **{"n_clusters": 5, **change}) != run


def test_run_is_not_reused_after_the_file_changes(unlabeled_path):
    run = create_finished_run("kmeans", unlabeled_path, n_clusters=5)
    np.savetxt(unlabeled_path, load("blobs").values + 1, delimiter=",")
    assert create_queued_run("kmeans", unlabeled_path, n_clusters=5) != run


@pytest.mark.parametrize(
    "name", ["alexnet-dpc-weight-norm", "auto-ignore-orientation", "density-peaks"]
)
def test_run_of_an_earlier_method_version_is_not_reused(name):
    run = copy_fixture_run(f"format-1-{name}")
    assert resubmit_on_cpu(run) != run


@pytest.mark.parametrize("name", ["kmeans", "nmf", "spectral"])
def test_reuse_key_equals_that_of_format_1(name):
    run = copy_fixture_run(f"format-1-{name}")
    assert compute_reuse_key(run.config, load_run_dataset(run.config)) == run.info.reuse_key


@pytest.mark.parametrize("n_clusters", [None, 5])
def test_version_of_auto_matters_only_if_it_estimates_k(unlabeled_path, monkeypatch, n_clusters):
    run = create_queued_run("kmeans", unlabeled_path, n_clusters=n_clusters)
    auto = METHODS["auto"]
    monkeypatch.setitem(METHODS, "auto", replace(auto, version=auto.version + 1))
    is_reused = create_queued_run("kmeans", unlabeled_path, n_clusters=n_clusters) == run
    assert is_reused == (n_clusters is not None)


def test_format_1_run_is_reused():
    run = copy_fixture_run("format-1-kmeans")
    assert resubmit_on_cpu(run) == run


def test_run_from_another_device_type_is_not_reused():
    run = copy_fixture_run("format-1-kmeans")
    summary_path = run.directory / "summary.json"
    summary_path.write_text(summary_path.read_text().replace('"cpu"', '"cuda"'))
    assert resubmit_on_cpu(run) != run


def test_run_with_a_corrupt_array_is_not_reused():
    run = copy_fixture_run("format-1-kmeans")
    content = bytearray((run.directory / "result.npz").read_bytes())
    content[500] ^= 255
    (run.directory / "result.npz").write_bytes(content)
    assert resubmit_on_cpu(run) != run


def test_orphaned_run_is_finalized_and_not_reused():
    run = create_queued_run()
    run.write_status(JobStatus(state=JobState.RUNNING))
    assert create_queued_run() != run
    assert run.read_status().state == JobState.FAILED


def test_second_submission_reuses_the_queued_run():
    config = RunConfig.create("auto", "blobs")
    dataset = load_run_dataset(config)
    first = submit_run(config, dataset)
    second = submit_run(config, dataset)
    assert first.run == second.run
    assert not first.is_reused
    assert second.is_reused


@pytest.mark.parametrize(
    ("method", "is_labeled", "n_clusters", "expected_n_clusters", "expected_source"),
    [
        ("kmeans", True, 3, 3, "given"),
        ("kmeans", True, None, 5, "the number of classes"),
        ("kmeans", False, None, 5, "found by auto"),
        ("density-peaks", True, None, 5, "found by density-peaks"),
    ],
)
def test_run_records_the_source_of_k(
    unlabeled_path, method, is_labeled, n_clusters, expected_n_clusters, expected_source
):
    dataset_source = "blobs" if is_labeled else unlabeled_path
    run = create_finished_run(method, dataset_source, n_clusters=n_clusters)
    assert run.summary.n_clusters == expected_n_clusters
    assert run.info.k_source.stored_value == expected_source
    assert json.loads((run.directory / "run.json").read_text())["k_source"] == expected_source


def test_run_without_its_pretrained_weights_is_not_reused(tmp_path, photo_crops, fail_downloads):
    np.save(tmp_path / "photos.npy", photo_crops)
    fail_downloads(ConnectionError())
    run = create_finished_run("auto", tmp_path / "photos.npy", n_clusters=2)
    assert "weaker features" in run.summary.warnings[0]
    assert resubmit_on_cpu(run) != run
