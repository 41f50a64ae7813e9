"""Pretrained weights from a download or a file."""

import hashlib
import io

import pytest
import torch
import torchvision
from safetensors.torch import save_file

from clustering import AlexNetDensityPeaks, InputError, load
from clustering.methods.alexnet_dpc import pretrained
from clustering.methods.alexnet_dpc.networks import PseudoLabelNetwork
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.runs.artifact_store import load_artifacts
from tests.helpers.runs import build_model_views, create_finished_run, create_queued_run

DOWNLOAD_FUNCTIONS = {
    "alexnet": "clustering.datasets.download.download_file",
    "resnet18": "huggingface_hub.hf_hub_download",
}


@pytest.fixture(scope="module")
def dataset():
    return load("digits", limit=20)


@pytest.fixture
def resnet_file(tmp_path):
    path = tmp_path / "résnet 18.safetensors"
    torch.manual_seed(0)
    save_file(torchvision.models.resnet18().state_dict(), path)
    return path


def fit_with_failing_download(monkeypatch, dataset, backbone, error):
    def raise_error(*args, **kwargs):
        raise error

    monkeypatch.setattr(DOWNLOAD_FUNCTIONS[backbone], raise_error)
    AlexNetDensityPeaks(pretrained=True, backbone=backbone).fit(dataset)


@pytest.mark.slow
@pytest.mark.parametrize("backbone", DOWNLOAD_FUNCTIONS)
def test_failed_download_suggests_offline_settings(monkeypatch, dataset, backbone):
    message = r"could not be downloaded.*weights=PATH.*pretrained=false"
    with pytest.raises(InputError, match=message):
        fit_with_failing_download(monkeypatch, dataset, backbone, ConnectionError())


def test_alexnet_source_is_that_of_torchvision():
    assert torchvision.models.AlexNet_Weights.IMAGENET1K_V1.url == pretrained.ALEXNET_URL
    assert pretrained.ALEXNET_URL.endswith(f"-{pretrained.ALEXNET_SHA256[:8]}.pth")


def test_alexnet_weights_are_downloaded_only_if_missing_or_corrupt(tmp_path, monkeypatch):
    buffer = io.BytesIO()
    torch.save({"bias": torch.ones(1)}, buffer)
    content = buffer.getvalue()
    requested_urls = []

    def record_download(url, checksum):
        requested_urls.append(url)
        return content

    monkeypatch.setattr("clustering.datasets.download.download_file", record_download)
    monkeypatch.setattr(pretrained, "ALEXNET_SHA256", hashlib.sha256(content).hexdigest())
    for _ in range(2):
        assert pretrained._download_alexnet_weights(tmp_path)["bias"] == 1
    assert len(requested_urls) == 1

    (tmp_path / pretrained.ALEXNET_FILENAME).write_bytes(content[:-1])
    assert pretrained._download_alexnet_weights(tmp_path)["bias"] == 1
    assert len(requested_urls) == 2


def test_programming_error_is_not_reported_as_failed_download(monkeypatch, dataset):
    with pytest.raises(TypeError, match="unexpected keyword"):
        fit_with_failing_download(monkeypatch, dataset, "resnet18", TypeError("unexpected keyword"))


@pytest.mark.slow
def test_weights_of_another_backbone_are_rejected(resnet_file, dataset):
    with pytest.raises(InputError, match="not torchvision's alexnet"):
        AlexNetDensityPeaks(weights=resnet_file).fit(dataset)


def test_pickle_file_is_rejected(tmp_path, dataset):
    torch.save({}, tmp_path / "weights.pth")
    with pytest.raises(InputError, match="not a readable safetensors file"):
        AlexNetDensityPeaks(weights=str(tmp_path / "weights.pth"), backbone="resnet18").fit(dataset)


def test_missing_weights_file_is_rejected_at_submission(tmp_path):
    overrides = {"weights": str(tmp_path / "missing.safetensors")}
    with pytest.raises(InputError, match="cannot be read"):
        create_queued_run("alexnet-dpc", "digits", overrides=overrides)


@pytest.mark.slow
@pytest.mark.parametrize("fine_tune", [False, True])
def test_backbone_changes_only_if_fine_tuned(resnet_file, dataset, fine_tune):
    settings = {
        "backbone": "resnet18",
        "weights": str(resnet_file),
        "side": 32,
        "fine_tune": fine_tune,
    }
    images = torch.zeros(1, 1, 8, 8, dtype=torch.uint8)
    initial = PseudoLabelNetwork.from_images(images, AlexNetDensityPeaksSettings(**settings))
    model = AlexNetDensityPeaks(2, rounds=1, steps=10, **settings).fit(dataset)
    trained = model.result_.model.network.cpu()

    is_backbone_unchanged = torch.equal(
        initial.backbone.layers.conv1.weight, trained.backbone.layers.conv1.weight
    )
    assert is_backbone_unchanged != fine_tune
    assert not torch.equal(initial.dense[1].weight, trained.dense[1].weight)


@pytest.mark.slow
def test_run_is_reused_only_while_weights_file_is_unchanged(resnet_file, monkeypatch):
    monkeypatch.chdir(resnet_file.parent)
    overrides = {"backbone": "resnet18", "weights": resnet_file.name, "side": 32, "rounds": 0}
    options = {"max_samples": 20, "overrides": overrides}
    run = create_finished_run("alexnet-dpc", "digits", **options)
    assert run.config.settings["weights"] == str(resnet_file)
    assert len(build_model_views(run)["feature_maps"]) == 17
    assert len(load_artifacts(run).image_grids) == 17
    assert create_queued_run("alexnet-dpc", "digits", **options) == run

    replacement_file = resnet_file.with_name("replacement")
    save_file(torchvision.models.resnet18().state_dict(), replacement_file)
    replacement_file.replace(resnet_file)
    assert create_queued_run("alexnet-dpc", "digits", **options) != run
