"""The views of a run that the Explore page offers, and the controls that select one."""

from dataclasses import dataclass
from enum import StrEnum

import streamlit as st

from clustering.datasets.catalog import find_dataset_info
from clustering.manifold.settings import TSNESettings
from clustering.runs.run import Run
from clustering.ui.components.run_selector import load_cached_artifacts
from clustering.ui.components.settings_form import render_settings_form
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.explore.colorings import Coloring, get_coloring_label, list_colorings
from clustering.ui.explore.edit_session import EditSession
from clustering.ui.explore.k_slider import render_k_slider
from clustering.ui.session import SessionVariable, make_key

SELECTED_VIEW = SessionVariable[str]("view")
LAST_RUN_ID = SessionVariable[str]("last_explored_run")


class View(StrEnum):
    """The values of the `view` query parameter."""

    CONTACT_SHEET = "contact sheet"
    POINTS = "points"
    TSNE = "t-sne"
    PCA = "pca"
    PLAYBACK = "playback"


VIEW_LABELS = {
    View.CONTACT_SHEET: "Contact sheet",
    View.POINTS: "Points",
    View.TSNE: "t-SNE",
    View.PCA: "PCA",
    View.PLAYBACK: "Playback",
}


@dataclass(frozen=True)
class ViewOptions:
    """The values of the view controls. `tsne_settings` is set only for the t-SNE view."""

    view: View
    coloring: str = Coloring.CLUSTER
    tsne_settings: TSNESettings | None = None


def render_view_controls(session: EditSession) -> ViewOptions:
    """Render the row of controls above the view."""
    run = session.run
    views = _list_views(session)
    # Another run of the user's images opens on its contact sheet, unless it was just derived.
    if views[0] == View.CONTACT_SHEET and LAST_RUN_ID.get() not in (
        run.id,
        session.saved_run.info.parent_id or run.id,
    ):
        SELECTED_VIEW.set(View.CONTACT_SHEET)
    LAST_RUN_ID.set(run.id)

    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        view = render_choice(
            SELECTED_VIEW.key,
            st.segmented_control,
            "View",
            views,
            format_func=VIEW_LABELS.__getitem__,
            required=True,
            label_visibility="collapsed",
        )
        render_k_slider(session)
        if view == View.CONTACT_SHEET:
            return ViewOptions(view)
        coloring = render_choice(
            "colour",
            st.selectbox,
            "Color by",
            list_colorings(session.result),
            format_func=get_coloring_label,
            width=170,
        )
        tsne_settings = _render_tsne_controls(run) if view == View.TSNE else None
    return ViewOptions(view, coloring, tsne_settings)


def _list_views(session: EditSession) -> list[View]:
    """Return the run's views, the default first."""
    run = session.run
    views = [View.TSNE, View.PCA]
    if run.summary.tsne_settings is None:  # The stored embedding is the 2-D input itself.
        views.insert(0, View.POINTS)
    if load_cached_artifacts(run.directory).playback:
        views.append(View.PLAYBACK)
    is_named_dataset = find_dataset_info(run.config.dataset_source) is not None
    if session.result.dataset.is_images and not is_named_dataset:
        return [View.CONTACT_SHEET, *views]
    return [*views, View.CONTACT_SHEET]


def _render_tsne_controls(run: Run) -> TSNESettings:
    defaults = run.summary.tsne_settings or TSNESettings()
    with st.popover("Settings", icon=":material/tune:"):
        values = render_settings_form(defaults, make_key("tsne", run.id), column_count=1)
    return TSNESettings(**values)
