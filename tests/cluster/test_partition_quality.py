"""Conductance and modularity on a graph of four nodes."""

import numpy as np
import pytest
from scipy import sparse

from clustering.cluster.partition_quality import compute_conductance, compute_modularity

# A path with the edge weights 3, 1 and 2, cut at its middle edge. The volumes are 7 and 5.
ADJACENCY = sparse.csr_matrix([[0.0, 3, 0, 0], [3, 0, 1, 0], [0, 1, 0, 2], [0, 0, 2, 0]])
LABELS = np.array([0, 0, 1, 1])


def test_conductance_is_cut_weight_over_volume():
    assert compute_conductance(LABELS, ADJACENCY).tolist() == pytest.approx([1 / 7, 1 / 5])


@pytest.mark.parametrize("resolution", [0.3, 1, 3])
def test_modularity_matches_definition(resolution):
    expected = 10 / 12 - resolution * ((7 / 12) ** 2 + (5 / 12) ** 2)
    assert compute_modularity(LABELS, ADJACENCY, resolution) == pytest.approx(expected)
