"""t-SNE in torch, for a GPU. It takes the same steps as openTSNE, which the tests compare it to."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from clustering.core.arrays import make_batch_slices
from clustering.manifold.affinities import compute_affinities
from clustering.manifold.forces import (
    GridRepulsion,
    Repulsion,
    compute_attraction,
    compute_exact_repulsion,
)
from clustering.manifold.settings import (
    CALLBACK_INTERVAL,
    MAX_STEP_NORM,
    MIN_GAIN,
    MOMENTUM,
    TSNESettings,
)
from clustering.neighbors.knn import KNNResult
from clustering.nn.cuda_graphs import ReplayableStep

# The per-coordinate learning rate factors of delta-bar-delta (Jacobs, 1988).
GAIN_INCREMENT = 0.2
GAIN_DECAY = 0.8

MAX_EXACT_SAMPLES = 2500
GRID_SIZES = (128, 256, 512, 1024)
MAX_GRID_SPACING = 0.3  # The kernel 1 / (1 + d²) is smooth at this scale.


class TorchTSNEOptimizer:
    """Gradient descent on the t-SNE loss, from `initialization`, shape (n_samples, 2)."""

    def __init__(
        self, initialization: np.ndarray, knn: KNNResult, settings: TSNESettings, device: str
    ) -> None:
        n_samples = len(initialization)
        matrix = compute_affinities(knn, settings, symmetrize=False).P
        self._neighbor_indices = (
            torch.tensor(matrix.indices, device=device).long().view(n_samples, -1)
        )
        self._affinities = n_samples * torch.tensor(matrix.data, device=device).float().view(
            n_samples, -1
        )
        self._embedding = torch.tensor(
            initialization.T, dtype=torch.float32, device=device
        ).contiguous()
        self._velocity = torch.zeros_like(self._embedding)
        self._gains = torch.ones_like(self._embedding)
        self._exaggeration = self._embedding.new_ones(())
        self._affinity_entropy = self._compute_affinity_entropy()
        self._completed_steps = 0
        self._grid_size = 0
        self._replay_step = self._make_step(compute_exact_repulsion)

    def run(
        self,
        step_count: int,
        exaggeration: float,
        callback: Callable[[int, float], None] | None = None,
    ) -> None:
        """Take `step_count` steps. `callback` receives the step number and the KL divergence."""
        self._exaggeration.fill_(exaggeration)
        for steps in make_batch_slices(step_count, CALLBACK_INTERVAL):
            self._enlarge_grid()
            for _ in range(steps.start, steps.stop):
                normalization = self._replay_step()
            if callback is not None:
                callback(
                    self._completed_steps + steps.stop, self._compute_divergence(normalization)
                )
        self._completed_steps += step_count

    def get_embedding(self) -> np.ndarray:
        """Return the current coordinates, shape (n_samples, 2)."""
        return self._embedding.T.contiguous().cpu().double().numpy()

    def _enlarge_grid(self) -> None:
        """Keep the grid spacing below `MAX_GRID_SPACING` as the embedding expands."""
        if self._embedding.shape[1] <= MAX_EXACT_SAMPLES:
            return
        minimum, maximum = self._embedding.aminmax(dim=1)
        required_size = (maximum - minimum).max().item() / MAX_GRID_SPACING
        grid_size = next((size for size in GRID_SIZES if size >= required_size), GRID_SIZES[-1])
        if grid_size > self._grid_size:
            self._grid_size = grid_size
            self._replay_step = self._make_step(GridRepulsion(grid_size, self._embedding.device))

    def _make_step(
        self, compute_repulsion: Callable[[Tensor], Repulsion]
    ) -> ReplayableStep[Tensor]:
        """Return a function that takes one step in place, and returns the normalization Z."""
        embedding = self._embedding
        velocity = self._velocity
        gains = self._gains
        exaggeration = self._exaggeration
        neighbor_indices = self._neighbor_indices
        affinities = self._affinities

        def take_step() -> Tensor:
            attraction = compute_attraction(embedding, neighbor_indices, affinities)
            repulsion = compute_repulsion(embedding)
            gradient = exaggeration * attraction - repulsion.forces / repulsion.normalization

            is_descending = gradient.sign() != velocity.sign()
            gains.copy_(
                torch.where(is_descending, gains + GAIN_INCREMENT, GAIN_DECAY * gains + MIN_GAIN)
            )
            learning_rate = embedding.shape[1] / exaggeration
            velocity.mul_(MOMENTUM).sub_(learning_rate * gains * gradient)
            velocity.div_((velocity.norm(dim=0) / MAX_STEP_NORM).clamp(min=1))
            embedding.add_(velocity)
            embedding.sub_(embedding.mean(dim=1, keepdim=True))
            return repulsion.normalization

        return ReplayableStep(take_step, embedding.device)

    def _compute_affinity_entropy(self) -> Tensor:
        """Return −Σ p_ij log p_ij, the constant part of the KL divergence."""
        n_samples = len(self._affinities)
        sources = torch.arange(n_samples, device=self._affinities.device)[:, None]
        edge_keys, order = (sources * n_samples + self._neighbor_indices).flatten().sort()
        reverse_keys = self._neighbor_indices * n_samples + sources
        positions = torch.searchsorted(edge_keys, reverse_keys).clamp(max=len(edge_keys) - 1)
        has_reverse_edge = edge_keys[positions] == reverse_keys
        reverse_affinities = torch.where(
            has_reverse_edge, self._affinities.flatten()[order[positions]], 0
        )
        joint = (self._affinities + reverse_affinities) / (2 * n_samples)
        return -torch.xlogy(self._affinities / n_samples, joint.clamp(min=1e-30)).sum()

    def _compute_divergence(self, normalization: Tensor) -> float:
        """Return KL(P ‖ Q) = Σ p_ij log(1 + |y_i − y_j|²) + log Z − H(P)."""
        differences = self._embedding[:, :, None] - self._embedding[:, self._neighbor_indices]
        log_distances = differences.square().sum(dim=0).log1p()
        cross_entropy = (self._affinities * log_distances).sum(dim=1).mean() + normalization.log()
        return (cross_entropy - self._affinity_entropy).item()
