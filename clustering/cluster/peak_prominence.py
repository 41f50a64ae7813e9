"""Merging of density peaks whose prominence is not statistically significant.

The prominence (or persistence, as in ToMATo) of a peak is its height above the saddle point that
connects it to another peak. In the logarithm of a k-NN density, its sampling error depends only
on k, so one test serves clusters of any density, size and number.

This is an addition to the papers that ClusterLab implements.
"""

from dataclasses import replace

import numpy as np
from scipy.special import polygamma

from clustering.cluster.decision_graph import DecisionGraph
from clustering.cluster.duplicates import separate_duplicates
from clustering.cluster.knn_density import (
    ASCENT_SCALE,
    FAR_NEIGHBOR_COUNT,
    NEAR_NEIGHBOR_COUNT,
    SCALES,
    BasinGraph,
    build_basin_graph,
)
from clustering.cluster.outliers import find_outliers
from clustering.core.arrays import sample_indices
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.neighbors.knn import KNNResult, query_neighbors

MAX_POINT_COUNT = 20_000  # A larger dataset is subsampled to this size.
MIN_GROUP_SIZE = 5
MERGED_FRACTION = 0.25  # Of the basins that can merge, those that do in one iteration.

# The critical values were calibrated on the development half of `benchmarks.shapes`.
PROMINENCE_OFFSET = -0.4
SKEWNESS_WEIGHT = 6
MULTIPLE_TESTING_WEIGHT = 2.5
LOCAL_SCALE_FRACTION = 0.4  # Of the points of both basins: the largest k that shows their shape.
MAX_CUT_FRACTION = 0.15  # Of the smaller basin's short edges, above which no peak is significant.
MAX_CURVE_DIMENSION = 1.5  # On a curve, gaps that no short edge crosses occur by chance.
MAX_DETACHED_GAIN = 1.25  # Limits the use of the mean peak, which would cut off a thin tail.
GAP_RANK_MARGIN = 5
CRITICAL_EDGE_DEFICIT = 4.5
MAX_SHORT_EDGE_RATIO = 0.25  # Of the observed to the expected number.

DISPERSION_RANKS = (3, 12)
MIN_DISPERSION = 0.5


def add_peak_groups(
    graph: DecisionGraph,
    points: np.ndarray,
    device: str = "cpu",
    progress: ProgressReporter = NULL_PROGRESS,
) -> DecisionGraph:
    """Return `graph`, the decision graph of `points`, with their significant peak groups."""
    peak_groups = find_peak_groups(points, device, progress)
    return replace(graph, peak_groups=peak_groups, has_significant_groups=True)


def find_peak_groups(
    points: np.ndarray, device: str = "cpu", progress: ProgressReporter = NULL_PROGRESS
) -> np.ndarray:
    """Group the points by significant density peak.

    Args:
        points: Shape (n_samples, n_features).
        device: Torch device for the neighbor search.
        progress: Receives the completed fraction.

    Returns:
        Peak group of each point, shape (n_samples,).
    """
    distinct_points, inverse = separate_duplicates(points)
    is_tested = np.zeros(len(distinct_points), dtype=bool)
    is_tested[sample_indices(len(distinct_points), MAX_POINT_COUNT)] = True
    is_tested[find_outliers(distinct_points)] = False
    sample = distinct_points[is_tested]
    if len(sample) <= max(2 * MIN_GROUP_SIZE, *DISPERSION_RANKS):
        return np.zeros(len(points), dtype=np.int64)

    knn = _find_sample_neighbors(sample, device, progress)
    sample_groups = _merge_basins(build_basin_graph(knn), _estimate_dispersion(knn.distances))

    groups = np.empty(len(distinct_points), dtype=np.int64)
    groups[is_tested] = sample_groups
    if not is_tested.all():
        nearest = query_neighbors(sample, distinct_points[~is_tested], 1, device).indices[:, 0]
        groups[~is_tested] = sample_groups[nearest]
    return np.unique(groups[inverse], return_inverse=True)[1]


def _find_sample_neighbors(
    sample: np.ndarray, device: str, progress: ProgressReporter
) -> KNNResult:
    """Find the neighbors for all scales, with distances that have a logarithm."""
    k = min(len(sample), int(SCALES[-1]))
    indices, distances = query_neighbors(sample, sample, k, device, progress)
    min_distance = np.finfo(np.float64).eps * distances.max()
    return KNNResult(indices[:, 1:], distances[:, 1:].clip(min=min_distance))


def _estimate_dispersion(distances: np.ndarray) -> float:
    """Return the noise of the k-NN density, relative to that of independent random points.

    It is below 1 for evenly spaced points, where a smaller prominence is significant.
    """
    inner, outer = DISPERSION_RANKS
    inner_radii, outer_radii = distances[:, inner - 1], distances[:, outer - 1]
    log_ratios = np.log(outer_radii / inner_radii)
    # The moments of d · log(r_outer / r_inner) in a Poisson process.
    expected_mean = polygamma(0, outer) - polygamma(0, inner)
    expected_std = np.sqrt(polygamma(1, inner) - polygamma(1, outer))
    if not log_ratios.any():
        return 1.0
    dispersion = log_ratios.std() / log_ratios.mean() * expected_mean / expected_std
    return float(np.clip(dispersion, MIN_DISPERSION, 1))


