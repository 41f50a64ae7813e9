"""Self-training, and the guards against drift."""

import numpy as np
import pytest
import torch

from clustering import AutoCluster
from clustering.core.progress import NULL_PROGRESS
from clustering.execution.prediction import predict_new_samples
from clustering.methods.auto.networks import SelfTrainingNetwork
from clustering.methods.auto.self_training import (
    compute_classification_loss,
    has_drifted,
    train_on_pseudo_labels,
)
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.methods.fit import FitContext
from clustering.runs.result import load_result
from tests.helpers.runs import build_model_views, create_finished_run, execute_job
from tests.helpers.synthetic_datasets import select_classes, shift_off_center, transform_images

TWO_ROUND_CONTEXT = FitContext(
    settings=AutoClusterSettings(rounds=2),
    n_clusters=4,
    seed=0,
    device="cpu",
    progress=NULL_PROGRESS,
)


@pytest.fixture(scope="module")
def images(digits):
    return torch.tensor(digits.values)[:, None]


@pytest.fixture(scope="module")
def true_labels(digits):
    return np.unique(digits.labels, return_inverse=True)[1]


@pytest.fixture(scope="module")
def base_features(digits):
    return AutoCluster(4, checks=0).fit(digits).features_


@pytest.mark.slow
def test_self_training_corrects_injected_label_errors(images, base_features, true_labels):
    noisy_labels = true_labels.copy()
    noisy_labels[::30] = (noisy_labels[::30] + 1) % 4
    torch.manual_seed(0)
    checkpoint = train_on_pseudo_labels(images, base_features, noisy_labels, TWO_ROUND_CONTEXT)
    assert checkpoint.round_count == 2
    predicted_labels = checkpoint.network.predict(images, base_features).labels
    assert np.mean(predicted_labels == true_labels) > 0.985


@pytest.mark.slow
def test_self_training_on_random_labels_keeps_no_round(images, base_features, true_labels):
    random_labels = np.random.default_rng(0).permutation(true_labels)
    torch.manual_seed(0)
    assert train_on_pseudo_labels(images, base_features, random_labels, TWO_ROUND_CONTEXT) is None


@pytest.mark.parametrize(
    ("reassigned_indices", "expected"),
    [(range(6), False), (range(7), True), (range(98, 100), False), (range(97, 100), True)],
    ids=["6% of all", "7% of all", "20% of a cluster", "30% of a cluster"],
)
def test_drift_is_limited_overall_and_per_cluster(reassigned_indices, expected):
    initial_labels = np.repeat([0, 1], [90, 10])
    labels = initial_labels.copy()
    labels[reassigned_indices] = 1 - labels[reassigned_indices]
    assert has_drifted(initial_labels, labels) is expected


def test_self_training_is_skipped_for_small_clusters(digits):
    model = AutoCluster(2, rounds=1, checks=0).fit(select_classes(digits, {0: 30, 4: 30}))
    assert "Self-training was skipped" in model.result_.diagnostics.steps[-1]
    assert model.result_.artifacts.image_grids == []


@pytest.mark.slow
def test_stored_run_of_cropped_images_shows_network_and_predicts(digits, tmp_path):
    dataset = transform_images(digits, shift_off_center)
    np.savez(tmp_path / "digits.npz", images=dataset.values, labels=dataset.labels)
    run = create_finished_run(
        "auto",
        tmp_path / "digits.npz",
        overrides={"rounds": 1, "checks": 0, "features": "gradients"},
    )

    assert "self-training reassigned" in run.summary.steps[-1]
    assert run.summary.metrics["acc"] > 0.97
    views = build_model_views(run)
    assert len(views["feature_maps"]) == 3
    assert views["top_activations"]
    prediction = predict_new_samples(run, dataset, execute_job, "cpu")
    np.testing.assert_array_equal(prediction.cluster_labels, load_result(run).cluster_labels)


def test_gradients_stay_on_the_input_device():
    network = SelfTrainingNetwork((1, 30, 40), base_channels=16, n_clusters=3).to("meta")
    images = torch.empty(4, 1, 30, 40, device="meta")
    labels = torch.zeros(4, dtype=torch.int64, device="meta")
    compute_classification_loss(network, images, labels).backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())
