"""Prediction of new samples from a stored run."""

import numpy as np
import pytest
from PIL import Image

from clustering import InputError, load, score
from clustering.execution import tasks
from clustering.execution.prediction import predict_new_samples
from clustering.methods.registry import METHODS
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from clustering.runs.store import delete_run
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.runs import copy_fixture_run, create_finished_run, execute_job


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
@pytest.mark.usefixtures("short_spectral_warmup")
def test_stored_run_predicts_like_its_estimator(name):
    run = create_finished_run(
        name, "digits", max_samples=80, n_clusters=4, overrides=MINIMAL_SETTINGS.get(name)
    )
    result = load_result(run)
    prediction = predict_new_samples(run, result.dataset, execute_job, "cpu")
    np.testing.assert_array_equal(prediction.cluster_labels, result.cluster_labels)
    np.testing.assert_allclose(
        prediction.embedding, result.embedding, atol=0.01 * np.ptp(result.embedding)
    )
    np.testing.assert_equal(prediction.predicted_classes, result.predicted_classes)
    assert (prediction.predicted_classes is not None) == METHODS[name].has_classifier

    estimator = METHODS[name].estimator_class(4, **run.config.settings, device="cpu")
    estimator.fit(load("digits", 80))
    larger_images = load("mnist-test", 20)
    prediction = predict_new_samples(run, larger_images, execute_job, "cpu")
    np.testing.assert_array_equal(prediction.cluster_labels, estimator.predict(larger_images))


def test_new_points_are_assigned_to_edited_clusters():
    parent = create_finished_run("density-peaks", max_samples=500)
    result = load_result(parent)
    child = EditState.from_run(parent, result).merge_clusters([0, 3]).save_as_run(parent, result)
    delete_run(parent)

    blobs = load("blobs")
    prediction = predict_new_samples(child, blobs, execute_job)
    training_indices = result.dataset.names
    actual_labels = prediction.cluster_labels[training_indices]
    assert score(load_result(child).cluster_labels, actual_labels)["acc"] == 1
    np.testing.assert_array_equal(prediction.embedding, blobs.values)


@pytest.mark.slow
def test_prediction_matches_columns_by_name_and_says_so(tmp_path):
    points = load("blobs", 60).values
    paths = [tmp_path / "fitted.csv", tmp_path / "swapped.csv"]
    np.savetxt(paths[0], points, delimiter=",", header="width,height", comments="")
    np.savetxt(paths[1], points[:, ::-1], delimiter=",", header="height,width", comments="")
    run = create_finished_run("kmeans", paths[0], n_clusters=3)
    assert "'width', 'height'" in " ".join(run.summary.notes)

    prediction = predict_new_samples(run, load(paths[1]), execute_job, "cpu")
    np.testing.assert_array_equal(prediction.cluster_labels, load_result(run).cluster_labels)
    np.testing.assert_array_equal(prediction.embedding, points)
    assert "'width', 'height'" in prediction.notes[-1]
    assert prediction.warnings == []


@pytest.mark.parametrize("is_array", [True, False])
def test_prediction_states_the_scale_of_the_run_and_warns_of_clipping(tmp_path, is_array):
    def save_images(name, offset):
        images = np.random.default_rng(0).integers(0, 201, (8, 12, 12), dtype=np.uint16) + offset
        if is_array:
            np.save(tmp_path / f"{name}.npy", images)
            return tmp_path / f"{name}.npy"
        (tmp_path / name).mkdir()
        for index, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / name / f"{index}.png")
        return tmp_path / name

    run = create_finished_run("kmeans", save_images("fitted", 300), n_clusters=2)
    for offset, expected_warning_count in {310: 0, 900: 1}.items():
        dataset = load(save_images(f"new-{offset}", offset))
        prediction = predict_new_samples(run, dataset, execute_job, "cpu")
        (scale_note,) = [note for note in prediction.notes if "scaled" in note]
        assert "300 to 500" in scale_note
        assert len(prediction.warnings) == expected_warning_count


def test_run_on_points_rejects_images():
    run = copy_fixture_run("format-1-derived")
    with pytest.raises(InputError, match="fitted shape"):
        predict_new_samples(run, load("digits", 5), execute_job)


def test_run_without_fitted_model_cannot_predict():
    with pytest.raises(InputError, match="fitted model"):
        predict_new_samples(copy_fixture_run("format-1"), load("digits", 5), execute_job)


def test_batches_are_concatenated_in_order(monkeypatch):
    monkeypatch.setattr(tasks, "PREDICTION_BATCH_SIZE", 16)
    run = copy_fixture_run("format-1-osg-dbn")
    result = load_result(run)
    prediction = predict_new_samples(run, result.dataset, execute_job, "cpu")
    np.testing.assert_array_equal(prediction.cluster_labels, result.cluster_labels)
    np.testing.assert_array_equal(prediction.predicted_classes, result.predicted_classes)
