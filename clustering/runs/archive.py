"""Export and import of a finished run as one zip file. An archive contains no executable data."""

import hashlib
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from clustering.core.atomic_io import create_directory_atomic
from clustering.datasets.labels import NO_LABEL
from clustering.datasets.readers.file_sources import get_uncompressed_size
from clustering.exceptions import CorruptRunError, InputError
from clustering.methods.registry import get_method
from clustering.metrics.names import RUN_METRICS
from clustering.metrics.scores import score
from clustering.metrics.silhouette import compute_silhouette
from clustering.paths import get_home_directory
from clustering.runs.archive_discovery import (
    INCOMPLETE_MESSAGE,
    ZIP_ERRORS,
    ArchivedRun,
    iter_archived_runs,
    resolve_size_limit,
    validate_size,
)
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.job import JobState, JobStatus
from clustering.runs.result import RunResult, load_result
from clustering.runs.run import Run
from clustering.runs.schema import RunSummary
from clustering.runs.serialization import (
    ARCHIVE_SUFFIX,
    CURVES_FILE,
    INFO_FILE,
    NAME_FILE,
    NOTES_FILE,
    OPTIONAL_FILES,
    REQUIRED_ARRAY_FILES,
    RESULT_FILE,
    RESULT_KEYS,
    SUMMARY_FILE,
    encode_json_model,
    write_json_model,
)
from clustering.runs.store import allocate_run, list_runs

type ArchiveSource = ArchivedRun | Path | IO[bytes]

# The metrics that only the trained network determines. An import recomputes all others.
MODEL_METRICS = ("hoyer", "dead_units", "gabor_fit", "gabor_filters")
# A smaller difference between a stated and a recomputed score is due to rounding.
_SCORE_TOLERANCE = 1e-4

# Identifies the archive that a run was imported from.
_CHECKSUM_FILE = "archive.sha256"
_REFERENCE_ID_FILE = "reference.sha256"
# An edit never reuses the number of a merged cluster, so the numbers of a derived run have gaps.
_MAX_RETIRED_CLUSTER_IDS = 1000
_MAX_SAMPLES_WITHOUT_NEIGHBORS = 20_000

_COPIED_FILES = (SUMMARY_FILE, CURVES_FILE, *REQUIRED_ARRAY_FILES, *OPTIONAL_FILES)
_ARCHIVED_FILES = (INFO_FILE, NAME_FILE, NOTES_FILE, _REFERENCE_ID_FILE, *_COPIED_FILES)

# What decompressing or validating a malformed archive can raise.
_MALFORMED_ARCHIVE_ERRORS = (AttributeError, LookupError, MemoryError, TypeError, *ZIP_ERRORS)


class _DuplicateArchiveError(Exception):
    """Cancels an import, because `run` was imported from an equal archive."""

    def __init__(self, run: Run) -> None:
        self.run = run


def write_archive(run: Run, file: IO[bytes]) -> None:
    """Write the run as a zip file; see `write_run_entries`."""
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        write_run_entries(run, archive)


def write_run_entries(run: Run, archive: ZipFile, directory: str = "") -> None:
    """Add the run with its name and notes, but without its log or any local path."""
    info = run.info.model_copy(update={"config": run.config.strip_paths(), "study_name": None})
    contents = {
        INFO_FILE: encode_json_model(info),
        NAME_FILE: run.name.encode(),
        NOTES_FILE: run.notes.encode(),
    }
    if reference_id := read_reference_id(run):
        contents[_REFERENCE_ID_FILE] = reference_id
    for file_name, content in contents.items():
        archive.writestr(str(PurePosixPath(directory, file_name)), content)
    for file_name in _COPIED_FILES:
        path = run.directory / file_name
        if path.exists():
            archive.write(path, PurePosixPath(directory, file_name))


def read_reference_id(run: Run) -> bytes:
    """Identify the user's reference to a run that a classroom server shared; else return b"".

    The ID is exported and imported with the run. It distinguishes two users of one shared run
    from a user and a copy of that user's file.
    """
    if run.annotation_directory != run.directory:
        relative_path = os.path.relpath(run.annotation_directory, get_home_directory())
        return hashlib.sha256(os.fsencode(relative_path)).hexdigest().encode()
    with suppress(OSError):
        return (run.directory / _REFERENCE_ID_FILE).read_bytes()
    return b""


def extract_archive(source: ArchiveSource, directory: Path, max_bytes: float = math.inf) -> Run:
    """Extract one run into the existing `directory`, without validating the content.

    Only entries with the exact name of a run file are extracted, so none can escape `directory`.
    """
    if not isinstance(source, ArchivedRun):
        for index, archived_run in enumerate(iter_archived_runs(source, max_bytes)):
            if index > 0:
                raise InputError(f"This contains several runs; choose one {ARCHIVE_SUFFIX} file.")
            extract_archive(archived_run, directory, max_bytes)
        return Run(directory)

    if source.error is not None:
        raise InputError(source.error)
    entries = {name: source.entries[name] for name in _ARCHIVED_FILES if name in source.entries}
    validate_size(sum(entry.size for entry in entries.values()), max_bytes)
    for file_name, entry in entries.items():
        with entry.open() as file, (directory / file_name).open("wb") as target:
            shutil.copyfileobj(file, target)
    # The .npz files are zip files too, and may expand further.
    validate_size(sum(map(get_uncompressed_size, directory.iterdir())), max_bytes)
    run = Run(directory)
    run.write_status(JobStatus(state=JobState.DONE, fraction=1))
    return run


