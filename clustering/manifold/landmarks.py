"""Landmarks: a random subset of a large dataset, whose embedding positions all other samples."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from clustering.core.arrays import sample_indices
from clustering.neighbors.knn import KNNResult, query_neighbors
from clustering.neighbors.knn_graph import build_directed_graph

PATH_NEIGHBOR_COUNT = 8  # Paths follow the edges to this many nearest neighbors.


class Landmarks(NamedTuple):
    """The chosen samples.

    Attributes:
        indices: Their sample indices in ascending order, shape (n_landmarks,).
        assignments: Each sample's nearest landmark as an index into `indices`, shape (n_samples,).
    """

    indices: np.ndarray
    assignments: np.ndarray


def select_landmarks(
    features: np.ndarray, knn: KNNResult, count: int, seed: int, device: str
) -> Landmarks:
    """Draw `count` landmarks, and assign each sample to the nearest one along the k-NN graph.

    A sample with no path to a landmark is assigned to the nearest one in feature space.
    """
    n_samples = len(features)
    indices = sample_indices(n_samples, count, seed)
    knn = knn.truncate(PATH_NEIGHBOR_COUNT)
    graph = build_directed_graph(knn.indices, n_samples, weights=knn.distances)
    path_lengths, _, sources = dijkstra(
        graph, directed=False, indices=indices, min_only=True, return_predecessors=True
    )
    assignments = np.searchsorted(indices, sources)

    is_unreachable = np.isinf(path_lengths)
    if is_unreachable.any():
        nearest = query_neighbors(features[indices], features[is_unreachable], 1, device)
        assignments[is_unreachable] = nearest.indices[:, 0]
    return Landmarks(indices, assignments)