def _merge_basins(graph: BasinGraph, dispersion: float) -> np.ndarray:
    """Merge across the weakest boundaries until all are significant, and label the points."""
    while True:
        significance = _compute_significance(graph, dispersion)
        candidates = np.argsort(significance, kind="stable")[: np.sum(significance < 1)]
        if len(candidates) == 0:
            return graph.labels

        # A basin merges into one denser basin, across its weakest boundary.
        _, first_ranks = np.unique(graph.pairs[candidates, 1], return_index=True)
        merge_count = max(1, int(MERGED_FRACTION * len(first_ranks)))
        targets, sources = graph.pairs[candidates[np.sort(first_ranks)[:merge_count]]].T
        parent = np.arange(len(graph.peak_log_radii))
        parent[sources] = targets
        graph = graph.contract(parent)


def _compute_significance(graph: BasinGraph, dispersion: float) -> np.ndarray:
    """Return each boundary's largest ratio of a test statistic to its critical value."""
    sizes = np.bincount(graph.labels)[graph.pairs]
    inverse_dimensions = graph.inverse_dimension_sums[graph.pairs].sum(axis=1)
    inverse_dimensions /= sizes.sum(axis=1, keepdims=True)
    dimensions = 1 / inverse_dimensions.clip(1e-3, 1)  # (n_pairs, n_scales)

    significance = np.maximum(
        _test_prominence(graph, sizes, dimensions, dispersion), _test_gap(graph, sizes, dimensions)
    )
    return _limit_to_insignificant(significance, is_valid=sizes.min(axis=1) >= MIN_GROUP_SIZE)


def _test_prominence(
    graph: BasinGraph, sizes: np.ndarray, dimensions: np.ndarray, dispersion: float
) -> np.ndarray:
    """Test the drop in log density from the lower peak to the saddle point, at each scale."""
    k = graph.scales
    short_counts = graph.edge_counts[:, :1]
    smaller_size = sizes.min(axis=1, keepdims=True)
    total_size = sizes.sum(axis=1, keepdims=True)

    # A sparse cluster beside a dense one has hardly a peak. If both are large and no short edge
    # joins them, the drop is measured from the peaks' mean.
    peak_log_radii = graph.peak_log_radii[graph.pairs]
    is_detached = (short_counts == 0) & (smaller_size > FAR_NEIGHBOR_COUNT)
    is_detached &= dimensions[:, :1] > MAX_CURVE_DIMENSION
    lower_drop = graph.saddle_log_radii - peak_log_radii.max(axis=1)
    mean_drop = graph.saddle_log_radii - peak_log_radii.mean(axis=1)
    detached_drop = np.minimum(mean_drop, MAX_DETACHED_GAIN * lower_drop)
    prominence = dimensions * np.where(is_detached, detached_drop, lower_drop)
    standard_error = dispersion * np.sqrt(4 / (3 * k))

    # The expected maximum of total_size / k independent errors. It matters most on a curve,
    # where no path bypasses a random drop in density. A thin shape shows at the larger scales.
    expected_maximum = np.sqrt(2 * np.log1p(total_size / k))
    is_local = k <= np.maximum(k[0], LOCAL_SCALE_FRACTION * total_size)
    min_dimension = np.where(is_local, dimensions, np.inf).min(axis=1, keepdims=True)
    critical_value = (
        PROMINENCE_OFFSET
        + SKEWNESS_WEIGHT / np.sqrt(k)
        + MULTIPLE_TESTING_WEIGHT * expected_maximum / min_dimension
    )

    # A boundary that many short edges cross is broad, so a drop at a finer scale is a chance clump.
    is_narrow = short_counts <= MAX_CUT_FRACTION * NEAR_NEIGHBOR_COUNT * smaller_size
    is_resolved = (k >= short_counts.clip(max=FAR_NEIGHBOR_COUNT)) & (k <= 2 * smaller_size)
    ratios = prominence / standard_error / critical_value
    return _limit_to_insignificant(ratios, is_narrow & is_resolved).max(axis=1)


def _test_gap(graph: BasinGraph, sizes: np.ndarray, dimensions: np.ndarray) -> np.ndarray:
    """Test for an empty gap, which separates thin or flat clusters that have no prominent peak."""
    # A random gap that no point's first r neighbors cross has a probability of about 2^−r.
    width_ratio = graph.min_ranks / (np.log2(sizes.sum(axis=1)) + GAP_RANK_MARGIN)

    # A narrower gap is significant if it is long. The k-NN edges across an arbitrary boundary
    # grow as k^(1 + 1/d), and the square root stabilizes the variance of their count.
    short_count, total_count = graph.edge_counts.T
    exponent = 1 + 1 / dimensions[:, graph.scales <= ASCENT_SCALE][:, -1]
    expected_count = total_count * (NEAR_NEIGHBOR_COUNT / FAR_NEIGHBOR_COUNT) ** exponent
    length_ratio = (np.sqrt(expected_count) - np.sqrt(short_count)) / CRITICAL_EDGE_DEFICIT
    is_long_gap = short_count < MAX_SHORT_EDGE_RATIO * expected_count
    is_long_gap &= sizes.min(axis=1) > FAR_NEIGHBOR_COUNT  # Else the far edges must leave.
    return np.where(is_long_gap, np.maximum(length_ratio, width_ratio), width_ratio)


def _limit_to_insignificant(ratios: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Keep the ratios of invalid tests below 1, so that they only order the merges."""
    return np.where(is_valid, ratios, np.minimum(ratios, 0.99))