def import_archive(
    source: ArchiveSource,
    runs_directory: Path | None = None,
    max_bytes: float | None = None,
    max_samples: float = math.inf,
) -> Run:
    """Validate an untrusted archive and store it as a new run, which is never reused.

    Its scores are recomputed from its clusters and labels. If the store has a run from an equal
    archive, that run is returned instead.

    Args:
        source: A run from `iter_archived_runs`, or a file or directory that holds one run.
        runs_directory: The destination store; by default the user's.
        max_bytes: Limit on the uncompressed size; by default half of the memory limit.
        max_samples: Limit on the number of samples.

    Raises:
        InputError: The archive is invalid or too large. Nothing is stored.
    """
    run = allocate_run(runs_directory)
    origin = (source.student, source.name) if isinstance(source, ArchivedRun) else ("", "")
    try:
        with report_invalid_archive(), create_directory_atomic(run.directory) as staging_directory:
            staged_run = extract_archive(source, staging_directory, resolve_size_limit(max_bytes))
            checksum = _compute_checksum(staging_directory, *origin)
            _reject_duplicate(checksum, run.directory.parent)
            (staging_directory / _CHECKSUM_FILE).write_bytes(checksum)
            result = load_validated_result(staged_run, max_samples)
            silhouette = compute_silhouette(result.features, result.cluster_labels)
            _replace_scores(staged_run, compute_label_metrics(result) | {"silhouette": silhouette})
            _mark_as_imported(staged_run)
            _add_origin_to_name(staged_run, *origin)
    except _DuplicateArchiveError as error:
        _mark_as_imported(error.run)
        return error.run
    return run


@contextmanager
def report_invalid_archive() -> Iterator[None]:
    """Convert an error in extracting or validating an untrusted run to `InputError`."""
    try:
        yield
    except InputError:
        raise
    except CorruptRunError as error:
        cause = str(error)
        if error.path is not None:
            cause = f"Its file {error.path.name} is missing or corrupt; export the run again."
        raise InputError(f"This run cannot be imported. {cause}") from None
    except OSError as error:
        raise InputError(
            f"The run cannot be imported ({error.strerror}); check the file, or free disk space."
        ) from None
    except _MALFORMED_ARCHIVE_ERRORS:
        raise InputError(INCOMPLETE_MESSAGE) from None


def compute_label_metrics(result: RunResult) -> dict[str, float | None]:
    """Compute ACC, NMI, ARI and any test error, on the samples that the user did not label."""
    labels = result.scoring_labels
    if labels is None:
        return {}
    metrics: dict[str, float | None] = {**score(labels, result.cluster_labels)}
    if result.is_test is not None and result.predicted_classes is not None:
        # The user's labels change the clusters, but not the classifier's predictions.
        classes = cast("np.ndarray", result.dataset.labels)
        is_scored = result.is_test & (classes != NO_LABEL)
        if is_scored.any():
            is_error = result.predicted_classes[is_scored] != classes[is_scored]
            metrics["test_error"] = float(is_error.mean())
    return metrics


def is_score_misstated(stated_value: float | None, value: float | None) -> bool:
    """Return whether a file states a score, and it differs from the recomputed `value`."""
    return stated_value is not None and (
        value is None or not math.isclose(stated_value, value, abs_tol=_SCORE_TOLERANCE)
    )


def _add_origin_to_name(run: Run, student: str, source_name: str) -> None:
    """Distinguish the runs that a class submits, which usually have equal names."""
    if student:
        run.rename(f"{student}: {run.name}")
    if source_name:
        run.rename(f"{run.name} ({source_name})")


def _compute_checksum(directory: Path, student: str, source_name: str) -> bytes:
    """Hash the extracted files, and the origin that distinguishes equal submissions."""
    digest = hashlib.sha256(ascii(student + source_name).encode())
    for path in sorted(directory.iterdir()):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest().encode()


def _reject_duplicate(checksum: bytes, runs_directory: Path) -> None:
    """Raise `_DuplicateArchiveError` if an intact run in `runs_directory` has `checksum`."""
    for run in list_runs(runs_directory):
        with suppress(OSError):
            is_equal = (run.directory / _CHECKSUM_FILE).read_bytes() == checksum
            if is_equal and run.get_status().is_done:
                raise _DuplicateArchiveError(run)


