"""Scatter plots of a 2-D embedding. A marker's `customdata` is the index of its sample.

In every function, `embedding` has shape (n_samples, 2), and `height` is in pixels.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clustering.datasets.labels import NO_LABEL
from clustering.plotting.style import (
    ACCENT_COLOR,
    MUTED_COLOR,
    PALETTE,
    SLIM_COLOR_BAR,
    WARNING_COLOR,
    Figure,
    Trace,
    escape_html,
    find_central_point,
    get_color,
    make_figure,
    select_visible_points,
)

_MAX_ANNOTATION_COUNT = 40  # With more clusters, none is annotated.
_MAX_ANNOTATION_NAME_LENGTH = 24
_MAX_SVG_POINT_COUNT = 1000  # Larger plots use WebGL.
_PADDING_FRACTION = 0.04
# Points that are farther from the origin than this multiple of their extent need float64.
_MAX_FLOAT32_OFFSET = 1e3
_UNLABELED_NAME = "no label"


class _Series(NamedTuple):
    """The samples of one trace: a legend name, marker properties, and a mask over all samples."""

    name: str
    marker: dict[str, Any]
    mask: np.ndarray


def plot_clusters(
    embedding: np.ndarray,
    cluster_labels: np.ndarray,
    height: int,
    *,
    highlighted_indices: np.ndarray | None = None,
    cluster_names: Sequence[str] = (),
) -> Figure:
    """Color by cluster, and annotate each cluster so that color is not the only cue.

    `highlighted_indices` are drawn again with an outline.
    """
    annotations = make_cluster_annotations(embedding, cluster_labels, cluster_names)
    series = _group_by_color(cluster_labels)
    return _plot_series(embedding, series, height, highlighted_indices, annotations=annotations)


def plot_assignments(
    embedding: np.ndarray, cluster_labels: np.ndarray, center_indices: np.ndarray, height: int
) -> Figure:
    """Color by cluster, and outline the centers.

    This plot follows a slider, so it omits overlapping markers, and the app draws it without
    Plotly. It cannot be zoomed or selected on.
    """
    is_visible = np.zeros(len(cluster_labels), dtype=bool)
    is_visible[select_visible_points(embedding, grid_size=height // 2)] = True
    return _plot_series(
        embedding,
        _group_by_color(np.where(is_visible, cluster_labels, NO_LABEL)),
        height,
        center_indices,
        annotations=make_cluster_annotations(embedding, cluster_labels),
        meta={"isCanvasPlot": True},
    )


def plot_classes(
    embedding: np.ndarray,
    class_labels: np.ndarray,
    class_names: list[str],
    height: int,
    *,
    pass_count: int = 1,
) -> Figure:
    """Color by class, with a legend if every class has a distinct color.

    With `pass_count` above 1, random subsets of the classes are drawn in turn, so that the last
    class does not cover the others where they overlap.
    """
    has_legend = len(class_names) <= len(PALETTE)
    if has_legend:
        series = [
            _Series(name, {"color": get_color(label)}, class_labels == label)
            for label, name in enumerate(class_names)
        ]
    else:
        series = _group_by_color(class_labels)
    series.append(_Series(_UNLABELED_NAME, {"color": MUTED_COLOR}, class_labels == NO_LABEL))

    passes = np.random.default_rng(0).integers(pass_count, size=len(class_labels))
    interleaved = [
        _Series(name, marker, mask & (passes == pass_index))
        for pass_index in range(pass_count)
        for name, marker, mask in series
    ]
    return _plot_series(embedding, interleaved, height, showlegend=has_legend)


def plot_values(
    embedding: np.ndarray,
    values: np.ndarray,
    height: int,
) -> Figure:
    """Color by one number for each sample, on a continuous scale. NaN is gray."""
    is_finite = np.isfinite(values)
    scale = {"color": values[is_finite], "colorscale": "Viridis", "colorbar": SLIM_COLOR_BAR}
    series = [_Series("", {"color": MUTED_COLOR}, ~is_finite), _Series("value", scale, is_finite)]
    return _plot_series(embedding, series, height)


def plot_clustering_errors(
    embedding: np.ndarray,
    class_labels: np.ndarray,
    is_error: np.ndarray,
    height: int,
) -> Figure:
    """Color the samples as correct, as errors, or as unlabeled."""
    is_unlabeled = class_labels == NO_LABEL
    is_correct = ~is_error & ~is_unlabeled
    series = [
        _Series(_UNLABELED_NAME, {"color": MUTED_COLOR}, is_unlabeled),
        _Series(f"correct ({is_correct.sum():,})", {"color": ACCENT_COLOR}, is_correct),
        _Series(f"error ({is_error.sum():,})", {"color": WARNING_COLOR}, is_error),
    ]
    return _plot_series(embedding, series, height, showlegend=True)


def prepare_playback(figure: Figure, sample_indices: np.ndarray, frames: np.ndarray) -> Figure:
    """Return a copy of an embedding plot that the chart component can animate.

    Its axes cover every frame, and it has no annotations, since they would not move. A trace's
    `meta` holds its markers' indices within a frame.

    Args:
        figure: A plot of the subsample.
        sample_indices: The subsample's indices in the dataset, shape (n_subsample,).
        frames: The subsample's coordinates, shape (n_frames, n_subsample, 2).
    """
    traces = []
    for trace in figure["data"]:
        frame_indices = trace["customdata"]
        traces.append(
            trace | {"meta": frame_indices.tolist(), "customdata": sample_indices[frame_indices]}
        )

    x_range, y_range = compute_axis_ranges(frames.reshape(-1, 2))
    layout = dict(figure["layout"])
    layout["annotations"] = []
    layout["xaxis"] = layout["xaxis"] | {"range": x_range}
    layout["yaxis"] = layout["yaxis"] | {"range": y_range}
    return {"data": traces, "layout": layout}


def compute_axis_ranges(embedding: np.ndarray) -> list[list[float]]:
    """Return [x_range, y_range], which enclose the points with equal padding on all sides."""
    minimums = embedding.min(axis=0)
    maximums = embedding.max(axis=0)
    padding = _PADDING_FRACTION * float((maximums - minimums).max() or 1)
    return [
        [float(minimum) - padding, float(maximum) + padding]
        for minimum, maximum in zip(minimums, maximums, strict=True)
    ]


def compute_marker_size(n_samples: int) -> float:
    """Return a marker diameter in pixels that decreases with the number of samples."""
    return float(np.clip(40 / n_samples**0.27, 2, 12))


def make_cluster_annotations(
    embedding: np.ndarray, cluster_labels: np.ndarray, cluster_names: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Build a Plotly annotation with each cluster's index and name, at a central sample."""
    clusters = np.unique(cluster_labels)
    if len(clusters) > _MAX_ANNOTATION_COUNT:
        return []
    annotations = []
    for cluster in clusters:
        name = cluster_names[cluster][:_MAX_ANNOTATION_NAME_LENGTH] if cluster_names else ""
        points = embedding[cluster_labels == cluster]
        x, y = points[find_central_point(points)].tolist()
        annotations.append(
            {
                "text": escape_html(f"{cluster} {name}".strip()),
                "x": x,
                "y": y,
                "yshift": 14,
                "showarrow": False,
                "font": {"color": "#111", "size": 13, "weight": 600},
                "bgcolor": "rgba(255,255,255,0.92)",
                "borderpad": 1,
            }
        )
    return annotations


