"""Choosing the samples whose labels would improve a clustering most."""

import numpy as np

from clustering.cluster.label_spreading import EPSILON, SampleGraph, compute_walk_density

# Empirical constants. docs/refine.md lists the development datasets.
MIN_UNCERTAINTY = 0.05  # A confident region far from all labels may be an unknown class.
SMOOTHING_STEP_COUNT = 2
MIN_RELATIVE_COVERAGE = 0.3  # Below this fraction of the mean, less coverage counts little.


def select_uncertain_samples(
    graph: SampleGraph, confidence: np.ndarray, is_excluded: np.ndarray, count: int
) -> list[int]:
    """Select samples in uncertain regions, far from the excluded samples and from each other.

    Args:
        graph: The samples.
        confidence: The probability that each sample's cluster is correct, shape (n_samples,).
        is_excluded: The samples that are labeled or were already offered.
        count: The maximum number of samples to select.

    Returns:
        Sample indices, most useful first.
    """
    uncertainty = 1 - confidence + MIN_UNCERTAINTY
    for _ in range(SMOOTHING_STEP_COUNT):
        uncertainty = (uncertainty + graph.transitions @ uncertainty) / 2
    # The label of a sample with many neighbors spreads further than that of an outlier.
    benefit = uncertainty * np.sqrt(graph.degrees)

    is_excluded = is_excluded.copy()
    coverage = _compute_coverage(graph, np.flatnonzero(is_excluded))
    selected_indices: list[int] = []
    while len(selected_indices) < count and not is_excluded.all():
        utility = benefit / (coverage + MIN_RELATIVE_COVERAGE * coverage.mean() + EPSILON)
        index = int(np.where(is_excluded, -1, utility).argmax())
        selected_indices.append(index)
        is_excluded[index] = True
        coverage += _compute_coverage(graph, np.array([index]))
    return selected_indices


def _compute_coverage(graph: SampleGraph, sample_indices: np.ndarray) -> np.ndarray:
    """Return how much of the labels at `sample_indices` reaches each sample."""
    sources = np.zeros((len(graph.degrees), 1), dtype=np.float32)
    sources[sample_indices] = 1
    return len(sample_indices) * compute_walk_density(graph, sources)[:, 0]
