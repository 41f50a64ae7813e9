"""Adaptive density peaks on features or on their t-SNE embedding (section 1.2 of Hou et al.).

`density-peaks` runs this once, and `alexnet-dpc` runs it in each round.
"""

from typing import NamedTuple

import numpy as np

from clustering.cluster.decision_graph import DecisionGraph, Partition
from clustering.cluster.density_peaks import build_decision_graph
from clustering.cluster.embedding_graph import build_embedding_graph
from clustering.cluster.peak_prominence import add_peak_groups
from clustering.manifold.settings import TSNESettings
from clustering.methods.density_peaks.settings import PeakSettings
from clustering.methods.fit import FitContext


class PeakClustering(NamedTuple):
    """The result of density peaks.

    Attributes:
        embedding: t-SNE coordinates, shape (n_samples, 2); None if the features were used.
        decision_graph: ρ, δ and the nearest denser sample of each sample.
        center_indices: Sample index of each cluster's center, shape (n_clusters,).
        labels: Cluster index of each sample, shape (n_samples,).
    """

    embedding: np.ndarray | None
    decision_graph: DecisionGraph
    center_indices: np.ndarray
    labels: np.ndarray


def find_peaks_in_features[S: PeakSettings](
    features: np.ndarray, context: FitContext[S]
) -> PeakClustering:
    """Cluster `features`, shape (n_samples, n_features), by the distances between them."""
    settings = context.settings
    stages = context.progress.split(graph=2, groups=1)
    decision_graph = build_decision_graph(
        features, settings.cutoff_percentile, context.device, stages["graph"]
    )
    if context.n_clusters is None and settings.rule == "merge":
        decision_graph = add_peak_groups(decision_graph, features, context.device, stages["groups"])
    partition = _select_centers(decision_graph, context.n_clusters, settings)
    return PeakClustering(None, decision_graph, partition.center_indices, partition.labels)


def find_peaks_in_embedding[S: PeakSettings](
    features: np.ndarray,
    tsne_settings: TSNESettings,
    context: FitContext[S],
    *,
    merge_to_n_clusters: bool = False,
) -> PeakClustering:
    """Cluster `features`, shape (n_samples, n_features), by distances in their t-SNE embedding.

    Args:
        features: The samples to embed.
        tsne_settings: The settings of the embedding.
        context: The parameters of the fit.
        merge_to_n_clusters: If K is given, merge peaks along the k-NN graph until K groups remain
            and take the largest γ of each as its center, instead of the K largest γ overall.
    """
    stages = context.progress.split(embedding=9, merging=1)
    graph = build_embedding_graph(
        features,
        tsne_settings,
        seed=context.seed,
        device=context.device,
        progress=stages["embedding"],
        cutoff_percentile=context.settings.cutoff_percentile,
    )
    group_count = context.n_clusters if merge_to_n_clusters else None
    peak_groups = graph.merge_peaks(group_count, context.device, stages["merging"])
    expanded = graph.expand(peak_groups, peak_groups=peak_groups)

    decision_graph = expanded.decision_graph
    if group_count is None:
        partition = _select_centers(decision_graph, context.n_clusters, context.settings)
    else:
        # With every point a candidate, the largest γ of each group is its center.
        partition = decision_graph.merge_centers(decision_graph.ranking)
    return PeakClustering(
        expanded.embedding, decision_graph, partition.center_indices, partition.labels
    )


def _select_centers(
    decision_graph: DecisionGraph, n_clusters: int | None, settings: PeakSettings
) -> Partition:
    """Take the `n_clusters` largest γ as centers or, without K, apply the sliding window rule."""
    if n_clusters is None:
        return decision_graph.partition(settings.rule, settings.half_window, settings.jump)
    center_indices = decision_graph.ranking[:n_clusters]
    return Partition(center_indices, decision_graph.assign_clusters(center_indices))
