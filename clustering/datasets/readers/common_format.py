"""Choosing the size, color mode and pixel scale at which a set of image files is read."""

from typing import NamedTuple, Self

import numpy as np

from clustering.datasets import intensity
from clustering.datasets.image_ops import (
    COLOR_MODE_NOTE_PREFIX,
    FLOAT_DEPTH,
    SIZE_NOTE_PREFIX,
    THUMBNAIL_SIZE,
    UINT8_DEPTH,
    PixelRange,
    get_pixel_depth,
)
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.name_lists import format_names
from clustering.datasets.readers.image_decoding import (
    DecodedImage,
    ImageProperties,
    select_channel_indices,
)


class ImageInfo(NamedTuple):
    """What remains in memory of a decoded image. `intensities` is None for uint8 pixels."""

    cache_key: str
    shape: tuple[int, ...]
    depth: str
    is_constant: bool
    intensities: intensity.IntensityStatistics | None
    properties: ImageProperties

    @classmethod
    def from_image(cls, cache_key: str, image: DecodedImage) -> Self:
        """Summarize a decoded image."""
        pixels = image.pixels
        depth = get_pixel_depth(pixels)
        intensities = None if depth == UINT8_DEPTH else intensity.measure_intensities(pixels[None])
        is_constant = bool(pixels.min() == pixels.max())
        return cls(cache_key, pixels.shape, depth, is_constant, intensities, image.properties)


class CommonFormat(NamedTuple):
    """The format of a dataset. The fields are as in `ImageSet`, but no warning is in `notes`."""

    shape: list[int]
    depths: dict[str, PixelRange]
    notes: list[str]
    warnings: list[str]


def select_common_format(names: list[str], infos: list[ImageInfo]) -> CommonFormat:
    """Select the median size, the majority's color mode, and a range for each pixel depth."""
    notes = []
    height, width = np.median([info.shape[:2] for info in infos], axis=0).astype(int).tolist()
    has_mixed_sizes = any(info.shape[:2] != (height, width) for info in infos)
    if has_mixed_sizes or max(height, width) > THUMBNAIL_SIZE:
        notes.append(f"{SIZE_NOTE_PREFIX}{width} × {height} pixels.")

    # A constant image, such as a black frame, suits either mode.
    color_names = [name for name, info in zip(names, infos, strict=True) if len(info.shape) == 3]
    grayscale_count = sum(len(info.shape) == 2 and not info.is_constant for info in infos)
    is_color = len(color_names) >= max(1, grayscale_count)
    warnings = []
    if color_names and not is_color:
        warnings.append(
            f"{COLOR_MODE_NOTE_PREFIX}grayscale, as most are, including {len(color_names):,} in "
            f"color: {format_names(color_names)}."
        )
    elif is_color and grayscale_count:
        notes.append(f"{COLOR_MODE_NOTE_PREFIX}color, including {grayscale_count:,} in grayscale.")

    depths = {}
    for depth in sorted({info.depth for info in infos} - {UINT8_DEPTH}):
        statistics = intensity.concatenate_statistics(
            info.intensities for info in infos if info.depth == depth and info.intensities
        )
        depths[depth] = intensity.infer_pixel_range(
            statistics, is_float=depth == FLOAT_DEPTH, allow_channel_ranges=is_color
        )
        notes.append(intensity.describe_pixel_range(depths[depth], depth, statistics))

    filled_count = sum(info.properties.has_missing_pixels for info in infos)
    warnings += intensity.describe_missing_pixels(filled_count)
    shape = [height, width, 3] if is_color else [height, width]
    return CommonFormat(shape, depths, notes, warnings)


def describe_decoding(infos: list[ImageInfo], options: LoadOptions) -> list[str]:
    """Return notes on the pages and channels that were read."""
    notes = []
    properties = [info.properties for info in infos]
    page_count = max(image.page_count for image in properties)
    if page_count > 1:
        notes.append(
            f"Files have up to {page_count} pages, "
            f"of which page {options.page} is read (counting from 0)."
        )

    channel_count = max(image.channel_count for image in properties)
    if channel_count > 1 or options.channels:
        count_text = f" (up to {channel_count})" if channel_count > 1 else ""
        channel_list = ", ".join(map(str, select_channel_indices(options, channel_count)))
        notes.append(f"Of files with several channels{count_text}, these are read: {channel_list}.")

    data_in_alpha_count = sum(image.has_data_in_alpha for image in properties)
    if data_in_alpha_count:
        notes.append(
            f"In {data_in_alpha_count:,} of the images, the last channel is declared as alpha but "
            "is far from opaque, so it is treated as data and not as transparency."
        )
    return notes
