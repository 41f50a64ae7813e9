"""Tests of clustering tendency: whether a dataset has any cluster structure.

Even a single Gaussian has partitions with a positive silhouette score, so K = 1 needs its own test.
"""

import numpy as np

from clustering.cluster.duplicates import is_point_mass
from clustering.core.arrays import find_unique_rows, sample_indices
from clustering.neighbors.knn import find_neighbors

# Parameters of `has_cluster_tendency`.
TENDENCY_SAMPLE_SIZE = 1500
NEIGHBOR_COUNT = 10  # Gives a cut size of low variance.
SPARSE_NEIGHBOR_COUNT = 4  # Follows thin shapes.
Z_THRESHOLD = 3  # Standard errors that a result must be from chance level.
MAX_CUT_RATIO = 0.85
MAX_TWO_SAMPLE_DIMENSIONS = 12  # Up to this dimension, the two-sample test must pass too.

# Parameters of `is_continuum`.
CONTINUUM_SAMPLE_SIZE = 3000
MIN_CONTINUUM_SAMPLE_SIZE = 100
CONTINUUM_NEIGHBOR_COUNT = 40
MAX_INTRINSIC_DIMENSION = 4.5
MIN_BOUNDARY_RATIO = 0.3

# Parameters of `is_pixel_noise`.
NOISE_SAMPLE_SIZE = 300
MIN_NOISE_SAMPLE_SIZE = 30
NOISE_PIXEL_COUNT = 8192
NOISE_TOLERANCE = 12  # Over the sample size, this is about four standard errors of the ratio.


def infer_evident_n_clusters(images: np.ndarray) -> int | None:
    """Return K if the pixels decide it, whatever the features, and otherwise None.

    Copies of a few images have one cluster for each image, and noise has one cluster.
    """
    counts = find_unique_rows(images[sample_indices(len(images), NOISE_SAMPLE_SIZE)]).counts
    if 2 * len(counts) <= counts.sum():  # Only then is it worth sorting all the images.
        counts = find_unique_rows(images).counts
        is_mass = is_point_mass(counts)
        if is_mass.all():
            return len(counts)
        if is_mass.sum() > 1:
            return None
    return 1 if is_pixel_noise(images) else None


def is_pixel_noise(images: np.ndarray) -> bool:
    """Return whether the pixels vary independently of each other, by a permutation test.

    Shuffling each pixel across the images destroys any clusters. In noise, that leaves the
    images as similar to each other as they were.
    """
    if len(images) < MIN_NOISE_SAMPLE_SIZE:
        return False
    sample = images[sample_indices(len(images), NOISE_SAMPLE_SIZE)]
    pixels = sample.reshape(len(sample), -1)
    pixels = pixels[:, np.ptp(pixels, axis=0) > 0]
    if pixels.shape[1] < MIN_NOISE_SAMPLE_SIZE:  # A single pixel could separate clusters.
        return False
    pixels = pixels[:, sample_indices(pixels.shape[1], NOISE_PIXEL_COUNT)].astype(np.float64)
    pixels -= pixels.mean(axis=0)
    shuffled = np.random.default_rng(0).permuted(pixels, axis=0)
    max_ratio = 1 + NOISE_TOLERANCE / len(pixels)
    return _sum_squared_similarities(pixels) < max_ratio * _sum_squared_similarities(shuffled)


def has_cluster_tendency(points: np.ndarray, labels: np.ndarray, device: str = "cpu") -> bool:
    """Test a partition against the null hypothesis that the points are a single Gaussian.

    The test passes if some cluster has clearly fewer k-NN edges to the other clusters than the
    best-separated part of equal size in a Gaussian sample with the same covariance.

    Args:
        points: Shape (n_samples, n_features).
        labels: Cluster index of each sample, shape (n_samples,).
        device: Torch device for the neighbor search.
    """
    if not labels.any():
        return False
    indices = sample_indices(len(points), TENDENCY_SAMPLE_SIZE)
    sample = _rotate_to_principal_axes(points[indices])
    reference = np.random.default_rng(0).normal(size=sample.shape) * sample.std(axis=0)
    reference = reference[reference[:, 0].argsort()]

    # In few dimensions a partition can follow random gaps, which gives it a small cut.
    is_low_dimensional = sample.shape[1] <= MAX_TWO_SAMPLE_DIMENSIONS
    if is_low_dimensional and _compute_two_sample_z(sample, reference, device) < Z_THRESHOLD:
        return False
    return _compute_min_cut_ratio(sample, labels[indices], reference, device) < MAX_CUT_RATIO


