"""The tabs of the Compare page."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import combinations

import numpy as np
import streamlit as st

from clustering.metrics.matching import find_changed_samples
from clustering.plotting.comparison import plot_cluster_flows
from clustering.runs.comparison import ComparedRun, find_shared_samples
from clustering.ui.compare.panels import (
    build_plot_panel,
    render_decision_graphs,
    render_first_layer_filters,
    render_overlaid_curves,
)
from clustering.ui.compare.score_table import render_score_table
from clustering.ui.components.chart import render_chart
from clustering.ui.components.run_selector import load_cached_artifacts
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.components.url_widgets import Tab, render_choice, render_tabs
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable

# Two runs that share samples, by the value of the `pair` query parameter.
type RunPairs = dict[str, tuple[ComparedRun, ComparedRun]]

# A band's id is source cluster * target cluster count + target cluster.
SELECTED_BAND_ID = SessionVariable[int | None]("selected_band")


class CompareTab(StrEnum):
    """The values of the `tab` query parameter."""

    SCORES = "scores and settings"
    CLUSTER_CHANGES = "cluster changes"
    CURVES = "curves"
    FILTERS = "filters"
    DECISION_GRAPHS = "decision graphs"


def render_compare_tabs(compared_runs: Sequence[ComparedRun]) -> None:
    """Render the tab bar and the open tab. A tab for which no run has content is omitted."""
    pairs = {
        f"{source.run.id},{target.run.id}": (source, target)
        for source, target in combinations(compared_runs, 2)
        if np.isin(source.sample_ids, target.sample_ids).any()
    }
    tabs = [
        Tab(CompareTab.SCORES, "Scores and settings", lambda: render_score_table(compared_runs)),
        Tab(
            CompareTab.CLUSTER_CHANGES,
            "Cluster changes",
            lambda: _render_cluster_changes(pairs),
        ),
        Tab(CompareTab.CURVES, "Curves", lambda: render_overlaid_curves(compared_runs, "curve")),
        Tab(
            CompareTab.FILTERS,
            "Filters",
            lambda: render_first_layer_filters(compared_runs, "filters"),
        ),
        Tab(
            CompareTab.DECISION_GRAPHS,
            "Decision graphs",
            lambda: render_decision_graphs(compared_runs),
        ),
    ]
    runs = [compared.run for compared in compared_runs]
    has_content: dict[str, bool] = {
        CompareTab.CLUSTER_CHANGES: bool(pairs),
        CompareTab.CURVES: any(run.load_metric_history() for run in runs),
        CompareTab.FILTERS: any(
            load_cached_artifacts(run.directory).first_layer_filters is not None for run in runs
        ),
    }
    render_tabs([tab for tab in tabs if has_content.get(tab.id, True)], key="compare_tab")


@st.fragment
@display_errors()
def _render_cluster_changes(pairs: RunPairs) -> None:
    """Render a Sankey diagram of the samples that a pair of runs shares."""
    pair_id = next(iter(pairs))
    if len(pairs) > 1:
        pair_id = render_choice(
            "pair",
            st.selectbox,
            "Pair of runs",
            list(pairs),
            format_func=lambda option: " → ".join(compared.name for compared in pairs[option]),
        )
    source, target = pairs[pair_id]
    source_indices, target_indices = find_shared_samples(source.sample_ids, target.sample_ids)
    source_panel = build_plot_panel(source).select_samples(source_indices)
    target_panel = build_plot_panel(target).select_samples(target_indices)
    source_labels = source_panel.cluster_labels
    target_labels = target_panel.cluster_labels
    selected_band = SELECTED_BAND_ID.with_scope(pair_id)

    chart_column, detail_column = st.columns([5, 3], gap="medium")
    with chart_column:
        description = f"From “{source.name}” on the left to “{target.name}” on the right."
        if len(source_indices) < max(len(source.sample_ids), len(target.sample_ids)):
            description += f" Only the {len(source_indices):,} samples in both runs are compared."
        st.markdown(escape_markdown(description))
        render_chart(
            plot_cluster_flows(source_panel, target_panel),
            "flows",
            "Gray bands join matching clusters; colored bands are samples that moved. "
            "Width is the square root of the sample count. **Click** a band.",
            on_event=lambda event: selected_band.set(event.clicked_index),
        )
    with detail_column:
        band_id = selected_band.get()
        if band_id is None:
            is_listed = find_changed_samples(source_labels, target_labels)
            st.subheader(f"{is_listed.sum():,} changed cluster", anchor=False)
        else:
            source_id, target_id = divmod(band_id, len(target.color_indices))
            is_listed = (source_labels == source_id) & (target_labels == target_id)
            st.subheader(
                f"{is_listed.sum():,} moved from cluster {source_id} to cluster {target_id}",
                anchor=False,
            )
            st.button("Show all that changed", on_click=selected_band.clear)
        Thumbnails(source.result.dataset).render_paginated(source_indices[is_listed], "flow")
