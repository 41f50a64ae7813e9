"""Charts of class counts and of the confusion matrix."""

import numpy as np

from clustering.plotting.style import (
    ACCENT_COLOR,
    BLUE_COLOR_SCALE,
    Figure,
    escape_html,
    make_axis,
    make_figure,
)

_MAX_ANNOTATED_SIZE = 25  # With more rows or columns, a count does not fit in its cell.


def plot_class_counts(counts: dict[str, int]) -> Figure:
    """Plot a horizontal bar for each class, from sample counts by class name."""
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": list(counts.values()),
        "y": [escape_html(name) for name in counts],
        "marker": {"color": ACCENT_COLOR},
        "hoverinfo": "x+y",
    }
    return make_figure(
        [bars],
        height=min(120 + 24 * len(counts), 560),
        xaxis=make_axis("Samples"),
        yaxis=make_axis(
            "Class", type="category", autorange="reversed", showgrid=False, ticksuffix=" "
        ),
        dragmode=False,
    )


def plot_confusion_matrix(
    counts: np.ndarray,
    row_names: list[str],
    column_names: list[str],
    *,
    column_title: str = "Cluster",
    row_title: str = "Class",
) -> Figure:
    """Plot a contingency table as a heatmap, colored by the square root of each count.

    Args:
        counts: Sample counts, shape (len(row_names), len(column_names)).
        row_names: The classes, or the values of a metadata column.
        column_names: The clusters, or the predicted classes.
        column_title: Title of the horizontal axis.
        row_title: Title of the vertical axis.
    """
    is_annotated = max(counts.shape) <= _MAX_ANNOTATED_SIZE
    heatmap = {
        "type": "heatmap",
        "x": [escape_html(name) for name in column_names],
        "y": [escape_html(name) for name in row_names],
        "z": np.where(counts == 0, np.nan, np.sqrt(counts)),
        "zmin": 0,
        "text": [[f"{count:,}" if count else "" for count in row] for row in counts.tolist()],
        "texttemplate": "%{text}" if is_annotated else "",
        "hovertemplate": "%{y}, " + column_title.lower() + " %{x}<br>%{text}<extra></extra>",
        "hoverongaps": False,
        "colorscale": BLUE_COLOR_SCALE,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    return make_figure(
        [heatmap],
        height=480,
        xaxis=make_axis(column_title, type="category", tickson="boundaries"),
        yaxis=make_axis(row_title, type="category", tickson="boundaries", autorange="reversed"),
        dragmode=False,
    )