def is_continuum(points: np.ndarray, labels: np.ndarray, device: str = "cpu") -> bool:
    """Return whether the clusters are arbitrary segments of a smooth curve or surface.

    On such a manifold, every cluster has almost as many k-NN edges across a boundary as across a
    bisection of the cluster itself. This criterion is valid only at a low intrinsic dimension.

    Args:
        points: Shape (n_samples, n_features).
        labels: Cluster index of each sample, shape (n_samples,).
        device: Torch device for the neighbor search.
    """
    indices = sample_indices(len(points), CONTINUUM_SAMPLE_SIZE)
    points = points[indices]
    _, labels, cluster_sizes = np.unique(labels[indices], return_inverse=True, return_counts=True)
    n_clusters = len(cluster_sizes)
    if n_clusters == 1 or len(points) < MIN_CONTINUUM_SAMPLE_SIZE:
        return False

    knn = find_neighbors(points, CONTINUUM_NEIGHBOR_COUNT, device)
    inverse_dimension = _estimate_inverse_dimension(knn.distances)
    if inverse_dimension * MAX_INTRINSIC_DIMENSION < 1:
        return False

    n_neighbors = max(SPARSE_NEIGHBOR_COUNT, int(np.median(cluster_sizes) / 2))
    sources, targets = _list_edges(knn.indices[:, :n_neighbors])
    is_internal = labels[sources] == labels[targets]

    directed_cut_sizes = np.zeros((n_clusters, n_clusters))
    np.add.at(directed_cut_sizes, (labels[sources], labels[targets]), ~is_internal)
    max_boundary_sizes = (directed_cut_sizes + directed_cut_sizes.T).max(axis=1)

    is_upper_half = _bisect_clusters(points, labels)
    is_bisected = is_internal & (is_upper_half[sources] != is_upper_half[targets])
    bisection_sizes = np.bincount(labels[sources], weights=is_bisected)
    return bool((max_boundary_sizes > MIN_BOUNDARY_RATIO * bisection_sizes).all())


def _sum_squared_similarities(rows: np.ndarray) -> float:
    """Return the sum of the squared inner products of all pairs of different rows."""
    return float(np.square(np.triu(rows @ rows.T, k=1)).sum())


def _rotate_to_principal_axes(points: np.ndarray) -> np.ndarray:
    """Return the principal component scores, scaled so that the first has unit norm."""
    centered = points - points.mean(axis=0, dtype=np.float64)
    left_vectors, singular_values, _ = np.linalg.svd(centered, full_matrices=False)
    return left_vectors * singular_values / singular_values[0]


def _compute_two_sample_z(sample: np.ndarray, reference: np.ndarray, device: str) -> float:
    """Return the z-score of the nearest-neighbor two-sample test, for samples of equal size.

    If both have the same distribution, half of a point's neighbors in their union come from the
    same sample as the point.
    """
    pooled = np.concatenate([sample, reference])
    is_from_sample = np.arange(len(pooled)) < len(sample)
    neighbor_indices = find_neighbors(pooled, NEIGHBOR_COUNT, device).indices
    is_same_source = is_from_sample[neighbor_indices] == is_from_sample[:, None]
    standard_error = np.sqrt(0.5 / is_same_source.size)
    return float((is_same_source.mean() - 0.5) / standard_error)


