"""Storing an estimator that was fitted in the caller's process as a finished run."""

import time
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from clustering.core.atomic_io import create_directory_atomic
from clustering.core.presets import PRESETS
from clustering.core.progress import NULL_PROGRESS
from clustering.datasets.image_set import DatasetOrigin, ImageSet
from clustering.datasets.labels import NO_LABEL
from clustering.datasets.load_options import LoadOptions
from clustering.exceptions import InputError
from clustering.execution.submission import get_package_versions, report_write_error
from clustering.execution.tasks import store_fit
from clustering.methods.base import Clusterer
from clustering.methods.fit import Classification
from clustering.methods.fit_record import hash_samples
from clustering.methods.input_format import to_unlabeled_dataset
from clustering.methods.input_validation import convert_to_dataset
from clustering.methods.registry import METHODS, Method
from clustering.runs.config import RunConfig
from clustering.runs.job import JobState, JobStatus
from clustering.runs.k_source import SPECIFIED_K, KSource
from clustering.runs.run import Run
from clustering.runs.schema import FORMAT_VERSION, RunInfo
from clustering.runs.serialization import INFO_FILE, write_json_model
from clustering.runs.store import allocate_run

# Like the source of an imported run, this is a name and not a readable path.
IN_MEMORY_ORIGIN = DatasetOrigin("./in-memory data", LoadOptions())
SAVED_RUN_NOTE = "The estimator was fitted in Python, and stored with save_run."


def store_estimator(estimator: Clusterer[Any], X: Any, name: str = "") -> Run:
    """Store a fitted estimator as a new run in the user's store; see `save_run`.

    The run has no reuse key, because the estimator may have been modified after its fit.
    """
    method = _find_method(estimator)
    if not hasattr(estimator, "fit_record_"):
        raise InputError(f"This {method.class_name} is not fitted; call fit before save_run.")
    dataset = convert_to_dataset(X).add_notes([SAVED_RUN_NOTE])
    _validate_samples(estimator, dataset)
    _validate_classes(estimator.result_.classification, dataset)

    info = _build_info(method, estimator, dataset)
    start_time = time.monotonic() - estimator.fit_record_.seconds
    run = allocate_run()
    with report_write_error(run), create_directory_atomic(run.directory) as staging_directory:
        staged_run = Run(staging_directory)
        write_json_model(staging_directory / INFO_FILE, info)
        store_fit(staged_run, dataset, estimator, NULL_PROGRESS, start_time)
        staged_run.rename(name)
        staged_run.write_status(JobStatus(state=JobState.DONE, fraction=1))
    return run


def _find_method(estimator: BaseEstimator) -> Method:
    """Reject a subclass too, since a stored run predicts with the registered class."""
    estimator_class = type(estimator)
    class_path = f"{estimator_class.__module__}.{estimator_class.__qualname__}"
    for method in METHODS.values():
        if class_path == f"{method.estimator_module}.{method.class_name}":
            return method
    class_names = ", ".join(method.class_name for method in METHODS.values())
    raise InputError(f"estimator must be one of ClusterLab's {class_names}; got {class_path}.")


def _validate_samples(estimator: Clusterer[Any], dataset: ImageSet) -> None:
    fitted_count = len(estimator.labels_)
    if len(dataset) != fitted_count:
        problem = f"has {len(dataset):,} samples, and the estimator was fitted on {fitted_count:,}"
    elif hash_samples(to_unlabeled_dataset(dataset)) != estimator.fit_record_.samples_hash:
        problem = "differs from the fitted samples in its values, order or embeddings"
    else:
        return
    raise InputError(f"dataset {problem}; pass the dataset that was passed to fit.")


def _validate_classes(classification: Classification | None, dataset: ImageSet) -> None:
    """Reject a classifier whose predictions are not indices into `dataset.class_names`."""
    if classification is None or classification.predicted is None:
        return
    labels, predicted = dataset.labels, classification.predicted
    class_indices = np.arange(len(dataset.class_names))
    if (
        labels is not None
        and predicted.dtype.kind == "i"
        and np.isin(predicted, class_indices).all()
    ):
        is_error = (predicted != labels)[classification.is_test & (labels != NO_LABEL)]
        test_error = float(is_error.mean()) if is_error.size else None
        if test_error == classification.test_error:
            return
    raise InputError(
        "The classifier was trained on a y that differs from dataset.labels; "
        "fit and save ImageSet.from_array(X, y) or dataset.replace_labels(y), without passing y."
    )


def _build_info(method: Method, estimator: Clusterer[Any], dataset: ImageSet) -> RunInfo:
    record = estimator.fit_record_
    origin = dataset.origin or IN_MEMORY_ORIGIN
    config = RunConfig.create(
        method.name,
        origin.source,
        overrides=record.settings.model_dump(),
        n_clusters=record.n_clusters,
        seed=record.seed,
        device=estimator.device_,
        load_options=origin.options,
    )
    closest_preset = min(PRESETS, key=lambda preset: len(config.get_overrides(preset)))
    k_estimator = method.name if method.finds_n_clusters else "auto"
    now = datetime.now(UTC)
    return RunInfo(
        format_version=FORMAT_VERSION,
        created_at=now,
        requested_at=now,
        config=config.model_copy(update={"preset": closest_preset}),
        reuse_key=None,
        n_samples=len(dataset),
        n_clusters=record.n_clusters,
        k_source=SPECIFIED_K if record.n_clusters else KSource.from_estimator(k_estimator),
        versions=get_package_versions(),
        is_saved_estimator=True,
    )
