"""Color maps for filters, feature maps and decoded images."""

from collections.abc import Sequence

import numpy as np
from plotly.colors import hex_to_rgb, sequential

from clustering.artifacts.types import GridType, ImageGrid
from clustering.plotting.style import PALETTE

# Evenly spaced colors over [0, 1].
_COLOR_MAPS = {
    GridType.FILTERS: ["#2166ac", "#f7f7f7", "#b2182b"],  # Negative, zero, positive.
    GridType.FEATURE_MAPS: sequential.Viridis,
    GridType.IMAGES: ["#000000", "#ffffff"],
}
_SATURATION_QUANTILE = 0.998  # Larger activations get the last color.


def colorize_image_grid(grid: ImageGrid) -> np.ndarray:
    """Convert the grid to uint8 RGBA, shape (n, height, width, 4). NaN becomes transparent.

    Each filter is scaled separately, and all feature maps of a grid together.
    """
    values = _normalize_values(np.nan_to_num(grid.values), grid.grid_type)
    is_gap = np.isnan(grid.values)
    if grid.grid_type == GridType.CATEGORIES:
        colors = _convert_to_rgb(PALETTE)[values.astype(int) % len(PALETTE)]
    elif values.ndim == 4:  # Already RGB.
        colors = 255 * values.clip(0, 1)
        is_gap = is_gap[..., 0]
    else:
        colors = _apply_color_map(values, _COLOR_MAPS[grid.grid_type])
    alpha = np.where(is_gap, 0, 255)
    return np.concatenate([colors, alpha[..., None]], axis=-1).round().astype(np.uint8)


def _normalize_values(values: np.ndarray, grid_type: GridType) -> np.ndarray:
    """Scale weights and activations to about [0, 1]. A weight of zero becomes 0.5."""
    if grid_type == GridType.FILTERS:
        max_magnitudes = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True)
        return 0.5 + values / (2 * max_magnitudes.clip(min=1e-30))
    if grid_type == GridType.FEATURE_MAPS:
        return values / (np.quantile(values, _SATURATION_QUANTILE) or values.max() or 1)
    return values


def _apply_color_map(values: np.ndarray, color_map: Sequence[str]) -> np.ndarray:
    stops = np.linspace(0, 1, len(color_map))
    channels = [np.interp(values, stops, levels) for levels in _convert_to_rgb(color_map).T]
    return np.stack(channels, axis=-1)


def _convert_to_rgb(hex_colors: Sequence[str]) -> np.ndarray:
    return np.array([hex_to_rgb(color) for color in hex_colors])
