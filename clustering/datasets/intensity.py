"""Choosing the values that represent black and white, for images that are not uint8.

Image files and arrays share these rules. A dataset has one range, so that brightness stays
comparable between its images, and outliers do not determine that range.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from clustering.datasets.image_ops import (
    FLOAT_DEPTH,
    SCALE_NOTE_PREFIX,
    UINT8_TO_UINT16_FACTOR,
    PixelRange,
    is_widened_uint8,
    scale_to_uint8,
)

UNIT_RANGE = (0, 1)
UINT8_RANGE = (0, 255)
UINT16_RANGE = (0, 255 * UINT8_TO_UINT16_FACTOR)

_OUTLIER_PIXEL_FRACTION = 0.01  # Of each image, in each tail.
_OUTLIER_IMAGE_FRACTION = 0.1  # Of the dataset, in each tail.
_MIN_FEATURE_SIZE = 3  # A square of this many pixels an edge is content, not a sensor defect.
_DIM_CHANNEL_RATIO = 0.25  # A channel that spans less of the common range gets its own range.
_MAX_BLANK_SPAN = 8  # A uint8 image whose values span no more levels is nearly blank.
_MIN_NODATA_MAGNITUDE = 1e38  # The limits of float32 and float64 are common no-data values.
_CONVENTIONAL_NODATA_VALUES = (-9999, -32767, -32768, -99999)


class IntensityStatistics(NamedTuple):
    """The intensities of a batch of images.

    Attributes:
        extremes: The minimum and the maximum, shape (n_images, 2, n_channels).
        trimmed_extremes: The same without isolated outlier pixels, such as hot pixels.
        is_from_uint8: Whether the values are 8-bit levels that were multiplied by 257 or
            divided by 255, shape (n_images,).
    """

    extremes: np.ndarray
    trimmed_extremes: np.ndarray
    is_from_uint8: np.ndarray


def measure_intensities(images: np.ndarray) -> IntensityStatistics:
    """Measure finite images of shape (n, h, w) or (n, h, w, 3)."""
    planes = images[:, None] if images.ndim == 3 else np.moveaxis(images, 3, 1)
    # NumPy sorts 32- and 64-bit types fastest.
    planes = planes.astype(np.promote_types(planes.dtype, np.float32), order="C")
    sorted_values = np.sort(planes.reshape(*planes.shape[:2], -1))
    outlier_count = int(_OUTLIER_PIXEL_FRACTION * sorted_values.shape[2])
    low = np.minimum(sorted_values[..., outlier_count], -_compute_eroded_maximum(-planes))
    high = np.maximum(sorted_values[..., -1 - outlier_count], _compute_eroded_maximum(planes))
    return IntensityStatistics(
        extremes=np.stack([sorted_values[..., 0], sorted_values[..., -1]], axis=1).astype(float),
        trimmed_extremes=np.stack([low, high], axis=1).astype(float),
        is_from_uint8=_find_images_from_uint8(images),
    )


def concatenate_statistics(batches: Iterable[IntensityStatistics]) -> IntensityStatistics:
    """Concatenate batches. Among color images, a grayscale image has three equal channels."""
    extremes, trimmed_extremes, is_from_uint8 = zip(*batches, strict=True)
    channel_count = max(batch.shape[2] for batch in extremes)

    def concatenate(arrays: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [np.broadcast_to(array, (len(array), 2, channel_count)) for array in arrays]
        )

    return IntensityStatistics(
        concatenate(extremes), concatenate(trimmed_extremes), np.concatenate(is_from_uint8)
    )


def infer_pixel_range(
    statistics: IntensityStatistics, *, is_float: bool, allow_channel_ranges: bool = True
) -> PixelRange:
    """Return the values that represent black and white in a dataset.

    Args:
        statistics: The intensities of all images.
        is_float: Whether the images have a floating-point dtype.
        allow_channel_ranges: Whether a dim channel may get a range of its own.
    """
    minimums, maximums = statistics.extremes[:, 0], statistics.extremes[:, 1]
    is_constant = (minimums == maximums).all(axis=1)
    votes = statistics.is_from_uint8[~is_constant]
    if votes.sum() > len(votes) / 2:
        return UNIT_RANGE if is_float else UINT16_RANGE

    blacks, whites = np.transpose(
        [
            _compute_inlier_range(
                statistics.extremes[..., channel], statistics.trimmed_extremes[..., channel]
            )
            for channel in range(minimums.shape[1])
        ]
    )
    black, white = float(blacks.min()), float(whites.max())
    if black >= 0 and 0.5 < white <= 1:
        black, white = UNIT_RANGE

    spans = whites - blacks
    is_dim = (spans > 0) & (spans < _DIM_CHANNEL_RATIO * (white - black))
    if allow_channel_ranges and len(spans) > 1 and is_dim.any():
        return np.where(is_dim, blacks, black).tolist(), np.where(is_dim, whites, white).tolist()
    return black, white


def select_pixel_range(fitted_range: PixelRange, own_range: PixelRange) -> PixelRange:
    """Return the range for new images: the fitted one, unless both are 8-bit conventions.

    A model that was fitted on values from 0 to 255 thus accepts values from 0 to 1.
    """
    is_fitted_conventional = tuple(fitted_range) in (UNIT_RANGE, UINT8_RANGE)
    is_own_conventional = tuple(own_range) in (UNIT_RANGE, UINT8_RANGE, UINT16_RANGE)
    return own_range if is_fitted_conventional and is_own_conventional else fitted_range


def select_file_ranges(
    own_depths: Mapping[str, PixelRange],
    fitted_scale: PixelRange | None,
    fitted_depths: Mapping[str, PixelRange],
) -> dict[str, PixelRange]:
    """Return the `depths` at which new image files match a fitted array or set of files."""
    if fitted_scale is None:
        return {**own_depths, **fitted_depths}
    return {depth: select_pixel_range(fitted_scale, own) for depth, own in own_depths.items()}


def select_array_range(
    own_scale: PixelRange | None,
    fitted_scale: PixelRange | None,
    fitted_depths: Mapping[str, PixelRange],
) -> PixelRange | None:
    """Return the `scale` at which a new array matches a fitted array or set of files."""
    if fitted_scale is None and len(fitted_depths) == 1:
        (fitted_scale,) = fitted_depths.values()
    if own_scale is None or fitted_scale is None:
        return own_scale
    return select_pixel_range(fitted_scale, own_scale)


def rescale_images(
    images: np.ndarray,
    own_scale: PixelRange | None,
    fitted_scale: PixelRange | None,
    fitted_depths: Mapping[str, PixelRange],
) -> np.ndarray:
    """Convert uint8 images, which were scaled from an array by `own_scale`, to a fitted scale."""
    scale = select_array_range(own_scale, fitted_scale, fitted_depths)
    if scale is None or own_scale is None or tuple(scale) == tuple(own_scale):
        return images

    # The input value of each uint8 level, shape (256, 1 or 3).
    own_blacks, own_whites = np.reshape(own_scale, (2, -1))
    input_levels = np.linspace(own_blacks, own_whites, 256)
    lookup_table = scale_to_uint8(np.broadcast_to(input_levels, (256, 3)), *scale)
    if images.ndim == 3 and np.ndim(scale) == 1:
        return lookup_table[images, 0]
    return lookup_table[images.reshape(*images.shape[:3], -1), np.arange(3)]


def find_missing_pixels(pixels: np.ndarray, nodata_value: float | None = None) -> np.ndarray:
    """Return a mask of the values that are NaN, infinite, a float limit or `nodata_value`.

    A conventional no-data value, such as -9999, counts too if no other value is near it.
    """
    # Comparisons cast the scalar to the array's dtype, where it can overflow.
    with np.errstate(over="ignore"):
        if pixels.dtype.kind == "f":
            is_missing = ~(np.abs(pixels) < _MIN_NODATA_MAGNITUDE)
        else:
            is_missing = np.zeros(pixels.shape, dtype=bool)
        if nodata_value is not None:
            is_missing |= pixels == nodata_value

    minimum = pixels.min(where=~is_missing, initial=0).item()
    if minimum in _CONVENTIONAL_NODATA_VALUES:
        is_minimum = pixels == minimum
        if (is_missing | is_minimum | (pixels > minimum / 2)).all():
            is_missing |= is_minimum
    return is_missing


def fill_missing_pixels(image: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
    """Return a copy of one image in which each channel's median replaces its missing values."""
    filled = np.atleast_3d(image).copy()
    is_missing = np.atleast_3d(is_missing)
    for channel in range(filled.shape[2]):
        plane, mask = filled[..., channel], is_missing[..., channel]
        valid_values = plane[~mask]
        median = 0 if mask.all() else np.quantile(valid_values, 0.5, method="lower")
        plane[mask] = median
    return filled.reshape(image.shape)


