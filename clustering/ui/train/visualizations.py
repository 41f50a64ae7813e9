"""A run's picture, which is a small embedding and its filters: before, in and after training."""

import math
from dataclasses import dataclass, replace
from html import escape

import numpy as np
import streamlit as st

from clustering.artifacts.types import GridType, ImageGrid
from clustering.core.arrays import pad_to_2d
from clustering.core.formatting import make_data_uri
from clustering.datasets.image_set import ImageSet
from clustering.methods.input_format import to_unlabeled_dataset
from clustering.plotting.run_preview import render_run_preview
from clustering.runs.run import Run
from clustering.runs.snapshot import read_snapshot, select_live_samples
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.run_selector import load_cached_artifacts, load_cached_result

MAX_FILTER_COUNT = 36
MAX_COMPACT_FILTER_COUNT = 20
MIN_FILTER_COLUMN_COUNT = 4
MAX_INPUT_SIZE = 28  # The input's PCA reads at most this many pixels along each edge.

# In pixels.
FULL_WIDTH = 540
SHARED_WIDTH = 300
FULL_HEIGHT = 280
COMPACT_HEIGHT = 220
FILTER_GRID_WIDTH = 228
FILTER_GAP = 6  # As in train.css.
COMPACT_FILTER_SIZE = 20

_CLASS_LEGEND = "colored by class (not used for clustering)"


@dataclass(frozen=True, eq=False, kw_only=True)
class Visualization:
    """The data of one picture.

    Attributes:
        embedding: Coordinates, shape (n_points, 2).
        color_indices: Palette index of each point, shape (n_points,); None draws one color.
        caption: What the points and their colors are.
        filters: The first layer's filters, shape (n_filters, height, width[, 3]), if there are any.
        images: If the colors are clusters, the image of each point, to illustrate them.
    """

    embedding: np.ndarray
    color_indices: np.ndarray | None
    caption: str
    filters: np.ndarray | None = None
    images: np.ndarray | None = None


def build_input_visualization(dataset: ImageSet) -> Visualization:
    """Return the samples that snapshots show, projected by PCA if they have over two dimensions."""
    indices = select_live_samples(len(dataset))
    samples = to_unlabeled_dataset(dataset)
    values = samples.values[indices]
    if samples.is_images:
        stride = math.ceil(max(values.shape[1:3]) / MAX_INPUT_SIZE)
        values = values[:, ::stride, ::stride]
    points = values.reshape(len(values), -1).astype(np.float64)
    subject = f"{len(points)} samples"
    if not samples.is_low_dimensional:
        # The app does not import scikit-learn, which has the project's other PCA.
        centered = points - points.mean(axis=0)
        variances, components = np.linalg.eigh(centered @ centered.T)
        points = components[:, :-3:-1] * np.sqrt(variances[:-3:-1].clip(min=0))
        subject = f"PCA of the {'pixels' if samples.is_images else 'coordinates'} of {subject}"
    labels = None if dataset.labels is None else dataset.labels[indices]
    caption = _describe_points(f"The input: {subject}", labels)
    return Visualization(embedding=pad_to_2d(points), color_indices=labels, caption=caption)


def load_live_visualization(
    run: Run, input_visualization: Visualization | None
) -> Visualization | None:
    """Return the run's latest snapshot, with `input_visualization` until it has an embedding."""
    snapshot = read_snapshot(run)
    if snapshot.embedding is None:
        return input_visualization and replace(input_visualization, filters=snapshot.filters)
    subject = f"t-SNE of the current features of {len(snapshot.embedding)} samples"
    return Visualization(
        embedding=snapshot.embedding,
        color_indices=snapshot.labels,
        caption=_describe_points(subject, snapshot.labels),
        filters=snapshot.filters,
    )


def load_result_visualization(run: Run) -> Visualization:
    """Return a finished run's clusters, and its first grid of trained filters."""
    result = load_cached_result(run.directory)
    filter_arrays = (
        grid.values
        for grid in load_cached_artifacts(run.directory).image_grids
        if grid.grid_type == GridType.FILTERS and not grid.is_untrained
    )
    return Visualization(
        embedding=result.embedding,
        color_indices=result.cluster_labels,
        caption="The result, colored by cluster.",
        filters=next(filter_arrays, None),
        images=result.dataset.values if result.dataset.is_images else None,
    )


def render_visualization(visualization: Visualization, *, is_compact: bool = False) -> None:
    """Render the filters beside the embedding or, if `is_compact`, fewer of them below it."""
    if is_compact:
        _render_embedding(replace(visualization, images=None), SHARED_WIDTH, COMPACT_HEIGHT)
        if visualization.filters is not None:
            _render_filters(visualization.filters[:MAX_COMPACT_FILTER_COUNT], COMPACT_FILTER_SIZE)
    elif visualization.filters is None:
        _render_embedding(visualization, FULL_WIDTH, FULL_HEIGHT)
    else:
        embedding_column, filter_column = st.columns([5, 4])
        with embedding_column:
            _render_embedding(replace(visualization, images=None), SHARED_WIDTH, FULL_HEIGHT)
        with filter_column:
            filters = visualization.filters[:MAX_FILTER_COUNT]
            column_count = max(MIN_FILTER_COLUMN_COUNT, math.ceil(math.sqrt(len(filters))))
            _render_filters(filters, FILTER_GRID_WIDTH // column_count - FILTER_GAP)


def _render_embedding(visualization: Visualization, width: int, height: int) -> None:
    color_indices = visualization.color_indices
    if color_indices is None:
        color_indices = np.zeros(len(visualization.embedding), dtype=np.intp)
    png = render_run_preview(
        visualization.embedding, color_indices, visualization.images, width, height
    )
    # Unlike the URL of `st.image`, a data URI replaces the last frame without a blank one.
    st.html(
        f'<img class="cl-train-embedding" alt="{escape(visualization.caption)}" width="{width}" '
        f'height="{height}" src="{make_data_uri(png, "image/png")}">'
    )
    st.caption(visualization.caption)


def _render_filters(filters: np.ndarray, display_size: int) -> None:
    grid = ImageGrid(
        GridType.FILTERS, "", "First-layer filters.", filters, display_size=display_size
    )
    render_artifacts([grid], "filters")


def _describe_points(subject: str, labels: np.ndarray | None) -> str:
    return f"{subject}." if labels is None else f"{subject}, {_CLASS_LEGEND}."
