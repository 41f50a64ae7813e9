"""A brute-force implementation of density peak clustering, with the full distance matrix."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform


class ReferenceResult(NamedTuple):
    """ρ, δ, the centers by descending γ, and each point's cluster."""

    density: np.ndarray
    delta: np.ndarray
    center_indices: np.ndarray
    labels: np.ndarray


def compute_reference_density_peaks(points, cutoff=None, half_window=1, jump_threshold=0.005):
    """Cluster by the sliding window rule. `cutoff` defaults to the 2nd distance percentile."""
    pair_distances = pdist(points)
    if cutoff is None:
        cutoff = np.sort(pair_distances)[int(0.02 * len(pair_distances))]
    distances = squareform(pair_distances)
    density = squareform(np.exp(-((pair_distances / cutoff) ** 2))).sum(axis=1)

    order = np.argsort(-density, kind="stable")
    delta = np.zeros(len(points))
    parent = np.arange(len(points))
    delta[order[0]] = distances[order[0]].max()
    for rank in range(1, len(order)):
        point = order[rank]
        denser_points = order[:rank]
        parent[point] = denser_points[distances[point, denser_points].argmin()]
        delta[point] = distances[point, parent[point]]

    gamma = density * delta / (density * delta).max()
    threshold = _find_gamma_threshold(gamma, half_window, jump_threshold)
    center_indices = [point for point in np.argsort(-gamma) if gamma[point] >= threshold]

    labels = np.full(len(points), -1)
    labels[center_indices] = range(len(center_indices))
    for point in order:
        if labels[point] < 0:
            labels[point] = labels[parent[point]]
    return ReferenceResult(density, delta, np.array(center_indices), labels)


def _find_gamma_threshold(gamma, half_window, jump_threshold):
    ascending_gamma = np.sort(gamma)
    for start in range(len(gamma) - 2 * half_window):
        window = ascending_gamma[start : start + 2 * half_window + 1]
        if abs(window.mean() - window[half_window]) > jump_threshold:
            return window[-1]
    return 1.0
