"""Fixtures that supply or withhold pretrained weights."""

import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from sklearn.datasets import load_sample_images

from clustering.exceptions import DownloadError
from clustering.features.backbone import Backbone, load_network


@pytest.fixture
def dinov2_weights():
    """Skip the test only if the weights are not cached and the hub is unreachable."""
    try:
        Backbone().fetch_weights()
    except DownloadError as error:
        if not isinstance(error.__cause__, LocalEntryNotFoundError):
            raise
        pytest.skip("the DINOv2 weights are not cached, and the hub is unreachable")


@pytest.fixture
def fail_downloads(monkeypatch):
    """Return a function that empties the hub's cache, and makes each download raise `error`."""

    def install_failure(error):
        def raise_error(*args, **kwargs):
            raise error

        monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *args, **kwargs: None)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", raise_error)
        load_network.cache_clear()

    return install_failure


@pytest.fixture
def photo_crops():
    """Eight crops of each of two color photographs."""
    corners = np.random.default_rng(0).integers(0, 100, size=(8, 2))
    return np.stack(
        [
            photo[y : y + 320 : 4, x + 100 : x + 420 : 4]
            for photo in load_sample_images().images
            for y, x in corners
        ]
    )
