"""The Classification tab: how a method's classifier performs on its test set."""

import numpy as np
import streamlit as st

from clustering.datasets.labels import NO_LABEL
from clustering.plotting.class_charts import plot_confusion_matrix
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.chart import render_chart
from clustering.ui.components.run_selector import load_cached_artifacts
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable

SELECTED_CELL = SessionVariable[tuple[int, int] | None]("classification_cell")


def has_test_scores(run: Run, result: RunResult) -> bool:
    """Return whether the run has a classifier and a test set with labeled samples."""
    return (
        result.dataset.labels is not None
        and result.predicted_classes is not None
        and run.summary.metrics.get("test_error") is not None
    )


@st.fragment
@display_errors()
def render_classification_tab(run: Run, result: RunResult, thumbnails: Thumbnails) -> None:
    """Render the test set's confusion matrix, with the misclassified images or a cell's images."""
    true_classes = np.asarray(result.dataset.labels)
    predicted_classes = np.asarray(result.predicted_classes)
    class_names = result.dataset.class_names

    test_indices = np.flatnonzero((true_classes != NO_LABEL) & np.asarray(result.is_test, bool))
    test_classes = true_classes[test_indices]
    test_predictions = predicted_classes[test_indices]
    counts = np.zeros((len(class_names), len(class_names)), dtype=int)
    np.add.at(counts, (test_classes, test_predictions), 1)

    def describe_prediction(index: int) -> str:
        return f"{class_names[true_classes[index]]} → {class_names[predicted_classes[index]]}"

    selected_cell = SELECTED_CELL.with_scope(run.id)
    chart_column, detail_column = st.columns([5, 3], gap="medium")
    with chart_column:
        render_chart(
            plot_confusion_matrix(counts, class_names, class_names, column_title="Predicted class"),
            "classification",
            f"The test set: {len(test_indices):,} images held out of training. "
            "**Click** a cell to see its images.",
            on_event=lambda event: selected_cell.set(event.cell),
        )
    with detail_column:
        cell = selected_cell.get()
        if cell is None:
            sample_indices = test_indices[test_classes != test_predictions]
            st.subheader(f"{len(sample_indices):,} misclassified", anchor=False)
            st.caption("Each caption is the true class → the predicted class.")
        else:
            true_class, predicted_class = cell
            is_in_cell = (test_classes == true_class) & (test_predictions == predicted_class)
            sample_indices = test_indices[is_in_cell]
            heading = (
                f"{len(sample_indices):,} of class {class_names[true_class]} "
                f"predicted as {class_names[predicted_class]}"
            )
            st.subheader(escape_markdown(heading), anchor=False)
            st.button("Show all misclassified images", on_click=selected_cell.clear)
        thumbnails.render_paginated(
            sample_indices, "classification", get_caption=describe_prediction
        )

    plots = load_cached_artifacts(run.directory).plots
    render_artifacts([plot for plot in plots if plot.is_classifier_plot], "classifier")
