"""Content for the panels' renderers, which several demos share."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from plotly.colors import hex_to_rgb

from clustering.artifacts.types import GridType, ImageGrid
from clustering.core.formatting import make_data_uri
from clustering.playground.demo import Content
from clustering.playground.statistics import compute_mean_and_std
from clustering.plotting.image_grid import colorize_image_grid
from clustering.plotting.style import FULL_HEIGHT, MUTED_COLOR, Figure, Trace, make_figure

MARGIN = {"l": 44, "r": 10, "t": 6, "b": 40}
BAND_OPACITY = 0.18
JPEG_QUALITY = 88


class SeedCurve(NamedTuple):
    """A line through the mean of `values`, (n_seeds, n_points), in a band of ± one deviation."""

    name: str
    values: np.ndarray
    color: str
    is_current: bool = True


def make_panel_figure(traces: list[Trace], **layout: Any) -> Figure:
    """Build a figure. The browser replaces its height by that of the panel."""
    return make_figure(traces, height=200, **({"margin": MARGIN, "hovermode": False} | layout))


def plot_seed_curves(x: Sequence[Any], curves: Sequence[SeedCurve], **layout: Any) -> Figure:
    """Plot each curve against `x`. Curves that are not current are dotted and have no band."""
    traces = []
    for curve in curves:
        mean, std = compute_mean_and_std(curve.values)
        line = {"color": curve.color, "width": 3 if curve.is_current else 1.5}
        if curve.is_current:
            traces.append(_make_band(x, mean, std, curve.color))
        else:
            line["dash"] = "dot"
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": curve.name,
                "x": x,
                "y": mean,
                "line": line,
            }
        )
    return make_panel_figure(traces, **layout)


def mark_position(x: float) -> Content:
    """Return the content that draws a vertical line across a figure."""
    line = {"color": MUTED_COLOR, "width": 2}
    return {"shapes": [{"type": "line", "x0": x, "x1": x, "line": line, **FULL_HEIGHT}]}


def colorize_filters(filters: np.ndarray) -> np.ndarray:
    """Convert (n, height, width) weights to RGB, with each filter on its own scale."""
    return colorize_image_grid(ImageGrid(GridType.FILTERS, "", "", filters.astype(float)))[..., :3]


def colorize_signed_values(values: np.ndarray) -> np.ndarray:
    """Convert (n, height, width) values from −1 to 1 to RGB, all on that one scale."""
    # An extra row with the value 1 fixes each image's scale.
    padded = np.pad(values, ((0, 0), (0, 1), (0, 0)), constant_values=1)
    return colorize_filters(padded)[:, :-1]


def encode_sprite_sheet(tiles: np.ndarray, *, is_lossy: bool = False) -> str:
    """Return a data URI of square uint8 `tiles`, (n, size, size, channels), stacked vertically."""
    image = Image.fromarray(np.concatenate(tiles))
    buffer = io.BytesIO()
    image_format = "jpeg" if is_lossy else "png"
    image.save(buffer, image_format, quality=JPEG_QUALITY, subsampling=0, compress_level=3)
    return make_data_uri(buffer.getvalue(), f"image/{image_format}")


def quantize_positions(points: np.ndarray) -> list[int]:
    """Scale (n, 2) points to fill 0 to 1,000, and return x and y of each in one flat list."""
    points = points.astype(float)
    return (
        np.round(1000 * (points - points.min(axis=0)) / np.ptp(points, axis=0))
        .astype(int)
        .ravel()
        .tolist()
    )


def _make_band(x: Sequence[Any], mean: np.ndarray, std: np.ndarray, color: str) -> Trace:
    indices = np.flatnonzero(np.isfinite(mean))
    red, green, blue = hex_to_rgb(color)
    return {
        "type": "scatter",
        "mode": "none",
        "x": [x[index] for index in (*indices, *indices[::-1])],
        "y": np.concatenate([(mean + std)[indices], (mean - std)[indices[::-1]]]),
        "fill": "toself",
        "fillcolor": f"rgba({red},{green},{blue},{BAND_OPACITY})",
        "showlegend": False,
    }
