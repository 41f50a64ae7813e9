"""Conversions between image arrays, which are channels-last, and tensors, which are not."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clustering.datasets.image_set import ImageSet

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def to_channels_first(images: Tensor) -> Tensor:
    """Convert shape (n, height, width) or (n, height, width, 3) to (n, channels, height, width)."""
    is_grayscale = images.ndim == 3
    return images[:, None] if is_grayscale else images.permute(0, 3, 1, 2)


def to_image_array(images: Tensor) -> np.ndarray:
    """Invert `to_channels_first`, and return a float32 array."""
    return images.detach().permute(0, 2, 3, 1).squeeze(dim=3).float().cpu().numpy()


def load_image_tensor(dataset: ImageSet, max_size: int, device: str) -> Tensor:
    """Return all images as uint8, shrunk to `max_size`, shape (n, channels, height, width)."""
    images = np.require(dataset.shrunk(max_size).values, requirements="W")
    return to_channels_first(torch.from_numpy(images).to(device))


def load_network_input(
    thumbnails: ImageSet, indices: int | np.ndarray, size: Sequence[int]
) -> Tensor:
    """Return the selected images with values in [0, 1], resized to `size`, (height, width)."""
    images = to_channels_first(torch.tensor(thumbnails.values[np.atleast_1d(indices)])) / 255
    return F.interpolate(images, size=list(size), mode="bilinear", antialias=True)
