"""What the methods with a classifier share: the train/test split, clustering, and evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, override

import numpy as np

from clustering.artifacts.types import ModelArtifacts
from clustering.cluster.embedding_graph import EmbeddedClustering, build_embedding_graph
from clustering.core.arrays import ArrayDict, sample_indices
from clustering.core.progress import ProgressCallback, ProgressReporter
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.datasets.labels import NO_LABEL, EncodedLabels, encode_targets
from clustering.datasets.splits import (
    DEFAULT_TEST_FRACTION,
    compute_split_groups,
    make_test_mask,
    read_predefined_split,
)
from clustering.exceptions import InputError
from clustering.features.pca import PCAProjection
from clustering.manifold.settings import TSNESettings
from clustering.methods.base import Clusterer, explain_out_of_memory
from clustering.methods.fit import Classification, Diagnostics, FitContext, FitResult
from clustering.methods.n_clusters import resolve_n_clusters
from clustering.methods.predictor import FittedModel
from clustering.methods.pretraining_cache import PretrainingCache
from clustering.methods.settings import ClassifierSettings
from clustering.neighbors.knn import KNNResult
from clustering.nn.devices import seed_torch

MIN_CLASS_COUNT = 2
CLUSTERING_COMPONENTS = 80
MAX_PCA_SAMPLES = 10_000
# With fewer dimensions, scaling each vector to unit length would discard too much information.
MIN_NORMALIZED_DIMENSIONS = 4
K_ESTIMATION_COST_FRACTION = 0.15


class LabeledSamples(NamedTuple):
    """The classifier's training set. Each array has one element for each of its samples."""

    indices: np.ndarray  # Into the dataset.
    labels: np.ndarray  # Indices into `TrainTestSplit.classes`.
    groups: np.ndarray  # Samples of one group must be in the same cross-validation fold.


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainTestSplit:
    """The division of a dataset. It omits the test labels, so that no method can read them.

    Attributes:
        is_test: Whether each sample is held out, shape (n_samples,).
        labeled_samples: The labeled training samples, or None if they have fewer than two classes.
        classes: The distinct values of `y`; empty if `labeled_samples` is None.
        notes: Warnings about the split.
    """

    is_test: np.ndarray
    labeled_samples: LabeledSamples | None
    classes: np.ndarray
    notes: list[str] = field(default_factory=list)

    @property
    def train_indices(self) -> np.ndarray:
        """The indices of all training samples, labeled or not."""
        return np.flatnonzero(~self.is_test)


@dataclass(frozen=True, kw_only=True)
class ClassifierFitContext[S: ClassifierSettings](FitContext[S]):
    """The parameters of a fit, with the number of clusters resolved and the dataset split."""

    n_clusters: int
    split: TrainTestSplit

    def split_progress(self, stage_costs: Mapping[str, float]) -> dict[str, ProgressReporter]:
        """Return a reporter for each stage. The stage "classifier" is free if it is skipped."""
        if self.split.labeled_samples is None:
            stage_costs = {**stage_costs, "classifier": 0}
        return self.progress.split(**stage_costs)


class FeatureClustering(NamedTuple):
    """The result of `cluster_features`."""

    projection: PCAProjection  # From a network's outputs to the features that were clustered.
    clustering: EmbeddedClustering
    knn: KNNResult


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifyingModel(FittedModel):
    """The fitted parts that every method with a classifier has, besides its networks.

    Attributes:
        projection: The projection from `cluster_features`.
        classes: The distinct values of `y`; empty if no classifier was trained.
    """

    projection: PCAProjection
    classes: np.ndarray

    def get_common_arrays(self) -> ArrayDict:
        """Return `projection` and `classes` under their stored keys."""
        return self.projection.get_state() | {"classes": self.classes}


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierFitResult(FitResult):
    """The result of a method with a classifier.

    Attributes:
        predicted_labels: Predicted class index of each sample, shape (n_samples,), or None if no
            classifier was trained.
    """

    predicted_labels: np.ndarray | None

    @classmethod
    def from_clustering(
        cls,
        feature_clustering: FeatureClustering,
        *,
        model: ClassifyingModel,
        predicted_labels: np.ndarray | None,
        diagnostics: Diagnostics,
        artifacts: ModelArtifacts,
    ) -> Self:
        """Combine the result of `cluster_features` with the method's other results."""
        clustering = feature_clustering.clustering
        return cls(
            features=clustering.features,
            labels=clustering.labels,
            embedding=clustering.embedding,
            decision_graph=clustering.decision_graph,
            knn=feature_clustering.knn,
            model=model,
            predicted_labels=predicted_labels,
            diagnostics=diagnostics,
            artifacts=artifacts,
        )


