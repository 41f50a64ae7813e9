"""The Confusion matrix tab: clusters against the classes or a metadata column."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from clustering.datasets.labels import encode_class_names
from clustering.metrics.matching import compute_confusion_matrix
from clustering.plotting.class_charts import plot_confusion_matrix
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.chart import ChartEvent, render_chart
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.escaping import escape_markdown
from clustering.ui.explore.colorings import COLUMN_ID_PREFIX, Coloring, get_coloring_label
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable

MAX_CATEGORY_COUNT = 2000  # rows of the matrix

# The category index and the cluster ID, which an edit does not change.
SELECTED_CELL = SessionVariable[tuple[int, int] | None]("confusion_cell")


class Grouping(NamedTuple):
    """A categorical variable that the clusters can be compared with."""

    title: str
    category_indices: np.ndarray  # (n_samples,), NO_LABEL where missing
    category_names: list[str]


@st.fragment
@display_errors()
def render_confusion_tab(
    run: Run, result: RunResult, groupings: dict[str, Grouping], thumbnails: Thumbnails
) -> None:
    """Render the matrix of one of `groupings`, and the samples of the clicked cell beside it."""
    grouping_id: str = Coloring.CLASS
    if list(groupings) != [Coloring.CLASS]:
        grouping_id = render_choice(
            "rows",
            st.selectbox,
            "Compare clusters with",
            list(groupings),
            format_func=get_coloring_label,
            width=260,
        )
    grouping = groupings[grouping_id]

    matrix = compute_confusion_matrix(grouping.category_indices, result.cluster_labels)
    figure = plot_confusion_matrix(
        matrix.counts,
        [grouping.category_names[index] for index in matrix.class_indices],
        [str(cluster_id) for cluster_id in matrix.cluster_ids],
        row_title=grouping.title,
    )
    caption = f"Sample counts by {escape_markdown(grouping.title.lower())} and cluster."
    if grouping_id == Coloring.CLASS:
        caption += " ACC counts the diagonal as correct, and all other cells as clustering errors."
        if len(matrix.class_indices) > len(matrix.cluster_ids):
            caption += " The classes that have no cluster of their own come last."
        if run.info.is_semi_supervised:
            caption += f" The {run.info.n_labeled:,} samples that were labeled are left out."

    selected_cell = SELECTED_CELL.with_scope(run.id, grouping_id)

    def select_cell(event: ChartEvent) -> None:
        if event.cell is not None:
            row, column = event.cell
            selected_cell.set((int(matrix.class_indices[row]), int(matrix.cluster_ids[column])))

    chart_column, detail_column = st.columns([5, 3], gap="medium")
    with chart_column:
        render_chart(figure, "confusion", caption, on_event=select_cell)
    with detail_column:
        cell = selected_cell.get()
        if cell is None or cell[1] not in matrix.cluster_ids:
            st.info("**Click** a cell to see its samples.")
            return
        category_index, cluster_id = cell
        is_in_category = grouping.category_indices == category_index
        sample_indices = np.flatnonzero(is_in_category & (result.cluster_labels == cluster_id))
        category = f"{grouping.title.lower()} {grouping.category_names[category_index]}"
        heading = f"{len(sample_indices):,} of {category} in cluster {cluster_id}"
        st.subheader(escape_markdown(heading), anchor=False)
        thumbnails.render_paginated(sample_indices, "cell")


def find_groupings(result: RunResult) -> dict[str, Grouping]:
    """Return the classes and the metadata columns that fit in a matrix, by coloring id."""
    groupings: dict[str, Grouping] = {}
    dataset = result.dataset
    if result.scoring_labels is not None:
        groupings[Coloring.CLASS] = Grouping("Class", result.scoring_labels, dataset.class_names)
    for name, column in dataset.get_columns().items():
        category_indices, category_names = encode_class_names(column)
        if category_indices is not None:
            groupings[COLUMN_ID_PREFIX + name] = Grouping(name, category_indices, category_names)
    return {
        grouping_id: grouping
        for grouping_id, grouping in groupings.items()
        if len(grouping.category_names) <= MAX_CATEGORY_COUNT
    }
