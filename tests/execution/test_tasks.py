"""The results that the training task stores."""

import numpy as np
import pytest
from PIL import Image

from clustering import load
from clustering.metrics.diagnostics import find_near_duplicates, find_outliers
from clustering.runs.result import load_result
from tests.helpers.runs import create_finished_run


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "density-peaks", "kmeans", "spectral", "nmf"])
@pytest.mark.parametrize(
    "indices", [[0, 1], range(5), range(20), [0] * 20 + list(range(1, 31))], ids=len
)
def test_tiny_or_repetitive_dataset_gets_a_complete_result(tmp_path, method, indices):
    np.savez(tmp_path / "images.npz", images=load("digits").values[list(indices)])
    result = load_result(create_finished_run(method, tmp_path / "images.npz"))
    assert result.embedding.shape == result.pca_embedding.shape == (len(indices), 2)
    graph = result.decision_graph
    for array in (result.embedding, result.pca_embedding, graph.gamma, graph.entropies):
        assert np.isfinite(array).all()


@pytest.mark.slow
def test_stored_neighbors_reveal_a_recompressed_copy(tmp_path):
    digits = load("mnist-test")
    image_directory = tmp_path / "images"
    image_directory.mkdir()
    for index in np.flatnonzero(digits.labels < 2)[:40]:
        image = Image.fromarray(digits.values[index]).resize((84, 84))
        image.save(image_directory / f"{index:03}.png")
    with Image.open(image_directory / "003.png") as image:
        image.resize((150, 150)).save(image_directory / "copy.jpg", quality=80)

    run = create_finished_run(
        "auto", image_directory, n_clusters=2, overrides={"checks": 0, "features": "gradients"}
    )
    result = load_result(run)
    groups = find_near_duplicates(result.dataset.values, result.features, result.neighbor_indices)
    assert ["003.png", "copy.jpg"] in [result.dataset.names[group].tolist() for group in groups]
    assert len(groups) <= 3


def test_stored_neighbors_reveal_an_outlier(tmp_path):
    points = np.vstack([np.random.default_rng(0).random((200, 2)), [2, 2]])
    np.save(tmp_path / "points.npy", points)
    result = load_result(create_finished_run("kmeans", tmp_path / "points.npy", n_clusters=2))
    outlier_indices = find_outliers(result.features, result.neighbor_indices)
    assert outlier_indices[0] == 200
    assert len(outlier_indices) < 10
