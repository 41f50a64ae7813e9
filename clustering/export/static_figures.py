"""Publication figures of a run, rendered by Matplotlib."""

import io
import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from clustering.cluster.centers import find_cluster_centers
from clustering.core.formatting import replace_surrogates
from clustering.exceptions import InputError, make_unknown_name_error
from clustering.export.fonts import FontSelection, select_fonts
from clustering.export.methods_text import get_effective_perplexity
from clustering.metrics.diagnostics import sort_by_centroid_distance
from clustering.metrics.matching import compute_confusion_matrix
from clustering.plotting.embedding import compute_marker_size, make_cluster_annotations
from clustering.plotting.image_grid import colorize_image_grid
from clustering.plotting.style import MUTED_COLOR, get_color
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.cluster_names import get_cluster_name
from clustering.runs.result import RunResult
from clustering.runs.run import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("pdf", "svg", "png")

# The keys are the values of `--figure`, and the exported file names.
FIGURE_TITLES = {
    "map": "Embedding",
    "decision": "Decision graph",
    "confusion": "Confusion matrix",
    "filters": "Filters",
}

MATPLOTLIB_STYLE: Any = {
    "text.parse_math": False,  # A "$" in a cluster name is literal text.
    "font.size": 8,
    "pdf.fonttype": 42,  # TrueType, so that the text is editable.
    "svg.fonttype": "none",
}
MAX_VECTOR_POINTS = 5000  # A larger scatter plot is rasterized.

# The embedding figure. Lengths are in inches.
EMBEDDING_SIZE = 5
LEGEND_ENTRY_WIDTH = 2.1
LEGEND_ENTRY_HEIGHT = 0.52
MAX_LEGEND_ENTRIES = 40
MIN_LEGEND_ROWS = 8
MAX_LEGEND_NAME_LENGTH = 22
LEGEND_IMAGE_COUNT = 6

# The confusion matrix. The first two limit the number of rows and of columns.
MAX_SIZE_WITH_TICK_LABELS = 60
MAX_SIZE_WITH_COUNTS = 25
MAX_CLASS_NAME_LENGTH = 30


def list_figure_names(run: Run, result: RunResult) -> list[str]:
    """Return the keys of `FIGURE_TITLES` that this run has the data for."""
    figure_names = ["map", "decision"]
    if result.scoring_labels is not None:
        figure_names.append("confusion")
    if load_artifacts(run).first_layer_filters is not None:
        figure_names.append("filters")
    return figure_names


def select_figure_fonts(run: Run, result: RunResult) -> FontSelection:
    """Select the fonts for the run's cluster names and class names."""
    return select_fonts("".join([*run.summary.cluster_names, *result.dataset.class_names]))


def render_figure(
    run: Run, result: RunResult, figure_name: str, file_format: str, dpi: int = 300
) -> bytes:
    """Render one of `list_figure_names` in one of `FIGURE_FORMATS`.

    Raises:
        InputError: `figure_name` is unknown, or the run lacks the data for it.
    """
    # Importing Matplotlib takes about a second, so it is deferred.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    if figure_name not in FIGURE_TITLES:
        raise make_unknown_name_error("figure", figure_name, FIGURE_TITLES)
    available_names = list_figure_names(run, result)
    if figure_name not in available_names:
        raise InputError(
            f"This run has no {figure_name} figure; choose from {', '.join(available_names)}."
        )

    font_families = select_figure_fonts(run, result).families
    style = MATPLOTLIB_STYLE | {"font.family": [*font_families, "sans-serif"]}
    if len(font_families) > 1:
        style["pdf.fonttype"] = 3  # Type 42 cannot embed the CFF outlines of many CJK fonts.
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph")  # See `missing_characters`.
        figure = Figure(layout="constrained")
        match figure_name:
            case "map":
                _plot_embedding_with_legend(figure, run, result)
            case "decision":
                _plot_decision_graph(figure, result)
            case "confusion":
                _plot_confusion_matrix(figure, result)
            case "filters":
                _plot_filters(figure, run)
        buffer = io.BytesIO()
        figure.savefig(buffer, format=file_format, dpi=dpi)
    return buffer.getvalue()


