"""`load_run` and `save_run`: access to the run store from a script or a notebook."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clustering.core.settings import validate_integer
from clustering.datasets.image_set import ImageSet
from clustering.datasets.labels import NO_LABEL, encode_class_names
from clustering.datasets.readers.tables.item_labels import convert_item_labels, read_item_labels
from clustering.exceptions import CorruptRunError, InputError, make_unknown_name_error
from clustering.export.data_frame import build_data_frame
from clustering.metrics.matching import compute_confusion_matrix
from clustering.plotting.class_charts import plot_confusion_matrix
from clustering.plotting.decision_graph import plot_decision_graph
from clustering.plotting.embedding import plot_classes, plot_clusters, plot_values
from clustering.plotting.style import PALETTE, Figure, escape_html
from clustering.runs.editing import EditState
from clustering.runs.lookup import find_run
from clustering.runs.refinement import SUGGESTION_BATCH_SIZE, refine_run, suggest_samples
from clustering.runs.result import load_result
from clustering.runs.run import Run

FIGURE_HEIGHT = 500  # pixels


class StoredRun:
    """A finished run, in memory. Every array has one row for each sample, in input order.

    Attributes:
        id: The run's ID in the app and on the command line.
        name: Its name in the app.
        config: Its method, dataset, settings and seed.
        n_clusters: The number of clusters.
        metrics: Its scores by name, such as "silhouette" and, with labels, "acc".
        is_semi_supervised: Whether labels decided the clusters. ACC, NMI and ARI then omit the
            labeled samples, and are not comparable with those of a clustering.
        notes: How the dataset was read, followed by the method's warnings.
        dataset: The samples, with images reduced to thumbnails.
        clusters: Cluster number of each sample, shape (n_samples,).
        features: The representation that was clustered, shape (n_samples, n_features).
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._result = load_result(run)
        self._cluster_names = run.summary.cluster_names
        self.id = run.id
        self.name = run.name
        self.config = run.config
        self.n_clusters = run.summary.n_clusters
        self.metrics = run.summary.metrics
        self.is_semi_supervised = run.info.is_semi_supervised
        self.notes = run.summary.notes
        self.dataset = self._result.dataset
        self.clusters = self._result.cluster_labels
        self.features = self._result.features

    def __repr__(self) -> str:
        mark = ", semi-supervised" if self.is_semi_supervised else ""
        description = f"{self.dataset.describe()}, K = {self.n_clusters}{mark}"
        return f"<Run {self.id} ({self.name}): {description}>"

    def to_frame(self) -> pd.DataFrame:
        """Return the columns `item`, `cluster`, `x`, `y` and `confidence`.

        They are followed by those that the run has of `cluster_name`, `label_source`,
        `split`, `predicted_class` and `label`, and by the dataset's metadata columns.
        """
        return build_data_frame(self._result, self._cluster_names)

    def get_clusters(self, n_clusters: int) -> np.ndarray:
        """Return each sample's cluster at another K, from the hierarchy that `auto` stored."""
        if self._result.hierarchy is None:
            raise InputError(f"Run {self.id} has no hierarchy; train auto to get one.")
        return self._result.hierarchy.get_labels(n_clusters)

    def refine(self, labels: Mapping[Any, Any] | str | PathLike[str]) -> "StoredRun":
        """Spread a few labels to all samples, and store the result as a semi-supervised run.

        Args:
            labels: A mapping or pandas Series from item to label, or the path of a CSV file with
                the columns `item` and `label`. They add to any labels that this run has.

        Raises:
            InputError: An item is not in the run, or has two labels.
        """
        if isinstance(labels, str | PathLike):
            item_labels = read_item_labels(Path(labels), self.dataset)
        elif isinstance(labels, Mapping | pd.Series):
            item_labels = convert_item_labels(labels, self.dataset)
        else:
            raise InputError(f"labels must be a mapping or a path, got {type(labels).__name__}.")
        for warning in item_labels.warnings:
            warnings.warn(warning, stacklevel=2)
        return StoredRun(refine_run(self._run, self._result, item_labels.labels))

    def suggest_items(self, count: int = SUGGESTION_BATCH_SIZE) -> list[Any]:
        """Return the `count` unlabeled items whose labels would help `refine` most, best first."""
        count = validate_integer("count", count, 1, len(self.dataset))
        state = EditState.from_run(self._run, self._result)
        return self.dataset.names[suggest_samples(state, self._result, count)].tolist()

    def plot_embedding(self, color: str = "cluster") -> go.Figure:
        """Plot the 2-D embedding, colored by a column of `to_frame`."""
        embedding = self._result.embedding
        if color == "cluster":
            figure = plot_clusters(
                embedding, self.clusters, FIGURE_HEIGHT, cluster_names=self._cluster_names
            )
            return self._add_hover_text(figure)

        column = self._get_column(color)
        is_continuous = color == "confidence" or column.nunique() > len(PALETTE)
        if is_continuous and column.dtype.kind in "iuf":
            figure = plot_values(embedding, column.to_numpy(np.float64), FIGURE_HEIGHT)
        else:
            figure = plot_classes(embedding, *self._encode_categories(column), FIGURE_HEIGHT)
        return self._add_hover_text(figure)

    def plot_confusion_matrix(self, column: str = "label") -> go.Figure:
        """Plot the sample counts by cluster and by a column of `to_frame`."""
        category_indices, category_names = self._encode_categories(self._get_column(column))
        if not category_names:
            raise InputError(f"Column {column!r} has no values; choose another column.")
        if self._result.is_labeled is not None:
            category_indices = np.where(self._result.is_labeled, NO_LABEL, category_indices)
        matrix = compute_confusion_matrix(category_indices, self.clusters)
        figure = plot_confusion_matrix(
            matrix.counts,
            [category_names[index] for index in matrix.class_indices],
            [str(cluster) for cluster in matrix.cluster_ids],
            row_title=column,
        )
        return _convert_figure(figure)

    def plot_decision_graph(self) -> go.Figure:
        """Plot each sample's δ against its density ρ, and mark the K samples of largest ρδ."""
        graph = self._result.decision_graph
        center_indices = graph.ranking[: self.n_clusters]
        figure = plot_decision_graph(graph, center_indices, self.clusters, FIGURE_HEIGHT)
        return self._add_hover_text(figure)

    def _get_column(self, name: str) -> pd.Series:
        frame = self.to_frame()
        if name not in frame:
            raise make_unknown_name_error("column", name, list(frame))
        return frame[name]

    def _encode_categories(self, column: pd.Series) -> tuple[np.ndarray, list[str]]:
        if column.name == "label" and self.dataset.labels is not None:
            return self.dataset.labels, self.dataset.class_names  # The app's colors.
        indices, names = encode_class_names(column.to_numpy(object))
        return np.full(len(column), NO_LABEL) if indices is None else indices, names

    def _add_hover_text(self, figure: Figure) -> go.Figure:
        """Name each marker's sample, in place of the app's thumbnail tooltip."""
        for trace in figure["data"]:
            trace["hoverinfo"] = "text"
            trace["hovertext"] = [
                f"{escape_html(str(self.dataset.names[index]))}<br>cluster {self.clusters[index]}"
                for index in trace["customdata"]
            ]
        return _convert_figure(figure).update_layout(dragmode="zoom")