def _replace_scores(run: Run, recomputed_metrics: dict[str, float | None]) -> None:
    """Store `recomputed_metrics` in the summary, and warn of each stated score that differs."""
    metrics = dict(run.summary.metrics)
    warnings = []
    for name, metric in RUN_METRICS.items():
        stated_value = metrics.get(name)
        value = recomputed_metrics.get(name)
        if name in MODEL_METRICS or (stated_value is None and value is None):
            continue
        metrics[name] = value
        if is_score_misstated(stated_value, value):
            warnings.append(
                f"The imported file states {metric.label} {metric.format_value(stated_value)}, "
                f"but its clusters and labels give {metric.format_value(value, missing='none')}."
            )
    summary = run.summary.model_copy(
        update={
            "metrics": metrics,
            "notes": [*run.summary.notes, *warnings],
            "warnings": [*run.summary.warnings, *warnings],
        }
    )
    write_json_model(run.directory / SUMMARY_FILE, summary)


def _mark_as_imported(run: Run) -> None:
    now = datetime.now(UTC)
    info = run.info.model_copy(
        update={
            "config": run.config.strip_paths(),
            "reuse_key": None,
            "study_name": None,
            "imported_at": now,
            "requested_at": now,
        }
    )
    write_json_model(run.directory / INFO_FILE, info)


def load_validated_result(run: Run, max_samples: float = math.inf) -> RunResult:
    """Check the consistency between files that the pages assume, and return the result."""
    n_samples = run.info.n_samples
    if n_samples > max_samples:
        raise InputError(
            f"This run has {n_samples:,} samples, and the limit here is {max_samples:,}; "
            "open it on your own computer."
        )
    get_method(run.config.method).settings_class.from_preset(run.config.preset, run.config.settings)
    if not _is_valid_summary(run.summary):
        raise CorruptRunError.from_path(run.directory / SUMMARY_FILE)

    run.validate_result_files()
    _validate_neighbor_search(run)
    result = load_result(run)
    load_artifacts(run)
    confidence = result.confidence
    is_valid_result = (
        # Cache keys would make the app read images that are not in the archive.
        result.dataset.cache_keys is None
        and all(mask is None or mask.dtype == bool for mask in (result.is_test, result.is_labeled))
        and run.info.n_labeled == (0 if result.is_labeled is None else result.is_labeled.sum())
        and (confidence is None or ((confidence >= 0) & (confidence <= 1)).all())
        and _has_valid_shapes(result, n_samples)
        and _has_valid_indices(result, n_samples, run.summary.n_clusters)
        and _describes_all_clusters(run.summary, result.cluster_labels)
    )
    if not is_valid_result:
        raise CorruptRunError.from_path(run.directory / RESULT_FILE)
    return result


def _validate_neighbor_search(run: Run) -> None:
    """Reject a large run without stored neighbors, which take quadratic time to compute."""
    if run.info.n_samples > _MAX_SAMPLES_WITHOUT_NEIGHBORS:
        with ZipFile(run.directory / RESULT_FILE) as archive:
            if f"{RESULT_KEYS['neighbor_indices']}.npy" not in archive.namelist():
                raise CorruptRunError.from_path(run.directory / RESULT_FILE)


def _is_valid_summary(summary: RunSummary) -> bool:
    return (
        set(summary.optional_files) <= set(OPTIONAL_FILES)
        and set(summary.metrics) <= set(RUN_METRICS)
        and len(summary.stability) in (0, summary.n_clusters)
    )


def _describes_all_clusters(summary: RunSummary, cluster_labels: np.ndarray) -> bool:
    """Return whether each cluster number is an index of the names and stabilities, if any."""
    return all(
        not values or cluster_labels.max() < len(values)
        for values in (summary.cluster_names, summary.stability)
    )


def _has_valid_shapes(result: RunResult, n_samples: int) -> bool:
    dataset = result.dataset
    graph = result.decision_graph
    per_sample_arrays = [
        dataset.values,
        dataset.names,
        dataset.labels,
        dataset.columns,
        result.features,
        result.neighbor_indices,
        result.is_test,
        result.predicted_classes,
        result.is_labeled,
        result.confidence,
        graph.parent,
        graph.peak_groups,
    ]
    return (
        result.embedding.shape == result.pca_embedding.shape == (n_samples, 2)
        and graph.density.shape == graph.delta.shape == result.cluster_labels.shape == (n_samples,)
        and all(len(array) == n_samples for array in per_sample_arrays if array is not None)
    )


def _has_valid_indices(result: RunResult, n_samples: int, n_clusters: int) -> bool:
    n_classes = len(result.dataset.class_names)
    return (
        _is_in_range(result.cluster_labels, 0, 2 * n_samples + _MAX_RETIRED_CLUSTER_IDS)
        and len(np.unique(result.cluster_labels)) == n_clusters
        and _is_in_range(result.decision_graph.parent, 0, n_samples)
        and _is_in_range(result.neighbor_indices, 0, n_samples)
        and _is_in_range(result.dataset.labels, NO_LABEL, n_classes)
        and _is_in_range(result.predicted_classes, 0, n_classes)
    )


def _is_in_range(indices: np.ndarray | None, start: int, stop: int) -> bool:
    """Return whether `indices` is None or holds only integers in [start, stop)."""
    if indices is None:
        return True
    return indices.dtype.kind == "i" and bool(((indices >= start) & (indices < stop)).all())
