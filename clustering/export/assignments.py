"""Cluster assignments as CSV, with one row per sample in input order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clustering.datasets.image_set import ImageSet
from clustering.execution.prediction import Prediction
from clustering.export.csv_writer import escape_csv_formula, escape_csv_path, format_csv
from clustering.metrics.diagnostics import (
    compute_outlier_scores,
    find_near_duplicates,
)
from clustering.runs.result import RunResult

# The cells of each column, by header.
type Columns = dict[str, list[Any]]

# Appended to the name of a metadata column if a built-in column has the same name.
METADATA_COLUMN_SUFFIX = "_given"


def format_assignments_csv(result: RunResult, cluster_names: Sequence[str] = ()) -> bytes:
    """Format the columns `item,cluster,x,y`.

    A run with a classifier adds `split,predicted_class`, and named clusters add `cluster_name`.
    A semi-supervised run adds `cluster_name,confidence,label_source`.
    """
    return _format_columns(_build_assignment_columns(result, cluster_names))


def format_details_csv(result: RunResult, cluster_names: Sequence[str] = ()) -> bytes:
    """Format the assignments, followed by each sample's diagnostics, label and metadata."""
    dataset = result.dataset
    columns = _build_assignment_columns(result, cluster_names) | _build_diagnostic_columns(result)
    if dataset.labels is not None:
        class_names = (dataset.get_class_name(index) or "" for index in range(len(dataset)))
        columns["label"] = [escape_csv_formula(name) for name in class_names]

    for name, cells in dataset.get_columns().items():
        header = escape_csv_formula(name)
        if name in columns:
            header += METADATA_COLUMN_SUFFIX
        columns[header] = [escape_csv_formula(cell) for cell in cells.tolist()]
    return _format_columns(columns)


def format_prediction_csv(
    dataset: ImageSet,
    prediction: Prediction,
    class_names: Sequence[str],
    cluster_names: Sequence[str],
) -> bytes:
    """Format the predicted clusters of new samples, and their classes if there is a classifier."""
    columns = _build_base_columns(dataset, prediction.cluster_labels, prediction.embedding)
    if prediction.predicted_classes is not None:
        columns["predicted_class"] = _look_up_names(prediction.predicted_classes, class_names)
    if cluster_names:
        columns["cluster_name"] = _look_up_names(prediction.cluster_labels, cluster_names)
    return _format_columns(columns)


def _build_base_columns(
    dataset: ImageSet, cluster_labels: np.ndarray, embedding: np.ndarray
) -> Columns:
    return {
        "item": [escape_csv_path(str(name)) for name in dataset.names],
        "cluster": cluster_labels.tolist(),
        "x": embedding[:, 0].tolist(),
        "y": embedding[:, 1].tolist(),
    }


def _build_assignment_columns(result: RunResult, cluster_names: Sequence[str]) -> Columns:
    dataset = result.dataset
    columns = _build_base_columns(dataset, result.cluster_labels, result.embedding)
    if result.is_test is not None:
        columns["split"] = ["test" if is_test else "train" for is_test in result.is_test]
        if result.predicted_classes is None:
            predicted_names = [""] * len(dataset)
        else:
            predicted_names = _look_up_names(result.predicted_classes, dataset.class_names)
        columns["predicted_class"] = predicted_names
    if cluster_names:
        columns["cluster_name"] = _look_up_names(result.cluster_labels, cluster_names)
    if result.is_labeled is not None:
        columns.setdefault("cluster_name", [""] * len(dataset))
        columns["confidence"] = _round_confidence(result)
        columns["label_source"] = result.get_label_sources(cluster_names).tolist()
    return columns


def _build_diagnostic_columns(result: RunResult) -> Columns:
    outlier_scores = compute_outlier_scores(result.features, result.neighbor_indices)

    groups = find_near_duplicates(result.dataset.values, result.features, result.neighbor_indices)
    group_cells = np.full(len(result.dataset), "", dtype=object)
    for group_index, member_indices in enumerate(groups):
        group_cells[member_indices] = group_index

    return {
        "confidence": _round_confidence(result),
        "isolation": outlier_scores.astype(np.float64).round(2).tolist(),
        "duplicate_group": group_cells.tolist(),
    }


def _round_confidence(result: RunResult) -> list[float]:
    return result.get_confidence().astype(np.float64).round(3).tolist()


def _look_up_names(indices: np.ndarray, names: Sequence[str]) -> list[str]:
    escaped_names = np.array([escape_csv_formula(name) for name in names])
    return escaped_names[indices].tolist()


def _format_columns(columns: Columns) -> bytes:
    header = list(columns)
    rows = zip(*columns.values(), strict=True)
    return format_csv([header, *rows])
