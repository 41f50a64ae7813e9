"""The tabs of the Explore page."""

from enum import StrEnum

from clustering.runs.serialization import FITTED_FILE
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.components.url_widgets import Tab, render_tabs
from clustering.ui.explore.classification_tab import has_test_scores, render_classification_tab
from clustering.ui.explore.clusters_tab import render_clusters_tab
from clustering.ui.explore.confusion_tab import find_groupings, render_confusion_tab
from clustering.ui.explore.data_quality_tab import render_data_quality_tab
from clustering.ui.explore.edit_session import EditSession
from clustering.ui.explore.export_tab import render_export_tab
from clustering.ui.explore.model_internals_tab import (
    has_model_internals,
    render_model_internals_tab,
)
from clustering.ui.explore.predict_tab import render_predict_tab
from clustering.ui.explore.run_details import render_run_details_tab


class ExploreTab(StrEnum):
    """The values of the `tab` query parameter."""

    CLUSTERS = "clusters"
    CONFUSION_MATRIX = "confusion matrix"
    CLASSIFICATION = "classification"
    DATA_QUALITY = "data quality"
    MODEL_INTERNALS = "model internals"
    PREDICT = "new images"
    EXPORT = "export"
    RUN_DETAILS = "this run"


def render_explore_tabs(session: EditSession, thumbnails: Thumbnails) -> None:
    """Render the tab bar and the open tab. A tab for which the run has no content is omitted."""
    run = session.run
    result = session.result
    groupings = find_groupings(result)
    tabs = [
        Tab(ExploreTab.CLUSTERS, "Clusters", lambda: render_clusters_tab(run, result)),
        Tab(
            ExploreTab.CONFUSION_MATRIX,
            "Confusion matrix",
            lambda: render_confusion_tab(run, result, groupings, thumbnails),
        ),
        Tab(
            ExploreTab.CLASSIFICATION,
            "Classification",
            lambda: render_classification_tab(run, result, thumbnails),
        ),
        Tab(
            ExploreTab.DATA_QUALITY,
            "Data quality",
            lambda: render_data_quality_tab(run, result, thumbnails),
        ),
        Tab(
            ExploreTab.MODEL_INTERNALS,
            "Model internals",
            lambda: render_model_internals_tab(run, thumbnails),
        ),
        Tab(ExploreTab.PREDICT, "New images", lambda: render_predict_tab(session)),
        Tab(ExploreTab.EXPORT, "Export", lambda: render_export_tab(session)),
        Tab(ExploreTab.RUN_DETAILS, "This run", lambda: render_run_details_tab(run, result)),
    ]
    has_content: dict[str, bool] = {
        ExploreTab.CONFUSION_MATRIX: bool(groupings),
        ExploreTab.CLASSIFICATION: has_test_scores(run, result),
        ExploreTab.MODEL_INTERNALS: has_model_internals(run),
        ExploreTab.PREDICT: FITTED_FILE in run.summary.optional_files,
    }
    render_tabs([tab for tab in tabs if has_content.get(tab.id, True)], key="explore_tab")
