"""The architecture diagram of a paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clustering.papers.schema import Block
from clustering.plotting.style import ACCENT_COLOR, MUTED_COLOR, Figure, escape_html, make_figure

ROW_HEIGHT = 62  # In CSS pixels.
HALF_SIZE = np.array([0.4, 0.3])  # Of a block, as fractions of a column and of a row.
CLICK_TARGET_COUNT = 9  # Shapes get no clicks, so a row of invisible markers covers each block.
FILL_COLOR = "rgba(63,144,218,0.1)"
SELECTED_FILL_COLOR = "rgba(63,144,218,0.4)"


def plot_architecture(blocks: Sequence[Block], selected_name: str) -> Figure:
    """Draw the blocks and their arrows. A click's `customdata` is the index of the block."""
    centers = {block.name: np.array(block.position, dtype=float) for block in blocks}
    offsets = np.linspace(-0.9, 0.9, CLICK_TARGET_COUNT) * HALF_SIZE[0]
    click_targets = {
        "type": "scatter",
        "mode": "markers",
        "x": np.concatenate([center[0] + offsets for center in centers.values()]),
        "y": np.repeat([center[1] for center in centers.values()], CLICK_TARGET_COUNT),
        "customdata": np.repeat(np.arange(len(blocks)), CLICK_TARGET_COUNT),
        "marker": {"size": 30, "symbol": "square", "opacity": 0},
        "hoverinfo": "none",
    }
    labels = [
        {"x": x, "y": y, "text": escape_html(name), "showarrow": False}
        for name, (x, y) in centers.items()
    ]
    arrows = [
        _make_arrow(centers[name], centers[block.name]) for block in blocks for name in block.inputs
    ]
    last_column, last_row = np.max([block.position for block in blocks], axis=0).tolist()
    return make_figure(
        [click_targets],
        height=ROW_HEIGHT * (last_row + 1),
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis={"visible": False, "range": [-0.42, last_column + 0.42]},
        yaxis={"visible": False, "range": [last_row + 0.4, -0.4]},
        shapes=[_make_box(center, name == selected_name) for name, center in centers.items()],
        annotations=[*labels, *arrows],
    )


def _make_box(center: np.ndarray, is_selected: bool) -> dict[str, Any]:
    (x0, y0), (x1, y1) = center - HALF_SIZE, center + HALF_SIZE
    return {
        "type": "rect",
        **{"x0": x0, "x1": x1, "y0": y0, "y1": y1},
        "layer": "below",
        "fillcolor": SELECTED_FILL_COLOR if is_selected else FILL_COLOR,
        "line": {"color": ACCENT_COLOR, "width": 2.5 if is_selected else 1},
    }


def _make_arrow(start_center: np.ndarray, end_center: np.ndarray) -> dict[str, Any]:
    """Connect the borders of two blocks, along the line through their centers."""
    direction = end_center - start_center
    to_border = direction / np.max(np.abs(direction) / HALF_SIZE)
    (start_x, start_y), (end_x, end_y) = start_center + to_border, end_center - to_border
    return {
        **{"ax": start_x, "ay": start_y, "axref": "x", "ayref": "y", "x": end_x, "y": end_y},
        "text": "",
        "arrowhead": 2,
        "arrowwidth": 1.5,
        "arrowcolor": MUTED_COLOR,
    }
