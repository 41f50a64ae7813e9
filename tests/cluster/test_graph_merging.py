"""Agglomerative merging on the k-NN graph."""

import numpy as np
from scipy import sparse

from clustering.cluster.graph_merging import build_merge_hierarchy


def test_connected_groups_merge_first_and_others_by_distance():
    adjacency = sparse.csr_matrix([[4.0, 0, 0, 3], [0, 4, 0, 0], [0, 0, 4, 0], [3, 0, 0, 4]])
    embedding = np.array([[0.0, 0], [50, 0], [51, 0], [20, 0]])

    hierarchy = build_merge_hierarchy(np.arange(4), adjacency, embedding)

    assert hierarchy[3].tolist() == [0, 1, 2, 0]
    assert hierarchy[2].tolist() == [0, 1, 1, 0]
    assert hierarchy[1].tolist() == [0, 0, 0, 0]
