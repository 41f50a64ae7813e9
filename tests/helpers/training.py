"""Fixtures that shorten training."""

import pytest


@pytest.fixture
def short_spectral_warmup(monkeypatch):
    """Shorten dual-ae's warm-up, which is most of a fit with `MINIMAL_SETTINGS`."""
    monkeypatch.setattr("clustering.methods.dual_ae.training.SPECTRAL_WARMUP_STEPS", 30)
