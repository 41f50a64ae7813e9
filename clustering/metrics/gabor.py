"""How well Gabor functions fit a network's filters.

A Gabor function is a sinusoid under a Gaussian envelope. With (u, v) the coordinates across and
along its stripes, relative to its center:

    g = exp(−u² / 2σ_u² − v² / 2σ_v²) · (a cos 2πfu + b sin 2πfu)
"""

from typing import NamedTuple

import numpy as np

from clustering.core.arrays import sample_indices

MAX_FITTED_FILTERS = 200
MIN_FILTER_SIZE = 8  # In pixels. The 8 parameters would fit anything much smaller.

# A filter counts as a localized, oriented Gabor filter within these limits.
MIN_EXPLAINED_VARIANCE = 0.5
MAX_RELATIVE_ENVELOPE_SIZE = 0.25  # √(σ_u σ_v), relative to the filter's shorter edge.
MIN_ORIENTATION_SELECTIVITY = 0.2  # f σ_v, which is about 0 for a blob.

ITERATION_COUNT = 15
INITIAL_DAMPING = 0.1
DAMPING_FACTOR = 4
MIN_SIGMA = 0.5  # In pixels.
MAX_RELATIVE_SIGMA = 2
MAX_FREQUENCY = 0.5  # In cycles per pixel.
EPSILON = 1e-9


class GaborFits(NamedTuple):
    """The least-squares fit of each filter. Each array has shape (n_filters,)."""

    explained_variance: np.ndarray  # R², from 0 to 1.
    orientation: np.ndarray  # Of the u axis, in radians from 0 to π.
    frequency: np.ndarray  # f, in cycles per pixel.
    sigma_across: np.ndarray  # σ_u, in pixels.
    sigma_along: np.ndarray  # σ_v, in pixels.


def compute_gabor_metrics(filters: np.ndarray) -> dict[str, float]:
    """Score grayscale filters, shape (n_filters, height, width). Those of dead units count too.

    Returns:
        `gabor_fit`, the median R², and `gabor_filters`, the fraction of filters that fit well and
        are localized and oriented. Nothing for filters below `MIN_FILTER_SIZE`.
    """
    size = min(filters.shape[1:])
    if size < MIN_FILTER_SIZE:
        return {}
    fits = fit_gabor_functions(filters[sample_indices(len(filters), MAX_FITTED_FILTERS)])
    is_gabor = (
        (fits.explained_variance >= MIN_EXPLAINED_VARIANCE)
        & (np.sqrt(fits.sigma_across * fits.sigma_along) <= MAX_RELATIVE_ENVELOPE_SIZE * size)
        & (fits.frequency * fits.sigma_along >= MIN_ORIENTATION_SELECTIVITY)
    )
    return {
        "gabor_fit": float(np.median(fits.explained_variance)),
        "gabor_filters": float(is_gabor.mean()),
    }


def fit_gabor_functions(filters: np.ndarray) -> GaborFits:
    """Fit each filter of (n_filters, height, width), by Levenberg-Marquardt on all at once."""
    n_filters, height, width = filters.shape
    norms = np.linalg.norm(filters, axis=(1, 2), keepdims=True)
    filters = filters / np.maximum(norms, np.finfo(np.float32).tiny)
    targets = filters.reshape(n_filters, -1)
    pixels = np.indices((height, width), dtype=np.float32).reshape(2, -1)
    log_sigma_range = np.log([MIN_SIGMA, MAX_RELATIVE_SIGMA * max(height, width)])

    parameters = _estimate_initial_parameters(filters)
    values, jacobian = _evaluate_gabor_functions(parameters, pixels)
    damping = np.full(n_filters, INITIAL_DAMPING)
    for _ in range(ITERATION_COUNT):
        residuals = targets - values
        curvature = (jacobian @ jacobian.mT).astype(float)  # (n_filters, 8, 8)
        curvature += np.eye(8) * (damping[:, None, None] * curvature + EPSILON)
        proposal = parameters + np.linalg.solve(curvature, jacobian @ residuals[..., None])[..., 0]
        proposal[:, 3] = proposal[:, 3].clip(-MAX_FREQUENCY, MAX_FREQUENCY)
        proposal[:, 4:6] = proposal[:, 4:6].clip(*log_sigma_range)

        new_values, new_jacobian = _evaluate_gabor_functions(proposal, pixels)
        is_better = np.square(targets - new_values).sum(axis=1) < np.square(residuals).sum(axis=1)
        parameters[is_better] = proposal[is_better]
        values[is_better] = new_values[is_better]
        jacobian[is_better] = new_jacobian[is_better]
        damping *= np.where(is_better, 1 / DAMPING_FACTOR, DAMPING_FACTOR)

    total_squares = np.square(targets - targets.mean(axis=1, keepdims=True)).sum(axis=1)
    explained_squares = total_squares - np.square(targets - values).sum(axis=1)
    _, _, orientation, frequency, log_sigma_u, log_sigma_v, _, _ = parameters.T
    return GaborFits(
        explained_variance=(explained_squares / (total_squares + EPSILON)).clip(min=0),
        orientation=orientation % np.pi,
        frequency=np.abs(frequency),
        sigma_across=np.exp(log_sigma_u),
        sigma_along=np.exp(log_sigma_v),
    )


