"""Random affine augmentation."""

import pytest
import torch

from clustering.nn.augmentation import apply_random_affine


def test_random_affine_moves_the_object_and_adds_no_border():
    torch.manual_seed(0)
    images = torch.ones(200, 1, 20, 40)
    images[:, :, 8:12, 18:22] = 0
    augmented = apply_random_affine(images, strength=1)

    assert augmented[:, :, [0, -1]].min() > 0.999
    assert (augmented - images).abs().amax(dim=(1, 2, 3)).median() > 0.5
    object_areas = (1 - augmented).sum(dim=(1, 2, 3))
    assert object_areas.mean() == pytest.approx(16, rel=0.1)
