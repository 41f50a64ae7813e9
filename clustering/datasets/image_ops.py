"""Resizing images and scaling their pixel values."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from clustering.core.arrays import make_batch_slices

THUMBNAIL_SIZE = 64  # Longest edge, in pixels, of the image files that stay in memory.
_SCALING_BATCH_SIZE = 1024  # Limits the size of the float64 intermediate.

# Pixel depths. The values are stored as the keys of `ImageSet.depths`.
UINT8_DEPTH = "bytes"
INTEGER_DEPTH = "integers"
FLOAT_DEPTH = "floats"

SIZE_NOTE_PREFIX = "The images are all read at "
COLOR_MODE_NOTE_PREFIX = "The images are all read in "
SCALE_NOTE_PREFIX = "Pixel values "

UINT8_TO_UINT16_FACTOR = 257  # Maps 255 to 65535.

# The input values that represent black and white: two scalars, or two lists by channel.
type PixelRange = Sequence[float] | Sequence[Sequence[float]]


def is_format_note(note: str) -> bool:
    """Return whether a note states the size, color mode or scale that `convert_image` applied."""
    return note.startswith((SIZE_NOTE_PREFIX, COLOR_MODE_NOTE_PREFIX, SCALE_NOTE_PREFIX))


def fit_size(width: int, height: int, max_size: int) -> tuple[int, int]:
    """Return (width, height) reduced in proportion until neither exceeds `max_size`."""
    scale = min(1.0, max_size / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def is_widened_uint8(pixels: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Return whether integer pixels are 8-bit levels times 257, as editors export 16 bits."""
    levels, remainders = np.divmod(pixels, np.uint16(UINT8_TO_UINT16_FACTOR))
    return np.asarray(((remainders == 0) & (levels >= 0) & (levels <= 255)).all(axis=axis))


def scale_to_uint8(images: np.ndarray, black: ArrayLike, white: ArrayLike) -> np.ndarray:
    """Map [black, white] linearly to [0, 255], clipping values outside that range.

    `black` and `white` are scalars, or have one value for each index of the last axis.
    """
    offset = np.asarray(black, dtype=np.float64)
    span = np.asarray(white, dtype=np.float64) - offset
    gain = 255 / np.where(span == 0, 1, span)
    scaled = np.empty(images.shape, dtype=np.uint8)
    for batch in make_batch_slices(len(images), _SCALING_BATCH_SIZE):
        scaled[batch] = np.rint((images[batch].astype(np.float64) - offset) * gain).clip(0, 255)
    return scaled


def apply_pixel_range(images: np.ndarray, pixel_range: PixelRange) -> np.ndarray:
    """Scale images of shape (n, h, w) or (n, h, w, 3). A range by channel gives three channels."""
    if images.ndim == 3 and np.ndim(pixel_range) == 2:
        images = np.broadcast_to(images[..., None], (*images.shape, 3))
    return scale_to_uint8(images, *pixel_range)


def resize_image(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize by bilinear interpolation. Integer images keep their dtype.

    Args:
        image: Shape (height, width) or (height, width, channels).
        size: The new (width, height).
    """
    height, width = image.shape[:2]
    if (width, height) == size:
        return image
    if image.dtype == np.uint8:
        return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))

    if image.dtype == np.uint16 and is_widened_uint8(image):
        # Rounding as in 8 bits gives exactly the pixels of the 8-bit original.
        levels = (image // UINT8_TO_UINT16_FACTOR).astype(np.uint8)
        return resize_image(levels, size).astype(np.uint16) * UINT8_TO_UINT16_FACTOR

    # Beyond 8 bits, Pillow resizes only single-channel images.
    if image.ndim == 3:
        channels = np.moveaxis(image, 2, 0)
        return np.stack([resize_image(channel, size) for channel in channels], axis=2)
    float_image = Image.fromarray(image.astype(np.float32))
    resized = np.asarray(float_image.resize(size, Image.Resampling.BILINEAR))
    return resized if image.dtype.kind == "f" else resized.round().astype(image.dtype)


def get_pixel_depth(image: np.ndarray) -> str:
    """Return the image's pixel depth. A dataset has one pixel range for each depth."""
    if image.dtype == np.uint8:
        return UINT8_DEPTH
    return FLOAT_DEPTH if image.dtype.kind == "f" else INTEGER_DEPTH


def convert_image(
    image: np.ndarray, shape: Sequence[int], depths: Mapping[str, PixelRange]
) -> np.ndarray:
    """Convert an image to uint8, with the size and the channels of `shape`.

    Args:
        image: Shape (height, width) or (height, width, 3), of any pixel depth.
        shape: (height, width) for grayscale, or (height, width, 3) for RGB.
        depths: The (black, white) values of each pixel depth other than uint8.
    """
    if image.dtype != np.uint8:
        image = apply_pixel_range(image[None], depths[get_pixel_depth(image)])[0]
    if image.ndim != len(shape):
        mode = "RGB" if len(shape) == 3 else "L"
        image = np.asarray(Image.fromarray(image).convert(mode))
    height, width = shape[:2]
    return resize_image(image, (width, height))
