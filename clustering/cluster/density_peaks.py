"""Density peak clustering (Rodriguez and Laio, 2014), with the Gaussian density of Hou et al.

This module computes the decision graph. `DecisionGraph` selects the centers from it.
"""

import math
from functools import partial

import numpy as np
import torch
from scipy.spatial import KDTree

from clustering.cluster.cutoff import select_cutoff
from clustering.cluster.decision_graph import DecisionGraph
from clustering.cluster.kernel_density import approximate_density_on_grid, compute_exact_density
from clustering.core.arrays import find_unique_rows, make_batch_slices
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.neighbors.pairwise import MAX_KD_TREE_DIMENSIONS, SquaredDistances

DENSITY_STAGE = "Finding density peaks"

EMBEDDING_CUTOFF_PERCENTILE = 1.0  # Suits a t-SNE embedding.
POINT_CLOUD_CUTOFF_PERCENTILE = 2.0  # Suits points that are clustered as they are.

GRID_DENSITY_THRESHOLD = 30_000  # Above this point count, ρ is approximated on a grid.
MAX_GRID_DIMENSIONS = 2

PARENT_CANDIDATE_COUNT = 16  # Neighbors that are tried before the exhaustive parent search.
MIN_PARENT_BATCH_SIZE = 64  # Rows in a block of that search, unless it would be too large:
MAX_PARENT_BLOCK_ELEMENTS = 2**23


def build_decision_graph(
    points: np.ndarray,
    cutoff_percentile: float | None,
    device: str = "cpu",
    progress: ProgressReporter = NULL_PROGRESS,
) -> DecisionGraph:
    """Compute each point's density ρ, its parent, and the distance δ to that parent.

    Duplicate points add to ρ, but count once in the selection of the cutoff.

    Args:
        points: Shape (n_samples, n_features).
        cutoff_percentile: The cutoff d_c is this percentile of the pairwise distances. If None,
            d_c minimizes the entropy of the densities.
        device: Torch device for the distances.
        progress: Receives the completed fraction.
    """
    progress.update(DENSITY_STAGE)
    unique_rows = find_unique_rows(points)
    unique_points = points[unique_rows.indices].astype(np.float64, copy=False)
    n_points, n_features = unique_points.shape
    if n_points == 1:
        return _build_single_point_graph().expand(unique_rows)

    pairwise = SquaredDistances(unique_points, device)
    cutoff, candidate_cutoffs, entropies = select_cutoff(pairwise, cutoff_percentile)
    tree = KDTree(unique_points) if n_features <= MAX_KD_TREE_DIMENSIONS else None

    density = _estimate_density(
        unique_points,
        unique_rows.counts,
        pairwise,
        cutoff,
        tree=tree,
        progress=progress.subrange(0.1, 0.7),
    )
    parent = _find_parents(
        pairwise,
        density,
        candidate_indices=None if tree is None else _query_parent_candidates(tree),
        progress=progress.subrange(0.7, 1),
    )
    return DecisionGraph(
        density=density,
        delta=_compute_delta(unique_points, parent),
        parent=parent,
        cutoff=cutoff * pairwise.scale,
        candidate_cutoffs=candidate_cutoffs * pairwise.scale,
        entropies=entropies,
    ).expand(unique_rows)


def _build_single_point_graph() -> DecisionGraph:
    return DecisionGraph(
        density=np.ones(1),
        delta=np.zeros(1),
        parent=np.zeros(1, dtype=int),
        cutoff=1.0,
        candidate_cutoffs=np.ones(1),
        entropies=np.zeros(1),
    )


def _estimate_density(
    points: np.ndarray,
    counts: np.ndarray,
    pairwise: SquaredDistances,
    cutoff: float,
    *,
    tree: KDTree | None,
    progress: ProgressReporter,
) -> np.ndarray:
    """Compute ρ on a grid if there are many low-dimensional points, and otherwise exactly."""
    n_points, n_features = points.shape
    if n_points > GRID_DENSITY_THRESHOLD and n_features <= MAX_GRID_DIMENSIONS:
        density = approximate_density_on_grid(points / pairwise.scale, counts, cutoff)
        if density is not None:
            return density
    return compute_exact_density(
        pairwise, counts, cutoff, tree=tree, on_progress=partial(progress.update, DENSITY_STAGE)
    )


def _query_parent_candidates(tree: KDTree) -> np.ndarray:
    _, indices = tree.query(tree.data, k=min(tree.n, PARENT_CANDIDATE_COUNT), workers=-1)
    return indices


def _find_parents(
    pairwise: SquaredDistances,
    density: np.ndarray,
    candidate_indices: np.ndarray | None,
    progress: ProgressReporter,
) -> np.ndarray:
    """Return the index of each point's nearest denser point. The densest point is its own parent.

    The search uses ranks by descending density, so "denser" means "of lower rank".

    Args:
        pairwise: Distances between the points.
        density: ρ, shape (n_points,).
        candidate_indices: Each point's nearest neighbors, nearest first, if available. They
            usually include a denser point, which avoids the exhaustive search.
        progress: Receives the completed fraction.
    """
    order = np.argsort(-density, kind="stable")
    rank_of_point = np.argsort(order)
    ranks = np.arange(len(order))

    if candidate_indices is None:
        parent_ranks = np.zeros(len(order), dtype=np.int64)
        unresolved_ranks = ranks
    else:
        candidate_ranks = rank_of_point[candidate_indices[order]]
        is_denser = candidate_ranks < ranks[:, None]
        parent_ranks = candidate_ranks[ranks, is_denser.argmax(axis=1)]
        unresolved_ranks = np.flatnonzero(~is_denser.any(axis=1))

    parent_ranks[unresolved_ranks] = _find_nearest_predecessors(
        pairwise.take(order), unresolved_ranks, progress
    )
    return order[parent_ranks][rank_of_point]


def _find_nearest_predecessors(
    pairwise: SquaredDistances, query_indices: np.ndarray, progress: ProgressReporter
) -> np.ndarray:
    """For each of the ascending `query_indices`, find the nearest point with a lower index."""
    n_points = pairwise.row_count
    min_batch_size = min(MIN_PARENT_BATCH_SIZE, MAX_PARENT_BLOCK_ELEMENTS // n_points + 1)
    batch_size = max(min_batch_size, pairwise.block_size**2 // n_points)
    all_indices = torch.arange(n_points, device=pairwise.row_factors.device)

    predecessors = np.empty(len(query_indices), dtype=np.int64)
    for batch in make_batch_slices(len(query_indices), batch_size):
        progress.update(DENSITY_STAGE, (batch.start / len(query_indices)) ** 2)
        batch_indices = query_indices[batch]
        rows = all_indices[torch.from_numpy(batch_indices)]

        # Columns before this range precede every row, and columns after it precede none.
        overlap = slice(batch_indices[0], batch_indices[-1] + 1)
        block = pairwise.compute_block(rows, slice(overlap.stop))
        block[:, overlap].masked_fill_(all_indices[overlap] >= rows[:, None], math.inf)

        if block.is_cpu:
            predecessors[batch] = block.numpy().argmin(axis=1)  # Faster than torch's argmin.
        else:
            predecessors[batch] = block.argmin(dim=1).cpu().numpy()
    return predecessors


def _compute_delta(points: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Return δ: the distance to the parent or, for the densest point, to the farthest point."""
    delta = np.linalg.norm(points - points[parent], axis=1)
    is_root = parent == np.arange(len(points))
    delta[is_root] = np.linalg.norm(points - points[is_root], axis=1).max()
    return delta
