"""The charts of a center selection, for the Decision graph page and for lessons."""

import numpy as np
import streamlit as st

from clustering.cluster.decision_graph import DecisionGraph, SlidingWindow
from clustering.methods.density_peaks.settings import WindowSettings
from clustering.plotting.decision_graph import (
    plot_decision_graph,
    plot_entropy_curve,
    plot_sorted_gamma,
)
from clustering.plotting.embedding import plot_assignments
from clustering.plotting.style import Figure
from clustering.runs.result import RunResult
from clustering.ui.components.chart import render_chart
from clustering.ui.components.slider_preview import Preview, render_slider_preview
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.decision_graph.center_selection import CenterSelection, apply_window_rule
from clustering.ui.session import make_key

MAX_VISIBLE_CENTERS = 60
ENTROPY_CHART_HEIGHT = 280  # pixels


def render_graph_and_assignments(
    result: RunResult,
    selection: CenterSelection,
    thumbnails: Thumbnails,
    *,
    height: int,
    key_parts: tuple[str, ...] = (),
    show_gamma: bool = False,
) -> None:
    """Render the decision graph beside the embedding, colored by the selected centers' clusters.

    Args:
        result: Supplies the decision graph and the embedding.
        selection: The current centers. Clicks and box selections in the graph update it.
        thumbnails: For the tooltips.
        height: Height of the charts in pixels.
        key_parts: Appended to the chart keys, for a page with several graphs.
        show_gamma: Whether the sorted γ, with the sliding window, precedes the graph.
    """

    def build_figures(
        center_indices: np.ndarray, cluster_labels: np.ndarray, window: SlidingWindow | None
    ) -> list[Figure]:
        graph = result.decision_graph
        figures = [
            plot_decision_graph(graph, center_indices, cluster_labels, height),
            plot_assignments(
                result.embedding, cluster_labels, center_indices[:MAX_VISIBLE_CENTERS], height
            ),
        ]
        if show_gamma:
            figures.insert(
                0, plot_sorted_gamma(graph, center_indices, cluster_labels, window, height)
            )
        return figures

    def build_preview(settings: WindowSettings) -> Preview:
        return Preview(build_figures(*apply_window_rule(result, settings)))

    figures = build_figures(selection.center_indices, selection.cluster_labels, selection.window)
    columns = st.columns(len(figures), gap="medium")
    graph_figure, embedding_figure = figures[-2:]
    graph_column, embedding_column = columns[-2:]
    if show_gamma:
        with columns[0]:
            key = make_key("gamma", *key_parts)
            render_chart(figures[0], key, _describe_window(selection), thumbnails=thumbnails)
    with graph_column:
        render_chart(
            graph_figure,
            make_key("decision_graph", *key_parts),
            "Centers have high ρ and high δ (top right). "
            "**Drag** a box to select them, or **click** a point to toggle it.",
            thumbnails=thumbnails,
            on_event=selection.apply_chart_event,
        )
    with embedding_column:
        render_chart(
            embedding_figure,
            make_key("assignments", *key_parts),
            "Each sample joins its nearest denser neighbor, up to a center (highlighted). "
            "The densest sample is always a center.",
            thumbnails=thumbnails,
            cluster_labels=selection.cluster_labels,
        )
    render_slider_preview(
        selection.default_settings,
        selection.settings,
        WindowSettings.model_fields,
        build_preview,
        make_key("window_rule", *key_parts),
    )


def render_center_gallery(selection: CenterSelection, thumbnails: Thumbnails) -> None:
    """Render the thumbnails of the centers with the largest γ, ordered by cluster."""
    center_indices = selection.center_indices[:MAX_VISIBLE_CENTERS]
    center_indices = center_indices[np.argsort(selection.cluster_labels[center_indices])]
    is_truncated = selection.n_clusters > MAX_VISIBLE_CENTERS
    heading = f"The first {MAX_VISIBLE_CENTERS} centers" if is_truncated else "Cluster centers"
    captions = [f"cluster {cluster_id}" for cluster_id in selection.cluster_labels[center_indices]]
    st.subheader(heading, anchor=False)
    thumbnails.render(center_indices, size=56, captions=captions)


def render_entropy_curve(graph: DecisionGraph) -> None:
    """Render the entropy of each cutoff distance."""
    st.subheader("Cutoff distance", anchor=False)
    render_chart(
        plot_entropy_curve(graph, ENTROPY_CHART_HEIGHT),
        "entropy",
        "The paper uses the cutoff distance of minimum entropy (marker). "
        f"This graph uses {graph.cutoff:.3g} (dashed line).",
    )


def _describe_window(selection: CenterSelection) -> str:
    if selection.is_manual:
        return "The centers are colored. Change m or ε to select them by a sliding window instead."
    if selection.window is None:
        return (
            "The window detected no jump, so there is one cluster. "
            "Lower ε, or m if there are few samples."
        )
    caption = (
        "The window (band) slides right until it detects a jump. "
        "Its last value is the γ threshold (dashed line)."
    )
    if selection.window.first_rank >= selection.n_clusters:
        caption += " Gray points above the threshold were merged."
    return caption
