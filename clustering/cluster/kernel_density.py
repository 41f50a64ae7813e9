"""The Gaussian local density ρ_i = Σ_{j ≠ i} exp(−(d_ij / d_c)²), exact or on a grid."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
import torch
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial import KDTree

from clustering.neighbors.pairwise import SquaredDistances

MAX_EXPONENT = 80  # exp(−80) is negligible, and smaller values underflow slowly.

GRID_CELLS_PER_CUTOFF = 24
MAX_GRID_CELL_COUNT = 2**24
MAX_GRID_GAP = 6  # In cutoffs. The kernel is negligible at this distance.
KERNEL_TRUNCATION = 6  # In standard deviations.


def compute_exact_density(
    pairwise: SquaredDistances,
    counts: np.ndarray,
    cutoff: float,
    *,
    tree: KDTree | None,
    on_progress: Callable[[float], None],
) -> np.ndarray:
    """Compute ρ by summing the kernel over all pairs of points.

    Args:
        pairwise: Distances between the unique points.
        counts: Number of occurrences of each unique point, shape (n_points,).
        cutoff: d_c, in the scaled units of `pairwise`.
        tree: A k-d tree of the points, if they have few dimensions. In its order each block is
            spatially compact, so most pairs of blocks are too far apart to contribute.
        on_progress: Called with the completed fraction.
    """
    block_size = pairwise.block_size
    max_squared_distance = None
    if tree is not None:
        order = tree.indices
        block_size //= 2
        max_squared_distance = MAX_EXPONENT * cutoff**2
    else:
        order = np.arange(len(counts))

    pairwise = pairwise.take(order)
    factors = pairwise.row_factors
    weights = torch.from_numpy(counts[order]).to(factors.dtype).to(factors.device)
    rho = weights - 1  # Each duplicate of a point contributes exp(0).

    for block in pairwise.iterate_lower_blocks(block_size, on_progress, max_squared_distance):
        kernel = block.values.mul_(-1 / cutoff**2).clamp_(min=-MAX_EXPONENT, max=0).exp_()
        rho[block.rows] += kernel @ weights[block.columns]
        if block.columns != block.rows:
            rho[block.columns] += weights[block.rows] @ kernel

    return rho.cpu().double().numpy()[np.argsort(order)]


def approximate_density_on_grid(
    points: np.ndarray, counts: np.ndarray, cutoff: float
) -> np.ndarray | None:
    """Approximate ρ by binned kernel density estimation, in time about linear in `n_points`.

    The points are binned linearly on a fine grid, the grid is convolved with the kernel, and the
    result is interpolated at each point.

    Args:
        points: Unique points, shape (n_points, n_dimensions).
        counts: Number of occurrences of each point, shape (n_points,).
        cutoff: d_c, in the units of `points`.

    Returns:
        ρ, shape (n_points,), or None if the grid would exceed `MAX_GRID_CELL_COUNT`.
    """
    coordinates = _compute_grid_coordinates(points, cutoff)
    grid_shape = (coordinates.max(axis=1) + 2).astype(np.int64)
    if grid_shape.prod() > MAX_GRID_CELL_COUNT:
        return None
    grid = _bin_linearly(coordinates, counts, grid_shape)

    # The kernel has the variance d_c² / 2. Binning and interpolation each add 1/6 cell² to it.
    sigma = math.sqrt(GRID_CELLS_PER_CUTOFF**2 / 2 - 1 / 3)
    smoothed = gaussian_filter(grid, sigma, mode="constant", truncate=KERNEL_TRUNCATION)

    # The filter has unit integral, whereas the kernel has unit height.
    kernel_integral = (math.sqrt(math.pi) * GRID_CELLS_PER_CUTOFF) ** len(grid_shape)
    density_with_self = kernel_integral * map_coordinates(smoothed, coordinates, order=1)
    return (density_with_self - 1).clip(min=0)


def _compute_grid_coordinates(points: np.ndarray, cutoff: float) -> np.ndarray:
    """Return coordinates in cells, shape (n_dimensions, n_points).

    Each gap along an axis is shortened to `MAX_GRID_GAP`, so outliers do not enlarge the grid.
    """
    coordinates = np.empty(points.shape[::-1])
    for axis, values in enumerate(points.T):
        order = np.argsort(values)
        gaps = np.diff(values[order], prepend=values.min()) / cutoff
        positions = gaps.clip(max=MAX_GRID_GAP).cumsum()
        coordinates[axis, order] = GRID_CELLS_PER_CUTOFF * positions
    return coordinates


def _bin_linearly(
    coordinates: np.ndarray, counts: np.ndarray, grid_shape: np.ndarray
) -> np.ndarray:
    """Distribute each point's count over the corners of its cell, with multilinear weights."""
    lower_corners = coordinates.astype(np.int64)
    grid = np.zeros(grid_shape.prod())
    for offset in product((0, 1), repeat=len(grid_shape)):
        corners = lower_corners + np.array(offset)[:, None]
        weights = counts * (1 - np.abs(coordinates - corners)).prod(axis=0)
        flat_indices = np.ravel_multi_index(corners, grid_shape)
        grid += np.bincount(flat_indices, weights=weights, minlength=len(grid))
    return grid.reshape(grid_shape)
