"""t-SNE on the CPU, by openTSNE."""

from collections.abc import Callable

import numpy as np
import torch
from openTSNE import TSNEEmbedding
from scipy.sparse.csgraph import reverse_cuthill_mckee

from clustering.manifold.affinities import compute_affinities
from clustering.manifold.settings import (
    CALLBACK_INTERVAL,
    MAX_STEP_NORM,
    MIN_COMPACT_EXAGGERATION,
    MIN_GAIN,
    MOMENTUM,
    TSNESettings,
)
from clustering.neighbors.knn import KNNResult

MAX_BARNES_HUT_SAMPLES = 2000  # FFT interpolation is faster for more.
EDGES_PER_THREAD = 400_000

# With more samples, memory access and interpolation take most of the time, and not the FFT.
LARGE_SAMPLE_COUNT = 30_000

COARSE_GRID_SPACING = 1.5  # For a wide embedding.


class OpenTSNEOptimizer:
    """Gradient descent on the t-SNE loss, from `initialization`, shape (n_samples, 2)."""

    def __init__(self, initialization: np.ndarray, knn: KNNResult, settings: TSNESettings) -> None:
        n_samples = len(initialization)
        self._completed_steps = 0
        self._is_large = n_samples > LARGE_SAMPLE_COUNT
        affinities = compute_affinities(knn, settings, symmetrize=True)
        order = np.arange(n_samples)
        if self._is_large:  # In this order, a sample's neighbors are near it in memory.
            order = reverse_cuthill_mckee(affinities.P, symmetric_mode=True)
            affinities.P = affinities.P[order][:, order].sorted_indices()
        self._inverse_order = np.argsort(order)
        self._embedding = TSNEEmbedding(
            initialization[order],
            affinities,
            negative_gradient_method="fft" if n_samples > MAX_BARNES_HUT_SAMPLES else "bh",
            min_num_intervals=10,  # Omits empty grid cells while the embedding is small.
            n_jobs=min(torch.get_num_threads(), 1 + affinities.P.nnz // EDGES_PER_THREAD),
        )

    def run(
        self,
        step_count: int,
        exaggeration: float,
        callback: Callable[[int, float], None] | None = None,
    ) -> None:
        """Take `step_count` steps. `callback` receives the step number and the KL divergence."""

        def forward_callback(step: int, divergence: float, _embedding: np.ndarray) -> None:
            if callback is not None:
                callback(self._completed_steps + step, float(divergence))

        is_wide = exaggeration < MIN_COMPACT_EXAGGERATION
        self._embedding.optimize(
            step_count,
            exaggeration=exaggeration,
            momentum=MOMENTUM,
            min_gain=MIN_GAIN,
            max_step_norm=MAX_STEP_NORM,
            ints_in_interval=COARSE_GRID_SPACING if is_wide else 1,
            n_interpolation_points=2 if self._is_large and not is_wide else 3,
            callbacks=forward_callback if callback else None,
            callbacks_every_iters=CALLBACK_INTERVAL,
            inplace=True,
        )
        self._completed_steps += step_count

    def get_embedding(self) -> np.ndarray:
        """Return the current coordinates, shape (n_samples, 2)."""
        return np.asarray(self._embedding)[self._inverse_order]