def _compute_min_cut_ratio(
    sample: np.ndarray, labels: np.ndarray, reference: np.ndarray, device: str
) -> float:
    """Return the smallest ratio of a cluster's cut size to that of an equal part of `reference`.

    The best-separated part of a Gaussian is a tail along its first principal axis. `reference`
    must be sorted along that axis, so that the tails are its prefixes and suffixes.
    """
    sample_neighbors = find_neighbors(sample, NEIGHBOR_COUNT, device).indices
    reference_neighbors = find_neighbors(reference, NEIGHBOR_COUNT, device).indices
    cluster_sizes = np.bincount(labels)

    ratios = []
    for k in (SPARSE_NEIGHBOR_COUNT, NEIGHBOR_COUNT):
        cut_sizes = _count_cluster_cut_edges(sample_neighbors[:, :k], labels)
        upper_bounds = cut_sizes + Z_THRESHOLD * np.sqrt(cut_sizes + 1)  # For Poisson noise.

        prefix_cut_sizes = _count_prefix_cut_edges(reference_neighbors[:, :k])
        lower_tail_cut_sizes = prefix_cut_sizes[cluster_sizes]
        upper_tail_cut_sizes = prefix_cut_sizes[len(reference) - cluster_sizes]
        expected_cut_sizes = (lower_tail_cut_sizes + upper_tail_cut_sizes) / 2
        ratios.append(upper_bounds / expected_cut_sizes.clip(min=1e-9))
    return float(np.min(ratios))


def _count_cluster_cut_edges(neighbor_indices: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Count the k-NN edges with exactly one endpoint in each cluster, shape (n_clusters,)."""
    endpoint_labels = labels[_list_edges(neighbor_indices)]
    is_cut = endpoint_labels[0] != endpoint_labels[1]
    return np.bincount(endpoint_labels[:, is_cut].ravel(), minlength=labels.max() + 1)


def _count_prefix_cut_edges(neighbor_indices: np.ndarray) -> np.ndarray:
    """Count the k-NN edges between the first m points and the rest, for m from 0 to n_samples."""
    prefix_count = len(neighbor_indices) + 1
    lower_endpoints, upper_endpoints = np.sort(_list_edges(neighbor_indices), axis=0)
    # An edge is cut when lower_endpoint < m <= upper_endpoint.
    entering_counts = np.bincount(lower_endpoints + 1, minlength=prefix_count)
    leaving_counts = np.bincount(upper_endpoints + 1, minlength=prefix_count)
    return np.cumsum(entering_counts - leaving_counts)


def _list_edges(neighbor_indices: np.ndarray) -> np.ndarray:
    """Return the sources and the targets of the directed k-NN graph, shape (2, n_edges)."""
    n_samples, k = neighbor_indices.shape
    return np.stack([np.repeat(np.arange(n_samples), k), neighbor_indices.ravel()])


def _estimate_inverse_dimension(neighbor_distances: np.ndarray) -> float:
    """Return the reciprocal of the intrinsic dimension d, from the growth of a neighborhood.

    The distance to the k-th neighbor is proportional to k ** (1 / d). The nearest quarter of the
    neighbors is left out, because near-duplicates and small clusters would make d seem low.
    """
    distances = neighbor_distances.clip(min=1e-300)
    outer_rank = distances.shape[1]
    inner_rank = outer_rank // 4
    inner_radii, outer_radii = distances[:, inner_rank - 1], distances[:, -1]
    log_ratios = np.log(outer_radii / inner_radii)
    return log_ratios.mean() / np.log(outer_rank / inner_rank)


def _bisect_clusters(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return whether each point is above its cluster's median on the first principal axis."""
    is_upper_half = np.zeros(len(points), dtype=bool)
    for cluster in range(labels.max() + 1):
        is_member = labels == cluster
        centered = points[is_member] - points[is_member].mean(axis=0)
        first_axis = np.linalg.svd(centered, full_matrices=False).Vh[0]
        projections = centered @ first_axis
        is_upper_half[is_member] = projections > np.median(projections)
    return is_upper_half
