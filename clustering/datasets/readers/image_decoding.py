"""Decoding an image file to upright, downscaled arrays in the file's pixel depth.

The message of a ValueError raised here completes "unreadable: " in `ImageSet.skipped`, and so
enters the dataset's fingerprint. Rewording it prevents the reuse of finished runs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from clustering.datasets.image_ops import fit_size, resize_image, scale_to_uint8
from clustering.datasets.intensity import fill_missing_pixels, find_missing_pixels
from clustering.datasets.load_options import MAX_CHANNEL_COUNT, LoadOptions
from clustering.datasets.readers.image_pages import (
    MAX_IMAGE_SIZE,
    PageReader,
    RawPage,
    convert_pillow_image,
)
from clustering.datasets.readers.pillow_reader import PillowReader, read_without_metadata
from clustering.datasets.readers.tiff_reader import TIFF_SIGNATURES, TiffReader, open_tiff

# Part of every cache key. Increment it when the output of `decode_image` changes.
DECODER_VERSION = 2

# EXIF orientations, by the operations that undo them, in this order. Any other value is upright.
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)
_VERTICAL_FLIP_ORIENTATIONS = (3, 4, 7, 8)
_HORIZONTAL_FLIP_ORIENTATIONS = (2, 3, 6, 7)

# Thresholds of `_is_plausible_alpha`, as fractions of full opacity and of the pixels.
_MIN_CONSTANT_OPACITY = 0.25
_MIN_UINT8_PEAK_OPACITY = 0.5
_MIN_PEAK_OPACITY = 0.98
_MIN_OPAQUE_FRACTION = 0.01


class ImageProperties(NamedTuple):
    """What the notes report of a decoded image. The defaults describe an ordinary file.

    Attributes:
        page_count: The number of pages in the file.
        channel_count: The number of channels in the file. RGB color counts as one.
        has_missing_pixels: Whether missing pixels were filled.
        has_data_in_alpha: Whether a channel that is declared as alpha was read as data.
    """

    page_count: int = 1
    channel_count: int = 1
    has_missing_pixels: bool = False
    has_data_in_alpha: bool = False


class DecodedImage(NamedTuple):
    """One page of an image file, with `pixels` of shape (height, width) or (height, width, 3)."""

    pixels: np.ndarray
    properties: ImageProperties


def decode_image(
    file: IO[bytes], options: LoadOptions, max_size: int = MAX_IMAGE_SIZE
) -> DecodedImage:
    """Decode the page and channels that `options` selects, detecting the format by content."""
    try:
        return _decode_selected_page(file, options, max_size)
    except (OSError, RuntimeError, SyntaxError, ValueError):
        content = read_without_metadata(file)
        if content is None:
            raise
        return _decode_selected_page(BytesIO(content), options, max_size)


@contextmanager
def open_image(
    file: IO[bytes], options: LoadOptions, *, is_stack: bool = False
) -> Iterator[PageReader]:
    """Open an image file with the reader for its content.

    Args:
        file: The image file.
        options: The channels that will be selected.
        is_stack: Whether the file holds many samples. Writers declare the first axis of a 3-D
            array as channels in ImageJ's format, so those are then pages.
    """
    is_tiff = file.read(len(TIFF_SIGNATURES[0])) in TIFF_SIGNATURES
    file.seek(0)
    if is_tiff:
        with open_tiff(file) as tiff:
            reader = TiffReader(tiff, file)
            if is_stack:
                reader.split_channel_frames()
            yield reader
    else:
        yield PillowReader(file, keep_alpha=bool(options.channels))


def decode_page(
    reader: PageReader, index: int, options: LoadOptions, max_size: int = MAX_IMAGE_SIZE
) -> DecodedImage:
    """Decode the channels that `options` selects, as grayscale or RGB of at most `max_size`."""
    page = reader.read_page(index, max_size)
    if page.pixels.dtype.kind not in "iuf":
        raise ValueError("its pixels are not real numbers")
    pixels, has_missing_pixels = _fill_missing_pixels(page)

    channel_count = pixels.shape[2]
    has_data_in_alpha = False
    # With `options.channels`, alpha is a channel like any other.
    if page.alpha_mode and not options.channels:
        is_premultiplied = page.alpha_mode == "premultiplied"
        has_data_in_alpha = not (is_premultiplied or _is_plausible_alpha(pixels[..., -1]))
        if not has_data_in_alpha:
            pixels = _remove_alpha(pixels, max_size, is_premultiplied=is_premultiplied)
            channel_count -= 1
    if page.is_rgb and channel_count == 3:
        channel_count = 1

    pixels = _select_channels(pixels, options)
    height, width = pixels.shape[:2]
    pixels = resize_image(pixels, fit_size(width, height, max_size))
    pixels = _undo_orientation(pixels, page.orientation)
    if _has_equal_channels(pixels):
        pixels = pixels[..., 0]
    properties = ImageProperties(
        reader.page_count, channel_count, has_missing_pixels, has_data_in_alpha
    )
    return DecodedImage(np.ascontiguousarray(pixels), properties)


def select_channel_indices(options: LoadOptions, channel_count: int) -> list[int]:
    """Return `options.channels` or, by default, up to the first three channels."""
    return list(options.channels or range(min(MAX_CHANNEL_COUNT, channel_count)))


def _decode_selected_page(file: IO[bytes], options: LoadOptions, max_size: int) -> DecodedImage:
    with open_image(file, options) as reader:
        return decode_page(reader, _select_page(options, reader.page_count), options, max_size)


def _select_page(options: LoadOptions, page_count: int) -> int:
    """Return the page index to read. `options.page` does not apply to single-page files."""
    if page_count <= 1:
        return 0
    if options.page >= page_count:
        raise ValueError(f"it has no page {options.page}, but only 0 to {page_count - 1}")
    return options.page


def _fill_missing_pixels(page: RawPage) -> tuple[np.ndarray, bool]:
    """Return the page's pixels without missing values, and whether it had any."""
    if page.pixels.dtype.kind == "u" and page.nodata_value is None:
        return page.pixels, False
    is_missing = find_missing_pixels(page.pixels, page.nodata_value)
    if is_missing.all():
        raise ValueError("all its pixels are NaN or the no-data value")
    if not is_missing.any():
        return page.pixels, False
    return fill_missing_pixels(page.pixels, is_missing), True


