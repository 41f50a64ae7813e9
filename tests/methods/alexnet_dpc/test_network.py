"""The architecture of the feature network."""

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn

from clustering.methods.alexnet_dpc.backbones import LocalResponseNorm
from clustering.methods.alexnet_dpc.networks import PseudoLabelNetwork
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.methods.alexnet_dpc.training import compute_classification_loss

normalize_like_imagenet = torchvision.transforms.Normalize(
    mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225]
)


@pytest.fixture(autouse=True)
def seed_generator():
    torch.manual_seed(0)


def generate_images(*shape):
    return torch.randint(256, shape, dtype=torch.uint8)


def build_network(images=None, **settings):
    if images is None:
        images = generate_images(4, 1, 28, 28)
    return PseudoLabelNetwork.from_images(images, AlexNetDensityPeaksSettings(**settings))


def find_layers(network, layer_class):
    return [layer for layer in network.modules() if isinstance(layer, layer_class)]


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["alexnet", "resnet18"])
def test_features_match_torchvision_with_and_without_weight_norm(backbone, tmp_path):
    reference = torchvision.models.get_model(backbone).eval()
    weights_path = tmp_path / "weights.safetensors"
    save_file(reference.state_dict(), weights_path)
    if backbone == "alexnet":
        del reference.classifier[-1]
    else:
        reference.fc = nn.Identity()
    images = generate_images(2, 3, 224, 224)
    expected = reference(normalize_like_imagenet(images / 255)).detach().numpy()

    for weight_norm in (False, True):
        network = build_network(
            images, backbone=backbone, weights=str(weights_path), weight_norm=weight_norm
        )
        actual = network.extract_features(network.prepare_inputs(images))
        np.testing.assert_allclose(actual, expected, atol=1e-4 * expected.max())


def test_default_network_is_alexnet_at_quarter_width():
    network = build_network()
    assert [layer.out_channels for layer in find_layers(network, nn.Conv2d)] == [16, 48, 96, 64, 64]
    assert len(find_layers(network, nn.Linear)) == 2


@pytest.mark.parametrize(("lrn", "expected_count"), [(False, 0), (True, 2)])
def test_lrn_setting_adds_two_layers(lrn, expected_count):
    assert len(find_layers(build_network(lrn=lrn), nn.LocalResponseNorm)) == expected_count


@pytest.mark.parametrize("weight_norm", [False, True])
def test_weight_norm_setting_reparameterizes_every_layer(weight_norm):
    layers = find_layers(build_network(weight_norm=weight_norm), nn.Conv2d | nn.Linear)
    assert {nn.utils.parametrize.is_parametrized(layer) for layer in layers} == {weight_norm}


def test_normalized_weight_is_g_times_unit_direction():
    layer = build_network(weight_norm=True).backbone.layers[3]
    g = layer.parametrizations.weight.original0
    v = layer.parametrizations.weight.original1
    v.data *= 7
    v_norm = v.flatten(start_dim=1).norm(dim=1)[:, None, None, None]
    torch.testing.assert_close(layer.weight, g * v / v_norm)


@pytest.mark.parametrize("settings", [{}, {"lrn": True}, {"backbone": "resnet18"}])
def test_gradients_and_features_stay_on_the_input_device(settings):
    images = generate_images(4, 3, 20, 30)
    network = build_network(images, **settings).to("meta")
    classifier = nn.Linear(network.n_features, 3, device="meta")
    targets = torch.zeros(4, dtype=torch.int64, device="meta")

    compute_classification_loss(network, classifier, images.to("meta"), targets).backward()

    assert all(parameter.grad.is_meta for parameter in network.parameters())
    assert network.backbone.extract_first_layer_features(images.to("meta") / 255).is_meta


def test_gpu_lrn_equals_that_of_torch(monkeypatch):
    feature_maps = torch.rand(2, 7, 4, 3).contiguous(memory_format=torch.channels_last)
    expected = nn.LocalResponseNorm(size=5, alpha=1)(feature_maps)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    monkeypatch.setattr(nn.functional, "avg_pool3d", None)
    torch.testing.assert_close(LocalResponseNorm(size=5, alpha=1)(feature_maps), expected)
