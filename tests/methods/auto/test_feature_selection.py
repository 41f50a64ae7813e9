"""The label-free choice of features, and the fallback when weights are missing."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from clustering import AutoCluster, load, score
from clustering.methods.auto.feature_selection import score_features

TEXTURE_LABELS = np.arange(120) % 3


def generate_textures(size):
    """Return grayscale noise of three correlation lengths, with no layout in common."""
    rng = np.random.default_rng(0)
    images = [
        gaussian_filter(rng.normal(size=(size, size)), (0.7, 1.5, 3)[label])
        for label in TEXTURE_LABELS
    ]
    return np.stack([(128 + 40 * image / image.std()).clip(0, 255) for image in images]).astype(
        "u1"
    )


def test_score_increases_with_separation_and_ignores_scale():
    noise = np.random.default_rng(0).normal(size=(400, 20))
    centers = np.eye(20)[np.arange(400) % 8]
    scores = [score_features(noise + distance * centers, "cpu") for distance in (0, 3, 8)]
    assert scores[0] + 0.05 < scores[1] < scores[2] - 0.05
    assert score_features(64 * noise, "cpu") == pytest.approx(scores[0])


@pytest.mark.slow
def test_grayscale_textures_get_pretrained_features(dinov2_weights):
    textures = generate_textures(56)
    model = AutoCluster(3, photo_side=56, checks=0).fit(textures)
    assert score(TEXTURE_LABELS, model.labels_)["acc"] > 0.95
    description, comparison = model.result_.diagnostics.steps[:2]
    assert "DINOv2" in description
    assert "They won by" in comparison
    assert "for gradients" in comparison


@pytest.mark.parametrize("name", ["mnist-test", "fashion-test", "digits"])
def test_bundled_datasets_need_no_download(name, fail_downloads):
    fail_downloads(AssertionError("unexpected download"))
    model = AutoCluster(checks=0, map_steps=50).fit(load(name, limit=500))
    assert "high enough to try no others" in " ".join(model.result_.diagnostics.steps)
    assert not model.result_.diagnostics.is_provisional


def test_unaligned_thumbnails_are_compared_with_pretrained_features(fail_downloads):
    fail_downloads(ConnectionError())
    textures = np.random.default_rng(0).random((500, 16, 16))
    model = AutoCluster(2, checks=0, map_steps=50).fit(gaussian_filter(textures, (0, 1, 1)))
    assert model.result_.diagnostics.is_provisional


def test_missing_weights_give_gradients_and_a_warning(photo_crops, fail_downloads):
    fail_downloads(ConnectionError("no route"))
    model = AutoCluster(2, checks=0).fit(photo_crops)
    assert "oriented gradient" in model.result_.diagnostics.steps[0]
    assert "weaker features" in model.notes_[0]
    assert "no route" in model.notes_[0]
    assert model.result_.diagnostics.is_provisional
