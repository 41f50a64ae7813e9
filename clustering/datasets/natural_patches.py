"""Whitened patches of natural images, from which sparse coding learns edge detectors."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from clustering import paths
from clustering.datasets.image_ops import scale_to_uint8
from clustering.datasets.image_set import ImageSet

PATCH_COUNT = 10_000
PATCH_SIZE = 20
_CANDIDATE_COUNT = 3 * PATCH_COUNT  # The half with the lowest contrast is discarded.
_BORDER_WIDTH = 8  # Pixels to crop, where the circular convolution wraps around.
_CUTOFF_FREQUENCY = 0.2  # f₀, in cycles per pixel.
_CLIPPING_THRESHOLD = 2  # Standard deviations from the mean to black and to white.
_PHOTOGRAPH_NAMES = ("china.jpg", "flower.jpg")


def generate_natural_patches() -> ImageSet:
    """Sample contrast-normalized patches from two bundled photographs, with a fixed seed."""
    directory = paths.ASSETS_DIRECTORY / "photographs"
    images = np.stack(
        [_whiten_image(_read_grayscale(directory / name)) for name in _PHOTOGRAPH_NAMES]
    )
    interior = slice(_BORDER_WIDTH, -_BORDER_WIDTH)
    # Shape (image, top, left, PATCH_SIZE, PATCH_SIZE).
    windows = sliding_window_view(
        images[:, interior, interior], (PATCH_SIZE, PATCH_SIZE), axis=(1, 2)
    )

    rng = np.random.default_rng(0)
    window_indices = tuple(rng.integers(size, size=_CANDIDATE_COUNT) for size in windows.shape[:3])
    candidates = windows[window_indices]

    # Low contrast means sky or blur.
    contrast = candidates.std(axis=(1, 2))
    patches = candidates[contrast >= np.median(contrast)][:PATCH_COUNT]
    patches -= patches.mean(axis=(1, 2), keepdims=True)
    patches /= patches.std(axis=(1, 2), keepdims=True)
    return ImageSet.from_array(
        scale_to_uint8(patches, black=-_CLIPPING_THRESHOLD, white=_CLIPPING_THRESHOLD)
    )


def _read_grayscale(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image.convert("L"), dtype=float)


def _whiten_image(image: np.ndarray) -> np.ndarray:
    """Flatten the power spectrum with Olshausen and Field's filter, f · exp(−(f / f₀)⁴)."""
    height, width = image.shape
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    low_pass = np.exp(-((frequency / _CUTOFF_FREQUENCY) ** 4))
    return np.fft.irfft2(np.fft.rfft2(image) * frequency * low_pass, s=image.shape)
