"""The k-NN graph, t-SNE embedding and decision graph of a feature matrix, and their partitions.

Identical rows would be each other's only neighbors, so everything is computed on the unique rows.
`EmbeddingGraph.expand` converts a result back to all rows.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from clustering.cluster.decision_graph import DecisionGraph
from clustering.cluster.density_peaks import (
    EMBEDDING_CUTOFF_PERCENTILE,
    POINT_CLOUD_CUTOFF_PERCENTILE,
    build_decision_graph,
)
from clustering.cluster.graph_merging import merge_density_peaks
from clustering.cluster.label_smoothing import smooth_labels_by_knn
from clustering.cluster.partitioning import is_peak_partition_preferred, partition_by_kmeans
from clustering.cluster.tendency import has_cluster_tendency
from clustering.core.arrays import UniqueRows, find_unique_rows, pad_to_2d
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.manifold.embedding import DEFAULT_STEP_COUNT, embed_with_neighbors
from clustering.manifold.settings import TSNESettings
from clustering.neighbors.knn import KNNResult, find_neighbors


class EmbeddedClustering(NamedTuple):
    """A clustering of all rows, including duplicates.

    Attributes:
        features: Shape (n_samples, n_features).
        labels: Shape (n_samples,).
        embedding: Shape (n_samples, 2).
        decision_graph: The decision graph of `embedding`.
    """

    features: np.ndarray
    labels: np.ndarray
    embedding: np.ndarray
    decision_graph: DecisionGraph


@dataclass(frozen=True, eq=False)
class EmbeddingGraph:
    """The structures from which the unique rows of a feature matrix are partitioned.

    Attributes:
        unique_rows: The mapping between all rows and the unique rows.
        features: Shape (n_unique, n_features).
        knn: Nearest neighbors in feature space.
        adjacency: Symmetric k-NN edge weights, shape (n_unique, n_unique).
        embedding: Shape (n_unique, 2).
        decision_graph: The decision graph of `embedding`.
        is_low_dimensional: Whether `embedding` is the features themselves instead of their t-SNE.
    """

    unique_rows: UniqueRows
    features: np.ndarray
    knn: KNNResult
    adjacency: sparse.csr_matrix
    embedding: np.ndarray
    decision_graph: DecisionGraph
    is_low_dimensional: bool

    def merge_peaks(
        self, n_clusters: int | None, device: str, progress: ProgressReporter = NULL_PROGRESS
    ) -> np.ndarray:
        """Label the unique rows by merging density peaks. If `n_clusters` is None, estimate it."""
        labels = self._merge_peaks_on_knn_graph(n_clusters, progress)
        if n_clusters is None and not has_cluster_tendency(self.features, labels, device):
            return np.zeros_like(labels)
        return labels

    def select_partition(self, n_clusters: int, seed: int) -> np.ndarray:
        """Label the unique rows by merged density peaks or, if the clusters overlap, by k-means."""
        peak_labels = self._merge_peaks_on_knn_graph(n_clusters, NULL_PROGRESS)
        if is_peak_partition_preferred(peak_labels, self.adjacency, self.embedding, seed):
            return peak_labels
        return partition_by_kmeans(self.adjacency, self.embedding, n_clusters, seed)

    def expand(
        self,
        labels: np.ndarray,
        *,
        peak_groups: np.ndarray | None = None,
        has_significant_groups: bool = False,
    ) -> EmbeddedClustering:
        """Convert a clustering of the unique rows to a clustering of all rows.

        Args:
            labels: Cluster index of each unique row, shape (n_unique,).
            peak_groups: Groups to store in the decision graph, shape (n_unique,).
            has_significant_groups: See `DecisionGraph`.
        """
        decision_graph = replace(
            self.decision_graph,
            peak_groups=peak_groups,
            has_significant_groups=has_significant_groups,
        )
        return EmbeddedClustering(
            features=self.expand_values(self.features),
            labels=self.expand_values(labels),
            embedding=self.expand_values(self.embedding),
            decision_graph=decision_graph.expand(self.unique_rows),
        )

    def expand_values(self, values: np.ndarray) -> np.ndarray:
        """Convert an array of shape (n_unique, ...) to one of shape (n_samples, ...)."""
        return values[self.unique_rows.inverse]

    def _merge_peaks_on_knn_graph(
        self, n_clusters: int | None, progress: ProgressReporter
    ) -> np.ndarray:
        labels = merge_density_peaks(
            self.decision_graph, self.adjacency, self.embedding, n_clusters, progress
        )
        return smooth_labels_by_knn(labels, self.adjacency)


def build_embedding_graph(
    features: np.ndarray,
    tsne_settings: TSNESettings,
    *,
    seed: int,
    device: str,
    progress: ProgressReporter = NULL_PROGRESS,
    step_count: int = DEFAULT_STEP_COUNT,
    n_neighbors: int = 15,
    cutoff_percentile: float | None = EMBEDDING_CUTOFF_PERCENTILE,
    is_low_dimensional: bool = False,
) -> EmbeddingGraph:
    """Find the nearest neighbors, embed the features with t-SNE, and find the density peaks.

    Args:
        features: Shape (n_samples, n_features).
        tsne_settings: Perplexity and exaggeration.
        seed: Random seed for t-SNE.
        device: Torch device.
        progress: Receives the completed fraction and the t-SNE loss.
        step_count: t-SNE iterations after the early exaggeration phase.
        n_neighbors: Neighbors of each sample in the k-NN graph.
        cutoff_percentile: For the density in a t-SNE embedding; see `build_decision_graph`.
        is_low_dimensional: If true, the features have at most two dimensions, and t-SNE is skipped.
    """
    unique_rows = find_unique_rows(features)
    unique_features = features[unique_rows.indices]

    # One search serves both t-SNE and the k-NN graph.
    k = max(n_neighbors, tsne_settings.n_neighbors)
    knn = find_neighbors(unique_features, k, device, progress.subrange(0, 0.12))

    if is_low_dimensional:
        embedding = pad_to_2d(unique_features)
        cutoff_percentile = POINT_CLOUD_CUTOFF_PERCENTILE
    else:
        embedding = embed_with_neighbors(
            unique_features,
            knn,
            tsne_settings,
            step_count=step_count,
            seed=seed,
            device=device,
            progress=progress.subrange(0.12, 0.92).with_duplicates(unique_rows.inverse),
        )
    decision_graph = build_decision_graph(
        embedding, cutoff_percentile, device, progress.subrange(0.92, 1)
    )
    return EmbeddingGraph(
        unique_rows=unique_rows,
        features=unique_features,
        knn=knn,
        adjacency=knn.truncate(n_neighbors).to_adjacency(),
        embedding=embedding,
        decision_graph=decision_graph,
        is_low_dimensional=is_low_dimensional,
    )
