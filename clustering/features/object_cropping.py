"""Cropping and rotation of single objects on a uniform background.

Images are tensors of shape (batch, channels, height, width), with values in [0, 1].
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

# The background is uniform if the standard deviation of the border pixels is at most this.
MAX_BORDER_STD = 0.03
# A pixel is foreground if its contrast exceeds this fraction of the image's highest contrast.
FOREGROUND_THRESHOLD = 0.2

# Conditions for cropping. Sizes are in pixels, and fractions are of the image's longer edge.
MIN_IMAGE_SIZE = 12
MIN_OBJECT_SIZE = 4
MAX_OBJECT_FRACTION = 0.85
SMALL_IMAGE_SIZE = 32
MIN_CENTER_STD_FRACTION = 0.03  # Below this, the objects of small images are centered already.

# The crop window is WINDOW_SCALE times the median object size, and is enlarged if the object at
# LARGE_OBJECT_QUANTILE is more than LARGE_OBJECT_RATIO times that size.
WINDOW_SCALE = 1.4
LARGE_OBJECT_QUANTILE = 0.95
LARGE_OBJECT_RATIO = 1.2
MAX_OUTPUT_SIZE = 28


@dataclass(frozen=True)
class ObjectCropper:
    """Crops a square window around the center of mass of each image's foreground.

    Attributes:
        window_fraction: Size of the window, as a fraction of the image's longer edge.
        output_size: Height and width of a cropped image, in pixels.
    """

    window_fraction: float
    output_size: int

    @classmethod
    def fit(cls, images: Tensor) -> Self | None:
        """Choose the window for a sample of a dataset, or return None if cropping would not help.

        It helps if the background is uniform, and the objects are small or off center.
        """
        image_size = max(images.shape[2:])
        if min(images.shape[2:]) < MIN_IMAGE_SIZE:
            return None
        if _get_border_pixels(images).std(dim=2).median() > MAX_BORDER_STD:
            return None

        foreground = _compute_foreground(images)
        object_sizes = _compute_object_sizes(foreground)
        median_size = float(object_sizes.median())
        if not MIN_OBJECT_SIZE <= median_size < MAX_OBJECT_FRACTION * image_size:
            return None

        centers = _compute_centers_of_mass(foreground)
        center_std = float(centers.std(dim=0).max()) if len(centers) > 1 else 0
        if image_size <= SMALL_IMAGE_SIZE and center_std < MIN_CENTER_STD_FRACTION * image_size:
            return None

        large_size = float(object_sizes.quantile(LARGE_OBJECT_QUANTILE))
        window_size = WINDOW_SCALE * max(median_size, large_size / LARGE_OBJECT_RATIO)
        return cls(
            window_fraction=window_size / image_size,
            output_size=min(MAX_OUTPUT_SIZE, round(window_size)),
        )

    def transform(self, images: Tensor) -> Tensor:
        """Return the crops, shape (batch, channels, output_size, output_size)."""
        image_size = max(images.shape[2:])
        # Sample at least once per input pixel and then average, to avoid aliasing.
        oversampling = math.ceil(self.window_fraction * image_size / self.output_size)
        grid_size = self.output_size * oversampling
        coordinates = (torch.arange(grid_size, device=images.device) + 0.5) / grid_size - 0.5
        unit_grid = torch.stack(torch.meshgrid(coordinates, coordinates, indexing="xy"), dim=2)
        offsets = unit_grid * self.window_fraction * image_size

        centers = _compute_centers_of_mass(_compute_foreground(images))
        crops = _sample_pixels(images, centers, offsets)
        return F.avg_pool2d(crops, kernel_size=oversampling)


def rotate_images(images: Tensor, angle: float) -> Tensor:
    """Rotate the inscribed disk of each image by `angle` radians, and fill in the background.

    Returns:
        Square images, whose size is the smaller of the input's height and width.
    """
    height, width = images.shape[2:]
    diameter = min(height, width)
    coordinates = torch.arange(diameter, device=images.device) - (diameter - 1) / 2
    x, y = torch.meshgrid(coordinates, coordinates, indexing="xy")
    rotated_x = math.cos(angle) * x - math.sin(angle) * y
    rotated_y = math.sin(angle) * x + math.cos(angle) * y
    offsets = torch.stack([rotated_x, rotated_y], dim=2)

    centers = images.new_tensor([(width - 1) / 2, (height - 1) / 2]).expand(len(images), 2)
    rotated = _sample_pixels(images, centers, offsets)
    disk_mask = (diameter / 2 + 0.5 - torch.hypot(x, y)).clamp(0, 1)  # with a soft edge
    return torch.lerp(_estimate_background(images), rotated, disk_mask)


def _get_border_pixels(images: Tensor) -> Tensor:
    """Return the four edges of each image, shape (batch, channels, 2 * (height + width))."""
    edges = [images[:, :, 0], images[:, :, -1], images[..., 0], images[..., -1]]
    return torch.cat(edges, dim=2)


def _estimate_background(images: Tensor) -> Tensor:
    """Return the median color of each image's border, shape (batch, channels, 1, 1)."""
    sorted_border = _get_border_pixels(images).sort(dim=2).values
    median_index = sorted_border.shape[2] // 2
    return sorted_border[:, :, median_index, None, None]


def _compute_foreground(images: Tensor) -> Tensor:
    """Return the contrast with the background, or 0 below the threshold; shape (batch, h, w)."""
    contrast = (images - _estimate_background(images)).abs().mean(dim=1)
    threshold = FOREGROUND_THRESHOLD * contrast.amax(dim=(1, 2), keepdim=True)
    return contrast.where(contrast > threshold, 0)


def _compute_object_sizes(foreground: Tensor) -> Tensor:
    """Return the longer edge of each foreground's bounding box in pixels, shape (batch,)."""
    widths = _compute_extents(foreground.amax(dim=1) > 0)
    heights = _compute_extents(foreground.amax(dim=2) > 0)
    return torch.maximum(widths, heights).float()


def _compute_extents(mask: Tensor) -> Tensor:
    """Count the positions from the first True to the last of each row: (batch, n) to (batch,)."""
    is_after_first = mask.cumsum(dim=1) > 0
    is_before_last = mask.flip(dims=[1]).cumsum(dim=1).flip(dims=[1]) > 0
    return (is_after_first & is_before_last).sum(dim=1)


def _compute_centers_of_mass(foreground: Tensor) -> Tensor:
    """Return (x, y) in pixels, shape (batch, 2). An empty image gets its geometric center."""
    centers = []
    for summed_dim in (1, 2):
        mass = foreground.sum(dim=summed_dim) + 1e-9
        coordinates = torch.arange(mass.shape[1], device=foreground.device).float()
        centers.append(mass @ coordinates / mass.sum(dim=1))
    return torch.stack(centers, dim=1)


def _sample_pixels(images: Tensor, centers: Tensor, offsets: Tensor) -> Tensor:
    """Interpolate each image at its center plus `offsets`. Points outside it get the background.

    Args:
        images: Shape (batch, channels, height, width).
        centers: (x, y) in pixels, shape (batch, 2).
        offsets: (x, y) in pixels, shape (output_height, output_width, 2).
    """
    height, width = images.shape[2:]
    pixel_coordinates = centers[:, None, None] + offsets + 0.5
    grid = 2 * pixel_coordinates / images.new_tensor([width, height]) - 1
    background = _estimate_background(images)
    return F.grid_sample(images - background, grid, align_corners=False) + background
