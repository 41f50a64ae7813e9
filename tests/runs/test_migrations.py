"""Reading format 1 runs as the current format."""

import json
import subprocess
import sys

import numpy as np
import pytest

from clustering.neighbors.knn import find_distinct_neighbors
from clustering.runs import migrations
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.job import FailureType
from clustering.runs.result import load_result
from tests.helpers.constants import MINIMAL_SETTINGS, PROJECT_ROOT
from tests.helpers.runs import FIXTURE_RUN_NAMES, copy_fixture_run, create_finished_run


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("unique_count", [2, 9, 300])
def test_migrated_neighbors_equal_those_of_training(unique_count, monkeypatch):
    monkeypatch.setattr(migrations, "DISTANCE_BLOCK_SIZE", 20_000)  # Forces several blocks.
    unique_features = np.random.default_rng(0).normal(size=(unique_count, 12))
    features = np.concatenate([unique_features, unique_features[:2]])
    actual = migrations.migrate_result({"features": features})["near"]
    np.testing.assert_array_equal(actual, find_distinct_neighbors(features), strict=True)


def test_run_without_stored_neighbors_loads_with_them():
    result = load_result(copy_fixture_run("format-1"))
    np.testing.assert_array_equal(result.neighbor_indices, find_distinct_neighbors(result.features))


@pytest.mark.slow
def test_migration_imports_neither_torch_nor_sklearn():
    script = (
        "import sys\n"
        "from clustering.runs.result import load_result\n"
        "from clustering.runs.store import find_finished_run\n"
        "load_result(find_finished_run('format-1'))\n"
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    copy_fixture_run("format-1")
    subprocess.run([sys.executable, "-c", script], cwd=PROJECT_ROOT, check=True)


def test_migration_does_not_modify_files():
    run = copy_fixture_run("format-1-dual-ae")
    expected_files = read_files(run.directory)
    load_result(run)
    load_artifacts(run)
    run.load_metric_history()
    assert read_files(run.directory) == expected_files


def test_every_stored_curve_has_an_id():
    curve_ids = {curve_id for curve_id, _ in migrations.CURVES.values()}
    for name in FIXTURE_RUN_NAMES:
        points = copy_fixture_run(name).load_metric_history()
        assert {point.curve.id for point in points} <= curve_ids


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["kmeans", "nmf", "dual-ae-spectral-net", "alexnet-dpc", "ae-cnn", "osg-dbn"]
)
def test_migrated_curves_and_titles_equal_those_of_a_new_run(name):
    old_run = copy_fixture_run(f"format-1-{name}")
    method = old_run.config.method
    overrides = old_run.config.settings | MINIMAL_SETTINGS.get(method, {})
    new_run = create_finished_run(
        method, "digits", max_samples=40, n_clusters=4, overrides=overrides
    )

    def collect_names(run):
        artifacts = load_artifacts(run)
        return (
            {(point.curve, point.axis, point.phase) for point in run.load_metric_history()},
            {(grid.title, grid.is_untrained) for grid in artifacts.image_grids},
            {plot.title for plot in artifacts.plots},
        )

    assert collect_names(old_run) == collect_names(new_run)


def test_untrained_filters_are_not_the_first_layer_filters():
    artifacts = load_artifacts(copy_fixture_run("format-1-alexnet-dpc"))
    untrained_titles = [grid.title for grid in artifacts.image_grids if grid.is_untrained]
    assert untrained_titles == ["Layer 1, before training"]
    assert artifacts.first_layer_filters.title == "Layer 1, after training"


def test_citations_move_out_of_steps():
    summary = copy_fixture_run("format-1-auto-pretrained").summary
    assert summary.citations == ["oquab2024"]
    assert "DINOv2-small features at 28 pixels" in summary.steps[0]


@pytest.mark.parametrize(
    ("reason", "is_mistake", "expected_type"),
    [
        ("Training diverged.", True, FailureType.INVALID_INPUT),
        ("The worker was killed before it finished, ...", False, FailureType.KILLED),
        ("The worker crashed with exit code 1; ...", False, FailureType.CRASHED),
        ("The worker could not start (...); ...", False, FailureType.START_FAILED),
        ("The worker ran out of memory; ...", False, FailureType.OUT_OF_MEMORY),
        ("The disk was full; ...", False, FailureType.DISK_FULL),
        ("KeyError: 'x' (details in worker.log)", False, FailureType.EXCEPTION),
    ],
)
def test_failure_type_is_derived_from_format_1_status(reason, is_mistake, expected_type):
    run = copy_fixture_run("format-1-kmeans")
    stored_status = {"state": "failed", "reason": reason, "is_mistake": is_mistake}
    (run.directory / "status.json").write_text(json.dumps(stored_status))
    status = run.get_status()
    assert status.failure_type == expected_type
    assert status.is_input_error == is_mistake


@pytest.mark.parametrize("name", FIXTURE_RUN_NAMES)
def test_stored_run_gets_the_defaults_of_later_settings(name):
    run = copy_fixture_run(name)
    stored_settings = json.loads((run.directory / "run.json").read_text())["spec"]["settings"]
    assert run.config.settings == run.config.build_settings().model_dump()
    assert stored_settings.items() <= run.config.settings.items()
