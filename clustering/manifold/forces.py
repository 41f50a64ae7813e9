"""The two terms of the t-SNE gradient, in torch.

With w_ij = 1 / (1 + |y_i − y_j|²) and Z = Σ_{i≠j} w_ij, the gradient for sample i is 4 times

    Σ_j p_ij w_ij (y_i − y_j)  −  Σ_j w_ij² (y_i − y_j) / Z,

that is, attraction minus repulsion. An embedding has shape (2, n_samples) in this module. No
function waits for the device, so each can be captured in a CUDA graph.
"""

from typing import NamedTuple

import torch
from torch import Tensor

FIXED_POINT_SCALE = 2.0**40  # Leaves 23 bits of an int64 for the sum.
MIN_EXTENT = 1e-20  # Keeps divisions finite when all samples coincide.


class Repulsion(NamedTuple):
    """The unnormalized forces, shape (2, n_samples), and their normalization Z, a scalar."""

    forces: Tensor
    normalization: Tensor


def compute_attraction(embedding: Tensor, neighbor_indices: Tensor, affinities: Tensor) -> Tensor:
    """Return the attractive forces, shape (2, n_samples), where p_ij = (p_j|i + p_i|j) / 2n.

    Args:
        embedding: Centered coordinates, shape (2, n_samples).
        neighbor_indices: Shape (n_samples, k).
        affinities: The conditional probabilities p_j|i, shape (n_samples, k).
    """
    n_samples = embedding.shape[1]
    differences = embedding[:, :, None] - embedding[:, neighbor_indices]  # (2, n_samples, k)
    edge_forces = differences * (affinities / (1 + differences.square().sum(dim=0)))

    # Each directed edge pulls both of its endpoints.
    max_force = embedding.abs().amax().clamp(min=MIN_EXTENT, max=1)
    reactions = sum_by_index(
        edge_forces.flatten(start_dim=1), neighbor_indices.flatten(), n_samples, max_force
    )
    return (edge_forces.sum(dim=2) - reactions) / (2 * n_samples)


def compute_exact_repulsion(embedding: Tensor) -> Repulsion:
    """Sum over all pairs, in time and memory that grow with n_samples²."""
    differences = embedding[:, :, None] - embedding[:, None, :]  # (2, n_samples, n_samples)
    similarities = (1 + differences.square().sum(dim=0)).reciprocal()
    return Repulsion(
        forces=(differences * similarities.square()).sum(dim=2),
        normalization=similarities.sum() - embedding.shape[1],  # Each w_ii is 1.
    )


class GridRepulsion:
    """Approximates the repulsion by a convolution on a grid (Linderman et al., 2019).

    Each sample is spread over its four nearest grid nodes, the grid is convolved with the kernels
    by FFT, and the result is interpolated back at each sample.
    """

    def __init__(self, grid_size: int, device: torch.device) -> None:
        self.grid_size = grid_size
        # The offsets between nodes in FFT order. Doubling the size prevents wraparound.
        steps = torch.fft.fftfreq(2 * grid_size, d=1 / (2 * grid_size), device=device)
        self._node_offsets = torch.stack(torch.meshgrid(steps, steps, indexing="ij"))
        self._corners = torch.tensor([[0, 0, 1, 1], [0, 1, 0, 1]], device=device)[:, :, None]

    def __call__(self, embedding: Tensor) -> Repulsion:
        """Return the repulsion, in time that grows with n_samples + grid_size²."""
        size = self.grid_size
        minimum, maximum = embedding.aminmax(dim=1, keepdim=True)
        # The margin of 0.01 keeps the outermost sample inside the last cell.
        spacing = (maximum - minimum).amax().clamp(min=MIN_EXTENT) / (size - 1.01)

        # Bilinear interpolation weights of each sample's four nodes, shape (4, n_samples).
        coordinates = ((embedding - minimum) / spacing)[:, None]
        nodes = coordinates.long() + self._corners
        weights = (1 - (coordinates - nodes).abs()).prod(dim=0)
        node_indices = nodes[0] * size + nodes[1]
        density = sum_by_index(weights.view(1, -1), node_indices.flatten(), size**2, max_value=1.0)

        offsets = self._node_offsets * spacing
        similarity = (1 + offsets.square().sum(dim=0, keepdim=True)).reciprocal()
        kernels = torch.cat([similarity, similarity.square() * offsets])  # w, w² Δx and w² Δy
        density_spectrum = torch.fft.rfft2(density.view(size, size), s=(2 * size, 2 * size))
        fields = torch.fft.irfft2(torch.fft.rfft2(kernels) * density_spectrum)

        values = (fields[:, nodes[0], nodes[1]] * weights).sum(dim=1)  # (3, n_samples)
        return Repulsion(forces=values[1:], normalization=values[0].sum() - embedding.shape[1])


def sum_by_index(values: Tensor, indices: Tensor, size: int, max_value: Tensor | float) -> Tensor:
    """Add the columns of `values` that have equal `indices`, and return shape (rows, size).

    A GPU adds concurrently in an unpredictable order. Integer addition is associative, unlike
    floating-point addition, so summing in fixed point makes the result reproducible.

    Args:
        values: Shape (rows, n).
        indices: The output column of each input column, shape (n,).
        size: The number of output columns.
        max_value: The order of magnitude of the largest value.
    """
    scale = FIXED_POINT_SCALE / max_value
    sums = indices.new_zeros(len(values), size)
    sums.index_add_(dim=1, index=indices, source=(values * scale).long())
    return sums / scale
