"""A Plotly chart component.

`st.plotly_chart` rebuilds its chart and WebGL context whenever the figure changes. It also cannot
show an image on hover, or report a click on a heatmap. chart.js updates in place and does both.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import plotly
import streamlit as st
from plotly.offline import get_plotlyjs

from clustering.artifacts.types import Playback
from clustering.plotting.serialization import serialize_figure
from clustering.plotting.style import Figure
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.media import read_package_text, serve_bytes, serve_int32_array
from clustering.ui.session import SessionVariable

CHART_SCRIPTS = (
    "dom.js",
    "samples.js",
    "tooltip.js",
    "playback.js",
    "points.js",
    "canvas_plot.js",
    "chart.js",
)
PLAYER_HEIGHT = 44  # In CSS pixels, as for .cl-player in style.css.
PLAYBACK_DECIMALS = 3

# Plotly's mode bar buttons for each value of a figure's `dragmode`.
SELECTION_TOOLS = {"lasso": ["lasso2d", "select2d"], "select": ["select2d"]}


@dataclass(frozen=True)
class ChartEvent:
    """A user's action on a chart. Exactly one attribute is not None.

    Attributes:
        selected_indices: The samples in a lasso or box selection. Empty if it was cleared.
        clicked_index: The `customdata` of the clicked point, which is usually a sample index.
        cell: The row and column of the clicked heatmap cell.
    """

    selected_indices: list[int] | None = None
    clicked_index: int | None = None
    cell: tuple[int, int] | None = None

    @classmethod
    def from_payload(cls, payload: Mapping[str, Any]) -> Self:
        """Convert the object that chart.js sends."""
        cell = payload.get("cell")
        return cls(
            selected_indices=payload.get("selectedIndices"),
            clicked_index=payload.get("clickedIndex"),
            cell=None if cell is None else tuple(cell),
        )


class ChartAssets(NamedTuple):
    """The registered component, and the URL from which it loads plotly.js."""

    component: Callable[..., object]
    plotly_url: str


CHART_ASSETS = SessionVariable[ChartAssets]("chart_assets")


@cache
def _read_plotly_js() -> bytes:
    return get_plotlyjs().encode()


def read_chart_script() -> str:
    """Return the JavaScript that defines `renderChart`, without a default export."""
    return read_package_text(__package__, *CHART_SCRIPTS)


def register_chart_assets() -> None:
    """Register the component and serve Plotly's bundled plotly.js. Call this once per page run."""
    script = f"{read_chart_script()}export default renderChart;"
    component = st.components.v2.component("chart", js=script, isolate_styles=False)
    plotly_url = serve_bytes(
        _read_plotly_js(), "text/javascript", "plotly", content_id=plotly.__version__
    )
    CHART_ASSETS.set(ChartAssets(component, plotly_url))


def build_chart_props(figure: Figure, aria_label: str, *, emits_events: bool) -> dict[str, Any]:
    """Return the `props` with which chart.js draws `figure`."""
    layout = figure["layout"]
    selection_tools = SELECTION_TOOLS.get(layout.get("dragmode", ""), [])
    return {
        "figure": serialize_figure(figure),
        "height": layout["height"],
        "narrowHeight": layout.get("meta", {}).get("narrowLayout", {}).get("height"),
        "isCanvasPlot": layout.get("meta", {}).get("isCanvasPlot", False),
        "ariaLabel": aria_label,
        "plotlyUrl": CHART_ASSETS.get_required().plotly_url,
        "emitsEvents": emits_events,
        "selectionTools": selection_tools if emits_events else [],
    }


def render_chart(
    figure: Figure,
    key: str,
    caption: str = "",
    *,
    aria_label: str = "",
    thumbnails: Thumbnails | None = None,
    cluster_labels: np.ndarray | None = None,
    on_event: Callable[[ChartEvent], None] | None = None,
    playback: Playback | None = None,
) -> None:
    """Render a figure and its caption.

    Args:
        figure: A figure from `clustering.plotting`. A point's `customdata` is its sample index.
        key: Identifies the chart across reruns.
        caption: Markdown that explains how to read the figure.
        aria_label: The chart's accessible name. The default is `caption`.
        thumbnails: If set, hovering over a point shows the sample's image and class.
        cluster_labels: If set, the tooltip also shows the cluster. Shape (n_samples,).
        on_event: Called before the rerun that follows a click or a selection.
        playback: If set, adds controls that animate the points through these frames.
    """
    props = build_chart_props(
        figure, aria_label or caption or key, emits_events=on_event is not None
    )
    height = props["height"]
    if thumbnails is not None:
        props["tooltip"] = thumbnails.serve_samples()
        if cluster_labels is not None:
            props["tooltip"]["clusterLabelsUrl"] = serve_int32_array(cluster_labels, key)
    if playback is not None:
        props["playback"] = {
            "frames": playback.frames.astype(float).round(PLAYBACK_DECIMALS).tolist(),
            "names": playback.names.tolist(),
        }
        height += PLAYER_HEIGHT

    def dispatch_event() -> None:
        payload = SessionVariable[Mapping[str, Any]](key).get_required().get("action")
        if on_event is not None and payload:
            on_event(ChartEvent.from_payload(payload))

    CHART_ASSETS.get_required().component(
        key=key,
        data=props,
        height=height if props["narrowHeight"] is None else "content",
        on_action_change=dispatch_event,
    )
    if caption:
        st.caption(caption)
