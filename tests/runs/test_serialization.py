"""The stored keys of each file. They are literals here, so that a change to the format fails."""

import dataclasses
import json

import numpy as np
import pytest

from clustering.artifacts.types import ImageGrid, Playback, Plot
from clustering.cluster.decision_graph import DecisionGraph
from clustering.core.progress import Curve, MetricPoint
from clustering.execution.worker import execute_job
from clustering.manifold.settings import TSNESettings
from clustering.runs import serialization
from clustering.runs.artifact_store import load_artifacts, save_artifacts
from clustering.runs.config import RunConfig, RunTemplate
from clustering.runs.job import JobStatus
from clustering.runs.result import load_result, save_result
from clustering.runs.run import Run
from clustering.runs.schema import RunInfo, RunSummary
from tests.helpers.runs import copy_fixture_run, create_finished_run, create_queued_run

DECISION_GRAPH_KEYS = "density separation parent cutoff cutoffs entropies hills significant_groups"


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def read_npz(path):
    with np.load(path) as arrays:
        return dict(arrays)


def assert_keys(mapping, expected_keys):
    assert set(mapping) == set(expected_keys.split())


def rewrite_arrays(fixture_name, directory):
    """Load a fixture's arrays, and write them to `directory` with the current code."""
    run = copy_fixture_run(fixture_name)
    save_result(Run(directory), load_result(run))
    save_artifacts(Run(directory), load_artifacts(run))
    return run


@pytest.mark.parametrize(
    ("model_class", "keys"),
    [
        (RunInfo, serialization.INFO_KEYS),
        (RunConfig, serialization.CONFIG_KEYS),
        (RunTemplate, serialization.TEMPLATE_KEYS),
        (RunSummary, serialization.SUMMARY_KEYS),
        (JobStatus, serialization.STATUS_KEYS),
    ],
)
def test_key_table_lists_every_model_field(model_class, keys):
    assert set(keys) == {*model_class.model_fields, *model_class.model_computed_fields}


@pytest.mark.parametrize(
    ("data_class", "keys"),
    [
        (DecisionGraph, serialization.DECISION_GRAPH_KEYS),
        (ImageGrid, serialization.IMAGE_GRID_KEYS),
        (Plot, serialization.PLOT_KEYS),
        (Playback, serialization.PLAYBACK_KEYS),
    ],
)
def test_key_table_lists_every_dataclass_field(data_class, keys):
    assert set(keys) == {field.name for field in dataclasses.fields(data_class)}


def test_run_json_keys():
    info = read_json(create_queued_run().directory / "run.json")
    assert info["format"] == 2
    assert_keys(
        info,
        "format created spec key n_items n_clusters k_source versions "
        "study parent edits history n_labeled confirmed_clusters imported requested saved",
    )
    assert_keys(info["spec"], "method data preset settings clusters seed limit device reading")
    assert_keys(info["spec"]["reading"], "labels page channels")


def test_status_json_keys():
    status = read_json(create_queued_run().directory / "status.json")
    assert_keys(
        status, "state stage fraction seconds_left reason is_mistake failure_type submitter"
    )
    assert_keys(status["submitter"], "host pid")


def test_curves_jsonl_keys():
    run = create_queued_run()
    run.append_metric_point(MetricPoint(Curve("loss", "Loss"), "step", 1, 0.5, "Pretraining"))
    assert read_json(run.directory / "curves.jsonl") == {
        "curve_id": "loss",
        "curve": "Loss",
        "axis": "step",
        "x": 1,
        "y": 0.5,
        "phase": "Pretraining",
    }


@pytest.mark.slow
def test_finished_run_files_and_summary_json_keys():
    run = create_finished_run("kmeans", "digits", max_samples=30)
    assert_keys(
        {path.name for path in run.directory.iterdir()} - {"worker.lock"},
        "run.json status.json summary.json curves.jsonl items.npz result.npz graph.npz fitted.npz",
    )
    summary = read_json(run.directory / "summary.json")
    assert_keys(
        summary,
        "n_clusters metrics seconds device advice tsne notes warnings steps citations "
        "cluster_names stability other_k files provisional",
    )
    assert_keys(summary["tsne"], "perplexity exaggeration")


def test_required_array_file_keys(tmp_path):
    rewrite_arrays("format-1-osg-dbn", tmp_path)
    assert_keys(read_npz(tmp_path / "items.npz"), "values names labels about")
    assert_keys(
        read_npz(tmp_path / "result.npz"), "clusters features map pca near is_test predicted"
    )
    assert_keys(read_npz(tmp_path / "graph.npz"), DECISION_GRAPH_KEYS)


def test_image_grid_and_plot_file_keys(tmp_path):
    rewrite_arrays("format-1-ae-cnn", tmp_path)
    plots = read_npz(tmp_path / "plots.npz")
    assert_keys(plots, "0 about")
    assert_keys(
        json.loads(str(plots["about"]))[0],
        "kind title caption values x y axes marks names is_of_classifier",
    )
    grids = read_npz(tmp_path / "tiles.npz")
    assert_keys(grids, "0 1 about")
    assert_keys(
        json.loads(str(grids["about"]))[0],
        "kind title caption values names rows marked side is_beside is_untrained",
    )


def test_playback_and_rounds_file_keys(tmp_path):
    rewrite_arrays("format-1-alexnet-dpc-weight-norm", tmp_path)
    assert_keys(read_npz(tmp_path / "playback.npz"), "rows frames names")
    assert_keys(read_npz(tmp_path / "rounds.npz"), f"clusters map {DECISION_GRAPH_KEYS}")


@pytest.mark.parametrize("file_name", ["result.npz", "graph.npz", "rounds.npz", "playback.npz"])
def test_arrays_survive_round_trip(file_name, tmp_path):
    run = rewrite_arrays("format-1-alexnet-dpc-weight-norm", tmp_path)
    arrays = read_npz(tmp_path / file_name)
    assert not np.any(arrays.pop("significant_groups", False))  # Format 1 lacks this key.
    np.testing.assert_equal(arrays, read_npz(run.directory / file_name))


@pytest.mark.slow
def test_embedding_job_files_and_keys():
    job = copy_fixture_run("format-1").get_embedding_job(TSNESettings(perplexity=3))
    (job.directory / "map.npz").unlink()
    job.write_status(JobStatus())
    execute_job(job)
    assert job.directory.relative_to(job.run.directory).as_posix() == "views/tsne-3-4"
    assert_keys(read_npz(job.directory / "map.npz"), "map")
