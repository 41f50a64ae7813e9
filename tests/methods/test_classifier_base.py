"""The train/test split and the classification interface of ae-cnn and osg-dbn."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from clustering import InputError, load
from clustering.core.progress import Stopped
from clustering.export.assignments import format_assignments_csv
from clustering.methods.registry import get_method
from clustering.runs.result import load_result
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.devices import requires_cuda
from tests.helpers.runs import build_model_views, create_finished_run

CONVERGING_SETTINGS = {
    "ae-cnn": {"steps": 200, "filled_to": 0},
    "osg-dbn": {"epochs": 2, "fine_epochs": 8, "fewest_batches": 30},
}
DIGIT_NAMES = np.array(
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
)

parametrize_methods = pytest.mark.parametrize("method_name", CONVERGING_SETTINGS)


def create_estimator(method_name, settings=MINIMAL_SETTINGS, **overrides):
    parameters = {"device": "cpu", **settings[method_name], **overrides}
    return get_method(method_name).estimator_class(3, **parameters)


@pytest.fixture
def split_digits():
    """200 digits, of which the last 100 are the predefined test set."""
    dataset = load("digits", limit=200)
    return replace(dataset, values=dataset.values.copy(), split=np.arange(200) // 100)


@pytest.mark.slow
@parametrize_methods
def test_classify_returns_original_class_names(method_name):
    dataset = load("mnist-test", limit=700)
    class_names = DIGIT_NAMES[dataset.labels]
    model = create_estimator(method_name, CONVERGING_SETTINGS)
    model.fit(dataset.values[:500], class_names[:500])
    assert not model.is_test_.any()
    assert list(model.classes_) == sorted(DIGIT_NAMES)
    assert np.mean(model.classify(dataset.values[500:]) == class_names[500:]) > 0.85


@pytest.mark.slow
@parametrize_methods
def test_test_set_does_not_affect_training(method_name):
    dataset = replace(load("digits", limit=150), split=np.arange(150) // 100)
    altered_dataset = replace(
        dataset,
        values=np.concatenate([dataset.values[:100], 255 - dataset.values[100:]]),
        labels=np.concatenate([dataset.labels[:100], np.zeros(50, dtype=int)]),
    )
    model = create_estimator(method_name).fit(dataset)
    altered_model = create_estimator(method_name).fit(altered_dataset)

    np.testing.assert_array_equal(model.is_test_, dataset.split)
    np.testing.assert_equal(
        model.predictor_.get_state().weights, altered_model.predictor_.get_state().weights
    )
    np.testing.assert_array_equal(model.predicted_, altered_model.classify(dataset))
    assert model.test_error_ == np.mean(model.predicted_[100:] != dataset.labels[100:])


def test_test_fraction_overrides_predefined_split(split_digits):
    model = create_estimator("osg-dbn", test_fraction=0.1).fit(split_digits)
    assert 17 <= model.is_test_.sum() <= 23


def test_duplicate_of_training_image_leaves_predefined_test_set(split_digits):
    split_digits.values[199] = split_digits.values[0]
    model = create_estimator("osg-dbn").fit(split_digits)
    assert model.is_test_.sum() == 99
    assert "1 of the dataset's test images were moved to the training set" in model.notes_[0]


def test_predefined_split_without_training_set_is_replaced(split_digits):
    model = create_estimator("osg-dbn").fit(replace(split_digits, split=np.ones(200, dtype=int)))
    assert 37 <= model.is_test_.sum() <= 43


def test_swap_parts_exchanges_training_and_test_sets(split_digits):
    model = create_estimator("osg-dbn", swap_parts=True).fit(split_digits)
    np.testing.assert_array_equal(model.is_test_, split_digits.split == 0)


@pytest.mark.slow
@parametrize_methods
def test_unlabeled_run_clusters_and_explains_missing_test_error(method_name, tmp_path):
    path = tmp_path / "unlabeled.npz"
    np.savez(path, images=load("digits", limit=60).values)
    overrides = MINIMAL_SETTINGS[method_name]
    run = create_finished_run(method_name, path, n_clusters=3, overrides=overrides)
    assert run.summary.metrics["test_error"] is None
    assert "No test error" in run.summary.notes[-1]
    assert run.summary.n_clusters == 3
    assert all(build_model_views(run).values())


@parametrize_methods
def test_classify_requires_labeled_fit(method_name):
    images = load("digits", limit=60).values
    model = create_estimator(method_name).fit(images)
    with pytest.raises(InputError, match="no classifier"):
        model.classify(images)


@parametrize_methods
def test_fit_stopped_in_classifier_stage_leaves_estimator_unfitted(method_name):
    dataset = load("digits", limit=60)
    model = create_estimator(method_name)
    parameters = dict(vars(model))
    classifier_stages = ("Training the SVM", "Fine-tuning")
    with pytest.raises(Stopped):
        model.fit(dataset, callback=lambda update: update.stage in classifier_stages)
    assert vars(model) == parameters
    with pytest.raises(NotFittedError):
        model.classify(dataset)


@pytest.mark.slow
@parametrize_methods
def test_run_stores_and_exports_split_and_predictions(method_name):
    overrides = MINIMAL_SETTINGS[method_name]
    run = create_finished_run(method_name, "digits", max_samples=200, overrides=overrides)
    result = load_result(run)
    rows = list(csv.DictReader(io.StringIO(format_assignments_csv(result).decode())))
    assert list(rows[0]) == ["item", "cluster", "x", "y", "split", "predicted_class"]

    is_error = [
        row["predicted_class"] != result.dataset.get_class_name(index)
        for index, row in enumerate(rows)
        if row["split"] == "test"
    ]
    assert 35 <= len(is_error) <= 45
    assert np.mean(is_error) == run.summary.metrics["test_error"]


@parametrize_methods
@pytest.mark.parametrize("shape", [(12, 5, 40), (12, 70, 45, 3), (4, 2, 2)])
def test_any_image_shape_works_with_two_labeled_samples(method_name, shape):
    images = np.random.default_rng(0).random(shape)
    labels = np.full(len(images), -1)
    labels[:2] = [0, 1]
    model = create_estimator(method_name).fit(images, labels)
    assert set(model.classify(images)) <= {0, 1}


@pytest.mark.slow
@requires_cuda
@parametrize_methods
def test_cuda_test_error_matches_cpu(method_name):
    dataset = load("mnist-test", limit=1000)
    cuda_error, cpu_error = (
        create_estimator(method_name, CONVERGING_SETTINGS, device=device).fit(dataset).test_error_
        for device in ("cuda", "cpu")
    )
    assert cuda_error < 0.15
    assert abs(cuda_error - cpu_error) < 0.04