def describe_missing_pixels(image_count: int) -> list[str]:
    """Return a note on the images that `fill_missing_pixels` changed, if there are any."""
    if not image_count:
        return []
    return [
        f"Missing pixels (NaN or a no-data value) in {image_count:,} of the images are filled "
        "with each image's median."
    ]


def describe_pixel_scale(scale: PixelRange | None, depths: Mapping[str, PixelRange]) -> list[str]:
    """Return a note for each range in a dataset's `scale` and `depths`."""
    notes = [describe_pixel_range(pixel_range, depth) for depth, pixel_range in depths.items()]
    return notes if scale is None else [describe_pixel_range(scale), *notes]


def describe_pixel_range(
    pixel_range: PixelRange, depth: str | None = None, statistics: IntensityStatistics | None = None
) -> str:
    """Return a note that states the range of an array, or of the files of one pixel `depth`.

    With `statistics`, it also counts the images that exceed the range.
    """
    subject = SCALE_NOTE_PREFIX
    if depth is not None:
        subject += "of floating-point files " if depth == FLOAT_DEPTH else "of files above 8 bits "
    blacks, whites = np.reshape(pixel_range, (2, -1))
    ranges = [f"{black:g} to {white:g}" for black, white in zip(blacks, whites, strict=True)]
    qualifier = "black to white, by channel" if len(ranges) > 1 else "black to white"
    note = f"{subject}are scaled from {', '.join(ranges)} ({qualifier})."
    if statistics is None:
        return note
    is_outside = (statistics.extremes < blacks) | (statistics.extremes > whites)
    clipped_count = is_outside.any(axis=(1, 2)).sum()
    if clipped_count:
        note += f" Outlier values are clipped in {clipped_count:,} of the images."
    return note


