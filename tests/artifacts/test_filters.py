"""Image grids of filters and feature maps."""

import numpy as np
import torch
from torch import nn

from clustering.artifacts.filters import build_feature_map_grids, build_filter_grids


def make_network():
    return nn.Sequential(nn.Conv2d(1, 5, 3), nn.ReLU(), nn.Conv2d(5, 2, 3), nn.ReLU())


def test_filter_grids_hold_the_network_weights():
    network = make_network()
    first_grid, second_grid = build_filter_grids(network)
    np.testing.assert_array_equal(first_grid.values, network[0].weight.detach()[:, 0])
    center_tile = second_grid.values[1, 4:7, 4:7]  # Input channel 4 of a 3 × 3 tiling.
    np.testing.assert_array_equal(center_tile, network[2].weight.detach()[1, 4])


def test_feature_map_grids_hold_the_network_output():
    network = make_network()
    image = torch.rand(1, 1, 9, 9)
    last_grid = build_feature_map_grids(network, image)[1]
    np.testing.assert_array_equal(last_grid.values, network(image)[0].detach())