def _plot_embedding_with_legend(figure: "Figure", run: Run, result: RunResult) -> None:
    """Plot the embedding, beside the name, size and typical images of the largest clusters."""
    cluster_ids, cluster_sizes = np.unique(result.cluster_labels, return_counts=True)
    size_order = np.argsort(-cluster_sizes, kind="stable")
    listed_clusters = np.sort(cluster_ids[size_order[:MAX_LEGEND_ENTRIES]])
    row_count, column_count = _compute_legend_shape(len(listed_clusters))

    legend_width = LEGEND_ENTRY_WIDTH * column_count
    height = max(EMBEDDING_SIZE, LEGEND_ENTRY_HEIGHT * row_count)
    figure.set_size_inches(EMBEDDING_SIZE + legend_width, height)
    grid = figure.add_gridspec(nrows=1, ncols=2, width_ratios=[EMBEDDING_SIZE, legend_width])
    plot_panel = figure.add_subfigure(grid[0])
    legend_panel = figure.add_subfigure(grid[1])
    _plot_embedding(plot_panel.subplots(), run, result)

    entry_axes = legend_panel.subplots(row_count, column_count, squeeze=False).ravel(order="F")
    for axes in entry_axes:
        axes.set_axis_off()
    for axes, cluster in zip(entry_axes, listed_clusters.tolist(), strict=False):
        cluster_name = get_cluster_name(run.summary.cluster_names, cluster)
        _plot_legend_entry(axes, result, cluster, cluster_name)
    if len(listed_clusters) < len(cluster_sizes):
        caption = f"The {len(listed_clusters)} largest of {len(cluster_sizes)} clusters"
        legend_panel.supxlabel(caption, fontsize=8)


def _compute_legend_shape(entry_count: int) -> tuple[int, int]:
    """Return the row and column counts: one or two columns of 10 entries, or up to three of 14."""
    max_row_count = 10 if entry_count <= 20 else 14
    column_count = math.ceil(entry_count / max_row_count)
    row_count = max(MIN_LEGEND_ROWS, math.ceil(entry_count / column_count))
    return row_count, column_count


def _plot_embedding(axes: "Axes", run: Run, result: RunResult) -> None:
    n_samples = len(result.cluster_labels)
    marker_diameter = 0.7 * compute_marker_size(n_samples)  # From screen pixels to points.
    axes.scatter(
        result.embedding[:, 0],
        result.embedding[:, 1],
        s=marker_diameter**2,
        c=[get_color(cluster) for cluster in result.cluster_labels],
        linewidths=0,
        rasterized=n_samples > MAX_VECTOR_POINTS,
    )
    for annotation in make_cluster_annotations(result.embedding, result.cluster_labels):
        axes.annotate(
            annotation["text"],
            xy=(annotation["x"], annotation["y"]),
            xytext=(0, 7),
            textcoords="offset points",
            horizontalalignment="center",
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
        )
    axis_title = ""
    if run.summary.tsne_settings is not None:
        is_pca = get_effective_perplexity(run.summary.tsne_settings, result) is None
        axis_title = "PCA embedding" if is_pca else "t-SNE embedding"
    axes.set(xticks=[], yticks=[], xlabel=axis_title)
    axes.set_aspect("equal", adjustable="datalim")


