"""Hoyer's sparsity index and the fraction of dead units."""

import numpy as np
import pytest

from clustering.metrics.sparsity import compute_sparsity_metrics


def test_one_hot_activations_have_hoyer_index_one():
    assert compute_sparsity_metrics(np.eye(4)) == {"hoyer": 1, "dead_units": 0}


def test_hoyer_index_excludes_dead_units():
    metrics = compute_sparsity_metrics(np.array([[0.5, 0.5, 0.5, 0]]))
    assert metrics == pytest.approx({"hoyer": 0, "dead_units": 0.25})
