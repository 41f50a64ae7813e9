"""Validating an array of samples and converting it to the layout that ImageSet stores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustering.core.arrays import make_batch_slices
from clustering.datasets import intensity
from clustering.datasets.image_ops import PixelRange, apply_pixel_range
from clustering.exceptions import InputError

_BATCH_VALUE_COUNT = 2**20  # Limits the size of intermediate arrays.


class ConvertedSamples(NamedTuple):
    """The result of `convert_samples`.

    Attributes:
        values: float64 points, or uint8 images with their channels last.
        scale: The range that was mapped to 0 to 255, or None for points and uint8 images.
        notes: The conversions, as sentences for the user.
        warnings: The notes that report a probable problem.
    """

    values: np.ndarray
    scale: PixelRange | None
    notes: list[str]
    warnings: list[str]


def convert_samples(samples: ArrayLike, scale: PixelRange | None) -> ConvertedSamples:
    """Convert samples to float64 points or to uint8 images with their channels last.

    Args:
        samples: Points of shape (n, d), or images of shape (n, h, w), (n, h, w, c) or
            (n, c, h, w), where c is 1 or 3. Samples with only one axis longer than 1 are points.
        scale: The input values that represent black and white, or None to infer them.
    """
    values = _convert_to_real_array(samples)
    if values.size == 0:
        raise InputError("The dataset is empty; provide at least two samples.")

    long_axis_count = sum(length > 1 for length in values.shape[1:])
    if values.ndim >= 2 and long_axis_count <= 1:
        return _convert_points(values)

    images = _normalize_image_layout(values)
    if images.dtype == np.uint8:
        converted = ConvertedSamples(np.ascontiguousarray(images), None, notes=[], warnings=[])
    else:
        converted = _scale_images(images, scale)
    warnings = [*converted.warnings, *intensity.describe_blank_images(converted.values)]
    return converted._replace(notes=[*converted.notes, *warnings], warnings=warnings)


def _convert_to_real_array(samples: ArrayLike) -> np.ndarray:
    try:
        values = np.asarray(samples)
        if values.dtype.kind in "biuf":
            return values
        # "same_kind" rejects complex numbers, whose imaginary part "unsafe" would discard.
        is_complex = values.dtype.kind == "c"
        return values.astype(np.float64, casting="same_kind" if is_complex else "unsafe")
    except (TypeError, ValueError):
        raise InputError(
            "The dataset must be an array of real numbers, with the same shape for every sample."
        ) from None


def _convert_points(values: np.ndarray) -> ConvertedSamples:
    points = np.ascontiguousarray(values.reshape(len(values), -1), dtype=np.float64)
    is_finite = np.isfinite(points).all(axis=1)
    if not is_finite.all():
        raise _make_non_finite_error(int(is_finite.argmin()))
    notes = []
    if values.ndim > 2:
        notes.append(
            f"The array of shape {values.shape} is read as points of shape {points.shape}, "
            "without its axes of length 1."
        )
    return ConvertedSamples(points, scale=None, notes=notes, warnings=[])


def _normalize_image_layout(values: np.ndarray) -> np.ndarray:
    """Return the array with shape (n, h, w) or (n, h, w, 3)."""
    if values.ndim == 4:
        is_channels_first = values.shape[1] in (1, 3) and values.shape[3] not in (1, 3)
        if is_channels_first:
            values = np.moveaxis(values, 1, 3)
        if values.shape[3] == 1:
            values = values[..., 0]
    if values.ndim != 3 and values.shape[3:] != (3,):
        raise InputError(
            f"The dataset has shape {values.shape}; "
            "provide points (n, d) or images (n, h, w) or (n, h, w, 3)."
        )
    return values


def _scale_images(images: np.ndarray, fitted_scale: PixelRange | None) -> ConvertedSamples:
    batches = make_batch_slices(len(images), max(1, _BATCH_VALUE_COUNT // images[0].size))
    images, filled_count = _fill_missing_pixels(images, batches)

    scale: PixelRange = intensity.UINT8_RANGE
    statistics = None
    if not _has_uint8_values(images, batches, images.min(), images.max()):
        statistics = intensity.concatenate_statistics(
            intensity.measure_intensities(images[batch]) for batch in batches
        )
        scale = intensity.infer_pixel_range(statistics, is_float=images.dtype.kind == "f")
        # The values may be 8-bit levels except for outliers.
        if _has_uint8_values(images, batches, np.min(scale), np.max(scale)):
            scale = intensity.UINT8_RANGE
    if fitted_scale is not None:
        scale = intensity.select_pixel_range(fitted_scale, scale)

    return ConvertedSamples(
        apply_pixel_range(images, scale),
        scale,
        notes=[intensity.describe_pixel_range(scale, statistics=statistics)],
        warnings=intensity.describe_missing_pixels(filled_count),
    )


def _fill_missing_pixels(images: np.ndarray, batches: list[slice]) -> tuple[np.ndarray, int]:
    """Return the images without missing pixels, and the number of images that had any."""
    if images.dtype.kind not in "if":
        return images, 0
    filled = images
    filled_count = 0
    for batch in batches:
        is_missing = intensity.find_missing_pixels(images[batch])
        if is_missing.any() and filled is images:
            filled = images.copy()
        for offset in np.flatnonzero(is_missing.reshape(len(is_missing), -1).any(axis=1)):
            index = batch.start + int(offset)
            if is_missing[offset].all():
                raise _make_non_finite_error(index)
            filled[index] = intensity.fill_missing_pixels(images[index], is_missing[offset])
            filled_count += 1
    return filled, filled_count


def _has_uint8_values(
    images: np.ndarray, batches: list[slice], minimum: float, maximum: float
) -> bool:
    if not (minimum >= 0 and 1 < maximum <= 255):
        return False
    return images.dtype.kind != "f" or all((images[batch] % 1 == 0).all() for batch in batches)


def _make_non_finite_error(index: int) -> InputError:
    return InputError(
        f"The sample at index {index} contains NaN or infinity; "
        "remove the sample or fill in the value."
    )
