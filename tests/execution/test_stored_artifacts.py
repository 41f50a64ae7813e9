"""The artifacts that a trained run stores."""

import numpy as np
import pytest

from clustering.runs.artifact_store import load_artifacts
from clustering.runs.derivation import derive_run
from clustering.runs.k_source import MANUAL_K
from clustering.runs.result import load_result
from clustering.runs.store import delete_run
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.runs import build_model_views, create_finished_run, create_queued_run

pytestmark = pytest.mark.slow

RUN_OPTIONS = {"max_samples": 100, "n_clusters": 3, "overrides": MINIMAL_SETTINGS["dual-ae"]}


@pytest.fixture
def run():
    return create_finished_run("dual-ae", "digits", **RUN_OPTIONS)


def test_run_stores_filters_playback_and_accuracy_curve(run):
    artifacts = load_artifacts(run)
    assert [grid.grid_type for grid in artifacts.image_grids] == ["images"] + ["filters"] * 8
    assert artifacts.playback.frames.shape == (len(artifacts.playback.names), 100, 2)
    accuracies = [point.y for point in run.load_metric_history() if point.curve.id == "acc"]
    assert len(accuracies) > 1
    assert accuracies[-1] == run.summary.metrics["acc"]


def test_derived_run_keeps_model_views_after_its_parent_is_deleted(run):
    child = derive_run(run, load_result(run), np.arange(100) % 2, k_source=MANUAL_K, edits={})
    delete_run(run)
    views = build_model_views(child)

    assert views["decoded_centroids"][0].names == ["cluster 0", "cluster 1"]
    midpoint, path = views["latent_interpolation"]
    np.testing.assert_allclose(midpoint.values[0], path.values[5], atol=1e-5)
    assert len(views["feature_maps"]) == 4


@pytest.mark.parametrize("file_name", ["tiles.npz", "playback.npz", "weights.safetensors"])
def test_run_with_a_corrupt_artifact_file_is_not_reused(run, file_name):
    (run.directory / file_name).write_bytes(b"truncated")
    assert create_queued_run("dual-ae", "digits", **RUN_OPTIONS) != run
    (run.directory / file_name).unlink()
    assert file_name in run.get_status().reason
