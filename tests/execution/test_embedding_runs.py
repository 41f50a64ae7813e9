"""Runs that cluster the user's embeddings instead of the pixels."""

import shlex

import numpy as np
import pandas as pd
import pytest

from clustering import AutoCluster, InputError, KMeans, load, load_run, score
from clustering.export.code_snippets import format_command, format_python_script
from clustering.export.methods_text import build_methods_text
from clustering.methods.registry import METHODS
from clustering.runs.result import load_result
from clustering.runs.store import find_finished_run, list_runs

SOURCE = "digits[0:90]"
# The groups are unrelated to the digits, so only the embeddings can reveal them.
GROUPS = np.arange(90) // 30
VECTORS = 20 * np.eye(8)[GROUPS] + np.random.default_rng(0).normal(size=(90, 8))


@pytest.fixture
def embeddings_path(tmp_path):
    np.save(tmp_path / "vectors.npy", VECTORS)
    return tmp_path / "vectors.npy"


@pytest.fixture
def train(run_cli, embeddings_path):
    """Return a function that runs k-means on the embeddings, and returns the run."""

    def train_run(*options):
        common_options = ["--embeddings", embeddings_path, "--clusters", 3, "--device", "cpu"]
        result = run_cli("run", "kmeans", SOURCE, *common_options, *options)
        assert result.exit_code == 0, result.stderr
        return find_finished_run("latest")

    return train_run


def test_auto_finds_the_groups_of_the_embeddings():
    estimator = AutoCluster(checks=0, device="cpu").fit(load(SOURCE, embeddings=VECTORS))

    assert score(GROUPS, estimator.labels_)["ari"] == 1
    np.testing.assert_array_equal(estimator.predict(VECTORS), estimator.labels_)


def test_run_keeps_the_images_and_reports_the_embeddings(train, tmp_path):
    run = train("--limit", 60)
    result = load_result(run)

    assert result.dataset.is_images
    assert score(GROUPS[result.dataset.names], result.cluster_labels)["ari"] == 1
    assert "embeddings of 8 dimensions, from vectors.npy" in build_methods_text(run, result)[0]
    assert tmp_path.name not in run.config.strip_paths().model_dump_json()


def test_run_is_reused_only_while_the_file_is_unchanged(train, embeddings_path):
    first_run = train()
    assert train() == first_run

    np.save(embeddings_path, VECTORS[::-1])
    assert train() != first_run


def test_code_snippets_reproduce_the_run(train, run_cli):
    run = train("--limit", 60)

    namespace = {}
    exec(format_python_script(run.config, 3, has_labels=False), namespace)
    np.testing.assert_array_equal(namespace["model"].labels_, load_run(run.id).clusters)
    assert "reused" in run_cli(*shlex.split(format_command(run.config))[1:]).stdout


def test_predict_requires_embeddings_of_the_new_images(train, run_cli, tmp_path):
    clusters = load_run(train().id).clusters
    new_path, output_path = tmp_path / "new.npy", tmp_path / "new.csv"
    command = ["predict", "latest", "digits[100:190]", "--out", output_path]

    assert "fitted on embeddings of 8 dimensions" in run_cli(*command).stderr
    np.save(new_path, VECTORS[:, :5])
    assert "5 dimensions" in run_cli(*command, "--embeddings", new_path).stderr
    np.save(new_path, VECTORS[::-1] + 0.01)
    assert run_cli(*command, "--embeddings", new_path).exit_code == 0

    assert pd.read_csv(output_path)["cluster"].tolist() == clusters[::-1].tolist()


def test_table_columns_are_matched_by_name_in_prediction(tmp_path):
    frame = pd.DataFrame(VECTORS).add_prefix("dimension ")
    frame.to_csv(tmp_path / "first.csv")
    frame.iloc[:, ::-1].to_csv(tmp_path / "second.csv")
    estimator = KMeans(3, device="cpu").fit(load(SOURCE, embeddings=tmp_path / "first.csv"))

    clusters = estimator.predict(load(SOURCE, embeddings=tmp_path / "second.csv"))

    np.testing.assert_array_equal(clusters, estimator.labels_)


def test_model_of_pixels_rejects_embeddings():
    estimator = KMeans(3, device="cpu").fit(load(SOURCE))

    with pytest.raises(InputError, match="fitted on pixels"):
        estimator.predict(load(SOURCE, embeddings=VECTORS))


@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].requires_images])
def test_method_that_requires_images_rejects_embeddings(run_cli, embeddings_path, name):
    result = run_cli("run", name, SOURCE, "--embeddings", embeddings_path)

    assert result.exit_code == 2
    assert f"{name} learns from pixels" in result.stderr
    assert list_runs() == []


def test_embeddings_file_is_never_overwritten(run_cli, tmp_path):
    path = tmp_path / "vectors.csv"
    pd.DataFrame(VECTORS).to_csv(path)
    content = path.read_bytes()

    result = run_cli("run", "kmeans", SOURCE, "--embeddings", path, "--out", path, "--force")

    assert result.exit_code == 2
    assert path.read_bytes() == content