def load_run(run_id: str | StoredRun = "latest") -> StoredRun:
    """Read a finished run from the store that the app and the command line use.

    Args:
        run_id: An ID, either end of one, a run's name, "latest", or "example-NAME".

    Raises:
        InputError: No single finished run matches, or its files are unreadable.
    """
    run = find_run(run_id.id if isinstance(run_id, StoredRun) else str(run_id))
    try:
        return StoredRun(run)
    except CorruptRunError as error:
        raise InputError(f"Run {run.id} cannot be read. {error}") from None


def save_run(estimator: Any, dataset: ImageSet | Any, name: str = "") -> StoredRun:
    """Store a fitted estimator as a new run, which the app and the command line can open.

    The estimator is not refitted. If it computed no t-SNE embedding, one is computed now.

    Args:
        estimator: One of ClusterLab's clustering estimators, after `fit`.
        dataset: The `ImageSet` or array that it was fitted on. An `ImageSet` also supplies the
            file names, labels and metadata.
        name: The run's name in the app; by default "METHOD on DATASET".

    Raises:
        InputError: The estimator is unfitted or not ClusterLab's, or was fitted on other samples.
    """
    from clustering.execution.saving import store_estimator  # Imports torch, unlike `load_run`.

    return StoredRun(store_estimator(estimator, dataset, name))


def _convert_figure(figure: Figure) -> go.Figure:
    """Use an opaque background, since a notebook's theme does not set the text color."""
    return go.Figure(figure).update_layout(
        template="plotly_white", paper_bgcolor=None, plot_bgcolor=None
    )
