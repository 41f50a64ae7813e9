"""Submission of a configuration: it gives a new queued run, or an existing equivalent one."""

import hashlib
import json
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

from clustering.core.atomic_io import create_directory_atomic
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import CorruptRunError, InputError
from clustering.execution.processes import query_devices
from clustering.methods.input_format import to_unlabeled_dataset, validate_method_input
from clustering.methods.registry import get_method
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.config import RunConfig
from clustering.runs.job import JobStatus, Submitter
from clustering.runs.k_source import CLASS_COUNT_K, SPECIFIED_K, KSource
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.runs.schema import FORMAT_VERSION, RunInfo
from clustering.runs.serialization import INFO_FILE, write_json_model
from clustering.runs.store import allocate_run, list_runs

_RECORDED_PACKAGES = ("clusterlab", "numpy", "torch", "scikit-learn", "openTSNE", "timm", "pillow")


class Submission(NamedTuple):
    """A submitted run, and whether it existed before."""

    run: Run
    is_reused: bool


def submit_run(
    config: RunConfig,
    dataset: ImageSet,
    *,
    force_retrain: bool = False,
    study_name: str | None = None,
    update_latest: bool = True,
    is_resumable: bool = False,
    is_remote: bool = False,
    candidate_runs: Iterable[Run] | None = None,
    runs_directory: Path | None = None,
) -> Submission:
    """Return an equivalent run that is finished or active, or else store a new queued run.

    A reused run takes the source, load options and sample limit of `config`, since its previous
    source may have been moved or changed.

    Args:
        config: The configuration of the run.
        dataset: The samples, as `load_run_dataset` returns them.
        force_retrain: Create a new run even if an equivalent one exists.
        study_name: The study that submits the run.
        update_latest: Whether the run becomes "latest". A study's run never does.
        is_resumable: Whether a new run stays queued, for the app, if this process exits.
        is_remote: Whether another machine will train it, whose devices are unknown here.
        candidate_runs: The runs that may be reused; by default those in the user's store.
        runs_directory: The store for a new run; by default the user's.

    Raises:
        InputError: The method cannot cluster the dataset, the device is unavailable, or the run
            cannot be written.
    """
    samples = to_unlabeled_dataset(dataset)
    validate_method_input(config.method, get_method(config.method).settings_class, samples)
    n_clusters, k_source = choose_n_clusters(config, dataset)
    validate_clusterable(samples.values, n_clusters)
    if config.device not in ("auto", "cpu") and not is_remote:
        query_devices().resolve(config.device)

    now = datetime.now(UTC)
    requested_at = now if update_latest and study_name is None else None
    reuse_key = compute_reuse_key(config, dataset)
    if not force_retrain:
        for candidate in list_runs() if candidate_runs is None else candidate_runs:
            if _is_reusable(candidate, reuse_key, config, is_remote=is_remote):
                return Submission(_record_reuse(candidate, config, requested_at), is_reused=True)

    info = RunInfo(
        format_version=FORMAT_VERSION,
        created_at=now,
        requested_at=requested_at,
        config=config,
        reuse_key=reuse_key,
        n_samples=len(dataset),
        n_clusters=n_clusters,
        k_source=k_source,
        versions=get_package_versions(),
        study_name=study_name,
    )
    if is_remote:
        # Another machine cannot read the local image cache, so include the full-size images.
        dataset = dataset.shrunk(max(dataset.sample_shape))
    status = JobStatus(submitter=None if is_resumable else Submitter.from_current_process())
    return Submission(_store_queued_run(info, status, dataset, runs_directory), is_reused=False)


def choose_n_clusters(config: RunConfig, dataset: ImageSet) -> tuple[int | None, KSource]:
    """Return the K to pass to the method (None to estimate it), and the source of the final K."""
    if config.n_clusters is not None:
        return config.n_clusters, SPECIFIED_K
    if get_method(config.method).finds_n_clusters:
        return None, KSource.from_estimator(config.method)
    n_classes = len(dataset.count_classes())
    if n_classes > 1:
        return n_classes, CLASS_COUNT_K
    return None, KSource.from_estimator("auto")


