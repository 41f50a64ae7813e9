"""The color maps of image grids."""

import numpy as np
import pytest

from clustering.artifacts.types import GridType, ImageGrid
from clustering.plotting.image_grid import colorize_image_grid


def colorize_values(grid_type, values):
    return colorize_image_grid(ImageGrid(grid_type, "Title", "Caption", np.array(values)))


@pytest.mark.parametrize("grid_type", GridType)
def test_nan_is_transparent(grid_type):
    pixels = colorize_values(grid_type, [[[1.0, np.nan]]])
    assert pixels.dtype == np.uint8
    assert pixels[..., 3].tolist() == [[[255, 0]]]


def test_each_filter_is_scaled_separately():
    first, second = colorize_values(GridType.FILTERS, [[[-1.0, 0, 1]], [[-9.0, 0, 9]]])
    np.testing.assert_array_equal(first, second)


def test_feature_maps_are_scaled_together():
    first, second = colorize_values(GridType.FEATURE_MAPS, [[[0, 1.0]], [[0, 9.0]]])
    assert (first[0, 0] == second[0, 0]).all()
    assert (first[0, 1] != second[0, 1]).any()
