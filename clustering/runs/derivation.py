"""Derived runs: copies of a run with other clusters, scored anew."""

import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, override

import numpy as np

from clustering.core.atomic_io import create_directory_atomic
from clustering.exceptions import CorruptRunError
from clustering.metrics.scores import compute_run_metrics
from clustering.metrics.silhouette import DEFAULT_MAX_SAMPLES, SilhouetteScorer
from clustering.runs.artifact_store import list_optional_files, load_artifacts, save_artifacts
from clustering.runs.cluster_names import format_label_count
from clustering.runs.job import JobState, JobStatus
from clustering.runs.k_source import KSource
from clustering.runs.result import RunResult, load_result, save_result
from clustering.runs.run import Run
from clustering.runs.schema import FORMAT_VERSION, RunInfo, RunSummary
from clustering.runs.serialization import FITTED_FILE, INFO_FILE, SUMMARY_FILE, write_json_model
from clustering.runs.store import allocate_run, list_runs

# The entries of `RunSummary.metrics` that depend on the clusters.
CLUSTER_METRIC_NAMES = ("acc", "nmi", "ari", "silhouette")

# Serializes saves across sessions, so that simultaneous equal requests get the same run.
_SAVE_LOCK = threading.Lock()


@dataclass(frozen=True)
class UnsavedRun(Run):
    """A run whose `info` and `summary` include unsaved edits. Its files are the parent's."""

    edited_info: RunInfo = field(kw_only=True, compare=False)
    edited_summary: RunSummary = field(kw_only=True, compare=False)
    parent: Run = field(kw_only=True, compare=False)

    @cached_property
    @override
    def info(self) -> RunInfo:
        return self.edited_info

    @cached_property
    @override
    def summary(self) -> RunSummary:
        return self.edited_summary

    @property
    @override
    def annotation_directory(self) -> Path:
        return self.parent.annotation_directory


def derive_run(
    parent: Run,
    result: RunResult,
    cluster_labels: np.ndarray,
    *,
    k_source: KSource,
    edits: dict[str, Any],
    history: Sequence[str] = (),
    runs_directory: Path | None = None,
) -> Run:
    """Store a copy of `parent` with other clusters, or return the copy that has the same edits.

    The copy is independent of `parent`, and is never reused in place of training. It has none of
    the parent's names and labels.

    Args:
        parent: The finished run that was edited.
        result: The arrays to copy, with the parent's cluster labels.
        cluster_labels: The new cluster of each sample, shape (n_samples,).
        k_source: How the new number of clusters was determined.
        edits: The parameters of the edit, as JSON values.
        history: Sentences that describe the edit, appended to the parent's.
        runs_directory: The destination store; by default the user's.
    """
    info = derive_info(parent, k_source, edits, history)
    derived_result = replace(
        result, cluster_labels=cluster_labels, is_labeled=None, confidence=None
    )
    summary = derive_summary(parent.summary, result, derived_result, cluster_names=())
    return store_derived_run(parent, info, summary, derived_result, runs_directory)


def store_derived_run(
    parent: Run, info: RunInfo, summary: RunSummary, result: RunResult, runs_directory: Path | None
) -> Run:
    """Store a derived run, or return the stored one that has the same parent and edits."""
    with _SAVE_LOCK:
        for run in list_runs(runs_directory):
            if _has_same_edits(run, info, summary, result):
                return run
        return _write_derived_run(parent, info, summary, result, runs_directory)


def _has_same_edits(run: Run, info: RunInfo, summary: RunSummary, result: RunResult) -> bool:
    with suppress(CorruptRunError):
        return (
            (run.info.parent_id, run.info.history) == (info.parent_id, info.history)
            and run.info.imported_at == info.imported_at
            and run.summary.cluster_names == summary.cluster_names
            and has_same_clusters(load_result(run), result)
        )
    return False


def has_same_clusters(first: RunResult, second: RunResult) -> bool:
    """Return whether two results have equal clusters and equal labeled samples."""
    return np.array_equal(first.cluster_labels, second.cluster_labels) and np.array_equal(
        np.asarray(first.is_labeled), np.asarray(second.is_labeled)
    )


def _write_derived_run(
    parent: Run, info: RunInfo, summary: RunSummary, result: RunResult, runs_directory: Path | None
) -> Run:
    # The parent's training rounds do not lead to the new clusters.
    artifacts = replace(load_artifacts(parent), rounds=[])

    run = allocate_run(runs_directory)
    with create_directory_atomic(run.directory) as staging_directory:
        staged_run = Run(staging_directory)
        write_json_model(staging_directory / INFO_FILE, info)
        save_result(staged_run, result)
        save_artifacts(staged_run, artifacts)
        if FITTED_FILE in parent.summary.optional_files:
            shutil.copyfile(parent.directory / FITTED_FILE, staging_directory / FITTED_FILE)
        summary.optional_files = list_optional_files(staging_directory)
        write_json_model(staging_directory / SUMMARY_FILE, summary)
        staged_run.rename(_name_derived_run(parent, info))
        staged_run.write_notes(parent.notes)
        staged_run.write_status(JobStatus(state=JobState.DONE, fraction=1))
    return run


def _name_derived_run(parent: Run, info: RunInfo) -> str:
    if not info.is_semi_supervised:
        return f"{parent.name}, edited"
    base_name = parent.name.removesuffix(f", {format_label_count(parent.info.n_labeled)}")
    return f"{base_name}, {format_label_count(info.n_labeled)}"


def derive_info(
    parent: Run, k_source: KSource, edits: dict[str, Any], history: Sequence[str]
) -> RunInfo:
    """Return the `RunInfo` of a run derived from `parent`, with no labeled samples."""
    now = datetime.now(UTC)
    return parent.info.model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "created_at": now,
            "requested_at": now,
            "reuse_key": None,
            "k_source": k_source,
            "study_name": None,
            "parent_id": parent.id,
            "edits": edits,
            "history": [*parent.info.history, *history],
            "n_labeled": 0,
            "confirmed_ids": [],
        }
    )


def derive_summary(
    parent_summary: RunSummary,
    parent_result: RunResult,
    result: RunResult,
    cluster_names: Sequence[str],
    silhouette_sample_size: int = DEFAULT_MAX_SAMPLES,
) -> RunSummary:
    """Return the summary of `result`, with new scores if it differs from `parent_result`."""
    summary = parent_summary.model_copy(
        update={
            "n_clusters": len(np.unique(result.cluster_labels)),
            "cluster_names": list(cluster_names) if any(cluster_names) else [],
            # The method's warnings are about the parent's clusters.
            "notes": result.dataset.notes,
            "warnings": result.dataset.warnings,
        }
    )
    if not has_same_clusters(result, parent_result):
        method_metrics = {
            name: value
            for name, value in parent_summary.metrics.items()
            if name not in CLUSTER_METRIC_NAMES
        }
        silhouette = SilhouetteScorer(result.features, silhouette_sample_size)
        metrics = compute_run_metrics(result.cluster_labels, result.scoring_labels, silhouette)
        summary.metrics = metrics | method_metrics
        summary.stability = []
        summary.alternative_n_clusters = []
    return summary
