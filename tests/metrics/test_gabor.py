"""The fit of Gabor functions to filters."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from clustering.metrics.gabor import compute_gabor_metrics, fit_gabor_functions

SIZE = 20
COUNT = 40


def make_gabor_filters(frequency, sigma_across, sigma_along):
    """Return filters with random centers, phases and orientations, and those orientations."""
    rng = np.random.default_rng(0)
    row, column = rng.uniform(6, 13, size=(2, COUNT, 1, 1))
    angle, phase = rng.uniform(0, np.pi, size=(2, COUNT, 1, 1))
    y, x = np.indices((SIZE, SIZE))
    u = (x - column) * np.cos(angle) + (y - row) * np.sin(angle)
    v = (y - row) * np.cos(angle) - (x - column) * np.sin(angle)
    envelope = np.exp(-((u / sigma_across) ** 2 + (v / sigma_along) ** 2) / 2)
    return envelope * np.cos(2 * np.pi * frequency * u + phase), angle.ravel()


@pytest.mark.parametrize("scale", [1e-6, -1, 1e4])
@pytest.mark.parametrize("shape", [(0.15, 2, 4), (0.3, 1.5, 2.5)])
def test_fit_recovers_parameters(shape, scale):
    filters, angles = make_gabor_filters(*shape)
    fits = fit_gabor_functions(scale * filters)
    assert fits.explained_variance.min() > 0.99
    np.testing.assert_allclose(np.sin(fits.orientation - angles), 0, atol=0.02)
    actual = np.column_stack([fits.frequency, fits.sigma_across, fits.sigma_along])
    np.testing.assert_allclose(actual, np.tile(shape, (COUNT, 1)), rtol=0.05)


def test_explained_variance_is_the_signal_fraction():
    filters, _ = make_gabor_filters(0.15, 2, 4)
    noise = np.random.default_rng(1).normal(scale=filters.std() / 2, size=filters.shape)
    metrics = compute_gabor_metrics(filters + noise)
    assert metrics == pytest.approx({"gabor_fit": 0.8, "gabor_filters": 1}, abs=0.02)


@pytest.mark.parametrize("shape", [(0, 2, 2), (0.15, 30, 30)], ids=["blob", "grating"])
def test_blob_and_grating_fit_but_do_not_count(shape):
    metrics = compute_gabor_metrics(make_gabor_filters(*shape)[0])
    assert metrics["gabor_fit"] > 0.95
    assert metrics["gabor_filters"] == 0


@pytest.mark.parametrize(("blur", "max_fit"), [(0, 0.1), (1, 0.3)])
def test_noise_does_not_fit(blur, max_fit):
    noise = np.random.default_rng(0).normal(size=(COUNT, SIZE, SIZE))
    metrics = compute_gabor_metrics(gaussian_filter(noise, (0, blur, blur)))
    assert metrics["gabor_fit"] < max_fit
    assert metrics["gabor_filters"] == 0


@pytest.mark.parametrize("value", [0, 1])
def test_constant_filters_score_zero(value):
    metrics = compute_gabor_metrics(np.full((3, SIZE, 9), value, dtype=np.float32))
    assert metrics == {"gabor_fit": 0, "gabor_filters": 0}


def test_tiny_filters_have_no_metrics():
    assert compute_gabor_metrics(np.ones((3, 4, 4))) == {}