def _estimate_initial_parameters(filters: np.ndarray) -> np.ndarray:
    """Take the sinusoid from the spectrum's peak, and the center from the response to that band.

    Returns:
        (row, column, orientation, f, log σ_u, log σ_v, a, b) for each filter.
    """
    n_filters, height, width = filters.shape
    padded_shape = (2 * height, 2 * width)
    spectra = np.fft.fft2(filters, s=padded_shape)
    row_frequencies, column_frequencies = np.meshgrid(
        *(np.fft.fftfreq(length).astype(np.float32) for length in padded_shape), indexing="ij"
    )
    peaks = np.abs(spectra).reshape(n_filters, -1).argmax(axis=1)
    peak_row, peak_column = row_frequencies.flat[peaks], column_frequencies.flat[peaks]

    # The response to a complex Gabor function at that frequency gives the center, a and b.
    sigma = min(height, width) / 8
    squared_distances = np.square(row_frequencies - peak_row[:, None, None]) + np.square(
        column_frequencies - peak_column[:, None, None]
    )
    passbands = np.exp(-2 * (np.pi * sigma) ** 2 * squared_distances)
    responses = np.fft.ifft2(spectra * passbands)[:, :height, :width].reshape(n_filters, -1)
    centers = np.abs(responses).argmax(axis=1)
    amplitudes = 4 * responses[np.arange(n_filters), centers]

    log_sigmas = np.full(n_filters, np.log(sigma))
    return np.column_stack(
        [
            *np.unravel_index(centers, (height, width)),
            np.arctan2(peak_row, peak_column),
            np.hypot(peak_row, peak_column),
            log_sigmas,
            log_sigmas,
            amplitudes.real,
            -amplitudes.imag,
        ]
    )


def _evaluate_gabor_functions(
    parameters: np.ndarray, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return g, (n_filters, n_pixels), and its derivatives, (n_filters, 8, n_pixels)."""
    row, column, angle, f, log_sigma_u, log_sigma_v, a, b = parameters.T[..., None].astype("f4")
    cos, sin = np.cos(angle), np.sin(angle)
    y, x = pixels[0] - row, pixels[1] - column
    u, v = x * cos + y * sin, y * cos - x * sin
    scaled_u, scaled_v = u * np.exp(-2 * log_sigma_u), v * np.exp(-2 * log_sigma_v)  # u / σ_u²

    # The limit avoids denormal numbers, which are slow.
    envelope = np.exp(-np.minimum(u * scaled_u + v * scaled_v, 40) / 2)
    phase = 2 * np.pi * f * u
    even, odd = envelope * np.cos(phase), envelope * np.sin(phase)
    g = a * even + b * odd

    by_phase = b * even - a * odd
    by_u = 2 * np.pi * f * by_phase - g * scaled_u
    by_v = -g * scaled_v
    derivatives = [
        -by_u * sin - by_v * cos,  # row
        -by_u * cos + by_v * sin,  # column
        by_u * v - by_v * u,  # orientation
        2 * np.pi * u * by_phase,  # f
        g * u * scaled_u,  # log σ_u
        g * v * scaled_v,  # log σ_v
        even,  # a
        odd,  # b
    ]
    return g, np.stack(derivatives, axis=1)
