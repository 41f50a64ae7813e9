"""The grid of the selected samples, and the contact sheet of a run's clusters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from clustering.metrics.diagnostics import sort_by_centroid_distance
from clustering.runs.cluster_names import MAX_NAME_LENGTH
from clustering.ui.embedding_view.panel import ViewPanel, mount_view_component
from clustering.ui.embedding_view.selection import SelectionStore
from clustering.ui.media import read_package_text, serve_int32_array
from clustering.ui.session import make_key


def render_selection_grid(
    panels: Sequence[ViewPanel], store: SelectionStore, key: str, *, height: int, hint: str
) -> None:
    """Render the samples that `store` lists, or else the text `hint`. `height` is in pixels."""
    props = {"height": height, "hint": hint}
    script = _read_gallery_script("grid.js")
    mount_view_component("selection_grid", script, props, panels=panels, store=store, key=key)


def render_contact_sheet(
    panel: ViewPanel,
    store: SelectionStore,
    key: str,
    *,
    height: int,
    describe_cluster: Callable[[np.ndarray], str],
    on_rename: Callable[[dict[int, str]], None],
) -> None:
    """Render a row for each cluster: its name, and its members from most to least typical.

    Args:
        panel: The run, from `ViewPanel.from_run`.
        store: The selection, in which a click checks a sample.
        key: Identifies the sheet across reruns.
        height: In pixels. The rows scroll.
        describe_cluster: Returns the text below a name, given the indices of the members.
        on_rename: Called with the typed names, by cluster ID.
    """
    result = panel.result
    cluster_ids, sizes = np.unique(result.cluster_labels, return_counts=True)
    members_by_cluster = [
        sort_by_centroid_distance(result.features, members)
        for members in np.split(np.argsort(result.cluster_labels), sizes.cumsum()[:-1])
    ]
    props = {
        "height": height,
        "maxNameLength": MAX_NAME_LENGTH,
        "orderUrl": serve_int32_array(np.concatenate(members_by_cluster), make_key(key, "order")),
        "rows": [
            {
                "clusterId": cluster_id,
                "size": len(members),
                "description": describe_cluster(members),
            }
            for cluster_id, members in zip(cluster_ids.tolist(), members_by_cluster, strict=True)
        ],
    }

    def apply_names(event: Mapping[str, Any]) -> None:
        if names := event.get("names"):
            on_rename({int(index): name[:MAX_NAME_LENGTH] for index, name in names.items()})

    mount_view_component(
        "contact_sheet",
        _read_gallery_script("contact_sheet.js"),
        props,
        panels=[panel],
        store=store,
        key=key,
        on_event=apply_names,
    )


def _read_gallery_script(file_name: str) -> str:
    shared_script = read_package_text(
        "clustering.ui.components", "dom.js", "samples.js", "tooltip.js"
    )
    return shared_script + read_package_text(__package__, "selection.js", "gallery.js", file_name)