def _group_by_color(labels: np.ndarray) -> list[_Series]:
    """Return one series for each palette color, omitting unlabeled samples."""
    color_indices = np.where(labels == NO_LABEL, NO_LABEL, labels % len(PALETTE))
    return [
        _Series("", {"color": color}, color_indices == index) for index, color in enumerate(PALETTE)
    ]


def _plot_series(
    embedding: np.ndarray,
    series: list[_Series],
    height: int,
    highlighted_indices: np.ndarray | None = None,
    **layout: Any,
) -> Figure:
    embedding = _reduce_precision(embedding)
    marker_size = compute_marker_size(len(embedding))

    traces = []
    legend_names = set()
    for name, marker, mask in series:
        if not mask.any():
            continue
        legend = {
            "name": escape_html(name),
            "legendgroup": escape_html(name),
            "showlegend": name not in legend_names,
        }
        legend_names.add(name)
        indices = np.flatnonzero(mask)
        traces.append(_make_scatter(embedding, indices, marker | {"size": marker_size}) | legend)

    if highlighted_indices is not None and len(highlighted_indices) > 0:
        outline = {"color": "white", "size": marker_size + 4, "line": {"color": "#111", "width": 2}}
        traces.append(
            _make_scatter(embedding, highlighted_indices, outline) | {"showlegend": False}
        )

    x_range, y_range = compute_axis_ranges(embedding)
    return make_figure(
        traces,
        height,
        xaxis={"visible": False, "range": x_range},
        yaxis={"visible": False, "range": y_range, "scaleanchor": "x"},
        legend={"orientation": "h", "itemsizing": "constant", "y": 0, "yanchor": "top"},
        dragmode="lasso",
        margin={"l": 8, "r": 8, "t": 24, "b": 8},  # The top margin holds the toolbar.
        uirevision=str([x_range, y_range]),  # The zoom persists until the embedding changes.
        **layout,
    )


def _reduce_precision(embedding: np.ndarray) -> np.ndarray:
    """Convert to float32, which halves the transfer, unless that would merge distinct points."""
    extent = np.ptp(embedding, axis=0).max()
    is_near_origin = np.abs(embedding).max() < _MAX_FLOAT32_OFFSET * extent
    return embedding.astype(np.float32 if is_near_origin else np.float64)


def _make_scatter(embedding: np.ndarray, indices: np.ndarray, marker: dict[str, Any]) -> Trace:
    x, y = embedding[indices].T
    return {
        "type": "scattergl" if len(embedding) > _MAX_SVG_POINT_COUNT else "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "customdata": np.asarray(indices),
        "marker": marker,
        "hoverinfo": "none",
    }
