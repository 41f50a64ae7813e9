"""The images and patches that activate a filter most."""

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.models.resnet import BasicBlock

from clustering.artifacts.top_activations import build_top_activation_grids, measure_convolutions


@pytest.fixture(autouse=True)
def torch_seed():
    torch.manual_seed(0)


def test_top_patch_is_the_pattern_that_matches_the_filter():
    network = nn.Sequential(nn.Conv2d(1, 2, kernel_size=4, stride=2, padding=1))
    pattern = torch.rand(4, 4).round()
    network[0].weight.data[1, 0] = 2 * pattern - 1
    images = 0.1 * torch.rand(30, 1, 12, 16)
    images[17, 0, 5:9, 9:13] = pattern

    (responses,) = measure_convolutions(network, images.split(8))
    _, grid = build_top_activation_grids(responses, 1, lambda indices: images[indices])
    patches, outlined_images = np.split(grid.values, 2)  # Enlarged 4 times.
    np.testing.assert_array_equal(patches[0, ::12, :48:12, 0], pattern)
    is_colored = outlined_images[0].std(axis=2) > 0.1
    expected = np.zeros((48, 64), dtype=bool)
    expected[17:39, 33:55] = True
    expected[20:36, 36:52] = False
    np.testing.assert_array_equal(is_colored, expected)


def test_patch_is_gray_outside_its_image():
    network = nn.Sequential(nn.Conv2d(1, 1, kernel_size=3, padding=1))
    network[0].weight.data[0, 0] = torch.tensor([[0.0, 0, 0], [0, 1, 0], [0, 0, 0]])
    images = torch.zeros(1, 1, 12, 12)
    images[0, 0, 0, 5] = 1

    (responses,) = measure_convolutions(network, [images])
    _, grid = build_top_activation_grids(responses, 0, lambda indices: images[indices])
    expected = [[0.5, 0.5, 0.5], [0, 1, 0], [0, 0, 0]]
    np.testing.assert_array_equal(grid.values[0, ::20, ::20, 0], expected)


def test_receptive_field_contains_every_pixel_that_the_peak_depends_on():
    skip_connection = nn.Conv2d(4, 4, kernel_size=1, stride=2)
    network = nn.Sequential(
        nn.Conv2d(1, 4, kernel_size=5, padding=2),
        nn.MaxPool2d(kernel_size=3, stride=2, padding=1),
        BasicBlock(4, 4, stride=2, downsample=skip_connection),
        nn.Conv2d(4, 3, kernel_size=3),
    ).eval()
    images = torch.rand(2, 1, 70, 90, requires_grad=True)
    responses = measure_convolutions(network, images.split(1))[-1]
    assert responses.field_size == 5 + 2 + 2 * 2 + 2 * 4 + 2 * 4

    peak = network(images)[1, 2].max()
    peak.backward()
    torch.testing.assert_close(responses.peaks[1, 2], peak.detach())
    offsets = images.grad[1, 0].nonzero() - responses.corners[1, 2]
    assert offsets.min() >= 0
    assert responses.field_size / 2 < offsets.max() < responses.field_size


def test_filter_that_covers_the_image_shows_whole_images_in_order():
    network = nn.Sequential(nn.Conv2d(3, 1, kernel_size=5))
    nn.init.ones_(network[0].weight)
    images = torch.tensor([0.2, 0.9, 0.5]).reshape(3, 1, 1, 1).expand(3, 3, 5, 5)
    (responses,) = measure_convolutions(network, [images])
    _, grid = build_top_activation_grids(responses, 0, lambda indices: images[indices])
    assert grid.row_names == ["Image"]
    np.testing.assert_allclose(grid.values[:, 0, 0, 0], [0.9, 0.5, 0.2])
