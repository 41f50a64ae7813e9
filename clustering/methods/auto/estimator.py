"""The `auto` estimator. docs/auto.md describes each step."""

from dataclasses import dataclass
from typing import override

import numpy as np

from clustering.cluster.embedding_graph import EmbeddingGraph
from clustering.cluster.graph_merging import build_hierarchy_around
from clustering.cluster.hierarchy import ClusterHierarchy
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.methods.auto.artifacts import build_artifacts, build_diagnostics
from clustering.methods.auto.feature_selection import (
    SELECTION_SAMPLE_SIZE,
    AutoContext,
    select_features,
)
from clustering.methods.auto.fitted_model import AutoModel
from clustering.methods.auto.partitioning import (
    PartitionAlgorithm,
    can_improve_modularity,
    has_discrete_clusters,
    reconsider_merged_peaks,
    select_partition,
)
from clustering.methods.auto.representation import embed_features
from clustering.methods.auto.self_training import run_self_training
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.methods.auto.stability import measure_stability
from clustering.methods.base import Clusterer
from clustering.methods.fit import FitResult
from clustering.metrics.diagnostics import compute_confidence

CONFIDENCE_N_NEIGHBORS = 10
MIN_SAMPLES_FOR_STRUCTURE_TEST = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class AutoResult(FitResult):
    """Adds each sample's confidence, shape (n_samples,)."""

    confidence: np.ndarray


class AutoCluster(Clusterer[AutoClusterSettings], settings=AutoClusterSettings):
    """Extracts features, embeds them by t-SNE, partitions the embedding, and can self-train."""

    model_class = AutoModel

    @property
    def confidence_(self) -> np.ndarray:
        """Weighted fraction of each sample's nearest neighbors that are in its cluster."""
        return self.result_.confidence

    @property
    def stability_(self) -> list[float]:
        """Each cluster's mean Jaccard index when subsamples are clustered again."""
        return self.result_.diagnostics.stability

    @property
    def other_k_(self) -> list[int]:
        """The next-best values of K, if K was estimated."""
        return self.result_.diagnostics.alternative_n_clusters

    @property
    def hierarchy_(self) -> ClusterHierarchy:
        """Nested partitions; `hierarchy_.get_labels(k)` gives k clusters without another fit."""
        return self.result_.hierarchy

    @override
    def computes_embedding(self, dataset: ImageSet) -> bool:
        return True

    @override
    def _fit(self, dataset: ImageSet, context: AutoContext) -> FitResult:
        stages = _plan_stages(dataset, context)

        # 1. Choose the features on a sample, extract them, and reduce them by PCA.
        selection = select_features(dataset, stages["selection"])
        extractor = selection.extractor
        features = selection.fit_transform(dataset, stages["features"].progress)
        validate_clusterable(features, context.n_clusters)

        # 2. Build the k-NN graph and the t-SNE embedding of the unique features.
        graph = embed_features(
            features, stages["embedding"], is_low_dimensional=dataset.is_low_dimensional
        )

        # 3. Partition the embedding, and estimate K if it is not given.
        is_point_cloud = not (dataset.is_images or dataset.is_image_embeddings)
        partition = select_partition(graph, stages["partition"], is_point_cloud=is_point_cloud)
        reconsiders_peaks = not is_point_cloud and can_improve_modularity(graph, partition.labels)
        if reconsiders_peaks:
            partition = reconsider_merged_peaks(graph, partition, context)

        # 4. Measure how far the partition can be trusted.
        is_arbitrary = _is_partition_arbitrary(graph, partition.labels, context)
        stability = measure_stability(
            graph, partition.labels, stages["stability"], reconsiders_peaks=reconsiders_peaks
        )

        # 5. Correct the pseudo-labels by self-training.
        refined = run_self_training(dataset, extractor, graph, partition, stages["self_training"])

        # 6. Merge and split the clusters, so that another K needs no new fit.
        hierarchy = build_hierarchy_around(
            refined.labels,
            refined.graph.decision_graph,
            refined.graph.adjacency,
            refined.graph.embedding,
        )

        # An estimated partition is stored in the decision graph, so that it can be cut again.
        peak_groups = refined.labels if context.n_clusters is None else None
        clustering = refined.graph.expand(
            refined.labels,
            peak_groups=peak_groups,
            has_significant_groups=partition.algorithm is PartitionAlgorithm.PROMINENT_PEAKS,
        )
        neighbor_indices = refined.graph.knn.indices[:, :CONFIDENCE_N_NEIGHBORS]
        confidence = compute_confidence(refined.labels, neighbor_indices)
        return AutoResult(
            features=clustering.features,
            labels=clustering.labels,
            model=AutoModel(extractor, refined.encoder),
            embedding=clustering.embedding,
            decision_graph=clustering.decision_graph,
            hierarchy=hierarchy.take(refined.graph.unique_rows.inverse),
            tsne_settings=context.settings.tsne_settings,
            knn=refined.graph.knn,
            confidence=refined.graph.expand_values(confidence),
            diagnostics=build_diagnostics(
                selection if dataset.is_images else None,
                partition,
                refined,
                stability,
                is_arbitrary=is_arbitrary,
            ),
            artifacts=build_artifacts(refined),
        )


def _is_partition_arbitrary(
    graph: EmbeddingGraph, labels: np.ndarray, context: AutoContext
) -> bool:
    """Return whether a given K divided data that has no cluster structure."""
    if context.n_clusters in (None, 1) or graph.is_low_dimensional:
        return False
    if len(labels) < MIN_SAMPLES_FOR_STRUCTURE_TEST:
        return False
    return not has_discrete_clusters(graph, labels, context.device)


def _plan_stages(dataset: ImageSet, context: AutoContext) -> dict[str, AutoContext]:
    """Return a context for each step, with progress divided by the steps' relative costs."""
    is_pretrained = context.settings.expects_pretrained_features(dataset.sample_shape)
    extraction_cost = 12 if is_pretrained else 0.5
    sample_fraction = min(1, SELECTION_SAMPLE_SIZE / len(dataset))  # Its features are cached.
    reporters = context.progress.split(
        selection=extraction_cost * sample_fraction,
        features=extraction_cost * (1 - sample_fraction),
        embedding=3,
        partition=0.5,
        stability=0.7 * context.settings.checks,
        self_training=0 if is_pretrained else 3 * context.settings.rounds,
    )
    return {name: context.with_progress(reporter) for name, reporter in reporters.items()}
