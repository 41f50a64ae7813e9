"""The body of the Decision graph page."""

from collections.abc import Mapping

import streamlit as st

from clustering.metrics.scores import compute_run_metrics
from clustering.metrics.silhouette import SilhouetteScorer
from clustering.runs.derivation import derive_run
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.run_summary import render_scores
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.decision_graph.center_selection import CenterSelection, render_center_controls
from clustering.ui.decision_graph.charts import (
    render_center_gallery,
    render_entropy_curve,
    render_graph_and_assignments,
)
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.session import get_workspace, select_run

SILHOUETTE_SAMPLE_SIZE = 1000


def render_decision_graph_panel(run: Run, result: RunResult) -> None:
    """Render the controls, the metrics of the current selection, and all charts."""
    # These do not depend on the selection, so they are computed outside the fragment.
    thumbnails = Thumbnails(result.dataset)
    silhouette = SilhouetteScorer(result.features, max_samples=SILHOUETTE_SAMPLE_SIZE)
    baseline_metrics = compute_run_metrics(result.cluster_labels, result.scoring_labels, silhouette)
    _render_selection(run, result, thumbnails, silhouette, baseline_metrics)


@st.fragment
@display_errors()
def _render_selection(
    run: Run,
    result: RunResult,
    thumbnails: Thumbnails,
    silhouette: SilhouetteScorer,
    baseline_metrics: Mapping[str, float | None],
) -> None:
    controls_column, metrics_column = st.columns(2, gap="large")
    with controls_column:
        result, selection = render_center_controls(run, result)
        _render_buttons(run, result, selection)
    with metrics_column:
        metrics = compute_run_metrics(selection.cluster_labels, result.dataset.labels, silhouette)
        render_scores(selection.n_clusters, metrics, baseline_metrics)
        caption = (
            f"K is {escape_markdown(selection.k_source.label)}. "
            f"Arrows show the change from the run's {run.summary.n_clusters:,} clusters."
        )
        if len(result.dataset) > SILHOUETTE_SAMPLE_SIZE:
            caption += f" The silhouette score uses {SILHOUETTE_SAMPLE_SIZE:,} samples."
        st.caption(caption)

    render_graph_and_assignments(result, selection, thumbnails, height=320, show_gamma=True)
    render_center_gallery(selection, thumbnails)
    render_entropy_curve(result.decision_graph)


def _render_buttons(run: Run, result: RunResult, selection: CenterSelection) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Save as a new run", icon=":material/save:"):
            with display_errors():
                derived_run = derive_run(
                    run,
                    result,
                    selection.cluster_labels,
                    k_source=selection.k_source,
                    edits=selection.build_edits(),
                    history=[selection.describe_edit()],
                    runs_directory=get_workspace().reserve_runs_directory(),
                )
                select_run(derived_run)
                st.toast("Saved. The new run is now selected.")
                st.rerun()
        st.button(
            "Select centers by m and ε",
            icon=":material/tune:",
            on_click=selection.use_window_rule,
            disabled=not selection.is_manual,
        )
