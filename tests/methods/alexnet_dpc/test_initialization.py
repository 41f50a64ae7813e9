"""The settings `initialization` and `optimizer`."""

import pytest
import torch
from torch import nn

from clustering import InputError
from clustering.core.progress import NULL_PROGRESS, Curve
from clustering.methods.alexnet_dpc.initialization import BATCH_SIZE, apply_data_initialization
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.nn.training import TrainingLoop, WeightedLoss, compute_one_cycle_factor
from tests.methods.alexnet_dpc.test_network import build_network, find_layers, generate_images


@pytest.mark.parametrize("weight_norm", [False, True])
def test_data_initialization_standardizes_every_unit(weight_norm):
    torch.manual_seed(0)
    images = generate_images(BATCH_SIZE, 1, 12, 12)
    network = build_network(images, weight_norm=weight_norm).eval()
    apply_data_initialization(network, images, seed=0)

    outputs = []
    for layer in find_layers(network, nn.Conv2d | nn.Linear):
        layer.register_forward_hook(lambda _, __, output: outputs.append(output.detach().clone()))
    network(images / 255)
    assert len(outputs) == 7
    for output in outputs:
        std, mean = torch.std_mean(output.transpose(0, 1).flatten(1), dim=1, correction=0)
        torch.testing.assert_close(mean, torch.zeros_like(mean), atol=1e-3, rtol=0)
        torch.testing.assert_close(std, torch.ones_like(std), atol=1e-3, rtol=0)


def test_small_initialization_has_the_variance_of_the_pytorch_default():
    torch.manual_seed(0)
    layer = find_layers(build_network(initialization="small"), nn.Linear)[0]
    reference = nn.Linear(layer.in_features, layer.out_features)
    assert layer.weight.std().item() == pytest.approx(reference.weight.std().item(), rel=0.02)


def test_pretrained_weights_reject_another_initialization():
    with pytest.raises(InputError, match="initialization cannot be 'data'"):
        AlexNetDensityPeaksSettings.from_preset("paper", {"initialization": "data"})


@pytest.mark.parametrize(("optimizer", "expected_step"), [("sgd", 5.0), ("adam", 1.0)])
def test_only_sgd_step_is_proportional_to_gradient(optimizer, expected_step):
    weight = torch.zeros((), requires_grad=True)
    loop = TrainingLoop("", 1, learning_rate=1.0, progress=NULL_PROGRESS, optimizer=optimizer)
    loop.run([weight], iter([weight]), lambda _: {Curve("", ""): WeightedLoss(1.0, 5 * weight)})
    assert weight.item() == pytest.approx(-expected_step * compute_one_cycle_factor(0.5))
