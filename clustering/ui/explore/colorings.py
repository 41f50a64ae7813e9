"""The quantities by which an embedding can be colored."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from clustering.datasets.labels import NO_LABEL, encode_class_names
from clustering.metrics.matching import find_clustering_errors
from clustering.plotting.embedding import (
    plot_classes,
    plot_clustering_errors,
    plot_clusters,
    plot_values,
)
from clustering.plotting.style import PALETTE, Figure
from clustering.runs.result import RunResult

EMBEDDING_HEIGHT = 424  # In pixels. It shares a screen of 720 with its controls.
# A metadata column is selected by this prefix followed by the column name.
COLUMN_ID_PREFIX = "column: "
# Categories of a column are drawn in this many interleaved passes, so that none hides the others.
COLUMN_PASS_COUNT = 6


class Coloring(StrEnum):
    """The values of the `colour` query parameter, apart from metadata columns."""

    CLUSTER = "cluster"
    CLASS = "class"
    CLUSTERING_ERROR = "clustering error"
    CONFIDENCE = "confidence"


COLORING_LABELS: dict[str, str] = {
    Coloring.CLUSTER: "Cluster",
    Coloring.CLASS: "Class",
    Coloring.CLUSTERING_ERROR: "Clustering error",
    Coloring.CONFIDENCE: "Confidence",
}


def list_colorings(result: RunResult) -> list[str]:
    """Return the ids of the colorings that the run's dataset supports, the default first."""
    colorings: list[str] = [Coloring.CLUSTER]
    if result.dataset.labels is not None:
        colorings += [Coloring.CLASS, Coloring.CLUSTERING_ERROR]
    colorings.append(Coloring.CONFIDENCE)
    return colorings + [COLUMN_ID_PREFIX + name for name in result.dataset.column_names]


def get_coloring_label(coloring: str) -> str:
    """Return the on-screen label of a coloring id."""
    return COLORING_LABELS.get(coloring) or f"Column: {coloring.removeprefix(COLUMN_ID_PREFIX)}"


def describe_coloring(coloring: str, result: RunResult) -> str:
    """Return a sentence that explains a coloring, or "" if it needs none."""
    if coloring == Coloring.CLUSTER:
        return "The numbers identify clusters, not classes."
    if coloring != Coloring.CONFIDENCE:
        return ""
    if result.confidence is not None:
        return "Confidence is how strongly your labels support a sample's cluster."
    return "Confidence is the fraction of a sample's nearest neighbors that are in its cluster."


def plot_colored_embedding(
    embedding: np.ndarray,
    coloring: str,
    result: RunResult,
    *,
    sample_indices: np.ndarray | None = None,
    cluster_names: Sequence[str] = (),
) -> Figure:
    """Plot an embedding with one of the colorings from `list_colorings`.

    Args:
        embedding: Coordinates of the plotted samples, shape (n_plotted, 2).
        coloring: The coloring id.
        result: The run that supplies the colors.
        sample_indices: Dataset index of each plotted sample, if only a subset is plotted.
        cluster_names: Names to annotate the clusters with.
    """
    subset = slice(None) if sample_indices is None else sample_indices
    dataset = result.dataset

    if coloring.startswith(COLUMN_ID_PREFIX):
        column = dataset.get_columns()[coloring.removeprefix(COLUMN_ID_PREFIX)]
        return _plot_column(embedding, column, subset)
    if coloring == Coloring.CONFIDENCE:
        confidence = result.get_confidence()
        return plot_values(embedding, confidence[subset], EMBEDDING_HEIGHT)
    if coloring == Coloring.CLUSTER or dataset.labels is None:
        return plot_clusters(
            embedding,
            result.cluster_labels[subset],
            EMBEDDING_HEIGHT,
            cluster_names=cluster_names,
        )
    if coloring == Coloring.CLASS:
        return plot_classes(
            embedding,
            dataset.labels[subset],
            dataset.class_names,
            EMBEDDING_HEIGHT,
        )
    scoring_labels = result.scoring_labels
    assert scoring_labels is not None
    is_error = find_clustering_errors(scoring_labels, result.cluster_labels)
    return plot_clustering_errors(
        embedding,
        scoring_labels[subset],
        is_error[subset],
        EMBEDDING_HEIGHT,
    )


def _plot_column(
    embedding: np.ndarray,
    column: np.ndarray,
    subset: np.ndarray | slice,
) -> Figure:
    """Use a continuous scale for a numeric column with more distinct values than the palette."""
    category_indices, category_names = encode_class_names(column)
    if len(category_names) > len(PALETTE):
        values = _parse_numeric_column(column)
        if values is not None:
            return plot_values(embedding, values[subset], EMBEDDING_HEIGHT)
    if category_indices is None:
        category_indices = np.full(len(column), NO_LABEL)
    return plot_classes(
        embedding,
        category_indices[subset],
        category_names,
        EMBEDDING_HEIGHT,
        pass_count=COLUMN_PASS_COUNT,
    )


def _parse_numeric_column(column: np.ndarray) -> np.ndarray | None:
    """Parse strings as floats, allowing decimal commas. Return None if any is not a number."""
    texts = np.where(column == "", "nan", column)
    try:
        return np.char.replace(texts, ",", ".").astype(float)
    except ValueError:
        return None
