"""Fixtures and settings that apply to every test."""

import gc
import os

if "PYTEST_XDIST_WORKER" in os.environ:  # The test processes already occupy every core.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pytest
from hypothesis import settings

gc.set_threshold(100_000)  # Collections are slow once torch and Streamlit are imported.

pytest_plugins = [
    f"tests.helpers.{name}" for name in ("runs", "cli", "pages", "pretrained", "training")
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home_directory(tmp_path, monkeypatch):
    """Give each test an empty run store."""
    monkeypatch.setenv("CLUSTERLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CLUSTERLAB_CUDA_GRAPHS", "1")  # Affects only the tests on a GPU.
    monkeypatch.delenv("CLUSTERLAB_DATA", raising=False)
    monkeypatch.delenv("CLUSTERLAB_LESSONS", raising=False)
    return tmp_path / "home"
