"""Redraw figures while a slider moves.

Streamlit reruns only when a slider is released, and a rerun takes about 0.2 s. slider_preview.js
instead fetches the figures for the slider's value from server/previews.py. The rerun then updates
the text, and sends figures that are already drawn.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import streamlit as st

from clustering.core.settings import Settings
from clustering.plotting.serialization import serialize_figure
from clustering.plotting.style import Figure
from clustering.server.config import get_server_config
from clustering.server.previews import PreviewSource, register_preview_source
from clustering.ui.components.settings_form import list_slider_stops
from clustering.ui.media import read_package_text
from clustering.ui.session import SessionVariable, make_key

PREVIEW_SOURCE = SessionVariable[PreviewSource]("preview_source")


class Preview(NamedTuple):
    """What a container shows for one value of its sliders, in the order of the page.

    Attributes:
        figures: Those of its first charts.
        image_lines: The HTML inside each of its lines of image grids.
    """

    figures: Sequence[Figure]
    image_lines: Sequence[str] = ()


def render_slider_preview[S: Settings](
    defaults: S, current: S, names: Collection[str], build_preview: Callable[[S], Preview], key: str
) -> None:
    """Make the figures follow the sliders. Call this after both, in their container.

    Args:
        defaults: The argument of the sliders' `render_settings_form`.
        current: The values for which the figures were rendered.
        names: The settings to follow. Those without a slider are ignored.
        build_preview: Computes the figures for other values. It cannot use Streamlit.
        key: Identifies the container across reruns.
    """
    if not get_server_config().has_preview_route:
        return
    stops = {}
    sliders = []
    for name in names:
        setting = defaults.describe_fields()[name]
        value = getattr(current, name)
        values = list_slider_stops(setting, getattr(defaults, name), value)
        if value in values:  # A value from the URL may lie between two stops.
            stops[name] = values
            position = {"index": values.index(value), "stopCount": len(values)}
            sliders.append({"name": name, "label": setting.label, **position})
    if not sliders:
        return

    def build_content(values: dict[str, float]) -> dict[str, Any]:
        figures, image_lines = build_preview(current.model_copy(update=values))
        return {"figures": list(map(serialize_figure, figures)), "imageLines": image_lines}

    source = PreviewSource(stops, build_content)
    PREVIEW_SOURCE.with_scope(key).set(source)
    script = read_package_text(__package__, "slider_preview.js")
    component = st.components.v2.component("slider_preview", js=script, isolate_styles=False)
    props = {"url": register_preview_source(source), "sliders": sliders}
    component(key=make_key("slider_preview", key), data=props)
