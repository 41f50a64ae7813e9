"""Per-sample diagnostics of a clustering: confidence, outliers and near-duplicates.

`neighbor_indices` always has shape (n_samples, k), with the nearest neighbor first.
"""

from collections import defaultdict

import numpy as np

from clustering.core.arrays import find_unique_rows, make_batch_slices, sample_indices

OUTLIER_NEIGHBOR_COUNT = 5
OUTLIER_THRESHOLD = 3  # In robust standard deviations.
MAD_TO_STD = 1.4826  # Converts a Gaussian's median absolute deviation to its standard deviation.

DUPLICATE_NEIGHBOR_COUNT = 3  # Neighbors that are compared with each image.
MIN_PIXEL_CORRELATION = 0.99
MIN_RESIDUAL_CORRELATION = 0.9  # After the dataset's mean image is subtracted.
MAX_LOCAL_DIFFERENCE = 0.2  # Averaged over 2 × 2 pixels, as a fraction of the intensity range.
MEAN_IMAGE_SAMPLE_SIZE = 1000
CORRELATION_BATCH_SIZE = 1000


def find_nearest_samples(features: np.ndarray, sample_index: int, count: int) -> np.ndarray:
    """Return the indices of the `count` other samples nearest to one sample, nearest first."""
    distances = np.linalg.norm(features - features[sample_index], axis=1)
    order = np.argsort(distances, kind="stable")
    return order[order != sample_index][:count]


def sort_by_centroid_distance(features: np.ndarray, member_indices: np.ndarray) -> np.ndarray:
    """Sort a cluster's `member_indices` by distance to their centroid, most typical first."""
    member_features = features[member_indices]
    distances = np.linalg.norm(member_features - member_features.mean(axis=0), axis=1)
    return member_indices[np.argsort(distances, kind="stable")]


def compute_confidence(clusters: np.ndarray, neighbor_indices: np.ndarray) -> np.ndarray:
    """Return the weighted fraction of each sample's neighbors that are in its cluster.

    The r-th nearest neighbor has the weight 1/r.
    """
    weights = 1 / np.arange(1, neighbor_indices.shape[1] + 1)
    is_same_cluster = clusters[neighbor_indices] == clusters[:, None]
    return is_same_cluster @ weights / weights.sum()


def compute_outlier_scores(features: np.ndarray, neighbor_indices: np.ndarray) -> np.ndarray:
    """Return the robust z-score of each sample's mean distance to its nearest neighbors."""
    neighbor_distances = [
        np.linalg.norm(features - features[neighbors], axis=1)
        for neighbors in neighbor_indices.T[:OUTLIER_NEIGHBOR_COUNT]
    ]
    mean_distances = np.mean(neighbor_distances, axis=0)
    deviations = mean_distances - np.median(mean_distances)
    robust_std = MAD_TO_STD * np.median(np.abs(deviations))
    # The estimate is 0 when most distances are equal, as on a regular grid.
    scale = robust_std or mean_distances.mean() or 1
    return deviations / scale


def find_outliers(features: np.ndarray, neighbor_indices: np.ndarray) -> np.ndarray:
    """Return the indices of samples that score above `OUTLIER_THRESHOLD`, highest first."""
    scores = compute_outlier_scores(features, neighbor_indices)
    outlier_count = np.count_nonzero(scores > OUTLIER_THRESHOLD)
    return np.argsort(-scores, kind="stable")[:outlier_count]


def find_near_duplicates(
    values: np.ndarray, features: np.ndarray, neighbor_indices: np.ndarray
) -> list[np.ndarray]:
    """Group samples with identical features, and neighboring images with nearly equal pixels.

    Each member of a group matches the group's first sample, so a gradual sequence is not chained.

    Args:
        values: Images, shape (n_samples, height, width[, 3]), or points, shape (n_samples, d).
        features: Shape (n_samples, n_features).
        neighbor_indices: Shape (n_samples, k).

    Returns:
        The sample indices of each group of two or more, largest group first.
    """
    unique_rows = find_unique_rows(features)
    leaders = unique_rows.indices[unique_rows.inverse]
    if values.ndim > 2:
        leaders = _merge_matching_images(values, leaders, neighbor_indices)
    group_ends = np.bincount(leaders).cumsum()
    groups = np.split(np.argsort(leaders, kind="stable"), group_ends[:-1])
    return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)


