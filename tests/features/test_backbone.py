"""Backbones other than the default, from local files."""

import json

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from clustering import AutoCluster, InputError, score
from clustering.features.extractor import FeatureExtractor

pytestmark = pytest.mark.slow


def save_random_weights(architecture, path, seed=0):
    torch.manual_seed(seed)
    network = timm.create_model(architecture)
    save_file(network.state_dict(), path)
    return network


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit", "test_convnext"])
def test_local_weights_need_no_download(architecture, tmp_path, photo_crops, fail_downloads):
    fail_downloads(AssertionError("unexpected download"))
    path = tmp_path / "pathology.safetensors"
    save_random_weights(architecture, path)
    model = AutoCluster(2, backbone=architecture, weights=path, checks=0).fit(photo_crops)
    assert score(np.arange(16) // 8, model.labels_)["acc"] == 1
    assert "pathology.safetensors" in model.result_.diagnostics.steps[0]
    np.testing.assert_allclose(model.transform(photo_crops), model.features_, atol=1e-4)


def test_config_beside_the_file_gives_the_architecture(tmp_path, photo_crops):
    path = tmp_path / "pathology.safetensors"
    network = save_random_weights("test_vit", path)
    with pytest.raises(InputError, match=r"no config\.json"):
        AutoCluster(2, backbone=path).fit(photo_crops)

    config = {"architecture": "test_vit", "pretrained_cfg": network.pretrained_cfg}
    (tmp_path / "config.json").write_text(json.dumps(config))
    expected = AutoCluster(2, backbone="test_vit", weights=path, checks=0).fit(photo_crops)
    actual = AutoCluster(2, backbone=path, checks=0).fit(photo_crops)
    np.testing.assert_allclose(actual.features_, expected.features_, atol=1e-4)


def test_replaced_weights_change_the_features_and_invalidate_the_state(tmp_path, photo_crops):
    path = tmp_path / "weights.safetensors"
    models = []
    for seed in (0, 1):
        save_random_weights("test_resnet", path, seed)
        models.append(AutoCluster(2, backbone="test_resnet", weights=path).fit(photo_crops))
    assert not np.allclose(models[0].features_, models[1].features_, atol=1e-2)

    old_state, new_state = (model.predictor_.get_state().arrays for model in models)
    assert str(tmp_path) not in repr(new_state)
    assert FeatureExtractor.from_state(new_state, "cpu", str(path)).backbone.name == "test_resnet"
    with pytest.raises(InputError, match="differ from those that the run was trained with"):
        FeatureExtractor.from_state(old_state, "cpu", str(path))


@pytest.mark.parametrize(
    ("backbone", "filename", "expected_message"),
    [
        ("resnet-18", None, "did you mean 'resnet18'"),
        ("resnet18.a1_in1", None, "did you mean 'resnet18.a1_in1k'"),
        ("test_vit", "weights.safetensors", "check that backbone is the architecture"),
        ("test_resnet", "absent.safetensors", "cannot be read"),
        ("test_resnet", "weights.pth", r"must be a \.safetensors file"),
    ],
)
def test_invalid_backbone_is_refused(backbone, filename, expected_message, tmp_path, photo_crops):
    save_random_weights("test_resnet", tmp_path / "weights.safetensors")
    weights = tmp_path / filename if filename else ""
    with pytest.raises(InputError, match=expected_message):
        AutoCluster(2, backbone=backbone, weights=weights).fit(photo_crops)
