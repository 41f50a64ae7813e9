"""Sparsity metrics for a layer of hidden units."""

import numpy as np

DEAD_UNIT_THRESHOLD = 0.01  # A unit is dead if its activation probability never exceeds this.


def compute_sparsity_metrics(probabilities: np.ndarray) -> dict[str, float]:
    """Measure how sparse a layer's activations are.

    Args:
        probabilities: Activation probabilities, shape (n_samples, n_units).

    Returns:
        `hoyer`, the mean Hoyer sparsity without the dead units, and `dead_units`, their fraction.
    """
    is_active = probabilities.max(axis=0) > DEAD_UNIT_THRESHOLD
    activations = probabilities[:, is_active].astype(float)
    return {
        "hoyer": _compute_hoyer_sparsity(activations),
        "dead_units": 1 - activations.shape[1] / probabilities.shape[1],
    }


def _compute_hoyer_sparsity(activations: np.ndarray) -> float:
    """Return the mean over rows p of (√n − ‖p‖₁ / ‖p‖₂) / (√n − 1), for n units."""
    n_units = activations.shape[1]
    if n_units <= 1:
        return 0.0
    l1_norms = activations.sum(axis=1)
    l2_norms = np.linalg.norm(activations, axis=1).clip(min=1e-300)
    norm_ratios = (l1_norms / l2_norms).clip(min=1)  # A zero row counts as maximally sparse.
    max_ratio = np.sqrt(n_units)
    return float(np.mean((max_ratio - norm_ratios) / (max_ratio - 1)))