def _merge_matching_images(
    images: np.ndarray, first_occurrences: np.ndarray, neighbor_indices: np.ndarray
) -> np.ndarray:
    """Return the index of each image's group leader, shape (n_samples,).

    A group grows from its leader along matching neighbors, while they also match the leader.
    """
    matcher = _ImageMatcher(images)
    adjacency: dict[int, set[int]] = defaultdict(set)
    for neighbors in first_occurrences[neighbor_indices.T[:DUPLICATE_NEIGHBOR_COUNT]]:
        pairs = np.column_stack([first_occurrences, neighbors])
        for first, second in pairs[matcher.match_pairs(pairs)].tolist():
            adjacency[first].add(second)
            adjacency[second].add(first)

    leaders = np.arange(len(images))
    unassigned = set(adjacency)
    for leader in sorted(adjacency):
        new_members = [leader] if leader in unassigned else []
        while new_members:
            leaders[new_members] = leader
            unassigned.difference_update(new_members)
            candidates = set().union(*(adjacency[index] for index in new_members)) & unassigned
            pairs = np.array([(leader, index) for index in candidates], dtype=int).reshape(-1, 2)
            new_members = pairs[matcher.match_pairs(pairs), 1].tolist()
    return leaders[first_occurrences]


class _ImageMatcher:
    """Tests whether two images differ only in brightness, contrast, resampling or compression."""

    def __init__(self, images: np.ndarray) -> None:
        self._images = images
        sample = images[sample_indices(len(images), MEAN_IMAGE_SAMPLE_SIZE)]
        self._mean_image = _normalize_pixels(sample).mean(axis=0)

    def match_pairs(self, pairs: np.ndarray) -> np.ndarray:
        """Return whether each pair of indices, shape (n_pairs, 2), is one of near-duplicates."""
        is_match = np.zeros(len(pairs), dtype=bool)
        for batch in make_batch_slices(len(pairs), CORRELATION_BATCH_SIZE):
            first = _normalize_pixels(self._images[pairs[batch, 0]])
            second = _normalize_pixels(self._images[pairs[batch, 1]])
            is_correlated = np.vecdot(first, second) > MIN_PIXEL_CORRELATION
            if is_correlated.any():
                is_match[batch][is_correlated] = self._match_details(
                    first[is_correlated], second[is_correlated]
                )
        return is_match

    def _match_details(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Reject the pairs whose correlation is due to a common background."""
        residual_correlations = np.vecdot(
            _normalize_pixels(first - self._mean_image),
            _normalize_pixels(second - self._mean_image),
        )
        # The mean image does not remove a background that only some of the images have.
        differences = (first - second).reshape(-1, *self._images.shape[1:])
        window_shape = np.minimum(2, differences.shape[1:3])
        windows = np.lib.stride_tricks.sliding_window_view(differences, window_shape, axis=(1, 2))
        local_differences = np.abs(windows.mean(axis=(-2, -1))).reshape(len(first), -1)
        has_no_local_change = local_differences.max(axis=1) < MAX_LOCAL_DIFFERENCE * np.ptp(
            first, axis=1
        )
        return (residual_correlations > MIN_RESIDUAL_CORRELATION) & has_no_local_change


def _normalize_pixels(images: np.ndarray) -> np.ndarray:
    """Flatten each image to zero mean and unit norm, so that a dot product is a correlation."""
    pixels = images.reshape(len(images), -1).astype(np.float32)
    pixels -= pixels.mean(axis=1, keepdims=True)
    return pixels / np.linalg.norm(pixels, axis=1, keepdims=True).clip(min=1e-9)
