"""Label smoothing by nearest-neighbor vote."""

import numpy as np
import pytest

from clustering.cluster.label_smoothing import smooth_labels_by_knn
from clustering.neighbors.knn import find_neighbors

TRUE_LABELS = [0] * 10 + [1] * 10


@pytest.fixture
def adjacency():
    points = np.concatenate([np.arange(0.0, 10), np.arange(100.0, 110)])[:, None]
    return find_neighbors(points, k=5).to_adjacency()


def test_knn_smoothing_relabels_outlier(adjacency):
    labels = np.array([1, *TRUE_LABELS[1:]])
    assert smooth_labels_by_knn(labels, adjacency).tolist() == TRUE_LABELS


def test_knn_smoothing_never_empties_a_cluster(adjacency):
    labels = np.array([2, *TRUE_LABELS[1:]])
    assert smooth_labels_by_knn(labels, adjacency)[0] == 2
