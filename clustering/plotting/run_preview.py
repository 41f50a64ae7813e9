"""A small static image of a run, which needs no chart library in the browser."""

import io

import numpy as np
from PIL import Image, ImageDraw

from clustering.core.arrays import sample_indices
from clustering.plotting.style import MUTED_COLOR, find_central_point, get_color

# In pixels.
_WIDTH = 600
_HEIGHT = 280
_MARGIN = 10
_MARKER_RADIUS = 2.5
_THUMBNAIL_SIZE = 44
_THUMBNAIL_PITCH = _THUMBNAIL_SIZE + 10
_BORDER_WIDTH = 3

_THUMBNAIL_ROW_COUNT = 5
_THUMBNAIL_COLUMN_COUNT = 2
_MAX_MARKER_COUNT = 1500
_SUPERSAMPLING = 2  # Pillow does not antialias, so the markers are drawn larger and reduced.


def render_run_preview(
    embedding: np.ndarray,
    cluster_labels: np.ndarray,
    images: np.ndarray | None,
    width: int = _WIDTH,
    height: int = _HEIGHT,
) -> bytes:
    """Render the embedding as a PNG, beside a central image of each of the first ten clusters.

    Args:
        embedding: Coordinates, shape (n_samples, 2).
        cluster_labels: Cluster index of each sample, shape (n_samples,). -1 is drawn in gray.
        images: uint8 images, shape (n_samples, height, width[, 3]), or None for point data.
        width: Of the PNG, in pixels.
        height: Of the PNG. The default fits the images.
    """
    plot_width = width
    if images is not None:
        plot_width -= _THUMBNAIL_COLUMN_COUNT * _THUMBNAIL_PITCH + _MARGIN
    coordinates = _convert_to_pixel_coordinates(embedding, plot_width, height)

    canvas = Image.new("RGBA", (_SUPERSAMPLING * width, _SUPERSAMPLING * height))
    draw = ImageDraw.Draw(canvas)
    for index in sample_indices(len(coordinates), _MAX_MARKER_COUNT):
        label = cluster_labels[index]
        draw.circle(
            tuple(_SUPERSAMPLING * coordinates[index]),
            radius=_SUPERSAMPLING * _MARKER_RADIUS,
            fill=MUTED_COLOR if label < 0 else get_color(label),
        )
    canvas = canvas.reduce(_SUPERSAMPLING)

    if images is not None:
        clusters = np.unique(cluster_labels)[: _THUMBNAIL_ROW_COUNT * _THUMBNAIL_COLUMN_COUNT]
        for cell_index, cluster in enumerate(clusters):
            member_indices = np.flatnonzero(cluster_labels == cluster)
            central_index = member_indices[find_central_point(coordinates[member_indices])]
            _draw_thumbnail(canvas, images[central_index], cell_index, get_color(cluster))

    buffer = io.BytesIO()
    canvas.save(buffer, format="PNG", compress_level=1)
    return buffer.getvalue()


def _convert_to_pixel_coordinates(embedding: np.ndarray, width: int, height: int) -> np.ndarray:
    """Scale the points uniformly and center them in the plot area, with y pointing down."""
    plot_size = np.array([width, height]) - 2 * _MARGIN
    scale = (plot_size / np.ptp(embedding, axis=0).clip(min=1e-30)).min()
    scaled = (embedding - embedding.min(axis=0)) * scale
    centered = scaled - scaled.max(axis=0) / 2
    return centered * (1, -1) + plot_size / 2 + _MARGIN


def _draw_thumbnail(canvas: Image.Image, image: np.ndarray, cell_index: int, color: str) -> None:
    """Draw the image in a cell of the column-major grid, with a border in `color`."""
    column, row = divmod(cell_index, _THUMBNAIL_ROW_COUNT)
    left = canvas.width - (_THUMBNAIL_COLUMN_COUNT - column) * _THUMBNAIL_PITCH
    top = _MARGIN + row * _THUMBNAIL_PITCH
    right = left + _THUMBNAIL_SIZE - 1
    bottom = top + _THUMBNAIL_SIZE - 1
    border = (
        left - _BORDER_WIDTH,
        top - _BORDER_WIDTH,
        right + _BORDER_WIDTH,
        bottom + _BORDER_WIDTH,
    )
    ImageDraw.Draw(canvas).rounded_rectangle(border, radius=4, fill=color)
    thumbnail = Image.fromarray(image).resize((_THUMBNAIL_SIZE, _THUMBNAIL_SIZE))
    canvas.paste(thumbnail, (left, top))
