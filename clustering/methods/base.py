"""The base class of every method's scikit-learn estimator."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from inspect import Parameter, Signature
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_random_state

from clustering.cluster.outliers import describe_outliers
from clustering.cluster.tendency import infer_evident_n_clusters
from clustering.core.progress import ProgressCallback, ProgressReporter
from clustering.core.settings import Settings, validate_integer
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import DeviceMemoryError
from clustering.methods.fit import FitContext, FitResult
from clustering.methods.fit_record import FitRecord, hash_samples
from clustering.methods.input_format import InputFormat, to_unlabeled_dataset, validate_method_input
from clustering.methods.input_validation import (
    convert_to_dataset,
    validate_features,
    validate_samples,
)
from clustering.methods.predictor import ExtractorModel, FittedModel, Predictor
from clustering.methods.pretraining_cache import PretrainingCache
from clustering.metrics.silhouette import SilhouetteScorer
from clustering.nn.devices import resolve_device

_MEMORY_SETTINGS = ("batch_size", "side", "patches", "photo_side", "perplexity")
_SINGLE_CLUSTER_NOTE = (
    "No well-separated clusters were found in this data, so K is 1; give K to partition it anyway."
)


@dataclass(frozen=True, kw_only=True)
class _TimedFitContext[S: Settings](FitContext[S]):
    start_time: float = field(default_factory=time.monotonic)


def make_keyword_init(
    parameters: dict[str, tuple[Any, str]], settings_class: type[Settings]
) -> Any:
    """Create an `__init__` that stores its arguments, with a signature and a docstring.

    scikit-learn reads an estimator's parameters from the signature of its `__init__`.

    Args:
        parameters: Default and description of each parameter that precedes the settings. Only the
            first may be passed by position.
        settings_class: Each of its settings becomes a keyword, before `random_state` and `device`.
    """
    parameters = {
        **parameters,
        **{
            name: (info.default, f"{info.label}. {info.description}")
            for name, info in settings_class.describe_fields().items()
        },
        "random_state": (0, "The seed of every random draw."),
        "device": ("auto", 'A torch device name; "auto" is CUDA, then MPS, then the CPU.'),
    }
    first, *keywords = (
        Parameter(name, Parameter.KEYWORD_ONLY, default=default)
        for name, (default, _) in parameters.items()
    )
    signature = Signature(
        [
            Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
            first.replace(kind=Parameter.POSITIONAL_OR_KEYWORD),
            *keywords,
        ]
    )

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:  # noqa: N807
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        for name in parameters:
            setattr(self, name, bound.arguments[name])

    argument_lines = [f"    {name}: {description}" for name, (_, description) in parameters.items()]
    __init__.__doc__ = "\n".join(["Store the parameters.", "", "Args:", *argument_lines])
    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


def resolve_seed(random_state: Any) -> int:
    """Convert a scikit-learn `random_state` (an int, a `RandomState` or None) to a seed."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return validate_integer("random_state", random_state, minimum=0)


