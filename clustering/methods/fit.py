"""The input and the output of a method's `_fit`."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from clustering.artifacts.types import ModelArtifacts
from clustering.cluster.decision_graph import DecisionGraph
from clustering.cluster.hierarchy import ClusterHierarchy
from clustering.core.progress import ProgressReporter
from clustering.core.settings import Settings
from clustering.manifold.settings import TSNESettings
from clustering.methods.predictor import FittedModel
from clustering.neighbors.knn import KNNResult

if TYPE_CHECKING:
    from clustering.methods.pretraining_cache import PretrainingCache


@dataclass(frozen=True, kw_only=True)
class FitContext[S: Settings]:
    """The validated parameters of one fit.

    Attributes:
        settings: The method's hyperparameters.
        n_clusters: The requested number of clusters, or None to estimate it.
        seed: Seed of every random draw.
        device: A torch device name that is available.
        progress: Reporter for the whole fit.
        pretraining_cache: Lets consecutive fits share their pretraining.
    """

    settings: S
    n_clusters: int | None
    seed: int
    device: str
    progress: ProgressReporter
    pretraining_cache: "PretrainingCache | None" = None

    def with_progress(self, progress: ProgressReporter) -> Self:
        """Return the context for one stage of the fit."""
        return replace(self, progress=progress)


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """What a method reports about its result.

    Attributes:
        notes: Warnings for the user, such as why K is 1.
        steps: The choices that the method made, one sentence each.
        citations: Keys in assets/references.bib that those choices depend on.
        metrics: Additional metrics by name, such as sparsity.
        stability: Each cluster's stability under resampling, if it was measured.
        alternative_n_clusters: The next-best values of K, if K was estimated.
        is_provisional: Whether a download failed, so that the same fit may later do better.
    """

    notes: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    citations: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    stability: list[float] = field(default_factory=list)
    alternative_n_clusters: list[int] = field(default_factory=list)
    is_provisional: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Classification:
    """The result of a method's classifier.

    Attributes:
        is_test: Whether each sample was held out, shape (n_samples,).
        predicted: Predicted class of each sample, shape (n_samples,); None without labels.
        test_error: Error rate on the test set; None if no labeled sample was held out.
    """

    is_test: np.ndarray
    predicted: np.ndarray | None = None
    test_error: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult:
    """Everything that one fit computed. A method subclasses it to return more.

    Attributes:
        features: Feature vectors, shape (n_samples, n_features).
        labels: Cluster of each sample, shape (n_samples,). `fit` renumbers them from 0.
        model: The trained parts that process new samples.
        embedding: t-SNE coordinates, shape (n_samples, 2), if the method computed them.
        decision_graph: The density-peaks decision graph, if the method computed it.
        hierarchy: Nested partitions that include `labels`, if the method computed them.
        tsne_settings: The settings that `embedding` was, or should be, computed with.
        knn: Nearest neighbors among the unique features, if the method computed them.
        diagnostics: Notes and additional metrics.
        artifacts: Filters, plots and snapshots to display.
        classification: The classifier's result, if the method has one.
    """

    features: np.ndarray
    labels: np.ndarray
    model: FittedModel
    embedding: np.ndarray | None = None
    decision_graph: DecisionGraph | None = None
    hierarchy: ClusterHierarchy | None = None
    tsne_settings: TSNESettings = field(default_factory=TSNESettings)
    knn: KNNResult | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    artifacts: ModelArtifacts = field(default_factory=ModelArtifacts)
    classification: Classification | None = None
