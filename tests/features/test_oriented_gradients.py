"""Oriented gradient features."""

import pytest
import torch

from clustering import load
from clustering.features.oriented_gradients import compute_gradient_features


def test_inverting_contrast_preserves_pairwise_distances():
    images = torch.tensor(load("mnist-test", limit=30).values)[:, None] / 255
    distances = torch.pdist(compute_gradient_features(images))
    inverted_distances = torch.pdist(compute_gradient_features(1 - images))
    torch.testing.assert_close(distances, inverted_distances, atol=0.01, rtol=0)


@pytest.mark.parametrize("shape", [(1, 28, 28), (1, 8, 8), (1, 1, 40), (3, 32, 24), (3, 2, 2)])
def test_features_stay_on_the_input_device(shape):
    features = compute_gradient_features(torch.empty(5, *shape, device="meta"))
    assert features.is_meta
    assert len(features) == 5
    assert features.shape[1] > 0