def _get_opaque_value(dtype: np.dtype) -> int:
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def _is_plausible_alpha(channel: np.ndarray) -> bool:
    """Return whether a channel is opacity. Writers declare any fourth channel as alpha."""
    opaque = _get_opaque_value(channel.dtype)
    minimum, maximum = channel.min(), channel.max()
    if minimum == maximum:
        return bool(maximum >= _MIN_CONSTANT_OPACITY * opaque)
    if channel.dtype == np.uint8:
        return bool(maximum >= _MIN_UINT8_PEAK_OPACITY * opaque)
    is_opaque = channel >= _MIN_PEAK_OPACITY * opaque
    return bool(minimum >= 0 and maximum <= opaque and is_opaque.mean() >= _MIN_OPAQUE_FRACTION)


def _remove_alpha(pixels: np.ndarray, max_size: int, *, is_premultiplied: bool) -> np.ndarray:
    """Drop an opaque last channel, or else composite the image in 8 bits."""
    opaque = _get_opaque_value(pixels.dtype)
    has_transparency = pixels[..., -1].min() < opaque
    if not has_transparency:
        return pixels[..., :-1]
    levels = scale_to_uint8(pixels, black=0, white=opaque)
    height, width, channel_count = levels.shape
    mode = "RGBA" if channel_count == 4 else "LA"
    # In Pillow's modes, a lowercase "a" is premultiplied alpha.
    stored_mode = mode.replace("A", "a") if is_premultiplied else mode
    image = Image.frombytes(stored_mode, (width, height), levels.tobytes())
    return convert_pillow_image(image.convert(mode), max_size)


def _select_channels(pixels: np.ndarray, options: LoadOptions) -> np.ndarray:
    """Return one channel as (height, width), or two or three as (height, width, 3)."""
    channel_count = pixels.shape[2]
    if channel_count > 1:
        channels = select_channel_indices(options, channel_count)
        if max(channels) >= channel_count:
            raise ValueError(
                f"it has no channel {max(channels)}, but only 0 to {channel_count - 1}"
            )
        if channels != list(range(channel_count)):
            pixels = pixels[..., channels]

    if pixels.shape[2] == 1:
        return pixels[..., 0]
    if pixels.shape[2] == 2:
        return np.pad(pixels, ((0, 0), (0, 0), (0, 1)))  # Blue is zero.
    return pixels


def _undo_orientation(pixels: np.ndarray, orientation: object) -> np.ndarray:
    if not isinstance(orientation, int):
        return pixels
    if orientation in _TRANSPOSED_ORIENTATIONS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in _VERTICAL_FLIP_ORIENTATIONS:
        pixels = pixels[::-1]
    if orientation in _HORIZONTAL_FLIP_ORIENTATIONS:
        pixels = pixels[:, ::-1]
    return pixels


def _has_equal_channels(pixels: np.ndarray) -> bool:
    """Return whether the image is grayscale that is stored as RGB."""
    if pixels.ndim != 3:
        return False
    return all((pixels[..., 0] == pixels[..., channel]).all() for channel in (1, 2))
