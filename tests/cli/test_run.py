"""`clusterlab run`."""

import csv
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from clustering import load
from clustering.export.code_snippets import format_command, format_python_script
from clustering.runs.result import load_result
from clustering.runs.store import list_runs
from tests.helpers.constants import PROJECT_ROOT
from tests.helpers.runs import create_finished_run


def write_digit_images(directory):
    """Write 120 zeros and ones, with names that CSV must escape, and return their sorted names."""
    digits = load("mnist-test")
    names = []
    for index in np.flatnonzero(digits.labels < 2)[:120]:
        class_name = "=zéro" if digits.labels[index] == 0 else "one"
        name = f"{class_name}/{index:04}, a.png"
        (directory / class_name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(digits.values[index]).save(directory / name)
        names.append(name)
    return sorted(names)


@pytest.mark.slow
def test_image_directory_gives_json_and_csv_and_is_then_reused(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROJECT_ROOT))  # The checkout may not be installed.
    image_names = write_digit_images(tmp_path / "in")
    (tmp_path / "in" / "notes.txt").write_text("not an image")
    command = [sys.executable, "-m", "clustering", "run", "auto", "in", "--json"]
    command += ["--out", "out.csv", "--device", "cpu"]

    first_process = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    report = json.loads(first_process.stdout)
    assert list(report) == [
        *("run", "method", "n_items", "n_clusters", "k_source", "seconds", "device"),
        *("metrics", "notes", "warnings", "reused", "skipped"),
    ]
    assert report["method"] == "auto"
    assert report["n_items"] == 120
    assert report["n_clusters"] == 2
    assert report["k_source"] == "found by auto"
    assert report["reused"] is False
    assert report["seconds"] > 0
    assert report["metrics"].keys() == {"acc", "nmi", "ari", "silhouette"}
    assert report["metrics"]["acc"] > 0.98
    assert [skipped_file["item"] for skipped_file in report["skipped"]] == ["notes.txt"]
    assert b"t-SNE" in first_process.stderr

    second_process = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(second_process.stdout) == report | {"reused": True}

    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    expected_labels = load_result(list_runs()[0]).cluster_labels
    assert header == ["item", "cluster", "x", "y"]
    assert [row[0] for row in rows] == [name.replace("=", "./=") for name in image_names]
    assert [int(row[1]) for row in rows] == expected_labels.tolist()


def test_output_never_overwrites_the_input(run_cli, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("1,2\n3,4\n")
    assert run_cli("run", "auto", path, "--out", path).exit_code == 2
    assert path.read_text() == "1,2\n3,4\n"


@pytest.mark.slow
def test_text_report_has_k_scores_and_run_id(run_cli):
    run = create_finished_run()
    result = run_cli("run", "kmeans", "blobs", "--device", "cpu")
    assert "K = 5 (the number of classes)" in result.stdout
    assert f"ACC {run.summary.metrics['acc']:.4f}" in result.stdout
    assert f"Run {run.id}" in result.stdout
    assert "reused" in result.stdout


@pytest.fixture(params=["kmeans", "density-peaks"])
def customized_run(request):
    return create_finished_run(
        request.param,
        "digits",
        preset="paper",
        overrides={"components": 12},
        seed=4,
        max_samples=150,
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="splits the command as a POSIX shell does")
def test_command_snippet_reuses_its_run(run_cli, customized_run):
    _, *arguments = shlex.split(format_command(customized_run.config))
    assert json.loads(run_cli(*arguments, "--json").stdout)["run"] == customized_run.id


@pytest.mark.slow
def test_python_snippet_reproduces_its_run(customized_run):
    config = customized_run.config
    script = format_python_script(config, customized_run.info.n_clusters, has_labels=True)
    namespace = {}
    exec(script, namespace)
    expected_labels = load_result(customized_run).cluster_labels
    np.testing.assert_array_equal(namespace["model"].labels_, expected_labels)