@contextmanager
def explain_out_of_memory(context: FitContext[Any]) -> Iterator[None]:
    """Replace torch's out-of-memory error by one that names the method's relevant settings."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        values = context.settings.model_dump()
        settings = [f"{name} (now {values[name]})" for name in _MEMORY_SETTINGS if name in values]
        fix = f"lower {' or '.join(settings)}, " if settings else ""
        raise DeviceMemoryError(
            f"The device {context.device} ran out of memory; {fix}use fewer samples (limit), "
            "or set device to cpu."
        ) from error


class Clusterer[S: Settings](
    ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator
):
    """A clustering method. A subclass names its settings and implements `_fit`.

    The attributes are assigned only when `fit` succeeds. A fit that fails or is stopped leaves
    the estimator as it was.

    Attributes:
        labels_: Cluster index of each sample, shape (n_samples,).
        n_clusters_: The number of clusters.
        features_: Feature vectors, shape (n_samples, n_features).
        map_: t-SNE embedding, shape (n_samples, 2), or None if the method computes none.
        graph_: Density-peaks decision graph, or None if the method computes none.
        notes_: Warnings about the result.
        n_features_in_: The number of coordinates of a point, or of values in an image.
        feature_names_in_: The coordinates' names; set only if the points had column names.
        device_: The torch device that was used.
        result_: Everything that the fit computed.
        predictor_: The fitted model, which can be stored.
        fit_record_: The parameters and samples of the fit, which `save_run` reads.
    """

    settings_class: ClassVar[type[Settings]]
    model_class: ClassVar[type[FittedModel]] = ExtractorModel

    n_clusters: int | None
    random_state: Any
    device: str

    def __init_subclass__(cls, settings: type[Settings] | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if settings is not None:
            parameters = {"n_clusters": (None, "The number of clusters; None estimates it.")}
            cls.__init__ = make_keyword_init(parameters, settings)  # type: ignore[method-assign]
            cls.settings_class = settings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = not self.settings_class.requires_images
        tags.input_tags.three_d_array = True
        return tags

    def fit(
        self,
        X: Any,
        y: None = None,
        callback: ProgressCallback | None = None,
        *,
        pretraining_cache: PretrainingCache | None = None,
    ) -> Self:
        """Cluster the samples.

        Args:
            X: An `ImageSet`, images of shape (n, h, w) or (n, h, w, 3), or points of shape (n, d).
            y: Ignored.
            callback: Receives each `Progress`, and stops the fit by returning True.
            pretraining_cache: Shares pretraining between fits that differ only in later settings.
        """
        dataset, context = self._validate_inputs(X, callback, pretraining_cache)
        n_clusters = context.n_clusters
        if n_clusters is None and dataset.is_images:
            n_clusters = infer_evident_n_clusters(dataset.values)
        with explain_out_of_memory(context):
            result = self._fit(dataset, replace(context, n_clusters=n_clusters))
        self._set_fitted_attributes(result, dataset, context)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the feature vectors of new samples, shape (n_samples, n_features)."""
        return self._compute_features(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster index of each new sample, without refitting."""
        features = self._compute_features(X)
        return self.predictor_.assign_clusters(features)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the silhouette of `predict(X)` in feature space, or 0 for a single cluster.

        `y` is ignored. Model selection, such as `GridSearchCV`, maximizes this by default.
        """
        features = self._compute_features(X)
        return SilhouetteScorer(features).score(self.predictor_.assign_clusters(features)) or 0.0

    def computes_embedding(self, dataset: ImageSet) -> bool:
        """Return whether fitting `dataset` sets `map_`."""
        return False

    @property
    def _n_features_out(self) -> int:
        """The number of names that `get_feature_names_out` generates."""
        return self.features_.shape[1]

    def _fit(self, dataset: ImageSet, context: FitContext[S]) -> FitResult:
        """Run the method on unlabeled samples. It must not assign attributes of `self`."""
        raise NotImplementedError

    def _compute_features(self, X: Any) -> np.ndarray:
        """Return an array, whereas the type that `transform` returns depends on `set_output`."""
        dataset = self._convert_new_samples(X)
        return self.predictor_.model.transform(dataset)

    def _convert_new_samples(self, X: Any) -> ImageSet:
        """Validate new samples, convert them to the fitted format, and issue any warnings."""
        check_is_fitted(self)
        samples = validate_samples(X)
        is_point_format = len(self.predictor_.input_format.sample_shape) == 1
        if is_point_format and not isinstance(samples, ImageSet):
            validate_features(self, X)
        dataset = self.predictor_.convert_samples(samples)
        for message in dataset.warnings:
            warnings.warn(message, stacklevel=4)
        return dataset

    def _validate_inputs(
        self, X: Any, callback: ProgressCallback | None, pretraining_cache: PretrainingCache | None
    ) -> tuple[ImageSet, _TimedFitContext[S]]:
        """Return the samples without their labels, and the validated parameters."""
        settings: Any = self.settings_class.from_mapping(vars(self))
        dataset = convert_to_dataset(X)
        if isinstance(X, ImageSet):  # An array has no labels, and keeps its warnings.
            dataset = to_unlabeled_dataset(dataset)
        validate_method_input(type(self).__name__, self.settings_class, dataset)
        n_clusters = self.n_clusters
        if n_clusters is not None:
            n_clusters = validate_integer("n_clusters", n_clusters, minimum=1)
        validate_clusterable(dataset.values, n_clusters)
        context = _TimedFitContext(
            settings=settings,
            n_clusters=n_clusters,
            seed=resolve_seed(self.random_state),
            device=resolve_device(str(self.device)),
            progress=ProgressReporter(callback),
            pretraining_cache=pretraining_cache,
        )
        return dataset, context

    def _set_fitted_attributes(
        self, result: FitResult, dataset: ImageSet, context: _TimedFitContext[S]
    ) -> None:
        cluster_ids, labels = np.unique(result.labels, return_inverse=True)
        notes = [*result.diagnostics.notes, *dataset.warnings]
        if context.n_clusters is None and len(cluster_ids) == 1:
            notes.insert(0, _SINGLE_CLUSTER_NOTE)
        if not dataset.is_images:
            notes += describe_outliers(dataset.values)
        diagnostics = replace(result.diagnostics, notes=notes)

        self.result_: Any = replace(result, labels=labels, diagnostics=diagnostics)
        self.labels_ = labels
        self.n_clusters_ = len(cluster_ids)
        self.features_ = result.features
        self.map_ = result.embedding
        self.graph_ = result.decision_graph
        self.notes_ = diagnostics.notes
        self.device_ = context.device
        self.n_features_in_ = dataset.values[0].size
        if dataset.coordinate_names:
            self.feature_names_in_ = np.array(dataset.coordinate_names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.fit_record_ = FitRecord(
            settings=context.settings,
            n_clusters=context.n_clusters,
            seed=context.seed,
            samples_hash=hash_samples(dataset),
            seconds=time.monotonic() - context.start_time,
        )
        self.predictor_ = Predictor(
            model=result.model,
            input_format=InputFormat.from_dataset(dataset),
            features=result.features,
            labels=labels,
            device=context.device,
        )
