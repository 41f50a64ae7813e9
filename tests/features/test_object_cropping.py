"""Cropping of objects on a uniform background."""

import torch

from clustering import load
from clustering.features.extractor import fit_object_cropper
from clustering.features.object_cropping import ObjectCropper
from clustering.features.rotation_invariant import RotationInvariantFeatures


def test_objects_that_fill_the_image_are_not_cropped():
    assert fit_object_cropper(load("fashion-test", limit=200)) is None


def test_crop_is_invariant_to_the_object_position():
    images = torch.zeros(2, 1, 40, 40)
    images[0, 0, 2:12, 5:11] = 1
    images[1, 0, 25:35, 30:36] = 1
    crops = ObjectCropper.fit(images).transform(images)
    assert crops.shape == (2, 1, 14, 14)
    assert crops.max() > 0.99
    torch.testing.assert_close(crops[0], crops[1], atol=1e-4, rtol=0)


def test_cropping_and_rotation_stay_on_the_input_device():
    images = torch.empty(4, 1, 30, 40, device="meta")
    crops = ObjectCropper(window_fraction=0.8, output_size=20).transform(images)
    assert RotationInvariantFeatures.fit(torch.rand(3, 1, 20, 20)).transform(crops).is_meta
