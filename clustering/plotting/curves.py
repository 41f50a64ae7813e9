"""Line charts of losses and metrics during training."""

from itertools import groupby
from typing import Any

import numpy as np

from clustering.core.progress import MetricPoint
from clustering.metrics.names import RUN_METRICS
from clustering.plotting.style import (
    ACCENT_COLOR,
    FULL_HEIGHT,
    MUTED_COLOR,
    TOP_LEGEND,
    WARNING_COLOR,
    Figure,
    Trace,
    escape_html,
    get_color,
    make_axis,
    make_figure,
)

_PHASE_COLORS = (ACCENT_COLOR, WARNING_COLOR)  # Consecutive phases alternate.
_UNIT_TICK_RANGE = 8  # Over a smaller range, Plotly would put ticks between integers.
_MIN_SCORE_RANGE = 0.02  # A smaller range would magnify changes that mean nothing.
_SCORE_PADDING_FRACTION = 0.08
_MARKER_MARGIN_FRACTION = 0.04


def plot_curve(points: list[MetricPoint], height: int = 200) -> Figure:
    """Plot one curve, with a line for each training phase and a dashed line between phases."""
    phases = [list(group) for _, group in groupby(points, key=lambda point: point.phase)]
    traces = []
    legend_entries = []
    for index, phase_points in enumerate(phases):
        name = phase_points[0].phase
        color = _PHASE_COLORS[index % len(_PHASE_COLORS)]
        traces.append(_make_line(phase_points, name, color) | {"hovertemplate": "%{x}: %{y:.4g}"})
        if name:
            legend_entries.append(f'<span style="color:{color}">●</span> {name}')

    # With more phases than colors, a legend would be ambiguous.
    has_legend = 0 < len(legend_entries) <= len(_PHASE_COLORS)
    return make_figure(
        traces,
        height,
        **_make_axes(points),
        shapes=[_make_phase_boundary(phase_points[-1].x) for phase_points in phases[:-1]],
        dragmode=False,
        **(_make_title_legend(legend_entries) if has_legend else {}),
    )


def plot_overlaid_curves(points_by_run: dict[str, list[MetricPoint]]) -> Figure:
    """Plot the same curve of several runs, by run name.

    At least one run must have points, and all points must have the same `axis`.
    """
    traces = [
        _make_line(points, escape_html(run_name), get_color(index))
        for index, (run_name, points) in enumerate(points_by_run.items())
        if points
    ]
    all_points = [point for points in points_by_run.values() for point in points]
    return make_figure(
        traces,
        height=280,
        **_make_axes(all_points),
        showlegend=True,
        legend=TOP_LEGEND,
        dragmode=False,
    )


def _make_line(points: list[MetricPoint], name: str, color: str) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": [point.x for point in points],
        "y": [point.y for point in points],
        "line": {"color": color},
        "marker": {"size": 4 if len(points) > 1 else 9},
    }


def _make_phase_boundary(x: float) -> dict[str, Any]:
    line = {"color": MUTED_COLOR, "dash": "dash", "width": 1}
    return {"type": "line", "x0": x, "x1": x, "line": line, **FULL_HEIGHT}


def _make_title_legend(entries: list[str]) -> dict[str, Any]:
    """Return layout properties that show a one-line legend in the position of the title."""
    return {
        "title": {
            "text": "   ".join(entries),
            "font": {"size": 12},
            "x": 1,
            "xanchor": "right",
            "xref": "paper",
        },
        "margin": {"l": 8, "r": 8, "t": 24, "b": 8},
    }


def _make_axes(points: list[MetricPoint]) -> dict[str, Any]:
    """Return both axes, without impossible ticks such as round −1 or an ACC of 1.5."""
    x_values = [point.x for point in points]
    y_values = [point.y for point in points]
    is_score = points[0].curve.id in RUN_METRICS
    y_properties = _make_score_range(y_values) if is_score else _make_integer_ticks(y_values)
    return {
        "xaxis": make_axis(points[0].axis, **_make_integer_ticks(x_values)),
        "yaxis": make_axis(**y_properties),
    }


def _make_integer_ticks(values: list[float]) -> dict[str, Any]:
    """Return axis properties that put ticks only at the counts that `values` spans."""
    if np.ptp(values) < _UNIT_TICK_RANGE and not np.mod(values, 1).any():
        return {"tickvals": list(range(int(min(values)), int(max(values)) + 1))}
    return {}


def _make_score_range(values: list[float]) -> dict[str, Any]:
    """Return an axis range around scores, whose ticks stay within 0 to 1."""
    padding = max(_SCORE_PADDING_FRACTION * float(np.ptp(values)), _MIN_SCORE_RANGE / 2)
    lower = max(min(values) - padding, 0)
    upper = min(max(values) + padding, 1)
    marker_margin = _MARKER_MARGIN_FRACTION * (upper - lower)
    return {"range": [lower - marker_margin, upper + marker_margin]}
