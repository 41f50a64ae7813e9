"""A lesson figure: the sorted γ with the sliding window, beside the clusters that it selects."""

from typing import Any

import streamlit as st

from clustering.methods.density_peaks.settings import WindowSettings
from clustering.plotting.decision_graph import plot_sorted_gamma
from clustering.plotting.embedding import plot_assignments
from clustering.runs.result import RunResult
from clustering.ui.components.chart import render_chart
from clustering.ui.components.run_summary import render_scores
from clustering.ui.components.settings_form import render_settings_form
from clustering.ui.components.slider_preview import Preview, render_slider_preview
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.decision_graph.center_selection import apply_window_rule
from clustering.ui.session import make_key

CHART_HEIGHT = 300  # pixels


@st.fragment
def render_gamma_figure(result: RunResult, initial_settings: dict[str, Any], key: str) -> None:
    """Render the window rule's controls, which start at `initial_settings`, and both charts."""
    controls_column, scores_column = st.columns([5, 1], gap="large")
    with controls_column:
        defaults = WindowSettings.from_mapping(initial_settings)
        settings = WindowSettings(**render_settings_form(defaults, key, column_count=3))
    center_indices, labels, window = apply_window_rule(result, settings)
    with scores_column:
        render_scores(len(center_indices), {})

    def build_preview(settings: WindowSettings) -> Preview:
        center_indices, labels, window = apply_window_rule(result, settings)
        return Preview(
            [
                plot_sorted_gamma(
                    result.decision_graph, center_indices, labels, window, CHART_HEIGHT
                ),
                plot_assignments(result.embedding, labels, center_indices, CHART_HEIGHT),
            ]
        )

    gamma_figure, embedding_figure = build_preview(settings).figures
    thumbnails = Thumbnails(result.dataset)
    gamma_column, embedding_column = st.columns(2, gap="large")
    with gamma_column:
        render_chart(
            gamma_figure,
            make_key("gamma", key),
            "The window detected no jump, so there is one cluster."
            if window is None and len(center_indices) == 1
            else "The window (band) slides right and stops at the first jump. Centers are colored.",
            thumbnails=thumbnails,
        )
    with embedding_column:
        render_chart(
            embedding_figure,
            make_key("assignments", key),
            "Each sample joins its nearest denser neighbor, up to a center (highlighted).",
            thumbnails=thumbnails,
            cluster_labels=labels,
        )
    render_slider_preview(defaults, settings, WindowSettings.model_fields, build_preview, key)
