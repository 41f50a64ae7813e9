"""dual-ae and ae-cnn share pretraining only if everything that it depends on is equal."""

from dataclasses import replace

import numpy as np
import pytest

from clustering import load
from clustering.methods.ae_cnn.artifacts import KernelRecorder
from clustering.methods.dual_ae.objective import Objective
from clustering.methods.pretraining_cache import PretrainingCache
from clustering.methods.registry import get_method
from tests.helpers.constants import MINIMAL_SETTINGS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("short_spectral_warmup")]

SAMPLE_COUNT = 30
BASE_SETTINGS = {
    "dual-ae": {**MINIMAL_SETTINGS["dual-ae"], "start": "kmeans"},  # Faster than t-SNE.
    "ae-cnn": MINIMAL_SETTINGS["ae-cnn"],
}


@pytest.fixture
def pretraining_steps(monkeypatch):
    """A list that gains one element for each pretraining step that either method executes."""
    steps = []

    def count_calls(owner, method_name):
        original = getattr(owner, method_name)

        def call_original(*arguments):
            steps.append(method_name)
            return original(*arguments)

        monkeypatch.setattr(owner, method_name, call_original)

    count_calls(Objective, "compute_pretraining_loss")
    count_calls(KernelRecorder, "record_step")
    return steps


@pytest.fixture(scope="module")
def digits():
    is_test = np.arange(SAMPLE_COUNT) >= 20
    return replace(load("digits", limit=SAMPLE_COUNT), split=is_test.astype(int))


def fit_method(method_name, dataset, cache, **overrides):
    """Fit the method, and return its stored state, results, display data and curves."""
    parameters = {"n_clusters": 3, "device": "cpu", **BASE_SETTINGS[method_name], **overrides}
    updates = []
    model = get_method(method_name).estimator_class(**parameters)
    model.fit(dataset, callback=updates.append, pretraining_cache=cache)
    artifacts = model.result_.artifacts
    return {
        "state": vars(model.predictor_.get_state()),
        "features": model.features_,
        "labels": model.labels_,
        "image_grids": [grid.values for grid in artifacts.image_grids],
        "snapshots": artifacts.snapshots and artifacts.snapshots.features,
        "curves": [vars(update.reading) for update in updates if update.reading],
    }


def assert_cache_behavior(method_name, datasets, overrides, pretraining_steps, *, is_hit):
    """Fit two datasets with one cache, and compare the second fit to an uncached one."""
    first_dataset, second_dataset = datasets
    cache = PretrainingCache()
    fit_method(method_name, first_dataset, cache)
    pretraining_steps.clear()
    actual = fit_method(method_name, second_dataset, cache, **overrides)
    assert (len(pretraining_steps) == 0) == is_hit
    np.testing.assert_equal(actual, fit_method(method_name, second_dataset, None, **overrides))


@pytest.mark.parametrize(
    ("method_name", "overrides"),
    [
        ("dual-ae", {"neighbours": 5, "start": "map", "joint_steps": 12}),
        ("dual-ae", {"spectral_net": False}),
        ("ae-cnn", {"zeta": 5, "stride": 2, "pooling": 1, "output": "one-hot", "filled_to": 80}),
        ("ae-cnn", {"use_filter": False, "n_clusters": None}),
    ],
)
def test_post_pretraining_settings_share_pretraining(
    digits, pretraining_steps, method_name, overrides
):
    assert_cache_behavior(method_name, (digits, digits), overrides, pretraining_steps, is_hit=True)


@pytest.mark.parametrize(
    ("method_name", "overrides"),
    [
        ("dual-ae", {"n_clusters": 4}),
        ("dual-ae", {"random_state": 1}),
        ("dual-ae", {"edge_weight": 0}),
        ("ae-cnn", {"random_state": 1}),
        ("ae-cnn", {"even_contrast": False}),
        ("ae-cnn", {"swap_parts": True}),
    ],
)
def test_different_parameters_never_share_pretraining(
    digits, pretraining_steps, method_name, overrides
):
    assert_cache_behavior(method_name, (digits, digits), overrides, pretraining_steps, is_hit=False)


@pytest.mark.parametrize("method_name", ["dual-ae", "ae-cnn"])
def test_one_different_pixel_never_shares_pretraining(digits, pretraining_steps, method_name):
    values = digits.values.copy()
    values[0, 4, 4] ^= 1
    datasets = (digits, replace(digits, values=values))
    assert_cache_behavior(method_name, datasets, {}, pretraining_steps, is_hit=False)


def test_different_training_split_never_shares_pretraining(digits, pretraining_steps):
    datasets = (digits, replace(digits, split=digits.split[::-1]))
    assert_cache_behavior("ae-cnn", datasets, {}, pretraining_steps, is_hit=False)


def test_labels_that_change_training_split_never_share_pretraining(digits, pretraining_steps):
    labeled_digits = replace(digits, split=None)
    datasets = (labeled_digits, replace(labeled_digits, labels=None))
    assert_cache_behavior("ae-cnn", datasets, {}, pretraining_steps, is_hit=False)
