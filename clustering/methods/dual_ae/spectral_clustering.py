"""Spectral clustering of the latent vectors by an eigensolver, which starts the spectral network.

The Laplacian's first K eigenvectors minimize the spectral loss (eq. 15) under orthonormality
(eq. 17). Gradient descent from random weights needs tens of thousands of steps to approach them.
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.manifold import spectral_embedding

from clustering.core.arrays import normalize_rows
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.methods.fit import FitContext
from clustering.neighbors.knn import find_neighbors

MAX_EIGENVECTORS_PER_CLUSTER = 3
CANDIDATE_COUNT = 80


def cluster_by_eigenvectors(
    z: np.ndarray, n_clusters: int, context: FitContext[DualAutoencoderSettings]
) -> np.ndarray:
    """Return the cluster index of each row of `z`, by k-means on its k-NN graph's eigenvectors.

    An elongated cluster can occupy several of the first K eigenvectors, and leave none to separate
    two similar clusters. `eigenvector_search` therefore also tries up to 3K.
    """
    n_samples = len(z)
    if n_clusters in (1, n_samples):
        return np.arange(n_samples) % n_clusters

    settings = context.settings
    adjacency = find_neighbors(z, settings.neighbours, context.device).to_adjacency()
    if not settings.eigenvector_search:
        eigenvectors = _compute_eigenvectors(adjacency, n_clusters, context.seed)
        kmeans = KMeans(n_clusters, n_init=10, random_state=context.seed)
        return kmeans.fit_predict(normalize_rows(eigenvectors))

    max_count = min(MAX_EIGENVECTORS_PER_CLUSTER * n_clusters, n_samples - 1)
    eigenvectors = _compute_eigenvectors(adjacency, max_count, context.seed)
    kmeans = KMeans(n_clusters, n_init=1, random_state=np.random.RandomState(context.seed))
    counts = np.linspace(n_clusters, max_count, CANDIDATE_COUNT).round().astype(int)
    candidates = (kmeans.fit_predict(normalize_rows(eigenvectors[:, :count])) for count in counts)
    return max(candidates, key=lambda labels: compute_modularity(labels, adjacency))


def compute_modularity(labels: np.ndarray, adjacency: sparse.csr_matrix) -> float:
    """Return the fraction of edge weight inside clusters, minus that expected of random edges."""
    edges = adjacency.tocoo()
    weights = edges.data / edges.data.sum()
    is_internal = labels[edges.row] == labels[edges.col]
    volumes = np.bincount(labels[edges.row], weights)
    return float(weights[is_internal].sum() - np.square(volumes).sum())


def _compute_eigenvectors(adjacency: sparse.csr_matrix, count: int, seed: int) -> np.ndarray:
    """Return the normalized Laplacian's first eigenvectors, shape (n_samples, count)."""
    # scikit-learn warns of a disconnected graph, which well-separated clusters produce.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return spectral_embedding(
            adjacency,
            n_components=count,
            eigen_solver="lobpcg",
            random_state=seed,
            drop_first=False,
        )
