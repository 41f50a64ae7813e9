"""The colors and layout defaults of all figures.

Backgrounds are transparent and text inherits the page's color, so one figure suits both themes.

A figure is a plain dictionary in Plotly's JSON schema. Building `plotly.graph_objects` would
validate every property, which takes longer than the rest of a redraw; the tests validate instead.
"""

import html
from typing import Any, TypedDict

import numpy as np

type Trace = dict[str, Any]


class Figure(TypedDict):
    """A Plotly figure, whose traces may contain NumPy arrays."""

    data: list[Trace]
    layout: dict[str, Any]


# Petroff's ten colors for color-blind readers (arXiv:2107.02270), then ten less distinct ones.
PALETTE = (
    "#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6",
    "#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd",
    "#009e73", "#ee88bb", "#5555ee", "#99bb33", "#cc3388",
    "#117788", "#d8c600", "#bb99ff", "#667722", "#ffaa88",
)  # fmt: skip
ACCENT_COLOR = "#3f90da"
WARNING_COLOR = "#e76300"
MUTED_COLOR = "#9aa0a8"
GRID_COLOR = "rgba(128,128,128,0.2)"
# Only the opacity varies, so a small value is close to the background in both themes.
BLUE_COLOR_SCALE = [[0, "rgba(47,128,208,0.1)"], [1, "rgba(47,128,208,0.8)"]]
_TRANSPARENT = "rgba(0,0,0,0)"

# The extent of a shape that spans the plot, whatever the range of the axis.
FULL_HEIGHT = {"yref": "paper", "y0": 0, "y1": 1}
FULL_WIDTH = {"xref": "paper", "x0": 0, "x1": 1}
TOP_LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom"}
SLIM_COLOR_BAR = {"thickness": 12, "outlinewidth": 0}


def get_color(index: int) -> str:
    """Return the color of a cluster, class or series. The palette repeats."""
    return PALETTE[index % len(PALETTE)]


def escape_html(text: str) -> str:
    """Escape user-supplied text, which Plotly would otherwise parse as HTML."""
    return html.escape(text, quote=False)


def make_axis(title: str = "", **properties: Any) -> dict[str, Any]:
    """Build an axis with a plain-text title. `properties` override the defaults."""
    return {
        "title": {"text": escape_html(title), "standoff": 8},
        "gridcolor": GRID_COLOR,
        "zeroline": False,
        "automargin": True,
        **properties,
    }


def make_figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    """Build a figure that is `height` pixels high. `layout` overrides the defaults."""
    defaults = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "paper_bgcolor": _TRANSPARENT,
        "plot_bgcolor": _TRANSPARENT,
        "showlegend": False,
        "hovermode": "closest",
    }
    return {"data": traces, "layout": defaults | layout}


def add_narrow_layout(figure: Figure, **layout: Any) -> Figure:
    """Return a copy of `figure` in which `layout` replaces those properties on a narrow screen."""
    return {"data": figure["data"], "layout": figure["layout"] | {"meta": {"narrowLayout": layout}}}


def select_visible_points(points: np.ndarray, grid_size: int) -> np.ndarray:
    """Select the first point in each grid cell, omitting markers that would overlap.

    Args:
        points: Coordinates, shape (n_points, 2).
        grid_size: Number of cells along each axis of the points' bounding box.

    Returns:
        The selected indices, in ascending order.
    """
    extent = np.ptp(points, axis=0).clip(min=1e-300)
    normalized = (points - points.min(axis=0)) / extent
    columns, rows = (normalized * grid_size).astype(int).T
    cell_ids = columns * (grid_size + 1) + rows
    _, first_indices = np.unique(cell_ids, return_index=True)
    return np.sort(first_indices)


def find_central_point(points: np.ndarray) -> int:
    """Return the index of the point nearest to the coordinate-wise median, by L1 distance.

    Unlike the median itself, that point lies on the cluster even if the cluster is a ring.
    """
    distances = np.abs(points - np.median(points, axis=0)).sum(axis=1)
    return int(distances.argmin())
