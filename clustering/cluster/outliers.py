"""Detection of points that are far from all others, such as a code for a missing value."""

import numpy as np

from clustering.core.arrays import sample_indices

CENTER_SAMPLE_SIZE = 10_000
MAX_OUTLIER_COUNT = 4  # More points than this can be a cluster.
MIN_DISTANCE_RATIO = 5  # Of an outlier's distance from the median to that of any other point.


def find_outliers(points: np.ndarray) -> np.ndarray:
    """Return the indices of the few points that are far outside all others, farthest first.

    Args:
        points: Shape (n_samples, n_features).
    """
    center = np.median(points[sample_indices(len(points), CENTER_SAMPLE_SIZE)], axis=0)
    distances = np.linalg.norm(np.subtract(points, center, dtype=np.float64), axis=1)
    farthest = np.argsort(-distances)[: min(MAX_OUTLIER_COUNT, len(points) // 10) + 1]

    outer, inner = distances[farthest[:-1]], distances[farthest[1:]]
    gap_ranks = np.flatnonzero((outer > MIN_DISTANCE_RATIO * inner) & (inner > 0))
    return farthest[: gap_ranks.max(initial=-1) + 1]


def describe_outliers(points: np.ndarray) -> list[str]:
    """Return a note that names the outliers among `points`, or no note if there are none."""
    indices = find_outliers(points)
    if len(indices) == 0:
        return []
    descriptions = [
        f"sample {index} (counted from 0; it has the value {_find_extreme_value(points, index):g})"
        for index in indices
    ]
    return [
        f"Outliers, far from all other points: {', '.join(descriptions)}. "
        "Check for errors, or for a code that means a missing value."
    ]


def _find_extreme_value(points: np.ndarray, index: int) -> float:
    """Return the coordinate of point `index` that is farthest from its column's median."""
    deviations = np.abs(points[index] - np.median(points, axis=0))
    return float(points[index, deviations.argmax()])
