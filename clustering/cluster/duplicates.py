"""Conversion of duplicate points to distinct ones, because a k-NN density needs non-zero distances.

Duplicates arise in three ways, which are different evidence:

- Rounding, as in ratings. Each duplicate is an observation from somewhere in its lattice cell.
- A point mass: one value that a considerable part of the dataset has. It is a density peak.
- Copying, as when a table is appended to itself. The copies add no information.
"""

import math
from typing import NamedTuple

import numpy as np

from clustering.core.arrays import UniqueRows, find_unique_rows, sample_indices
from clustering.neighbors.knn import query_neighbors

MIN_POINT_MASS_COUNT = 8
POINT_MASS_SPREAD = 1e-3  # Relative to the distance to the nearest other point.

MIN_LATTICE_POINT_COUNT = 5
LATTICE_SAMPLE_SIZE = 500
MAX_LATTICE_NEIGHBOR_DISTANCE = 1.1  # In steps, with a tolerance for rounding error.


class DistinctPoints(NamedTuple):
    """Points without duplicates, and the index among them that represents each input point."""

    points: np.ndarray
    inverse: np.ndarray


def is_point_mass(counts: np.ndarray) -> np.ndarray:
    """Return whether each unique row, with `counts` occurrences, is a density peak by itself."""
    return counts >= max(MIN_POINT_MASS_COUNT, math.sqrt(counts.sum()) / 2)


def separate_duplicates(points: np.ndarray) -> DistinctPoints:
    """Dequantize rounded points, spread point masses slightly, and drop other duplicates.

    The result does not depend on the order of `points`, shape (n_samples, n_features).
    """
    unique_rows = find_unique_rows(points)
    unique_points = points[unique_rows.indices].astype(np.float64)
    if len(unique_points) in (1, len(points)):
        return DistinctPoints(unique_points, unique_rows.inverse)

    steps = _find_lattice_steps(unique_points)
    if steps is not None:
        counts = unique_rows.counts // np.gcd.reduce(unique_rows.counts)
        return _jitter(unique_points, unique_rows, counts, np.tile(steps, (len(counts), 1)))

    is_mass = is_point_mass(unique_rows.counts)
    widths = np.zeros((len(unique_points), 1))
    if is_mass.any():
        distances = query_neighbors(unique_points, unique_points[is_mass], k=2).distances
        widths[is_mass] = POINT_MASS_SPREAD * distances[:, 1:]
    return _jitter(unique_points, unique_rows, np.where(is_mass, unique_rows.counts, 1), widths)


def _find_lattice_steps(unique_points: np.ndarray) -> np.ndarray | None:
    """Return each column's resolution, if most points have a neighbor exactly one step away."""
    if len(unique_points) < MIN_LATTICE_POINT_COUNT:
        return None
    gaps = [np.diff(np.unique(column)) for column in unique_points.T]
    steps = np.array([column_gaps.min() if len(column_gaps) else 0 for column_gaps in gaps])

    cells = (unique_points / np.where(steps > 0, steps, np.inf))[:, steps > 0]
    queries = cells[sample_indices(len(cells), LATTICE_SAMPLE_SIZE)]
    distances = query_neighbors(cells, queries, k=2).distances[:, 1]
    return steps if np.median(distances) < MAX_LATTICE_NEIGHBOR_DISTANCE else None


def _jitter(
    unique_points: np.ndarray, unique_rows: UniqueRows, counts: np.ndarray, widths: np.ndarray
) -> DistinctPoints:
    """Draw `counts[i]` points uniformly from a box of size `widths[i]` around unique point i."""
    sources = np.repeat(np.arange(len(counts)), counts)
    offsets = np.random.default_rng(0).uniform(-0.5, 0.5, (len(sources), unique_points.shape[1]))
    first_indices = np.cumsum(counts) - counts
    return DistinctPoints(
        unique_points[sources] + widths[sources] * offsets, first_indices[unique_rows.inverse]
    )
