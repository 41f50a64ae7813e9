"""One run as the embedding view and its galleries show it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import streamlit as st

from clustering.plotting.style import PALETTE
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.embedding_view.selection import SelectionStore
from clustering.ui.media import read_package_text, serve_int32_array
from clustering.ui.session import SessionVariable, make_key


@dataclass(frozen=True, eq=False)
class ViewPanel:
    """A run with the IDs and colors of its samples.

    Attributes:
        sample_ids: An ID that a sample has in every panel of the view, shape (n_samples,).
        color_indices: The palette index of each sample's cluster, shape (n_samples,).
    """

    run: Run
    result: RunResult
    sample_ids: np.ndarray
    color_indices: np.ndarray

    @classmethod
    def from_run(cls, run: Run, result: RunResult) -> Self:
        """Return the only panel of a view, in which a sample's ID is its index."""
        return cls(run, result, np.arange(len(result.dataset)), result.cluster_labels)

    def serve_props(self, key: str) -> dict[str, Any]:
        """Return the props that `loadPanel` in selection.js takes."""
        arrays = {
            "sampleIdsUrl": self.sample_ids,
            "colorIndicesUrl": self.color_indices % len(PALETTE),
            "clusterLabelsUrl": self.result.cluster_labels,
            "isLabeledUrl": self.result.is_labeled,
        }
        urls = {
            name: serve_int32_array(values, make_key(key, self.run.id, name))
            for name, values in arrays.items()
            if values is not None
        }
        source = Thumbnails(self.result.dataset).serve_samples()
        return source | urls | {"clusterNames": self.run.summary.cluster_names}


def mount_view_component(
    name: str,
    script: str,
    props: Mapping[str, Any],
    *,
    panels: Sequence[ViewPanel],
    store: SelectionStore,
    key: str,
    on_event: Callable[[Mapping[str, Any]], None] | None = None,
) -> None:
    """Render a component that shows `panels`, and shares the selection in `store`.

    Args:
        name: The component's name, which must be unique to `script`.
        script: The JavaScript module.
        props: The component's own data.
        panels: The runs whose samples it shows.
        store: Receives each change of the selection.
        key: Identifies the component across reruns.
        on_event: Called with each event, after the selection has been stored.
    """

    def dispatch_event() -> None:
        event = SessionVariable[Mapping[str, Any]](key).get_required().get("action")
        if event:
            store.apply_event(event)
            if on_event is not None:
                on_event(event)

    stylesheet = read_package_text(__package__, "view.css")
    component = st.components.v2.component(name, js=script, css=stylesheet, isolate_styles=False)
    shared_props = {
        "panels": [panel.serve_props(key) for panel in panels],
        "selection": store.serve_props(),
        "palette": PALETTE,
    }
    component(key=key, data={**props, **shared_props}, on_action_change=dispatch_event)