def _plot_legend_entry(axes: "Axes", result: RunResult, cluster: int, cluster_name: str) -> None:
    member_indices = np.flatnonzero(result.cluster_labels == cluster)
    if len(cluster_name) > MAX_LEGEND_NAME_LENGTH:
        cluster_name = cluster_name[:MAX_LEGEND_NAME_LENGTH] + "…"
    title = f"{cluster}: {cluster_name}" if cluster_name else str(cluster)

    # The indentation leaves space for the color marker.
    axes.set_title(f"     {title} (n = {len(member_indices):,})", loc="left", pad=3, fontsize=8)
    axes.annotate(
        "●",
        xy=(0, 1),
        xytext=(0, 3),
        xycoords="axes fraction",
        textcoords="offset points",
        color=get_color(cluster),
        fontsize=10,
    )
    if not result.dataset.is_images:
        return

    sorted_indices = sort_by_centroid_distance(result.features, member_indices)
    images = result.dataset.values[sorted_indices[:LEGEND_IMAGE_COUNT]]
    padding = np.full((LEGEND_IMAGE_COUNT - len(images), *images.shape[1:]), 255, dtype=np.uint8)
    axes.imshow(np.hstack([*images, *padding]), cmap="gray", vmin=0, vmax=255)
    axes.set_anchor("W")


def _plot_decision_graph(figure: "Figure", result: RunResult) -> None:
    graph = result.decision_graph
    center_indices = find_cluster_centers(graph, result.cluster_labels)
    figure.set_size_inches(4.5, 3.5)
    axes = figure.subplots()
    axes.scatter(
        graph.density,
        graph.delta,
        s=5,
        c=MUTED_COLOR,
        linewidths=0,
        rasterized=len(graph.density) > MAX_VECTOR_POINTS,
    )
    axes.scatter(
        graph.density[center_indices],
        graph.delta[center_indices],
        s=30,
        c=[get_color(cluster) for cluster in result.cluster_labels[center_indices]],
    )
    axes.set(xlabel="Density ρ", ylabel="Distance to a denser sample δ")


def _plot_confusion_matrix(figure: "Figure", result: RunResult) -> None:
    labels = np.asarray(result.scoring_labels)
    table, class_indices, cluster_ids = compute_confusion_matrix(labels, result.cluster_labels)
    n_classes, n_clusters = table.shape

    width, height = np.clip([2 + 0.35 * n_clusters, 1 + 0.3 * n_classes], 3, 14)
    figure.set_size_inches(width, height)
    axes = figure.subplots()
    axes.imshow(np.sqrt(table), cmap="Blues", aspect="auto")  # The root shows small counts.
    axes.set(xlabel="Cluster", ylabel="Class")

    if max(table.shape) <= MAX_SIZE_WITH_TICK_LABELS:
        class_names = [replace_surrogates(result.dataset.class_names[i]) for i in class_indices]
        axes.set_xticks(range(n_clusters), [str(cluster) for cluster in cluster_ids])
        axes.set_yticks(range(n_classes), [name[:MAX_CLASS_NAME_LENGTH] for name in class_names])
    if max(table.shape) <= MAX_SIZE_WITH_COUNTS:
        for row, column in np.argwhere(table).tolist():
            is_dark_cell = table[row, column] > table.max() / 3
            axes.text(
                column,
                row,
                str(table[row, column]),
                horizontalalignment="center",
                verticalalignment="center",
                fontsize=6,
                color="white" if is_dark_cell else "black",
            )


def _plot_filters(figure: "Figure", run: Run) -> None:
    grid = load_artifacts(run).first_layer_filters
    assert grid is not None
    images = colorize_image_grid(grid)
    if grid.row_names:
        column_count = len(images) // len(grid.row_names)
    else:
        column_count = math.ceil(math.sqrt(len(images)))

    mosaic = _build_mosaic(images, column_count)
    mosaic_height, mosaic_width = mosaic.shape[:2]
    figure.set_size_inches(6, min(12, 6 * mosaic_height / mosaic_width))
    axes = figure.subplots()
    axes.imshow(mosaic, interpolation="nearest")
    axes.set_axis_off()


def _build_mosaic(images: np.ndarray, column_count: int) -> np.ndarray:
    """Tile RGBA images, shape (n, height, width, 4), with transparent one-pixel gaps."""
    empty_cell_count = -len(images) % column_count
    cells = np.pad(images, ((0, empty_cell_count), (1, 0), (1, 0), (0, 0)))
    rows = cells.reshape(-1, column_count, *cells.shape[1:])
    return np.vstack([np.hstack(list(row)) for row in rows])
