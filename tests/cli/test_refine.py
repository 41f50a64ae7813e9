"""`clusterlab refine`, and the same from Python."""

import json

import numpy as np
import pandas as pd
import pytest

from clustering import load, load_run
from clustering.execution.prediction import predict_new_samples
from clustering.runs import store
from tests.helpers.runs import create_finished_run, execute_job


@pytest.fixture
def labels_path(tmp_path):
    """One label in two of the three rings of the example `spectral`."""
    frame = load_run("example-spectral").to_frame().drop_duplicates("label")
    path = tmp_path / "labels.csv"
    path.write_text(f"item,label\n{frame.item.iloc[0]},=inner\n{frame.item.iloc[1]},outer\n")
    return path


def test_output_has_every_item_with_its_label_and_source(run_cli, labels_path, tmp_path):
    output_path = tmp_path / "refined.csv"
    arguments = ["refine", "example-spectral", "--labels", labels_path, "--out", output_path]
    report = json.loads(run_cli(*arguments, "--json").stdout)
    frame = pd.read_csv(output_path, keep_default_na=False)

    assert ",".join(frame) == "item,cluster,x,y,cluster_name,confidence,label_source"
    assert frame.groupby(["cluster_name", "label_source"]).size().to_dict() == {
        ("", ""): 250,
        ("'=inner", "given"): 1,
        ("'=inner", "inferred"): 249,
        ("outer", "given"): 1,
        ("outer", "inferred"): 249,
    }
    assert frame.confidence.between(0, 1).all()
    assert (report["semi_supervised"], report["n_labeled"]) == (True, 2)
    assert (report["n_moved"], report["new_clusters"]) == (0, [])
    assert frame.set_index("item").cluster[report["label_next"][0]] in report["unlabeled_clusters"]
    assert "semi-supervised" in run_cli("runs").stdout

    # An equal request, from either interface, gives the same run.
    assert report["run"] in run_cli(*arguments).stdout
    assert load_run("example-spectral").refine(labels_path).id == report["run"]


def test_invalid_request_changes_nothing(run_cli, labels_path, tmp_path):
    content = labels_path.read_text()
    arguments = ["refine", "example-spectral", "--labels", labels_path, "--force", "--out"]
    assert "overwrite the input" in run_cli(*arguments, labels_path).stderr
    assert labels_path.read_text() == content

    labels_path.write_text(f"{content}9999,outer\n")
    exit_code, _, stderr = run_cli(*arguments, tmp_path / "refined.csv")
    assert exit_code == 2
    assert "'9999'" in stderr
    assert not (tmp_path / "refined.csv").exists()
    assert store.list_runs() == []


def test_suggested_labels_correct_a_run_and_its_predictions():
    run = load_run(create_finished_run("kmeans", max_samples=300, n_clusters=2).id)
    true_labels = run.to_frame().set_index("item").label
    for _ in range(2):
        run = run.refine(true_labels[run.suggest_items()])
    assert run.is_semi_supervised
    assert (run.to_frame().label_source == "given").sum() == 16

    blobs = load("blobs")
    stored_run = store.find_finished_run(run.id)
    prediction = predict_new_samples(stored_run, blobs, execute_job)
    names = np.array(stored_run.summary.cluster_names)[prediction.cluster_labels]
    assert np.mean(names == np.array(blobs.class_names)[blobs.labels]) > 0.97
