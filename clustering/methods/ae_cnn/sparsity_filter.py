"""The filter layer (section 2.2), which keeps the k largest activations of each feature map."""

import numpy as np
import torch
from torch import Tensor


def compute_top_k(mean: Tensor, variance: Tensor, map_size: int, zeta: float) -> Tensor:
    """Return k = clip(⌈w·h · √s · (1 − u)^ζ⌉, 1, w·h).

    Our copy of the paper omits eq. 7, so this formula is our reconstruction from its text.

    Args:
        mean: u, the mean activation of each feature map.
        variance: s, the variance of each feature map.
        map_size: w·h, the number of activations in a feature map.
        zeta: ζ, which sets how steeply k falls as u rises.
    """
    k = map_size * variance.sqrt() * (1 - mean).clamp_min(0) ** zeta
    return k.ceil().clamp(min=1, max=map_size).long()


def compute_mean_and_variance(feature_maps: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean u and the variance s of each feature map, (..., height, width)."""
    mean = feature_maps.mean(dim=(-2, -1))
    variance = (feature_maps - mean[..., None, None]).square_().mean(dim=(-2, -1))
    return mean, variance


def apply_sparsity_filter(feature_maps: Tensor, zeta: float) -> Tensor:
    """Keep the k largest activations of each feature map and set the others to zero.

    Args:
        feature_maps: Sigmoid activations, shape (..., height, width).
        zeta: Filter steepness. A larger value gives a smaller k; see `compute_top_k`.
    """
    activations = feature_maps.flatten(start_dim=-2)  # (..., height * width)
    map_size = activations.shape[-1]
    mean, variance = compute_mean_and_variance(feature_maps)
    k = compute_top_k(mean, variance, map_size, zeta).unsqueeze(-1)

    threshold = _sort_last_dimension(activations).gather(dim=-1, index=map_size - k)
    is_above = activations > threshold

    # Break ties at the threshold by lowest index. int16 reduces memory traffic.
    is_tied = activations == threshold
    tie_quota = k.short() - is_above.sum(dim=-1, keepdim=True, dtype=torch.int16)
    tie_rank = is_tied.cumsum(dim=-1, dtype=torch.int16)
    keep_mask = is_above | (is_tied & (tie_rank <= tie_quota))
    return (activations * keep_mask).view_as(feature_maps)


def _sort_last_dimension(values: Tensor) -> Tensor:
    """Sort in ascending order. On a CPU, NumPy's sort is faster than torch's."""
    if values.is_cpu:
        return torch.from_numpy(np.sort(values.numpy()))
    return values.sort().values