class ClassifyingClusterer[S: ClassifierSettings](Clusterer[S]):
    """Learns features without labels, clusters them, and then trains a classifier on the labels.

    This class splits the dataset, seeds torch and scores the predictions. A subclass implements
    only `_fit`, which must learn from the training samples alone.
    """

    @override
    def fit(
        self,
        X: Any,
        y: Any = None,
        callback: ProgressCallback | None = None,
        *,
        pretraining_cache: PretrainingCache | None = None,
    ) -> Self:
        """Cluster the images and, if there are labels, train and test the classifier.

        Args:
            X: An `ImageSet`, which is always split, or an array of images, which is split only if
                `test_fraction` is set.
            y: The class of each image; -1 means unlabeled. The default is an `ImageSet`'s labels.
            callback: Receives each `Progress`, and stops the fit by returning True.
            pretraining_cache: Shares pretraining between fits that differ only in later settings.
        """
        dataset, context = self._validate_inputs(X, callback, pretraining_cache)
        is_array = not isinstance(X, ImageSet)
        labeled_dataset = dataset if is_array else X
        targets = encode_targets(labeled_dataset.labels if y is None else y, len(dataset))
        split = split_dataset(labeled_dataset, targets, context, is_array=is_array)

        with seed_torch(context.seed, context.device), explain_out_of_memory(context):
            n_clusters, remaining = resolve_n_clusters(dataset, context, K_ESTIMATION_COST_FRACTION)
            classifier_context = ClassifierFitContext(
                settings=context.settings,
                n_clusters=n_clusters,
                seed=context.seed,
                device=context.device,
                progress=remaining.progress,
                pretraining_cache=pretraining_cache,
                split=split,
            )
            result = self._fit(dataset, classifier_context)

        self._set_fitted_attributes(_add_evaluation(result, split, targets), dataset, context)
        return self

    @override
    def fit_predict(self, X: Any, y: Any = None, **fit_parameters: Any) -> np.ndarray:
        """Fit and return `labels_`. Unlike `ClusterMixin`, this passes `y` to `fit`."""
        return self.fit(X, y, **fit_parameters).labels_

    @override
    def score(self, X: Any, y: Any = None) -> float:
        """Return the accuracy of `classify` on the labeled images or, without `y`, the silhouette.

        `scoring="accuracy"` would instead compare `y` with the cluster indices from `predict`.
        """
        if y is None:
            return super().score(X)
        predicted_classes = self.classify(X)
        targets = encode_targets(y, len(predicted_classes))
        is_labeled = targets.indices != NO_LABEL
        if not is_labeled.any():
            raise InputError("y has no labeled sample; omit y to score the clusters.")
        true_classes = targets.classes[targets.indices[is_labeled]]
        return float(np.mean(predicted_classes[is_labeled] == true_classes))

    def classify(self, X: Any) -> np.ndarray:
        """Return the class of each image, as one of the values of `y` or of the fitted labels."""
        dataset = self._convert_new_samples(X)
        predicted_classes = self.predictor_.model.classify(dataset)
        if predicted_classes is None:
            raise InputError(
                "This model has no classifier; fit it with labels y of at least two classes."
            )
        return predicted_classes

    @override
    def computes_embedding(self, dataset: ImageSet) -> bool:
        return True

    @property
    def classes_(self) -> np.ndarray:
        """The classes that `classify` can return; empty if no classifier was trained."""
        return self.result_.model.classes

    @property
    def is_test_(self) -> np.ndarray:
        """Whether each sample was held out, shape (n_samples,)."""
        return self.result_.classification.is_test

    @property
    def predicted_(self) -> np.ndarray | None:
        """The predicted class of each sample, or None if no classifier was trained."""
        return self.result_.classification.predicted

    @property
    def test_error_(self) -> float | None:
        """The error rate on the test set, or None if no labeled sample was held out."""
        return self.result_.classification.test_error

    def _fit(  # type: ignore[override]
        self, dataset: ImageSet, context: ClassifierFitContext[S]
    ) -> ClassifierFitResult:
        """Learn features, call `cluster_features`, and train a classifier if there are labels."""
        raise NotImplementedError


