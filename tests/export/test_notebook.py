"""`load_run` and `save_run`."""

import io

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import sklearn.cluster

from clustering import ImageSet, InputError, KMeans, SparseGroupDBN, load, load_run, save_run
from clustering.execution.prediction import predict_new_samples
from clustering.execution.submission import submit_run
from clustering.execution.worker import execute_job
from clustering.export.assignments import format_details_csv
from clustering.export.bundle import export_file
from clustering.export.cluster_images import iterate_cluster_images
from clustering.runs.archive import import_archive, write_archive
from clustering.runs.result import load_result
from clustering.runs.store import find_finished_run, list_runs
from tests.cli.test_app import list_imported_modules
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.images import write_class_directories
from tests.helpers.runs import copy_fixture_run

POINTS = np.random.default_rng(0).normal(size=(20, 2))


@pytest.fixture
def image_dataset(tmp_path):
    directory = write_class_directories(tmp_path / "images")
    rows = [f"{index}.png,00{index},{index / 2 or ''},=a{index % 2}" for index in range(6)]
    (directory / "metadata.csv").write_text("\n".join(["file,well,dose,cluster", *rows]))
    return load(directory)


def fit_kmeans(samples):
    return KMeans(2, device="cpu").fit(samples)


def test_frame_agrees_with_the_details_export():
    stored_run = copy_fixture_run("format-1-osg-dbn")
    result = load_result(stored_run)
    expected = pd.read_csv(io.BytesIO(format_details_csv(result)), dtype=str)

    run = load_run("format-1-osg-dbn")
    frame = run.to_frame()

    assert list(frame)[:5] == ["item", "cluster", "x", "y", "confidence"]
    for name in ("item", "cluster", "split", "predicted_class", "label"):
        assert frame[name].astype(str).tolist() == expected[name].tolist()
    for name in ("x", "y", "confidence"):
        np.testing.assert_allclose(frame[name], expected[name].astype(float), atol=1e-3)
    np.testing.assert_array_equal(run.features, result.features)


def test_frame_has_unescaped_and_typed_metadata(image_dataset):
    frame = save_run(fit_kmeans(image_dataset), image_dataset).to_frame()

    assert frame["item"].tolist() == image_dataset.names.tolist()
    assert frame["label"].tolist() == ["café"] * 4 + ["dog"] * 2
    assert frame["well"].tolist() == [f"00{index}" for index in range(6)]
    np.testing.assert_array_equal(frame["dose"], [np.nan, 0.5, 1, 1.5, 2, 2.5])
    assert frame["cluster_given"].tolist() == ["=a0", "=a1"] * 3


def test_figures_show_every_sample(image_dataset):
    run = save_run(fit_kmeans(image_dataset), image_dataset)

    for color in run.to_frame():
        figure = run.plot_embedding(color)
        assert isinstance(figure, go.Figure)
        names = [text.partition("<br>")[0] for trace in figure.data for text in trace.hovertext]
        assert sorted(names) == image_dataset.names.tolist()
    [heatmap] = run.plot_confusion_matrix().data
    assert sum(int(count or 0) for row in heatmap.text for count in row) == 6
    assert len(run.plot_decision_graph().data[-1].x) == 2
    with pytest.raises(InputError, match="dose"):
        run.plot_embedding("doses")


def test_unknown_run_is_rejected():
    with pytest.raises(InputError, match="No runs match 'missing'"):
        load_run("missing")


def test_saved_run_predicts_and_exports(image_dataset):
    estimator = fit_kmeans(image_dataset)

    saved_run = save_run(estimator, image_dataset, name="From a notebook")

    run = find_finished_run("latest")
    result = load_result(run)
    assert (run.id, run.name) == (saved_run.id, "From a notebook")
    assert "acc" in saved_run.metrics
    np.testing.assert_array_equal(load_run(run.id).clusters, estimator.labels_)
    prediction = predict_new_samples(run, image_dataset, execute_job, "cpu")
    np.testing.assert_array_equal(prediction.cluster_labels, estimator.labels_)
    exported_paths = [path for path, _ in iterate_cluster_images(run, result, warn=pytest.fail)]
    assert sorted(path.name for path in exported_paths) == [f"{index}.png" for index in range(6)]
    assert b"save_run" in export_file(run, result, ".html")
    archive = io.BytesIO()
    write_archive(run, archive)
    assert import_archive(archive).info.is_saved_estimator


def test_saved_run_is_never_reused():
    dataset = load("blobs")
    run = save_run(fit_kmeans(dataset), dataset)

    assert run.config.dataset_source == "blobs"
    assert not submit_run(run.config, dataset).is_reused


def test_saved_run_has_the_parameters_of_the_fit():
    estimator = KMeans(2, restarts=3, random_state=5, device="cpu").fit(POINTS)
    estimator.set_params(n_clusters=7, restarts=9, random_state=6)

    config = save_run(estimator, POINTS).config

    assert (config.n_clusters, config.settings["restarts"], config.seed) == (2, 3, 5)


@pytest.mark.parametrize(
    ("make_estimator", "samples", "message"),
    [
        (KMeans, POINTS, "KMeans is not fitted"),
        (lambda: sklearn.cluster.KMeans(2).fit(POINTS), POINTS, r"got sklearn\.cluster"),
        (lambda: fit_kmeans(POINTS), POINTS[:15], "has 15 samples, .* fitted on 20"),
        (lambda: fit_kmeans(POINTS), POINTS[::-1], "values, order or embeddings"),
    ],
)
def test_invalid_input_stores_nothing(make_estimator, samples, message):
    with pytest.raises(InputError, match=message):
        save_run(make_estimator(), samples)
    assert list_runs() == []


def test_classifier_is_saved_only_with_its_own_labels():
    digits = load("digits", limit=60)
    class_names = np.array(["even", "odd"])[digits.labels % 2]
    dataset = ImageSet.from_array(digits.values, class_names)
    estimator = SparseGroupDBN(2, device="cpu", **MINIMAL_SETTINGS["osg-dbn"]).fit(dataset)

    frame = save_run(estimator, dataset).to_frame()

    test_rows = frame[frame["split"] == "test"]
    assert (test_rows["predicted_class"] != test_rows["label"]).mean() == estimator.test_error_
    for other_dataset in (digits, digits.values):
        with pytest.raises(InputError, match=r"differs from dataset\.labels"):
            save_run(estimator, other_dataset)


def test_load_run_imports_neither_torch_nor_scikit_learn():
    copy_fixture_run("format-1-kmeans", "kmeans")
    script = """
import sys
import clustering
assert not {"numpy", "pandas", "plotly"} & set(sys.modules)
clustering.load_run("kmeans").plot_embedding()
"""
    assert not list_imported_modules(script) & {"torch", "sklearn", "streamlit"}
