"""The contact sheet or the embedding, with the selected samples beside it."""

from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st

from clustering.metrics.diagnostics import sort_by_centroid_distance
from clustering.runs.edit_draft import RenameEdit
from clustering.ui.components.sample_input import find_sample_index, format_sample_id
from clustering.ui.embedding_view.galleries import render_contact_sheet, render_selection_grid
from clustering.ui.embedding_view.panel import ViewPanel
from clustering.ui.embedding_view.plot import EMBEDDING_HINT
from clustering.ui.embedding_view.sample_dialog import render_sample_dialog
from clustering.ui.embedding_view.selection import SelectionStore, get_selection_store
from clustering.ui.explore.clusters_tab import describe_majority_class
from clustering.ui.explore.colorings import EMBEDDING_HEIGHT
from clustering.ui.explore.edit_controls import render_move_controls
from clustering.ui.explore.edit_session import EditSession
from clustering.ui.explore.embedding_panel import render_embedding_panel
from clustering.ui.explore.search import render_search_input
from clustering.ui.explore.views import View, ViewOptions
from clustering.ui.layout import display_errors
from clustering.ui.query_params import read_query_param, write_query_param
from clustering.ui.session import SessionVariable

STYLESHEET_PATH = Path(__file__).with_name("explore.css")
GRID_HEIGHT = EMBEDDING_HEIGHT - 96  # In pixels. Two rows of controls share the side panel.
MOVED_TITLE = "moved by Refine"

CONTACT_SHEET_HINT = (
    "Type a name for each cluster.\n\n"
    "Click images that are in the wrong cluster, and move them. "
    "Refine then applies your corrections to similar images.\n\n"
    "Double-click an image to open it."
)
PLAYBACK_HINT = "Press Play to watch the network learn. Hover over a point to see its sample."
HINTS = {View.CONTACT_SHEET: CONTACT_SHEET_HINT, View.PLAYBACK: PLAYBACK_HINT}

DISPLAYED_MOVED_INDICES = SessionVariable[list[int]]("displayed_moved_indices")


@st.fragment
@display_errors()
def render_main_view(session: EditSession, options: ViewOptions) -> None:
    """Render the view, the side panel and the open sample. A selection reruns only these."""
    store = get_selection_store(session.run.id)
    panel = ViewPanel.from_run(session.run, session.result)
    dataset = session.result.dataset
    read_query_param("item", store.opened_id, partial(find_sample_index, dataset), None)
    write_query_param("item", format_sample_id(dataset, store.opened_id.get()))
    _show_moved_samples(session, store)
    _update_listed_cluster(session, store)

    view_column, side_column = st.columns([7, 3], gap="small")
    with view_column, st.container(gap=None):
        if options.view == View.CONTACT_SHEET:
            _render_contact_sheet(session, panel, store)
        else:
            render_embedding_panel(session, options, store)
    with side_column, st.container(key="side_panel", gap="xsmall"):
        with st.container(gap="xsmall"):
            render_search_input(dataset, store)
        hint = HINTS.get(options.view, EMBEDDING_HINT)
        render_selection_grid([panel], store, "selection_grid", height=GRID_HEIGHT, hint=hint)
        selected_indices = store.get().selected_ids
        if len(selected_indices) > 0:
            with st.container(key="selection_actions"):
                render_move_controls(session, selected_indices, store.remove_selected_samples)

    def render_sample_actions(index: int) -> None:
        render_move_controls(session, np.array([index]), store.opened_id.clear, key="move_sample")

    render_sample_dialog([panel], store, render_sample_actions)


def _render_contact_sheet(session: EditSession, panel: ViewPanel, store: SelectionStore) -> None:
    def describe_cluster(member_indices: np.ndarray) -> str:
        majority_class = describe_majority_class(session.result, member_indices)
        return " · ".join(filter(None, [f"{len(member_indices):,} samples", majority_class]))

    @display_errors()
    def rename_clusters(names: dict[int, str]) -> None:
        for cluster_id, name in names.items():
            session.append_edit(RenameEdit(cluster_id=cluster_id, name=name))
        st.rerun()  # The whole page shows the names.

    render_contact_sheet(
        panel,
        store,
        "contact_sheet",
        height=EMBEDDING_HEIGHT,
        describe_cluster=describe_cluster,
        on_rename=rename_clusters,
    )


def _show_moved_samples(session: EditSession, store: SelectionStore) -> None:
    """List the samples that a Refine has just moved, and remove them once it is undone."""
    variable = DISPLAYED_MOVED_INDICES.with_scope(store.scope)
    moved_indices = session.moved_indices.tolist()
    if moved_indices == variable.get([]):
        return
    variable.set(moved_indices)
    if moved_indices or store.get().title == MOVED_TITLE:
        store.show_samples(moved_indices, MOVED_TITLE)


def _update_listed_cluster(session: EditSession, store: SelectionStore) -> None:
    """If the grid lists a cluster that an edit has changed, list its current members."""
    selection = store.get()
    if selection.cluster_id is None:
        return
    members = np.flatnonzero(session.result.cluster_labels == selection.cluster_id)
    if len(members) == 0:
        store.show_samples([])
    elif not np.array_equal(members, np.sort(selection.listed_ids)):
        members = sort_by_centroid_distance(session.result.features, members)[::-1]
        store.show_samples(members, selection.title, selection.cluster_id)
