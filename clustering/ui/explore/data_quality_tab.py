"""The Data quality tab: near-duplicates, outliers and low-confidence samples."""

from pathlib import Path

import numpy as np
import streamlit as st

from clustering.metrics.diagnostics import find_near_duplicates, find_outliers
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.pagination import render_pagination
from clustering.ui.components.run_selector import load_cached_result
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.explore.colorings import Coloring, describe_coloring
from clustering.ui.layout import display_errors
from clustering.ui.session import make_key

GROUPS_PER_PAGE = 12
MAX_THUMBNAILS_PER_GROUP = 12
LOW_CONFIDENCE_THRESHOLD = 0.5


@st.fragment
@display_errors()
def render_data_quality_tab(run: Run, result: RunResult, thumbnails: Thumbnails) -> None:
    """Render the three lists side by side."""
    duplicate_groups = _find_cached_duplicates(run.directory)
    duplicates_column, outliers_column, confidence_column = st.columns(3, gap="medium")
    with duplicates_column:
        _render_duplicates(duplicate_groups, run, thumbnails)
    with outliers_column:
        _render_outliers(result, thumbnails)
    with confidence_column:
        _render_low_confidence(result, thumbnails)
    st.caption("details.csv, on the Export tab, lists all of these samples by name.")


@st.cache_resource(max_entries=4, show_spinner="Searching for near-duplicates…")
def _find_cached_duplicates(run_directory: Path) -> list[np.ndarray]:
    result = load_cached_result(run_directory)
    return find_near_duplicates(result.dataset.values, result.features, result.neighbor_indices)


def _render_duplicates(groups: list[np.ndarray], run: Run, thumbnails: Thumbnails) -> None:
    st.subheader(f"Near-duplicates: {len(groups):,}", anchor=False)
    st.caption("Each row is a group of identical or nearly identical samples. Hover for names.")
    visible_groups = render_pagination(groups, GROUPS_PER_PAGE, make_key("duplicates", run.id))
    rows = [thumbnails.build_html(group[:MAX_THUMBNAILS_PER_GROUP]) for group in visible_groups]
    st.html("<p></p>".join(rows) or "None.")


def _render_outliers(result: RunResult, thumbnails: Thumbnails) -> None:
    outlier_indices = find_outliers(result.features, result.neighbor_indices)
    st.subheader(f"Outliers: {len(outlier_indices):,}", anchor=False)
    st.caption("Samples that are unusually far from their nearest neighbors, the farthest first.")
    thumbnails.render_paginated(outlier_indices, "outliers")


def _render_low_confidence(result: RunResult, thumbnails: Thumbnails) -> None:
    confidence = result.get_confidence()
    sample_count = np.count_nonzero(confidence < LOW_CONFIDENCE_THRESHOLD)
    sample_indices = np.argsort(confidence, kind="stable")[:sample_count]
    st.subheader(f"Low confidence: {sample_count:,}", anchor=False)
    st.caption(f"{describe_coloring(Coloring.CONFIDENCE, result)} It is below each sample.")
    thumbnails.render_paginated(
        sample_indices, "low_confidence", get_caption=lambda index: f"{confidence[index]:.2f}"
    )
