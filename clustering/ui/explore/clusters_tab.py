"""The Clusters tab: a table with the size and quality of each cluster."""

from html import escape

import numpy as np
import streamlit as st

from clustering.datasets.labels import NO_LABEL
from clustering.plotting.style import get_color
from clustering.runs.cluster_names import format_cluster_title
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.pagination import render_pagination
from clustering.ui.explore.colorings import Coloring, describe_coloring
from clustering.ui.layout import display_errors
from clustering.ui.session import make_key

CLUSTERS_PER_PAGE = 30


@st.fragment
@display_errors()
def render_clusters_tab(run: Run, result: RunResult) -> None:
    """Render a paginated table with one row for each cluster."""
    caption = f"{describe_coloring(Coloring.CONFIDENCE, result)} The table has its mean."
    if run.summary.stability:
        caption += (
            " Stability is how well a cluster is recovered from a new subsample with a new seed;"
            " below 0.75, the cluster is unreliable."
        )
    st.caption(caption)

    cluster_ids = render_pagination(
        np.unique(result.cluster_labels).tolist(),
        CLUSTERS_PER_PAGE,
        make_key("clusters", run.id, run.summary.n_clusters),
    )
    confidence = result.get_confidence()
    rows = [_build_row_cells(cluster_id, run, result, confidence) for cluster_id in cluster_ids]
    header = "".join(f"<th>{title}</th>" for title in rows[0])
    body = "".join(f"<tr><td>{'</td><td>'.join(row.values())}</td></tr>" for row in rows)
    st.html(f'<table class="cl-cluster-table"><tr>{header}</tr>{body}</table>')


def describe_majority_class(result: RunResult, member_indices: np.ndarray) -> str:
    """Return a phrase such as "97% class 3", or "" if no member is scored against a class."""
    class_labels = result.scoring_labels
    if class_labels is None:
        return ""
    member_labels = class_labels[member_indices]
    member_labels = member_labels[member_labels != NO_LABEL]
    if len(member_labels) == 0:
        return ""
    class_counts = np.bincount(member_labels)
    purity = class_counts.max() / len(member_labels)
    return f"{purity:.0%} class {result.dataset.class_names[class_counts.argmax()]}"


def _build_row_cells(
    cluster_id: int, run: Run, result: RunResult, confidence: np.ndarray
) -> dict[str, str]:
    """Return the HTML of each cell, by column title."""
    member_indices = np.flatnonzero(result.cluster_labels == cluster_id)
    swatch = f'<span class="cl-swatch" style="background:{get_color(cluster_id)}"></span>'
    cells = {
        "Cluster": swatch + escape(format_cluster_title(run.summary.cluster_names, cluster_id)),
        "Samples": f"{len(member_indices):,}",
        "Confidence": f"{confidence[member_indices].mean():.2f}",
    }
    if run.summary.stability:
        cells["Stability"] = f"{run.summary.stability[cluster_id]:.2f}"
    if result.dataset.labels is not None:
        cells["Majority class"] = escape(describe_majority_class(result, member_indices))
    return cells
