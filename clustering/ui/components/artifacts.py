"""Render a method's artifacts: image grids and plots."""

from collections.abc import Sequence
from html import escape
from itertools import batched
from typing import cast

import numpy as np
import streamlit as st

from clustering.artifacts.types import Artifact, GridType, ImageGrid, Plot, PlotType
from clustering.core.formatting import make_data_uri
from clustering.plotting.artifact_plots import plot_artifact
from clustering.plotting.image_grid import colorize_image_grid
from clustering.ui.components.chart import render_chart
from clustering.ui.components.slider_preview import Preview
from clustering.ui.components.thumbnails import encode_png
from clustering.ui.escaping import escape_markdown_except_bold
from clustering.ui.session import make_key

# Default image sizes in CSS pixels, along the longer edge.
SINGLE_IMAGE_SIZE = 168
MAX_GRID_IMAGE_SIZE = 60
MIN_IMAGES_PER_LINE = 9
DEFAULT_WIDTH = 960

GRID_CSS_CLASSES = {
    GridType.FILTERS: "cl-filters",
    GridType.FEATURE_MAPS: "cl-feature-maps",
    GridType.IMAGES: "cl-images",
    GridType.CATEGORIES: "cl-categories",
}


def render_artifacts(
    artifacts: Sequence[Artifact], key: str, *, width: int = DEFAULT_WIDTH
) -> None:
    """Render `artifacts` in order.

    Args:
        artifacts: Inline image grids share a line, and so do consecutive surface plots.
        key: Prefix of the charts' keys.
        width: The width in CSS pixels that a named row of images should fit into.
    """
    for line_index, line in enumerate(_group_into_lines(artifacts)):
        if line[0].title:
            render_heading(line[0].title)
        if isinstance(line[0], Plot):
            _render_plots(cast("list[Plot]", line), make_key("plot", key, line_index))
        else:
            _render_image_grids(cast("list[ImageGrid]", line), width)


def build_artifact_preview(artifacts: Sequence[Artifact]) -> Preview:
    """Return the figures and images that `render_artifacts` shows at its default width."""
    figures = [plot_artifact(artifact) for artifact in artifacts if isinstance(artifact, Plot)]
    image_lines = [
        _build_line_html(cast("list[ImageGrid]", line), DEFAULT_WIDTH)
        for line in _group_into_lines(artifacts)
        if isinstance(line[0], ImageGrid)
    ]
    return Preview(figures, image_lines)


def render_heading(title: str) -> None:
    """Render the heading of an artifact or a model view. `title` is plain text."""
    st.html(f"<h4>{escape(title)}</h4>")


def _group_into_lines(artifacts: Sequence[Artifact]) -> list[list[Artifact]]:
    lines: list[list[Artifact]] = []
    for artifact in artifacts:
        if lines and _can_share_line(lines[-1][0], artifact):
            lines[-1].append(artifact)
        else:
            lines.append([artifact])
    return lines


def _can_share_line(first: Artifact, second: Artifact) -> bool:
    if isinstance(first, ImageGrid) and isinstance(second, ImageGrid):
        return second.is_inline
    if isinstance(first, Plot) and isinstance(second, Plot):
        return first.plot_type == second.plot_type == PlotType.SURFACES
    return False


def _render_plots(plots: list[Plot], key: str) -> None:
    subplot_counts = [len(plot.names) or 1 for plot in plots]
    for index, (plot, column) in enumerate(zip(plots, st.columns(subplot_counts), strict=True)):
        with column:
            caption = escape_markdown_except_bold(plot.caption)
            render_chart(plot_artifact(plot), make_key(key, index), caption)


def _render_image_grids(grids: list[ImageGrid], available_width: int) -> None:
    st.html(f'<div class="cl-line">{_build_line_html(grids, available_width)}</div>')
    if grids[-1].caption:
        st.caption(escape_markdown_except_bold(grids[-1].caption))


def _build_line_html(grids: list[ImageGrid], available_width: int) -> str:
    return "".join(_build_grid_html(grid, available_width) for grid in grids)


def _build_grid_html(grid: ImageGrid, available_width: int) -> str:
    images = colorize_image_grid(grid)  # (n_images, height, width, RGBA)
    images_per_row = len(images) // len(grid.row_names) if grid.row_names else 1
    display_width = _compute_display_width(grid, images.shape, images_per_row, available_width)
    figures = [
        _build_figure_html(grid, index, image, display_width) for index, image in enumerate(images)
    ]
    if grid.row_names:
        content = "".join(
            f'<div class="cl-gallery cl-row"><span>{escape(name)}</span>{"".join(row)}</div>'
            for name, row in zip(grid.row_names, batched(figures, images_per_row), strict=False)
        )
    else:
        content = f'<div class="cl-gallery">{"".join(figures)}</div>'
    label = escape(grid.title or ", ".join(grid.names) or grid.caption)
    css_classes = f"cl-image-grid {GRID_CSS_CLASSES[grid.grid_type]}"
    return f'<div class="{css_classes}" role="img" aria-label="{label}">{content}</div>'


def _compute_display_width(
    grid: ImageGrid, shape: tuple[int, ...], images_per_row: int, available_width: int
) -> int:
    """Return the width in CSS pixels of each image, where `shape` is that of all images."""
    image_count, height, width = shape[:3]
    longer_edge = max(height, width)
    if grid.display_size:
        return round(grid.display_size / longer_edge * width)

    if image_count == 1:
        target_size = SINGLE_IMAGE_SIZE
    else:
        column_count = max(images_per_row, MIN_IMAGES_PER_LINE)
        target_size = min(MAX_GRID_IMAGE_SIZE, available_width // column_count)
    if target_size >= longer_edge:
        return target_size // longer_edge * width  # An integer zoom keeps all pixels equal in size.
    return round(target_size / longer_edge * width)


def _build_figure_html(grid: ImageGrid, index: int, image: np.ndarray, display_width: int) -> str:
    if index in grid.highlighted_indices:
        css_class = "cl-highlighted"
    else:
        alpha = image[..., 3]
        css_class = "" if alpha.any() else "cl-empty"
    data_uri = make_data_uri(encode_png(image), "image/png")
    content = f'<img alt="" width="{display_width}" src="{data_uri}">'
    if grid.names:
        content += f"<figcaption>{escape(grid.names[index])}</figcaption>"
    return f'<figure class="{css_class}">{content}</figure>'
