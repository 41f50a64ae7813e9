"""Runs from earlier releases, and the bundled examples, still open, export and predict."""

import io
import json
from itertools import cycle
from zipfile import ZipFile

import numpy as np
import pytest

from clustering import ImageSet, InputError
from clustering.execution.prediction import predict_new_samples
from clustering.execution.tasks import load_predictor
from clustering.export.bundle import export_zip
from clustering.export.static_figures import FIGURE_FORMATS, list_figure_names
from clustering.manifold.settings import TSNESettings
from clustering.methods.registry import METHODS
from clustering.runs.archive import import_archive, write_archive
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.examples import load_example_configs, load_examples
from clustering.runs.result import load_embedding, load_result
from clustering.ui.layout import Page
from tests.helpers.constants import FIXTURE_DIRECTORY
from tests.helpers.pages import open_page
from tests.helpers.runs import FIXTURE_RUN_NAMES, build_model_views, copy_fixture_run, execute_job

EXAMPLE_RUN_IDS = [f"example-{name}" for name in load_example_configs()]
STORED_RUN_IDS = [*FIXTURE_RUN_NAMES, *EXAMPLE_RUN_IDS]
VECTOR_FORMATS = [file_format for file_format in FIGURE_FORMATS if file_format != "png"]
PAGES_WITHOUT_RUNS = (Page.PLAYGROUND, Page.PAPERS, Page.LESSONS, Page.ABLATIONS, Page.MARKS)
PREDICTION_DIRECTORY = FIXTURE_DIRECTORY / "predictions"
PRETRAINED_RUN_NAME = "format-1-auto-pretrained"
OFFLINE_PREDICTION_NAMES = sorted(
    path.stem for path in PREDICTION_DIRECTORY.iterdir() if path.stem != PRETRAINED_RUN_NAME
)

# Tolerances, as fractions of the range of the expected values.
FEATURE_TOLERANCE = 0.01
EMBEDDING_TOLERANCE = 0.02
# DINOv2 runs in bfloat16 on the CPUs that support it, and in float32 on others.
PRETRAINED_FEATURE_TOLERANCE = 0.15
PRETRAINED_EMBEDDING_TOLERANCE = 0.15


def get_stored_run(run_id):
    if run_id in FIXTURE_RUN_NAMES:
        return copy_fixture_run(run_id)
    return load_examples()[run_id.removeprefix("example-")]


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.ptp(expected))


def assert_stored_predictions(name, feature_tolerance, embedding_tolerance):
    run = copy_fixture_run(name)
    with np.load(PREDICTION_DIRECTORY / f"{name}.npz") as arrays:
        expected = dict(arrays)
    dataset = ImageSet.from_array(expected["inputs"])

    features = load_predictor(run, load_result(run), "cpu").transform(dataset)
    assert_close(features, expected["features"], feature_tolerance)

    prediction = predict_new_samples(run, dataset, execute_job, "cpu")
    np.testing.assert_array_equal(prediction.cluster_labels, expected["clusters"])
    np.testing.assert_equal(prediction.predicted_classes, expected.get("predicted_classes"))
    assert_close(prediction.embedding, expected["embedding"], embedding_tolerance)


def test_every_method_has_stored_predictions():
    methods = {copy_fixture_run(name).config.method for name in OFFLINE_PREDICTION_NAMES}
    assert methods == set(METHODS)


@pytest.mark.parametrize("run_id", STORED_RUN_IDS)
def test_stored_run_opens(run_id):
    run = get_stored_run(run_id)
    assert run.get_status().is_done
    result = load_result(run)
    assert len(np.unique(result.cluster_labels)) == run.summary.n_clusters
    assert len(result.neighbor_indices) == run.info.n_samples
    has_weights = "weights.safetensors" in run.summary.optional_files
    assert bool(load_artifacts(run).weights) == has_weights


@pytest.mark.parametrize("name", FIXTURE_RUN_NAMES)
def test_stored_run_survives_archive_round_trip(name):
    run = copy_fixture_run(name)
    archive = io.BytesIO()
    write_archive(run, archive)
    summary = import_archive(archive).summary
    assert summary.metrics == pytest.approx(run.summary.metrics, abs=1e-6)
    assert summary.model_copy(update={"metrics": run.summary.metrics}) == run.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run_id", "file_format"), list(zip(STORED_RUN_IDS, cycle(VECTOR_FORMATS)))
)
def test_stored_run_exports_every_file_and_figure(run_id, file_format, monkeypatch):
    """Each run renders its figures in one vector format, and as PNG for the report."""
    monkeypatch.setattr("clustering.export.bundle.FIGURE_FORMATS", [file_format])
    run = get_stored_run(run_id)
    result = load_result(run)
    bundle = io.BytesIO()
    export_zip(run, result, bundle, warn=lambda message: None)
    expected_files = {"assignments.csv", "details.csv", "features.npy", "report.html"} | {
        f"figures/{figure_name}.{file_format}" for figure_name in list_figure_names(run, result)
    }
    exported_files = {entry.filename for entry in ZipFile(bundle).infolist() if entry.file_size}
    assert expected_files <= exported_files

    archive = io.BytesIO()
    write_archive(run, archive)
    assert import_archive(archive).name == run.name


