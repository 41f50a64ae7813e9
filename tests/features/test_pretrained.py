"""Pretrained features, and the download of DINOv2's weights."""

import ssl

import numpy as np
import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils import httpx

from clustering import AutoCluster, ImageSet, InputError, score
from clustering.core.progress import ProgressReporter
from clustering.features import pretrained
from clustering.features.backbone import DEFAULT_NAME, DEFAULT_REVISION, Backbone


def fit_pretrained_features():
    images = np.random.default_rng(0).random((5, 8, 8, 3))
    AutoCluster(features="pretrained", photo_side=42).fit(images)


@pytest.mark.slow
def test_auto_clusters_color_images_by_dinov2_features(dinov2_weights, photo_crops):
    model = AutoCluster(2, photo_side=56, checks=0).fit(photo_crops)
    assert score(np.arange(16) // 8, model.labels_)["acc"] == 1
    assert "DINOv2" in model.result_.diagnostics.steps[0]
    assert model.result_.diagnostics.citations == ["oquab2024", "rodriguez2014"]


@pytest.mark.slow
def test_cached_features_do_not_need_the_network(dinov2_weights, photo_crops, monkeypatch):
    expected = AutoCluster(2, photo_side=56, checks=0).fit(photo_crops).features_
    monkeypatch.setattr(pretrained, "load_network", None)
    actual = AutoCluster(2, photo_side=56, checks=0).fit(photo_crops).features_
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "error", [ConnectionError(), LocalEntryNotFoundError("offline"), httpx.ProxyError("refused")]
)
def test_failed_download_suggests_offline_features(error, fail_downloads):
    fail_downloads(error)
    with pytest.raises(InputError, match="features=gradients"):
        fit_pretrained_features()


def test_failed_download_names_the_root_cause(fail_downloads):
    error = LocalEntryNotFoundError("check your connection")
    error.__cause__ = ssl.SSLError("certificate verify failed")
    fail_downloads(error)
    with pytest.raises(InputError, match="certificate verify failed"):
        fit_pretrained_features()


@pytest.mark.parametrize("revision", [DEFAULT_REVISION, "0" * 40])
def test_cached_weights_need_no_download(revision, tmp_path, monkeypatch):
    repository_directory = tmp_path / f"models--timm--{DEFAULT_NAME}"
    weights_path = repository_directory / "snapshots" / revision / "model.safetensors"
    weights_path.parent.mkdir(parents=True)
    weights_path.touch()
    if revision != DEFAULT_REVISION:
        (repository_directory / "refs").mkdir()
        (repository_directory / "refs" / "main").write_text(revision)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert Backbone().fetch_weights() == str(weights_path)


def test_programming_error_is_not_reported_as_failed_download(fail_downloads):
    fail_downloads(TypeError("unexpected keyword argument"))
    with pytest.raises(TypeError, match="unexpected keyword"):
        fit_pretrained_features()


def test_download_is_pinned_and_reports_its_progress(monkeypatch):
    def download_file(repository, filename, revision, tqdm_class):
        assert revision == DEFAULT_REVISION
        with tqdm_class(total=88e6, initial=0, unit="B") as bar:
            bar.update(44e6)
        return "weights"

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *args, **kwargs: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_file)
    stages = []
    Backbone().fetch_weights(ProgressReporter(lambda progress: stages.append(progress.stage)))
    assert stages[-1].endswith("44 of 88 MB")


def test_center_average_is_normalized_and_ignores_the_border():
    feature_maps = torch.ones(1, 2, 8, 12)
    feature_maps[0, 1, 1:-1, 1:-1] = 0
    constant_average, border_average = pretrained.average_center(feature_maps)[0]
    assert constant_average == pytest.approx(1)
    assert border_average < 0.02


@pytest.mark.slow
def test_default_network_gives_the_features_of_the_unmodified_model(dinov2_weights, photo_crops):
    local_backbone = Backbone(DEFAULT_NAME, Backbone().fetch_weights())

    expected = pretrained.extract_pooled_features(photo_crops[:2], local_backbone, 56, "cpu")
    actual = pretrained.extract_pooled_features(photo_crops[:2], Backbone(), 56, "cpu")

    for name in expected.dtype.names:
        error = np.linalg.norm(actual[name] - expected[name]) / np.linalg.norm(expected[name])
        assert error < 0.01  # Rounding in bfloat16, on a CPU that has it.


@pytest.mark.slow
def test_features_from_the_selection_equal_a_new_extraction(dinov2_weights):
    images = np.random.default_rng(0).integers(256, size=(110, 8, 8, 3), dtype=np.uint8)
    dataset = ImageSet.from_array(np.concatenate([images, images[:5]]))

    model = AutoCluster(2, features="pretrained", photo_side=28, checks=0).fit(dataset)

    expected = model.result_.model.extractor.fit_transform(dataset)
    np.testing.assert_allclose(model.features_, expected, atol=1e-5)
