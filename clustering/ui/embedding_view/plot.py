"""An embedding plot whose points turn into thumbnails as the user zooms in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clustering.plotting.marker_layer import extract_marker_layer, select_representatives
from clustering.plotting.style import Figure
from clustering.ui.components.chart import build_chart_props, read_chart_script
from clustering.ui.embedding_view.panel import ViewPanel, mount_view_component
from clustering.ui.embedding_view.selection import SelectionStore
from clustering.ui.media import read_package_text, serve_float64_array, serve_int32_array
from clustering.ui.session import make_key

EMBEDDING_HINT = (
    "Scroll to zoom in on the samples.\n\n"
    "Drag a lasso to list them here.\n\n"
    "Click a sample to open it, with its nearest neighbors.\n\n"
    "Double-click to zoom out and clear the selection."
)


def render_embedding_plot(
    figure: Figure,
    panels: Sequence[ViewPanel],
    store: SelectionStore,
    key: str,
    *,
    aria_label: str,
    can_scroll_zoom: bool = True,
    cut_preview: Mapping[str, Any] | None = None,
) -> None:
    """Render `figure`, in which a lasso lists samples in the grid and a click opens one.

    Args:
        figure: An embedding plot with one subplot for each panel, and all samples in each.
        panels: The plotted runs.
        store: The selection, which the plot highlights.
        key: Identifies the plot across reruns.
        aria_label: The plot's accessible name.
        can_scroll_zoom: Whether the mouse wheel zooms the plot instead of scrolling the page.
        cut_preview: The props with which the K slider recolors the plot; see k_slider.py.
    """
    representatives = [
        _select_panel_representatives(figure, index, panel) for index, panel in enumerate(panels)
    ]
    figure, layer = extract_marker_layer(figure)
    markers = {
        "positionsUrl": serve_float64_array(layer.positions, make_key(key, "positions")),
        "sampleIndicesUrl": serve_int32_array(layer.sample_indices, make_key(key, "indices")),
        "colorIndicesUrl": serve_int32_array(layer.color_indices, make_key(key, "colors")),
        "colors": layer.colors,
        "traceLengths": layer.trace_lengths,
        "representatives": representatives,
    }
    props = build_chart_props(figure, aria_label, emits_events=True) | {
        "markers": markers,
        "cutPreview": cut_preview,
        "canScrollZoom": can_scroll_zoom,
    }
    script = read_chart_script() + read_package_text(
        __package__, "selection.js", "placement.js", "markers.js", "zoom.js", "plot.js"
    )
    mount_view_component("embedding_plot", script, props, panels=panels, store=store, key=key)


def _select_panel_representatives(figure: Figure, index: int, panel: ViewPanel) -> list[int]:
    """Select them by the plotted coordinates, which need not be the run's own embedding."""
    x_axis = f"x{index + 1}" if index else "x"
    embedding = np.empty((len(panel.sample_ids), 2))
    for trace in figure["data"]:
        if trace.get("xaxis", "x") == x_axis:
            embedding[trace["customdata"]] = np.column_stack([trace["x"], trace["y"]])
    return select_representatives(embedding, panel.result.cluster_labels).tolist()
