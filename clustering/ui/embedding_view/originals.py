"""A sample's original image file, in a format that a browser displays."""

import io
from typing import NamedTuple

from PIL import Image, UnidentifiedImageError

from clustering.datasets.image_ops import convert_image
from clustering.datasets.image_set import ImageSet
from clustering.export.cluster_images import read_original_file
from clustering.runs.run import Run
from clustering.ui.components.thumbnails import encode_png

BROWSER_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP")
MAX_DECODED_SIZE = 8192  # Longest edge, in pixels, of an image that has to be converted.


class DisplayImage(NamedTuple):
    """An encoded image and its MIME type."""

    content: bytes
    media_type: str


def load_original(run: Run, dataset: ImageSet, index: int) -> DisplayImage | None:
    """Return the sample's image at full resolution, or None if its file is missing or changed."""
    options = run.config.load_options
    content = read_original_file(run, dataset, index)
    if content is None:
        return None

    # Otherwise a browser would show another page, other channels or another intensity range.
    if not (options.page or options.channels or dataset.depths):
        media_type = _get_browser_media_type(content)
        if media_type is not None:
            return DisplayImage(content, media_type)

    from clustering.datasets.readers.image_decoding import decode_image  # Slow to import.

    pixels = decode_image(io.BytesIO(content), options, MAX_DECODED_SIZE).pixels
    shape = (*pixels.shape[:2], *dataset.values.shape[3:])
    return DisplayImage(encode_png(convert_image(pixels, shape, dataset.depths)), "image/png")


def _get_browser_media_type(content: bytes) -> str | None:
    try:
        with Image.open(io.BytesIO(content), formats=BROWSER_FORMATS) as image:
            # A camera's MPO file is a JPEG file with previews appended.
            return "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
    except (UnidentifiedImageError, Image.DecompressionBombError):
        return None
