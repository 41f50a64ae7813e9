"""The input similarities of t-SNE, which both of its implementations use."""

import numpy as np
import torch
from openTSNE.affinity import PerplexityBasedNN
from openTSNE.nearest_neighbors import PrecomputedNeighbors

from clustering.manifold.settings import TSNESettings
from clustering.neighbors.knn import KNNResult

EDGES_PER_THREAD = 50_000


def compute_affinities(
    knn: KNNResult, settings: TSNESettings, *, symmetrize: bool
) -> PerplexityBasedNN:
    """Fit a Gaussian kernel of the requested perplexity to each sample's neighbors.

    Returns:
        An object whose sparse matrix `P` sums to 1. Its entries are the joint probabilities p_ij
        if `symmetrize` is true, and otherwise p_j|i / n_samples, with k entries in each row.
    """
    knn = knn.truncate(settings.n_neighbors)
    # openTSNE's search for each bandwidth expects distances near 1.
    distance_scale = np.median(knn.distances) or 1.0
    index = PrecomputedNeighbors(knn.indices, knn.distances / distance_scale)
    return PerplexityBasedNN(
        knn_index=index,
        perplexity=settings.limit_perplexity(index.k),
        symmetrize=symmetrize,
        n_jobs=min(torch.get_num_threads(), 1 + knn.indices.size // EDGES_PER_THREAD),
    )