def compute_reuse_key(config: RunConfig, dataset: ImageSet) -> str:
    """Hash everything that determines the result, except the device.

    The key is stored, so a change to this list prevents the reuse of all existing runs.
    """
    method = get_method(config.method)
    n_clusters, k_source = choose_n_clusters(config, dataset)
    identity = [
        method.name,
        method.version,
        config.settings,
        n_clusters,
        k_source.stored_value,
        config.seed,
        dataset.fingerprint,
        config.build_settings().hash_input_files(),
    ]
    if n_clusters is None and not method.finds_n_clusters:
        identity.append(get_method("auto").version)  # It estimates K for this method.
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def _store_queued_run(
    info: RunInfo, status: JobStatus, dataset: ImageSet, runs_directory: Path | None
) -> Run:
    run = allocate_run(runs_directory)
    with report_write_error(run), create_directory_atomic(run.directory) as staging_directory:
        staged_run = Run(staging_directory)
        write_json_model(staging_directory / INFO_FILE, info)
        with staged_run.input_file.open("wb") as file:
            dataset.save(file, compress=False)
        staged_run.write_status(status)
    return run


def _record_reuse(run: Run, config: RunConfig, requested_at: datetime | None) -> Run:
    """Store how `config` selects the samples of `run`, and return the updated run."""
    updated_config = run.config.model_copy(
        update={
            "dataset_source": config.dataset_source,
            "load_options": config.load_options,
            "max_samples": config.max_samples,
        }
    )
    info = run.info.model_copy(
        update={"config": updated_config, "requested_at": requested_at or run.info.requested_at}
    )
    if info != run.info:
        with report_write_error(run):
            write_json_model(run.directory / INFO_FILE, info)
    return Run(run.directory)


@contextmanager
def report_write_error(run: Run) -> Iterator[None]:
    """Convert an `OSError` in storing `run` to an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The run cannot be stored in {run.directory.parent} ({error.strerror}); "
            "free disk space or set CLUSTERLAB_HOME."
        ) from None


def _is_reusable(run: Run, reuse_key: str, config: RunConfig, *, is_remote: bool) -> bool:
    """Return whether `run` has, or will have, the requested result."""
    device = config.device
    try:
        if _read_reuse_key(run.directory) != reuse_key:
            return False
        # A classroom's users may share a run that has no path, so it must never acquire one.
        # Conversely, a run must not lose the path of its original files.
        if run.config.has_source_path != config.has_source_path:
            return False
        if run.read_status().requires_worker:
            run.finalize_if_orphaned()
        status = run.get_status()
        if not status.is_done:
            return status.is_active and not run.is_stop_requested and run.config.device == device
        if run.summary.is_provisional or not _has_device_type(run, device, is_remote=is_remote):
            return False
        # Reading the arrays verifies their checksums.
        load_result(run)
        load_artifacts(run)
    except CorruptRunError:
        return False
    return True


def _has_device_type(run: Run, device: str, *, is_remote: bool) -> bool:
    """Return whether `run` was trained on the type of device that `device` selects."""
    if device != "cpu" and not is_remote:
        device = query_devices().resolve(device)
    return device.partition(":")[0] in ("auto", run.summary.device.partition(":")[0])


@lru_cache(maxsize=100_000)
def _read_reuse_key(run_directory: Path) -> str | None:
    return Run(run_directory).info.reuse_key


@cache
def get_package_versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that a result depends on."""
    versions = {"python": platform.python_version()}
    for package in _RECORDED_PACKAGES:
        with suppress(PackageNotFoundError):  # The app also runs from an uninstalled checkout.
            versions[package] = version(package)
    return versions
