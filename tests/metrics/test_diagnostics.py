"""Per-sample confidence, outliers and near-duplicates."""

import numpy as np
import pytest

from clustering.metrics.diagnostics import (
    compute_confidence,
    find_near_duplicates,
    find_nearest_samples,
    find_outliers,
    sort_by_centroid_distance,
)
from clustering.neighbors.knn import find_distinct_neighbors

FEATURES = np.array([[0.0], [1], [2.5], [10], [1]])


def test_nearest_samples_are_sorted_by_distance():
    assert find_nearest_samples(FEATURES, sample_index=4, count=3).tolist() == [1, 0, 2]


def test_members_are_sorted_by_centroid_distance():
    assert sort_by_centroid_distance(FEATURES, np.array([0, 2, 3])).tolist() == [2, 0, 3]


def test_confidence_weights_neighbors_by_reciprocal_rank():
    confidence = compute_confidence(np.array([0, 0, 1]), np.array([[1, 2], [2, 0], [0, 1]]))
    assert confidence.tolist() == pytest.approx([2 / 3, 1 / 3, 0])


def test_distant_point_is_first_of_few_outliers():
    points = np.concatenate([np.random.default_rng(0).random((200, 2)), [[2, 2]]])

    outlier_indices = find_outliers(points, find_distinct_neighbors(points))

    assert outlier_indices[0] == 200
    assert len(outlier_indices) < 10


def test_near_duplicates_include_exact_and_noisy_copies():
    rng = np.random.default_rng(0)
    images = rng.random((20, 8, 8))
    images[10] = images[3]
    images[11] = images[3] + rng.normal(scale=0.01, size=(8, 8))
    images[12] = images[5]
    features = images.reshape(len(images), -1)

    groups = find_near_duplicates(images, features, find_distinct_neighbors(features))

    assert [group.tolist() for group in groups] == [[3, 10, 11], [5, 12]]


def find_image_duplicates(images):
    features = images.reshape(len(images), -1).astype(np.float32)
    groups = find_near_duplicates(images, features, find_distinct_neighbors(features))
    return [group.tolist() for group in groups]


@pytest.mark.parametrize("radii", [[29], [29, 22]])
def test_common_background_makes_no_duplicates(radii):
    rng = np.random.default_rng(1)
    y, x = np.mgrid[:64, :64]
    dishes = np.array([np.hypot(y - 32, x - 32) < radius for radius in radii * 30]) * 200.0
    for dish in dishes:
        for center_y, center_x in rng.uniform(18, 46, size=(3, 2)):
            dish[np.hypot(y - center_y, x - center_x) < 1.7] = 120
    dishes[9] = 0.99 * dishes[4] + rng.normal(size=(64, 64))

    assert find_image_duplicates(dishes) == [[4, 9]]


def test_gradual_sequence_is_not_chained():
    first, last = np.random.default_rng(0).normal(size=(2, 16, 16))
    angles = np.linspace(0, np.pi, 100)[:, None, None]

    groups = find_image_duplicates(np.cos(angles) * first + np.sin(angles) * last)

    assert 2 <= len(groups[0]) <= 6