def describe_blank_images(images: np.ndarray) -> list[str]:
    """Return a note if most of the uint8 images are nearly blank."""
    rows = images.reshape(len(images), -1)
    blank_count = (np.ptp(rows, axis=1) <= _MAX_BLANK_SPAN).sum()
    if blank_count <= len(images) / 2:
        return []
    return [
        f"{blank_count:,} of the {len(images):,} images are nearly blank: their values span at "
        f"most {_MAX_BLANK_SPAN} of 255 levels. Check the exposure and the pixel scale."
    ]


def describe_scale_mismatch(own_images: np.ndarray, converted_images: np.ndarray) -> str | None:
    """Return a warning if the fitted scale makes new images mostly clipped or nearly blank.

    Args:
        own_images: The new uint8 images at their own scale.
        converted_images: The same images at the fitted scale.
    """
    own, converted = (images.reshape(len(images), -1) for images in (own_images, converted_images))
    is_lost = (np.ptp(converted, axis=1) <= _MAX_BLANK_SPAN) & (
        np.ptp(own, axis=1) > 2 * _MAX_BLANK_SPAN
    )
    for level in UINT8_RANGE:
        is_lost |= (converted == level).mean(axis=1) - (own == level).mean(axis=1) > 0.5
    if not is_lost.any():
        return None
    return (
        f"{is_lost.sum():,} of the {len(is_lost):,} new images are mostly clipped or nearly blank "
        "at the fitted pixel scale, so their clusters are unreliable."
    )


def _compute_eroded_maximum(planes: np.ndarray) -> np.ndarray:
    """Return the highest value that a square of `_MIN_FEATURE_SIZE` pixels reaches throughout."""
    for _ in range(min(_MIN_FEATURE_SIZE, *planes.shape[-2:]) - 1):
        lower_rows, upper_rows = planes[..., 1:, :], planes[..., :-1, :]
        planes = np.minimum(lower_rows, upper_rows)
        right_columns, left_columns = planes[..., 1:], planes[..., :-1]
        planes = np.minimum(right_columns, left_columns)
    return planes.max(axis=(-2, -1))


def _find_images_from_uint8(images: np.ndarray) -> np.ndarray:
    rows = images.reshape(len(images), -1)
    if images.dtype.kind != "f":
        return is_widened_uint8(rows, axis=1)
    levels = rows.astype(np.promote_types(rows.dtype, np.float32)).clip(-1, 2) * 255
    return (np.abs(levels - np.rint(levels).clip(0, 255)) < 1e-3).all(axis=1)


def _compute_inlier_range(
    extremes: np.ndarray, trimmed_extremes: np.ndarray
) -> tuple[float, float]:
    """Return the minimum and the maximum of one channel, without outliers.

    The typical range omits the outlier pixels of each image, and the darkest and brightest images.
    An outlier is farther from that range than the range is wide. Without outliers, the result is
    the exact minimum and maximum.

    Args:
        extremes: Each image's minimum and maximum, shape (n_images, 2).
        trimmed_extremes: The same without outlier pixels.
    """
    n_images = len(extremes)
    outlier_count = min(math.ceil(_OUTLIER_IMAGE_FRACTION * n_images), (n_images - 1) // 2)
    candidates = np.concatenate([extremes, trimmed_extremes])
    # In very sparse images, trimming removes all content.
    for bounds in (trimmed_extremes, extremes):
        low = np.sort(bounds[:, 0])[outlier_count]
        high = np.sort(bounds[:, 1])[-1 - outlier_count]
        span = high - low
        if span > 0:
            inliers = candidates[(candidates >= low - span) & (candidates <= high + span)]
            return inliers.min(), inliers.max()
    return extremes.min(), extremes.max()
