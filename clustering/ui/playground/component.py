"""The component that shows the demos. Moving a control causes no request to the server."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import streamlit as st

from clustering.lessons.demos import load_demo, load_demo_bundle, select_options
from clustering.playground.demos.catalog import DEMOS
from clustering.ui.components.chart import CHART_ASSETS
from clustering.ui.components.dataset_selector import LAST_DATASET_QUERY
from clustering.ui.layout import Page
from clustering.ui.media import read_package_text, serve_bytes

SCRIPT_NAMES = ("state.js", "controls.js", "renderers.js", "feature_maps.js", "stage.js", "main.js")
# The pages that the component links to, by URL path.
LINKED_PAGES = {"playground": Page.PLAYGROUND, "train": Page.TRAIN}


def render_playground() -> None:
    """Render the demo that the URL selects, and the tabs of the others."""
    _render_component("playground", DEMOS, is_preview=False)


def render_previews() -> None:
    """Render one card for each demo, with its main control and picture."""
    _render_component("playground_previews", DEMOS, is_preview=True)


def render_embedded_demo(
    name: str, settings: Mapping[str, Any], control_names: Sequence[str], key: str
) -> None:
    """Render one demo within another page, whose URL it does not change.

    Args:
        name: The demo.
        settings: The initial ID or value of some controls.
        control_names: The controls to show. Empty means all.
        key: Identifies the demo across reruns.
    """
    options = select_options(load_demo(name), settings)
    embedding = {
        "initialState": {control_name: option.id for control_name, option in options.items()},
        "controlNames": list(control_names or options),
    }
    _render_component(key, [name], is_preview=False, embedding=embedding)


def _render_component(
    key: str, names: Iterable[str], *, is_preview: bool, embedding: Mapping[str, Any] | None = None
) -> None:
    demos = [
        {
            "name": name,
            "title": DEMOS[name].title,
            "question": DEMOS[name].question,
            "url": serve_bytes(
                load_demo_bundle(name, is_preview=is_preview), "application/json", f"{key}.{name}"
            ),
        }
        for name in names
    ]
    component = st.components.v2.component(
        "playground",
        js=read_package_text("clustering.ui.components", "dom.js")
        + read_package_text(__package__, *SCRIPT_NAMES),
        css=read_package_text(__package__, "playground.css"),
        isolate_styles=False,
    )
    props = {
        "demos": demos,
        "isPreview": is_preview,
        "embedding": embedding,
        "plotlyUrl": CHART_ASSETS.get_required().plotly_url,
    }
    state = component(key=key, data=props, on_link_change=lambda: None)
    if state.get("link"):
        _follow_link(state["link"])


def _follow_link(link: Mapping[str, Any]) -> None:
    """Open a page within the session, which a browser's own navigation would end."""
    page = LINKED_PAGES[link["path"]]
    dataset_query = LAST_DATASET_QUERY.get() if page is Page.TRAIN else None
    st.switch_page(page.script, query_params=(dataset_query or {}) | link["query"])
