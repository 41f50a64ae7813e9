"""The loop of clustering and training."""

from collections import defaultdict

import numpy as np
import pytest

from clustering import AlexNetDensityPeaks, load, score
from clustering.cluster.label_smoothing import select_confident_samples
from clustering.exceptions import TrainingError
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.result import load_result
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.runs import build_model_views, create_finished_run


def test_confident_samples_have_agreeing_neighbors_and_cover_every_cluster():
    labels = np.array([0, 0, 0, 1, 1])
    neighbor_indices = np.array([[1, 2], [0, 2], [0, 3], [4, 0], [0, 1]])
    indices = select_confident_samples(labels, neighbor_indices, min_agreement=0.9)
    np.testing.assert_array_equal(indices, [0, 1, 3])


@pytest.mark.slow
@pytest.mark.exhaustive
def test_training_improves_on_round_0_and_generalizes():
    mnist = load("mnist-test")
    dataset = mnist.take(np.flatnonzero(np.isin(mnist.labels, [2, 3, 5, 7, 8]))[:2300])
    training_set = dataset.take(np.arange(2000))
    new_set = dataset.take(np.arange(2000, 2300))

    model = AlexNetDensityPeaks(rounds=1, steps=500, device="cpu").fit(training_set)

    initial_accuracy, final_accuracy = (
        score(training_set.labels, result.clusters)["acc"] for result in model.rounds_
    )
    assert model.n_clusters_ == 5
    assert final_accuracy > max(initial_accuracy, 0.95)
    assert score(dataset.labels, np.r_[model.labels_, model.predict(new_set)])["acc"] > 0.95


@pytest.mark.slow
def test_single_cluster_stops_the_loop_with_a_note():
    model = AlexNetDensityPeaks().fit(np.random.default_rng(0).normal(size=(500, 16, 16)))
    assert model.n_clusters_ == 1
    assert len(model.rounds_) == 1
    assert "K is 1" in model.notes_[0]
    assert "stopped at round 0" in model.notes_[1]


@pytest.mark.slow
def test_divergence_error_names_the_learning_rate(monkeypatch):
    monkeypatch.setattr("clustering.nn.training.compute_one_cycle_factor", lambda fraction: 1e4)
    with pytest.raises(TrainingError, match="learning_rate"):
        AlexNetDensityPeaks(3, steps=20).fit(load("digits", limit=100))


@pytest.mark.slow
def test_run_stores_every_round():
    overrides = MINIMAL_SETTINGS["alexnet-dpc"] | {"rounds": 2}
    run = create_finished_run("alexnet-dpc", "digits", max_samples=300, overrides=overrides)
    artifacts = load_artifacts(run)
    result = load_result(run)
    curves = defaultdict(list)
    for point in run.load_metric_history():
        curves[point.curve.id].append(point.y)

    partitions = [stored.graph.partition("merge", 1, 0.001) for stored in artifacts.rounds]
    assert curves["n_clusters"] == [len(partition.center_indices) for partition in partitions]
    assert curves["acc"] == [
        score(result.dataset.labels, stored.clusters)["acc"] for stored in artifacts.rounds
    ]
    assert len(curves["nmi"]) == 3
    assert len(curves["round_agreement"]) == 2
    assert len(artifacts.playback.frames) == 3
    np.testing.assert_array_equal(artifacts.rounds[-1].clusters, result.cluster_labels)

    before, after = artifacts.image_grids[:2]
    assert before.is_untrained
    assert not after.is_untrained
    assert before.values.shape == after.values.shape
    assert (before.values != after.values).any()
    assert len(build_model_views(run)["feature_maps"]) == 5