def split_dataset[S: ClassifierSettings](
    dataset: ImageSet, targets: EncodedLabels, context: FitContext[S], *, is_array: bool
) -> TrainTestSplit:
    """Select the test set, such that duplicates and views of one object are never separated.

    Args:
        dataset: The samples, with their predefined split and object IDs if they have them.
        targets: The encoded `y`.
        context: Supplies `test_fraction`, `swap_parts` and the seed.
        is_array: Whether the user passed an array, which is not split by default.
    """
    labels = targets.indices
    groups = compute_split_groups(dataset)
    test_fraction = context.settings.test_fraction
    notes = []

    if len(targets.classes) < MIN_CLASS_COUNT or (is_array and not test_fraction):
        is_test = np.zeros(len(dataset), dtype=bool)
    elif test_fraction:
        is_test = make_test_mask(labels, groups, test_fraction, context.seed)
    else:
        is_test, moved_count = read_predefined_split(dataset, groups)
        if not is_test.any():
            is_test = make_test_mask(labels, groups, DEFAULT_TEST_FRACTION, context.seed)
        elif moved_count:
            notes.append(
                f"{moved_count:,} of the dataset's test images were moved to the training set, "
                "which has a duplicate or another view of them."
            )
    if context.settings.swap_parts and is_test.any():
        is_test = ~is_test

    indices = np.flatnonzero(~is_test & (labels != NO_LABEL))
    if len(np.unique(labels[indices])) < MIN_CLASS_COUNT:
        return TrainTestSplit(
            is_test=is_test, labeled_samples=None, classes=targets.classes[:0], notes=notes
        )
    labeled_samples = LabeledSamples(indices, labels[indices], groups[indices])
    return TrainTestSplit(
        is_test=is_test, labeled_samples=labeled_samples, classes=targets.classes, notes=notes
    )


def cluster_features(
    dataset: ImageSet,
    network_outputs: np.ndarray,
    context: ClassifierFitContext[Any],
    progress: ProgressReporter,
) -> FeatureClustering:
    """Reduce the network's outputs by PCA, embed them by t-SNE, and partition the embedding.

    Args:
        dataset: The images. Duplicates count once, and get identical features.
        network_outputs: One vector for each image, shape (n_samples, n_outputs).
        context: Supplies the number of clusters, the seed and the device.
        progress: Reporter for this stage.
    """
    unique_rows = dataset.unique_rows
    unique_outputs = network_outputs[unique_rows.indices]
    validate_clusterable(unique_outputs, context.n_clusters)

    unique_count, output_size = unique_outputs.shape
    projection = PCAProjection.fit(
        unique_outputs[sample_indices(unique_count, MAX_PCA_SAMPLES)],
        CLUSTERING_COMPONENTS,
        normalize=output_size >= MIN_NORMALIZED_DIMENSIONS,
    )
    features = projection.transform(unique_outputs)[unique_rows.inverse]
    validate_clusterable(features, context.n_clusters)

    graph = build_embedding_graph(
        features,
        TSNESettings(),
        seed=context.seed,
        device=context.device,
        progress=progress.without_metrics(),
    )
    labels = graph.select_partition(context.n_clusters, context.seed)
    return FeatureClustering(projection, graph.expand(labels), graph.knn)


def _add_evaluation(
    result: ClassifierFitResult, split: TrainTestSplit, targets: EncodedLabels
) -> ClassifierFitResult:
    """Return `result` with the predicted classes, the test error, and notes on the split."""
    classification = Classification(is_test=split.is_test)
    if result.predicted_labels is not None:
        is_scored = split.is_test & (targets.indices != NO_LABEL)
        is_error = result.predicted_labels[is_scored] != targets.indices[is_scored]
        classification = Classification(
            is_test=split.is_test,
            predicted=split.classes[result.predicted_labels],
            test_error=float(is_error.mean()) if is_scored.any() else None,
        )

    steps = list(result.diagnostics.steps)
    if split.is_test.any():
        test_count = split.is_test.sum()
        steps.append(
            f"{test_count:,} images were held out of all training as the classifier's test set."
        )

    notes = [*split.notes, *result.diagnostics.notes]
    if classification.test_error is None:
        if result.predicted_labels is None:
            reason = "a classifier requires labels of at least two classes"
        else:
            reason = "no labeled image was held out"
        notes.append(
            f"No test error was computed, because {reason}. "
            "The features were still learned and clustered."
        )

    diagnostics = replace(result.diagnostics, notes=notes, steps=steps)
    return replace(result, classification=classification, diagnostics=diagnostics)
