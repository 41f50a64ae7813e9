"""Oriented gradient (HOG-like) features of an image."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

ORIENTATION_COUNT = 8
SOBEL_KERNEL = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
# The color layout has this many cells along each axis.
LAYOUT_GRID_SIZE = 4
# Weight of chroma (a channel minus the brightness) relative to brightness in the color layout.
CHROMA_WEIGHT = 8.0
# Feature maps larger than this many pixels are pooled at least twice.
MAX_SINGLE_POOLING_SIZE = 20
MAX_POOLED_SIZE = 12


def compute_gradient_features(images: Tensor) -> Tensor:
    """Concatenate oriented gradients with a coarse color layout, which gradients do not encode.

    Args:
        images: Values in [0, 1], shape (batch, channels, height, width).

    Returns:
        Features, shape (batch, n_features).
    """
    brightness = images.mean(dim=1, keepdim=True)
    gradients = _compute_oriented_gradients(brightness)
    color_layout = _compute_color_layout(images, brightness)
    return torch.cat([gradients, color_layout], dim=1)


def pool_feature_maps(feature_maps: Tensor) -> Tensor:
    """Average-pool feature maps for tolerance to small shifts, and take the square root.

    Args:
        feature_maps: Non-negative values, shape (batch, channels, height, width).

    Returns:
        The flattened maps, each at most MAX_POOLED_SIZE along an axis, shape (batch, n_features).
    """
    feature_maps = feature_maps.contiguous(memory_format=torch.channels_last)
    pooled = _apply_average_pooling(feature_maps, kernel_size=4, padding=1)
    if max(feature_maps.shape[2:]) > MAX_SINGLE_POOLING_SIZE:
        pooled = _apply_average_pooling(pooled, kernel_size=3, padding=0)
    while max(pooled.shape[2:]) > MAX_POOLED_SIZE:
        pooled = _apply_average_pooling(pooled, kernel_size=3, padding=0)
    return pooled.sqrt().flatten(start_dim=1)


def _compute_oriented_gradients(brightness: Tensor) -> Tensor:
    """Pool rectified Sobel responses of each orientation: (batch, 1, h, w) to (batch, d)."""
    sobel = brightness.new_tensor(SOBEL_KERNEL)
    orientations = torch.arange(ORIENTATION_COUNT, device=brightness.device)
    angles = orientations[:, None, None, None] * 2 * math.pi / ORIENTATION_COUNT
    kernels = angles.cos() * sobel + angles.sin() * sobel.T  # (orientations, 1, 3, 3)

    padded = F.pad(brightness, (1, 1, 1, 1), mode="replicate")
    responses = F.conv2d(padded, kernels).relu_()  # (batch, orientations, h, w)

    # Sharpen the orientation tuning to max * (response / max) ** 4, in place.
    max_response = responses.amax(dim=1, keepdim=True)
    relative_responses = responses.div_(max_response.clamp_min(1e-8))
    sharpened = relative_responses.square_().square_().mul_(max_response)
    return pool_feature_maps(sharpened)


def _compute_color_layout(images: Tensor, brightness: Tensor) -> Tensor:
    """Return the mean brightness and chroma of each cell of a coarse grid, shape (batch, d)."""
    channels = brightness
    if images.shape[1] > 1:
        chroma = images - brightness
        channels = torch.cat([brightness, CHROMA_WEIGHT * chroma], dim=1)
    cell_size = [math.ceil(length / LAYOUT_GRID_SIZE) for length in images.shape[2:]]
    return F.avg_pool2d(channels, kernel_size=cell_size, ceil_mode=True).flatten(start_dim=1)


def _apply_average_pooling(feature_maps: Tensor, *, kernel_size: int, padding: int) -> Tensor:
    """Pool with stride 2. A map that is smaller than the kernel is padded with zeros first."""
    height, width = feature_maps.shape[2:]
    min_size = kernel_size - 2 * padding
    if min(height, width) < min_size:
        right_padding = max(0, min_size - width)
        bottom_padding = max(0, min_size - height)
        feature_maps = F.pad(feature_maps, (0, right_padding, 0, bottom_padding))
    return F.avg_pool2d(feature_maps, kernel_size=kernel_size, stride=2, padding=padding)
