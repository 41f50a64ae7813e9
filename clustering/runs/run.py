"""Access to a run directory, except for its arrays. docs/runs.md describes the format."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, override
from zipfile import is_zipfile

from clustering.core.atomic_io import write_bytes_atomic
from clustering.core.formatting import replace_surrogates
from clustering.exceptions import CorruptRunError, InputError
from clustering.manifold.settings import TSNESettings
from clustering.runs.config import RunConfig
from clustering.runs.job import Job, JobState, JobStatus, JobType
from clustering.runs.migrations import migrate_info, migrate_summary
from clustering.runs.schema import FORMAT_VERSION, FormatHeader, RunInfo, RunSummary
from clustering.runs.serialization import (
    EMBEDDINGS_DIRECTORY,
    INFO_FILE,
    NAME_FILE,
    NOTES_FILE,
    REQUIRED_ARRAY_FILES,
    SUMMARY_FILE,
    read_json_model,
)


@dataclass(frozen=True)
class Run(Job):
    """A training job and its results. Files are read on first access.

    Attributes:
        is_example: Whether this is a bundled example, which is read-only.
    """

    job_type = JobType.TRAINING

    is_example: bool = field(default=False, kw_only=True, compare=False)

    @property
    def id(self) -> str:
        """The name of the run directory."""
        return self.directory.name

    @cached_property
    def info(self) -> RunInfo:
        """The content of run.json."""
        path = self.directory / INFO_FILE
        format_version = read_json_model(path, FormatHeader).format_version
        if format_version > FORMAT_VERSION:
            raise CorruptRunError(
                f"It has format {format_version}, from a newer ClusterLab; upgrade to open it."
            )
        return read_json_model(path, RunInfo, migrate_info)

    @property
    def config(self) -> RunConfig:
        """The configuration that the run was submitted with."""
        return self.info.config

    @cached_property
    def summary(self) -> RunSummary:
        """The content of summary.json, which exists once the run is done."""
        return read_json_model(self.directory / SUMMARY_FILE, RunSummary, migrate_summary)

    @property
    def annotation_directory(self) -> Path:
        """The directory that holds the user's name and notes for the run."""
        return self.directory

    @property
    def is_deleted(self) -> bool:
        """Whether the run, or the user's reference to it, no longer exists."""
        return not (self.directory.is_dir() and self.annotation_directory.is_dir())

    @property
    def name(self) -> str:
        """The name that the user assigned; by default "METHOD on DATASET"."""
        assigned_name = self._read_annotation(NAME_FILE)
        if assigned_name:
            return assigned_name
        with suppress(CorruptRunError):
            dataset_name = replace_surrogates(PurePath(self.config.dataset_source).name)
            return f"{self.config.method} on {dataset_name}"
        return self.id

    @property
    def notes(self) -> str:
        """The user's notes, or ""."""
        return self._read_annotation(NOTES_FILE)

    def rename(self, name: str) -> None:
        """Assign a name, with whitespace collapsed. An empty name restores the default."""
        self._write_annotation(NAME_FILE, " ".join(name.split()))

    def write_notes(self, notes: str) -> None:
        """Replace the user's notes."""
        self._write_annotation(NOTES_FILE, notes)

    def get_embedding_job(self, tsne_settings: TSNESettings) -> "EmbeddingJob":
        """Return the job of the embedding with these settings. Its directory may not exist yet."""
        name = f"tsne-{tsne_settings.perplexity}-{tsne_settings.exaggeration:g}"
        return EmbeddingJob(self.directory / EMBEDDINGS_DIRECTORY / name)

    def list_embedding_jobs(self) -> list["EmbeddingJob"]:
        """Return the jobs of all additional embeddings, in any state."""
        directories = (self.directory / EMBEDDINGS_DIRECTORY).glob("tsne-*")
        return [EmbeddingJob(directory) for directory in directories]

    @override
    def get_status(self) -> JobStatus:
        """Return the actual status, which is corrupt if an expected file is unreadable."""
        status = super().get_status()
        try:
            _ = self.info
            if status.is_done:
                self.validate_result_files()
        except CorruptRunError as error:
            return JobStatus(state=JobState.CORRUPT, reason=str(error))
        return status

    def validate_result_files(self) -> None:
        """Raise `CorruptRunError` if a result file is missing or truncated. No array is read."""
        for file_name in [*REQUIRED_ARRAY_FILES, *self.summary.optional_files]:
            path = self.directory / file_name
            is_intact = is_zipfile(path) if path.suffix == ".npz" else path.is_file()
            if not is_intact:
                raise CorruptRunError.from_path(path)

    def _read_annotation(self, file_name: str) -> str:
        try:
            path = self.annotation_directory / file_name
            return path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError:
            return ""

    def _write_annotation(self, file_name: str, text: str) -> None:
        if self.is_example:
            raise InputError("An example cannot be changed; rerun it to get an editable run.")
        path = self.annotation_directory / file_name
        if text:
            write_bytes_atomic(path, replace_surrogates(text).encode())
        else:
            path.unlink(missing_ok=True)


class EmbeddingJob(Job):
    """The computation of an additional t-SNE embedding of a finished run's features."""

    job_type = JobType.EMBEDDING

    @property
    def run(self) -> Run:
        """The run whose features are embedded."""
        return Run(self.directory.parent.parent)


def summarize_run(run: Run) -> dict[str, Any]:
    """Return the facts that the run's state makes available, as JSON values.

    The keys are those of the command line's JSON output.
    """
    status = run.get_status()
    facts: dict[str, Any] = {
        "run": run.id,
        "name": run.name,
        "state": status.state.value,
        "reason": status.reason,
    }
    if status.state != JobState.CORRUPT:
        facts |= {
            "method": run.config.method,
            "data": run.config.dataset_source,
            "n_items": run.info.n_samples,
            "k_source": run.info.k_source.stored_value,
            "semi_supervised": run.info.is_semi_supervised,
            "n_labeled": run.info.n_labeled,
            "created": run.info.created_at.astimezone().isoformat(timespec="seconds"),
        }
    if status.is_done:
        facts |= {
            "n_clusters": run.summary.n_clusters,
            "metrics": dict(run.summary.metrics),
            "seconds": run.summary.seconds,
            "device": run.summary.device,
            "notes": run.summary.notes,
            "warnings": run.summary.warnings,
            "cluster_names": run.summary.cluster_names,
            "other_k": run.summary.alternative_n_clusters,
        }
    return facts
