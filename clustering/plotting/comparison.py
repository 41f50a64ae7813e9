"""Figures that compare the clusters of several runs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from plotly.colors import hex_to_rgb

from clustering.metrics.matching import find_changed_samples
from clustering.plotting.embedding import (
    compute_axis_ranges,
    compute_marker_size,
    make_cluster_annotations,
)
from clustering.plotting.style import (
    GRID_COLOR,
    PALETTE,
    Figure,
    Trace,
    add_narrow_layout,
    escape_html,
    get_color,
    make_figure,
)

_MAX_COLUMN_COUNT = 3
_NARROW_ROW_HEIGHT = 280
_MAX_TITLE_LENGTHS = {1: 48, 2: 64, 3: 44}  # By column count.
_MAX_FLOW_COUNT = 400
_FLOW_OPACITY = 0.75
UNCHANGED_FLOW_COLOR = "rgba(140,140,140,0.45)"

# An axis that is drawn only as a border.
_BORDER_AXIS = {
    "showgrid": False,
    "zeroline": False,
    "showticklabels": False,
    "showline": True,
    "mirror": True,
    "linecolor": GRID_COLOR,
}


class ComparisonPanel(NamedTuple):
    """One run in a comparison.

    Attributes:
        name: The panel's title.
        embedding: Coordinates, shape (n_samples, 2).
        cluster_labels: Cluster index of each sample, shape (n_samples,).
        color_indices: Palette index by cluster ID, equal for matching clusters of different runs.
        cluster_names: Empty, or indexed by cluster ID.
    """

    name: str
    embedding: np.ndarray
    cluster_labels: np.ndarray
    color_indices: np.ndarray
    cluster_names: Sequence[str] = ()

    def select_samples(self, indices: np.ndarray) -> Self:
        """Return a panel with only the samples at `indices`."""
        return self._replace(
            embedding=self.embedding[indices],
            cluster_labels=self.cluster_labels[indices],
        )


class _Subplot(NamedTuple):
    """The axis names of one panel, and the fractions of the figure that it covers."""

    suffix: str
    x_domain: list[float]
    y_domain: list[float]

    @property
    def x_axis(self) -> str:
        return f"x{self.suffix}"

    @property
    def y_axis(self) -> str:
        return f"y{self.suffix}"


def plot_linked_embeddings(panels: Sequence[ComparisonPanel]) -> Figure:
    """Plot each run's embedding in a subplot. A marker's `customdata` is its index in its run."""
    column_count = 2 if len(panels) == 4 else min(_MAX_COLUMN_COUNT, len(panels))
    row_count = math.ceil(len(panels) / column_count)

    traces = []
    for index, panel in enumerate(panels):
        subplot = _locate_subplot(index, row_count, column_count)
        traces += _make_panel_traces(panel, subplot)

    row_height = 400 if column_count < _MAX_COLUMN_COUNT else 330
    cluster_annotations = [
        make_cluster_annotations(panel.embedding, panel.cluster_labels, panel.cluster_names)
        for panel in panels
    ]
    figure = make_figure(
        traces,
        dragmode="lasso",
        margin={"l": 2, "r": 2, "t": 26, "b": 2},
        # The zoom persists until an embedding changes.
        uirevision=str([compute_axis_ranges(panel.embedding) for panel in panels]),
        **_make_grid_layout(panels, cluster_annotations, column_count, row_height),
    )
    narrow_layout = _make_grid_layout(panels, cluster_annotations, 1, _NARROW_ROW_HEIGHT)
    return add_narrow_layout(figure, **narrow_layout)


def plot_cluster_flows(source_panel: ComparisonPanel, target_panel: ComparisonPanel) -> Figure:
    """Plot a Sankey diagram of the samples' clusters in two panels with the same samples.

    A link's `customdata` is `source_cluster * target_cluster_count + target_cluster`. Its width is
    the square root of its sample count, and it is gray if it joins clusters that are matched
    between these two runs.
    """
    source_cluster_count = len(source_panel.color_indices)
    target_cluster_count = len(target_panel.color_indices)
    sample_pair_ids = (
        source_panel.cluster_labels * target_cluster_count + target_panel.cluster_labels
    )
    has_changed = find_changed_samples(source_panel.cluster_labels, target_panel.cluster_labels)
    changed_pair_ids = set(sample_pair_ids[has_changed].tolist())
    pair_ids, sample_counts = np.unique(sample_pair_ids, return_counts=True)
    largest = np.argsort(-sample_counts, kind="stable")[:_MAX_FLOW_COUNT]
    pair_ids = pair_ids[largest]
    sample_counts = sample_counts[largest]
    source_clusters, target_clusters = np.divmod(pair_ids, target_cluster_count)

    link_colors = [
        _get_link_color(source_panel.color_indices[source])
        if pair_id in changed_pair_ids
        else UNCHANGED_FLOW_COLOR
        for pair_id, source in zip(pair_ids, source_clusters, strict=True)
    ]
    links = {
        "source": source_clusters.tolist(),
        "target": (target_clusters + source_cluster_count).tolist(),
        "value": np.sqrt(sample_counts).tolist(),
        "label": [f"{count:,} samples" for count in sample_counts],
        "color": link_colors,
        "customdata": pair_ids.tolist(),
        "hovertemplate": "%{label}, from %{source.label} to %{target.label}<extra></extra>",
    }
    node_labels = [
        _format_cluster_label(panel, cluster)
        for panel in (source_panel, target_panel)
        for cluster in range(len(panel.color_indices))
    ]
    node_color_indices = [*source_panel.color_indices, *target_panel.color_indices]
    nodes = {
        "label": node_labels,
        "color": [get_color(index) for index in node_color_indices],
        "line": {"width": 0},
        "pad": 6,
        "hoverinfo": "skip",
    }
    sankey = {
        "type": "sankey",
        "node": nodes,
        "link": links,
        "arrangement": "fixed",
        "textfont": {"shadow": "none"},
    }
    return make_figure([sankey], height=520)


def _make_grid_layout(
    panels: Sequence[ComparisonPanel],
    cluster_annotations: Sequence[list[dict[str, Any]]],
    column_count: int,
    row_height: int,
) -> dict[str, Any]:
    """Return the height, axes and annotations that arrange the panels in `column_count` columns."""
    row_count = math.ceil(len(panels) / column_count)
    layout: dict[str, Any] = {"height": row_count * row_height, "annotations": []}
    for index, (panel, annotations) in enumerate(zip(panels, cluster_annotations, strict=True)):
        subplot = _locate_subplot(index, row_count, column_count)
        axis_references = {"xref": subplot.x_axis, "yref": subplot.y_axis}
        layout["annotations"] += [
            _make_panel_title(panel.name, subplot, _MAX_TITLE_LENGTHS[column_count]),
            *(annotation | axis_references for annotation in annotations),
        ]
        layout |= _make_panel_axes(panel, subplot)
    return layout


def _locate_subplot(index: int, row_count: int, column_count: int) -> _Subplot:
    row, column = divmod(index, column_count)
    top = 1 - row / row_count
    return _Subplot(
        suffix=str(index + 1) if index else "",  # Plotly names axes x, x2, x3 and so on.
        x_domain=[(column + 0.01) / column_count, (column + 0.99) / column_count],
        y_domain=[top - 0.99 / row_count, top - 0.08 / row_count],  # The title goes above.
    )


def _make_panel_traces(panel: ComparisonPanel, subplot: _Subplot) -> list[Trace]:
    """Build one trace for each color."""
    sample_colors = panel.color_indices[panel.cluster_labels] % len(PALETTE)
    marker_size = 0.8 * compute_marker_size(len(sample_colors))
    traces = []
    for color_index in np.unique(sample_colors):
        indices = np.flatnonzero(sample_colors == color_index)
        x, y = panel.embedding[indices].T
        trace = {
            "type": "scatter",
            "mode": "markers",
            "x": x,
            "y": y,
            "xaxis": subplot.x_axis,
            "yaxis": subplot.y_axis,
            "customdata": indices,
            "marker": {"color": get_color(color_index), "size": marker_size},
            "hoverinfo": "none",
        }
        traces.append(trace)
    return traces


def _make_panel_axes(panel: ComparisonPanel, subplot: _Subplot) -> dict[str, Any]:
    x_range, y_range = compute_axis_ranges(panel.embedding)
    return {
        f"xaxis{subplot.suffix}": {
            **_BORDER_AXIS,
            "range": x_range,
            "domain": subplot.x_domain,
            "anchor": subplot.y_axis,
        },
        f"yaxis{subplot.suffix}": {
            **_BORDER_AXIS,
            "range": y_range,
            "domain": subplot.y_domain,
            "anchor": subplot.x_axis,
            "scaleanchor": subplot.x_axis,
        },
    }


def _make_panel_title(name: str, subplot: _Subplot, max_length: int) -> dict[str, Any]:
    if len(name) > max_length:  # Keep the end, which is what distinguishes similar names.
        name = f"{name[: max_length // 2 - 1]}…{name[-(max_length // 2) :]}"
    return {
        "text": escape_html(name),
        "font": {"weight": 600},
        "x": subplot.x_domain[0],
        "y": subplot.y_domain[1],
        "xref": "paper",
        "yref": "paper",
        "xanchor": "left",
        "yanchor": "bottom",
        "showarrow": False,
    }


def _format_cluster_label(panel: ComparisonPanel, cluster: int) -> str:
    name = panel.cluster_names[cluster] if cluster < len(panel.cluster_names) else ""
    return escape_html(f"{cluster} {name}".strip())


def _get_link_color(source_color_index: int) -> str:
    red, green, blue = hex_to_rgb(get_color(source_color_index))
    return f"rgba({red},{green},{blue},{_FLOW_OPACITY})"
