"""Selection of the cutoff distance d_c, which is the kernel width in density peak clustering."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from clustering.core.arrays import sample_indices
from clustering.neighbors.pairwise import SquaredDistances

MAX_POINT_COUNT = 100_000  # A larger dataset is subsampled to this size.
MAX_DISTANCE_COUNT = 4_000_000  # This covers all pairs of up to 2,000 points.
MIN_ROW_COUNT = 100  # Rows of the distance matrix to sample, whatever their length.

BIN_COUNT = 512  # Logarithmic bins in a histogram of distances.
BINS_PER_CANDIDATE = 4  # The spacing of the candidate cutoffs.
# The bins start at the median nearest-neighbor distance divided by this.
SMALLEST_BIN_DIVISOR = 20


class CutoffSelection(NamedTuple):
    """The selected d_c, and the entropy of the densities at each candidate value."""

    cutoff: float
    candidate_cutoffs: np.ndarray
    entropies: np.ndarray


def select_cutoff(pairwise: SquaredDistances, percentile: float | None) -> CutoffSelection:
    """Select d_c, in the scaled units of `pairwise`, from a fixed sample of its rows.

    Args:
        pairwise: Distances between the unique points.
        percentile: d_c is this percentile of the distances (Rodriguez and Laio). If None, d_c
            minimizes the entropy of the densities (Hou et al.).
    """
    distances = _sample_distances(pairwise)
    candidate_cutoffs, entropies = compute_entropy_curve(distances)
    if percentile is None:
        cutoff = candidate_cutoffs[entropies.argmin()]
    else:
        row_count, n_points = distances.shape
        rank = int(row_count * (n_points - 1) * percentile / 100)
        cutoff = np.partition(distances.cpu().numpy(), rank, axis=None)[rank]
    return CutoffSelection(float(cutoff), candidate_cutoffs, entropies)


def compute_entropy_curve(distances: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Estimate H(d_c) = −Σ_i p_i log p_i, where p_i = ρ_i / Σρ, over a range of cutoffs.

    Here ρ_i includes point i itself; otherwise the minimum would be at d_c = 0. Each row is
    reduced to a histogram once, so a candidate costs a product with the bins instead of a pass
    over the distances.

    Args:
        distances: From a sample of the points to all points, shape (n_rows, n_points). The
            distance from a point to itself is infinite.

    Returns:
        The candidate cutoffs, and the entropy at each.
    """
    row_count, n_points = distances.shape
    log_min = math.log(np.median(distances.amin(dim=1).cpu().numpy()) / SMALLEST_BIN_DIVISOR)
    log_max = math.log(distances.nan_to_num(posinf=0).max())
    log_bin_width = (log_max - log_min) / (BIN_COUNT - 1)
    bin_distances = np.exp(log_min + log_bin_width * np.arange(BIN_COUNT))

    bin_positions = distances.log().sub_(log_min).div_(log_bin_width).add_(0.5)
    # The infinite self-distance goes to an extra bin, which is discarded.
    bin_indices = bin_positions.clamp_(0, BIN_COUNT).long()
    counts = bin_indices.new_zeros(row_count, BIN_COUNT + 1)
    counts.scatter_add_(dim=1, index=bin_indices, src=counts.new_ones(()).expand_as(bin_indices))
    histograms = counts[:, :BIN_COUNT].cpu().double().numpy()

    candidate_cutoffs = bin_distances[::BINS_PER_CANDIDATE]
    kernel = np.exp(-np.square(bin_distances[:, None] / candidate_cutoffs))
    rho = 1 + histograms @ kernel  # (n_rows, n_candidates)

    # H = log Σρ − Σ(ρ log ρ) / Σρ, with each sum estimated as n_points times the sample mean.
    mean_rho = rho.mean(axis=0)
    entropies = np.log(n_points * mean_rho) - (rho * np.log(rho)).mean(axis=0) / mean_rho
    return candidate_cutoffs, entropies


def _sample_distances(pairwise: SquaredDistances) -> Tensor:
    """Return a sample of the distance matrix's rows, with infinite self-distances."""
    pairwise = pairwise.take(sample_indices(pairwise.row_count, MAX_POINT_COUNT))
    n_points = pairwise.row_count
    row_count = max(MIN_ROW_COUNT, MAX_DISTANCE_COUNT // n_points)
    row_indices = torch.from_numpy(sample_indices(n_points, row_count))

    squared_distances = pairwise.compute_block(row_indices, slice(None))
    # Rounding error can make a squared distance zero or negative, which has no logarithm.
    squared_distances.clamp_min_(torch.finfo(squared_distances.dtype).eps ** 2)
    distances = squared_distances.sqrt_()
    distances[torch.arange(len(row_indices)), row_indices] = math.inf
    return distances
