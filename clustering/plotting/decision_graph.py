"""The three figures of density peak clustering. A marker's `customdata` is its sample index."""

from typing import Any

import numpy as np

from clustering.cluster.decision_graph import DecisionGraph, SlidingWindow
from clustering.plotting.style import (
    ACCENT_COLOR,
    FULL_HEIGHT,
    FULL_WIDTH,
    MUTED_COLOR,
    WARNING_COLOR,
    Figure,
    Trace,
    get_color,
    make_axis,
    make_figure,
    select_visible_points,
)

_MAX_CENTER_COUNT = 300
_GRID_SIZE = 70  # Of the other samples, one is drawn in each cell of this grid.
_MIN_RANK_COUNT = 40
_RANKS_BEYOND_WINDOW = 10
_MAX_GAMMA_MARKER_COUNT = 1500

# Fits the axis titles. With a smaller margin, Plotly lays the figure out twice.
_MARGIN = {"l": 70, "r": 8, "t": 8, "b": 52}
_THRESHOLD_LINE = {"color": WARNING_COLOR, "dash": "dash", "width": 1.5}


def plot_decision_graph(
    graph: DecisionGraph, center_indices: np.ndarray, cluster_labels: np.ndarray, height: int
) -> Figure:
    """Plot δ against the density ρ, with the centers in their clusters' colors."""
    # In ranking order, the sample with the largest γ represents its grid cell.
    ranked_points = np.column_stack([graph.density, graph.delta])[graph.ranking]
    visible_indices = graph.ranking[select_visible_points(ranked_points, _GRID_SIZE)]
    samples = _make_scatter(
        graph.density[visible_indices],
        graph.delta[visible_indices],
        visible_indices,
        _make_sample_marker(),
    )
    return make_figure(
        [samples, make_center_trace(graph, center_indices, cluster_labels)],
        height,
        xaxis=make_axis("Density ρ", range=_compute_range(graph.density)),
        yaxis=make_axis("Distance to a denser sample δ", range=_compute_range(graph.delta)),
        dragmode="select",
        margin=_MARGIN | {"t": 28},  # The toolbar would otherwise cover the first center.
    )


def make_center_trace(
    graph: DecisionGraph, center_indices: np.ndarray, cluster_labels: np.ndarray
) -> Trace:
    """Return the decision graph's trace of the centers."""
    indices = center_indices[:_MAX_CENTER_COUNT]
    marker = _make_center_marker(cluster_labels[indices])
    return _make_scatter(graph.density[indices], graph.delta[indices], indices, marker)


def plot_sorted_gamma(
    graph: DecisionGraph,
    center_indices: np.ndarray,
    cluster_labels: np.ndarray,
    window: SlidingWindow | None,
    height: int,
    *,
    min_rank_count: int = _MIN_RANK_COUNT,
) -> Figure:
    """Plot the largest values of γ in ascending order, with the window and its threshold."""
    rank_count = max(min_rank_count, 2 * len(center_indices))
    if window is not None:
        rank_count = max(rank_count, window.last_rank + _RANKS_BEYOND_WINDOW)
    top_indices = graph.ranking[:rank_count]
    top_indices = top_indices[graph.gamma[top_indices] > 0]  # The axis is logarithmic.

    ranks = _subsample_ranks(len(top_indices))
    indices = top_indices[ranks - 1]
    is_center = np.isin(indices, center_indices)
    traces = [
        _make_scatter(ranks[mask], graph.gamma[indices[mask]], indices[mask], marker)
        for mask, marker in [
            (~is_center, _make_sample_marker()),
            (is_center, _make_center_marker(cluster_labels[indices[is_center]])),
        ]
    ]
    return make_figure(
        traces,
        height,
        xaxis=make_axis("Rank (1 is the largest γ)", autorange="reversed"),
        yaxis=make_axis("γ = ρ · δ, normalized", type="log", dtick=1),
        shapes=[] if window is None else _make_window_shapes(window),
        dragmode=False,
        margin=_MARGIN,
    )


def plot_entropy_curve(graph: DecisionGraph, height: int) -> Figure:
    """Plot the entropy against the cutoff d_c, marking the minimum and the cutoff in use."""
    hover_template = "d<sub>c</sub> %{x:.3g}, entropy %{y:.4f}<extra></extra>"
    curve = {
        "type": "scatter",
        "mode": "lines",
        "x": graph.candidate_cutoffs,
        "y": graph.entropies,
        "line": {"color": ACCENT_COLOR},
        "hovertemplate": hover_template,
    }
    minimum_index = graph.entropies.argmin()
    minimum = {
        "type": "scatter",
        "mode": "markers",
        "x": graph.candidate_cutoffs[[minimum_index]],
        "y": graph.entropies[[minimum_index]],
        "marker": {"color": ACCENT_COLOR, "size": 10},
        "hovertemplate": hover_template,
    }
    cutoff_line = {
        "type": "line",
        "x0": graph.cutoff,
        "x1": graph.cutoff,
        "line": _THRESHOLD_LINE,
        **FULL_HEIGHT,
    }
    x_axis = make_axis(type="log", dtick=1)
    x_axis["title"]["text"] = "Cutoff d<sub>c</sub>"  # Markup, which make_axis would escape.
    return make_figure(
        [curve, minimum],
        height,
        xaxis=x_axis,
        yaxis=make_axis("Entropy of the densities"),
        shapes=[cutoff_line],
        dragmode=False,
    )


def _subsample_ranks(rank_count: int) -> np.ndarray:
    """Return log-spaced ranks from 1 to `rank_count`, which include all of the first ones."""
    if rank_count == 0:
        return np.zeros(0, dtype=int)
    return np.unique(np.geomspace(1, rank_count, _MAX_GAMMA_MARKER_COUNT).round().astype(int))


def _make_window_shapes(window: SlidingWindow) -> list[dict[str, Any]]:
    # The window counts ranks from 0, and the axis from 1.
    band = {
        "type": "rect",
        "x0": window.first_rank + 0.5,
        "x1": window.last_rank + 1.5,
        "fillcolor": ACCENT_COLOR,
        "opacity": 0.2,
        "line": {"width": 0},
        **FULL_HEIGHT,
    }
    threshold_line = {
        "type": "line",
        "y0": window.threshold,
        "y1": window.threshold,
        "line": _THRESHOLD_LINE,
        **FULL_WIDTH,
    }
    return [band, threshold_line]


def _compute_range(values: np.ndarray) -> list[float]:
    """Return a padded axis range from 0 to the maximum."""
    maximum = values.max()
    return [-0.04 * maximum, 1.08 * maximum]


def _make_sample_marker() -> dict[str, Any]:
    return {"color": MUTED_COLOR, "size": 5}


def _make_center_marker(center_labels: np.ndarray) -> dict[str, Any]:
    return {
        "color": [get_color(label) for label in center_labels],
        "size": 11,
        "line": {"color": "white", "width": 1},
    }


def _make_scatter(
    x: np.ndarray, y: np.ndarray, indices: np.ndarray, marker: dict[str, Any]
) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "customdata": indices,
        "marker": marker,
        "hoverinfo": "none",
    }
