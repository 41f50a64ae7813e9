"""The dialog of one sample: its original image, its metadata and its nearest neighbors."""

from collections.abc import Callable, Sequence

import numpy as np
import streamlit as st

from clustering.metrics.diagnostics import find_nearest_samples
from clustering.runs.cluster_names import format_cluster_title
from clustering.ui.components.sample_input import format_sample_id
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.embedding_view.originals import load_original
from clustering.ui.embedding_view.panel import ViewPanel
from clustering.ui.embedding_view.selection import SelectionStore
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.media import serve_bytes

NEIGHBOR_COUNT = 15
NEIGHBOR_SIZE = 64  # In CSS pixels, along the longer edge.
ENLARGED_THUMBNAIL_SIZE = 240


def render_sample_dialog(
    panels: Sequence[ViewPanel],
    store: SelectionStore,
    render_actions: Callable[[int], None] | None = None,
) -> None:
    """Open the dialog of the sample in `store.opened_id`, if there is one.

    Args:
        panels: The view's runs. The dialog describes the first that has the sample.
        store: The view's selection.
        render_actions: Renders further controls, given the sample's index in that run.
    """
    sample_id = store.opened_id.get()
    panel = next((panel for panel in panels if sample_id in panel.sample_ids), None)
    if sample_id is None or panel is None:
        return
    index = int(np.argmax(panel.sample_ids == sample_id))
    dataset = panel.result.dataset
    name = format_sample_id(dataset, index)
    title = f"Sample {name}" if dataset.names.dtype.kind in "iu" else name

    @st.dialog(escape_markdown(title), width="large", on_dismiss=store.opened_id.clear)
    @display_errors()
    def render_content() -> None:
        if dataset.is_images:
            image_column, detail_column = st.columns(2, gap="medium")
            with image_column:
                _render_image(panel, index)
        else:
            detail_column = st.container()
        with detail_column:
            _render_metadata(panels, sample_id)
            if render_actions is not None:
                render_actions(index)
            _render_neighbors(panel, index, store, title)

    render_content()


def _render_image(panel: ViewPanel, index: int) -> None:
    dataset = panel.result.dataset
    original = load_original(panel.run, dataset, index)
    if original is not None:
        url = serve_bytes(original.content, original.media_type, "original_image")
        st.html(
            f'<img class="cl-original" src="{url}" alt="The original image">'
            f'<a class="cl-original-link" href="{url}" target="_blank">'
            "Open at full resolution in a new tab</a>"
        )
        return
    Thumbnails(dataset).render([index], size=ENLARGED_THUMBNAIL_SIZE)
    if dataset.names.dtype.kind == "U":
        st.caption("The original file is unavailable or has changed, so this is the thumbnail.")


def _render_metadata(panels: Sequence[ViewPanel], sample_id: int) -> None:
    """List the sample's cluster in each run that has it, its class, and the user's columns."""
    cluster_titles = []
    fields: dict[str, str | None] = {}
    for panel in reversed(panels):  # The first panel's fields take precedence.
        dataset = panel.result.dataset
        for index in np.flatnonzero(panel.sample_ids == sample_id).tolist():
            cluster_id = panel.result.cluster_labels[index]
            cluster_titles.append(format_cluster_title(panel.run.summary.cluster_names, cluster_id))
            columns = {name: values[index] for name, values in dataset.get_columns().items()}
            fields = {"Class": dataset.get_class_name(index), **columns}
    cluster_label = "Cluster" if len(cluster_titles) == 1 else "Cluster in each run"
    rows = [(cluster_label, ", ".join(reversed(cluster_titles))), *fields.items()]
    st.markdown(
        "  \n".join(
            f"**{escape_markdown(name)}** {escape_markdown(value)}" for name, value in rows if value
        )
    )


def _render_neighbors(panel: ViewPanel, index: int, store: SelectionStore, title: str) -> None:
    thumbnails = Thumbnails(panel.result.dataset)
    neighbor_indices = find_nearest_samples(panel.result.features, index, NEIGHBOR_COUNT)
    st.subheader("Nearest neighbors", anchor=False, help="In feature space, nearest first.")
    captions = thumbnails.get_class_captions(neighbor_indices)
    thumbnails.render(neighbor_indices, size=NEIGHBOR_SIZE, captions=captions)
    if st.button("Select it and its neighbors"):
        store.show_samples(panel.sample_ids[[index, *neighbor_indices]], f"nearest to {title}")
        store.opened_id.clear()
        st.rerun()
