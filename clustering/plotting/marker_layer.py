"""Separate the markers of an embedding plot from its axes, legend and annotations.

The embedding view draws the markers on a canvas, together with the thumbnails. Plotly would need
WebGL for more than a few thousand, which takes a second to start without graphics acceleration.
"""

from typing import Any, NamedTuple

import numpy as np
from plotly.colors import sample_colorscale

from clustering.plotting.style import Figure, Trace, find_central_point

COLOR_SCALE_LEVEL_COUNT = 64
MAX_REPRESENTED_CLUSTER_COUNT = 200


class MarkerLayer(NamedTuple):
    """The markers of all traces of a figure, in drawing order.

    Attributes:
        positions: Data coordinates, shape (n_markers, 2).
        sample_indices: Each marker's `customdata`, shape (n_markers,).
        color_indices: Indices into `colors`, shape (n_markers,).
        colors: Each as "#rrggbb".
        trace_lengths: The number of markers of each trace.
    """

    positions: np.ndarray
    sample_indices: np.ndarray
    color_indices: np.ndarray
    colors: list[str]
    trace_lengths: list[int]


def extract_marker_layer(figure: Figure) -> tuple[Figure, MarkerLayer]:
    """Return `figure` with empty traces, which keep their legend entries, and its markers."""
    traces = figure["data"]
    colors: list[str] = []
    color_indices = []
    for trace in traces:
        trace_colors, trace_color_indices = _get_trace_colors(trace)
        color_indices.append(len(colors) + trace_color_indices)
        colors += trace_colors
    layer = MarkerLayer(
        positions=np.concatenate([np.column_stack([trace["x"], trace["y"]]) for trace in traces]),
        sample_indices=np.concatenate([trace["customdata"] for trace in traces]),
        color_indices=np.concatenate(color_indices),
        colors=colors,
        trace_lengths=[len(trace["x"]) for trace in traces],
    )
    return {"data": list(map(_remove_markers, traces)), "layout": figure["layout"]}, layer


def select_representatives(embedding: np.ndarray, cluster_labels: np.ndarray) -> np.ndarray:
    """Return the samples whose thumbnails an overview shows, in order of priority.

    These are the central sample of each cluster, from the largest cluster to the smallest, followed
    by the central samples of the first and last third of each cluster's longer axis.
    """
    cluster_ids, sizes = np.unique(cluster_labels, return_counts=True)
    central_indices = []
    outer_indices = []
    for cluster_id in cluster_ids[np.argsort(-sizes)][:MAX_REPRESENTED_CLUSTER_COUNT]:
        members = np.flatnonzero(cluster_labels == cluster_id)
        points = embedding[members]
        central_indices.append(members[find_central_point(points)])
        ordered_members = members[np.argsort(points[:, points.std(axis=0).argmax()])]
        for third in np.array_split(ordered_members, 3)[::2]:
            if len(third) > 0:
                outer_indices.append(third[find_central_point(embedding[third])])
    return np.array(central_indices + outer_indices)


def _get_trace_colors(trace: Trace) -> tuple[list[str], np.ndarray]:
    """Return the trace's distinct colors, and the index of each marker's color."""
    marker = trace["marker"]
    if "colorscale" not in marker:
        return [marker["color"]], np.zeros(len(trace["x"]), dtype=int)
    values = marker["color"]
    # Plotly gives equal values the color at the middle of the scale.
    value_range = np.ptp(values)
    fractions = (values - values.min()) / value_range if value_range else np.full(len(values), 0.5)
    levels = np.rint(fractions * (COLOR_SCALE_LEVEL_COUNT - 1)).astype(int)
    colors = sample_colorscale(marker["colorscale"], COLOR_SCALE_LEVEL_COUNT, colortype="tuple")
    return [f"#{bytes(round(255 * level) for level in rgb).hex()}" for rgb in colors], levels


def _remove_markers(trace: Trace) -> Trace:
    marker: dict[str, Any] = dict(trace["marker"])
    if "colorscale" in marker:  # The extremes determine the color bar.
        marker["color"] = [marker["color"].min(), marker["color"].max()]
    # A trace without any point would have no legend entry.
    no_points = {"x": [None, None], "y": [None, None], "customdata": []}
    return trace | no_points | {"type": "scatter", "marker": marker, "hoverinfo": "skip"}