@pytest.mark.slow
@pytest.mark.usefixtures("idle_queue")
@pytest.mark.parametrize("run_id", STORED_RUN_IDS)
def test_stored_run_opens_on_every_page(run_id):
    get_stored_run(run_id)
    other_run = copy_fixture_run("format-1-kmeans", "other")
    for page in (page for page in Page if page not in PAGES_WITHOUT_RUNS):
        app = open_page(page, run=run_id, runs=[run_id, other_run.id])
        assert not app.error, page


@pytest.mark.parametrize("name", OFFLINE_PREDICTION_NAMES)
def test_stored_run_reproduces_predictions(name):
    assert_stored_predictions(name, FEATURE_TOLERANCE, EMBEDDING_TOLERANCE)


@pytest.mark.slow
def test_stored_pretrained_run_reproduces_predictions():
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        assert_stored_predictions(
            PRETRAINED_RUN_NAME, PRETRAINED_FEATURE_TOLERANCE, PRETRAINED_EMBEDDING_TOLERANCE
        )
    except InputError as error:
        # The hub raises this only if it is unreachable and the file is not cached.
        if not isinstance(error.__cause__, LocalEntryNotFoundError):
            raise
        pytest.skip("The Hugging Face Hub is unreachable.")


def test_earliest_run_opens_with_name_embedding_and_curves():
    run = copy_fixture_run("format-1")
    result = load_result(run)
    assert run.name == "Forty digits"
    assert run.config.method == "auto"
    assert result.dataset.values.shape == (40, 8, 8)
    assert result.dataset.get_class_name(0).isdigit()
    graph = result.decision_graph
    assert len(np.unique(graph.assign_clusters(graph.ranking[:4]))) == run.summary.n_clusters
    assert result.embedding.shape == (40, 2)
    assert load_embedding(run.get_embedding_job(TSNESettings(perplexity=3))).shape == (40, 2)
    assert len(run.load_metric_history()) == 35


@pytest.mark.parametrize(
    ("method", "grid_count", "round_count"),
    [("dual-ae", 9, 0), ("alexnet-dpc", 6, 2), ("osg-dbn", 3, 0)],
)
def test_stored_network_run_has_its_artifacts(method, grid_count, round_count):
    run = copy_fixture_run(f"format-1-{method}")
    artifacts = load_artifacts(run)
    assert len(artifacts.image_grids) == grid_count
    assert len(artifacts.rounds) == round_count
    assert artifacts.playback.frames.shape[1:] == (40, 2)
    assert any(point.phase for point in run.load_metric_history())


@pytest.mark.parametrize(
    "name", ["dual-ae", "alexnet-dpc", "ae-cnn", "osg-dbn", "auto-self-training"]
)
def test_stored_weights_build_model_views(name):
    artifacts_by_view = build_model_views(copy_fixture_run(f"format-1-{name}"))
    assert artifacts_by_view
    for artifacts in artifacts_by_view.values():
        assert artifacts
        assert all(np.nanstd(artifact.values) > 0 for artifact in artifacts)


@pytest.mark.parametrize("method", ["ae-cnn", "osg-dbn"])
def test_stored_classifier_reproduces_its_training_predictions(method):
    run = copy_fixture_run(f"format-1-{method}")
    result = load_result(run)
    prediction = predict_new_samples(run, result.dataset, execute_job)
    np.testing.assert_array_equal(prediction.predicted_classes, result.predicted_classes)
    assert result.is_test.any()


def test_unknown_stored_setting_is_an_error_when_the_model_is_rebuilt():
    run = copy_fixture_run("format-1-ae-cnn")
    info_path = run.directory / "run.json"
    info = json.loads(info_path.read_text())
    info["spec"]["settings"]["renamed_zeta"] = info["spec"]["settings"].pop("zeta")
    info_path.write_text(json.dumps(info))
    assert run.get_status().is_done
    with pytest.raises(InputError, match="setting 'renamed_zeta'"):
        predict_new_samples(run, load_result(run).dataset, execute_job)
    with pytest.raises(InputError, match="setting 'renamed_zeta'"):
        run.config.get_overrides("quick")


def test_archive_exported_in_format_1_is_imported_whole():
    run = import_archive(FIXTURE_DIRECTORY / "format-1.clusterlab")
    assert run.get_status().is_done
    assert np.bincount(load_result(run).cluster_labels).size == 3
    assert run.summary.metrics["acc"] == 1
