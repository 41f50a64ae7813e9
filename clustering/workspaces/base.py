"""The interface through which pages access a user's runs and uploaded files."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, ClassVar

from clustering.datasets.image_set import ImageSet
from clustering.exceptions import CorruptRunError, InputError
from clustering.execution.submission import Submission
from clustering.runs import store
from clustering.runs.archive import import_archive
from clustering.runs.archive_discovery import ArchivedRun, iter_archived_runs
from clustering.runs.config import RunConfig
from clustering.runs.edit_draft import get_draft_key
from clustering.runs.examples import load_examples
from clustering.runs.run import Run
from clustering.workspaces import drafts, uploads
from clustering.workspaces.uploads import Upload

DRAFTS_DIRECTORY = "drafts"


@dataclass(frozen=True, kw_only=True)
class Permissions:
    """What the pages may offer to a user.

    Attributes:
        can_read_paths: Enter and see paths on the server.
        can_download_datasets: Select catalog datasets that the server does not have yet.
        can_run_studies: Start a study, which occupies the whole server.
        can_select_device: Choose the device that trains a run.
        can_force_retrain: Train a run although an equivalent one exists.
        can_stop_shared_jobs: Stop an embedding job that other users may be waiting for.
        can_submit: Send a submission to the lecturer's inbox.
        can_view_class: See the class's predictions, and the inbox.
    """

    can_read_paths: bool
    can_download_datasets: bool
    can_run_studies: bool
    can_select_device: bool
    can_force_retrain: bool
    can_stop_shared_jobs: bool
    can_submit: bool
    can_view_class: bool


# Serializes submissions across sessions, so that simultaneous equal requests get the same run.
SUBMISSION_LOCK = threading.RLock()


class Workspace(ABC):
    """One user's runs and uploads. A subclass adds its access rules and quotas."""

    permissions: ClassVar[Permissions]

    @property
    @abstractmethod
    def directory(self) -> Path:
        """The directory that holds the user's data."""

    @property
    def runs_directory(self) -> Path:
        """The user's run store."""
        return self.directory / "runs"

    @property
    def uploads_directory(self) -> Path:
        """The directory that holds the user's uploads."""
        return self.directory / "uploads"

    @property
    def drafts_directory(self) -> Path:
        """The directory that holds the user's unsaved work."""
        return self.directory / DRAFTS_DIRECTORY

    @abstractmethod
    def validate_run(self, config: RunConfig, dataset: ImageSet) -> None:
        """Raise `InputError` if the user may not run this configuration."""

    @abstractmethod
    def start_run(
        self, config: RunConfig, dataset: ImageSet, *, force_retrain: bool = False
    ) -> Submission:
        """Submit a run, and add it to the queue unless it is finished."""

    @abstractmethod
    def redact_paths(self, message: str) -> str:
        """Return `message` without the paths that the user may not see."""

    def list_user_runs(self) -> list[Run]:
        """Return the user's runs, newest first."""
        return store.list_runs(self.runs_directory)

    def list_runs(self) -> list[Run]:
        """Return the user's runs, newest first, followed by the examples."""
        return [*self.list_user_runs(), *load_examples().values()]

    def list_finished_runs(self) -> dict[str, Run]:
        """Return the finished runs of `list_runs`, by ID."""
        return {run.id: run for run in self.list_runs() if run.read_status().is_done}

    def get_finished_run(self, run_id: str) -> Run | None:
        """Return the finished run with this ID in `runs_directory`, or None."""
        run = Run(self.runs_directory / run_id)
        is_plain_name = run.id == run_id  # False for a path, which could leave the store.
        return run if is_plain_name and run.read_status().is_done else None

    def reserve_runs_directory(self) -> Path:
        """Return the store for one more run, or raise `InputError` if a quota forbids that."""
        return self.runs_directory

    def iter_archived_runs(self, file: IO[bytes]) -> Iterator[ArchivedRun]:
        """Yield each run in an uploaded file, for `import_run`."""
        return iter_archived_runs(file)

    def import_run(self, source: ArchivedRun | IO[bytes]) -> Run:
        """Validate an exported run and add it to the user's runs."""
        return import_archive(source, self.reserve_runs_directory())

    def delete_run(self, run: Run) -> None:
        """Stop and delete one of the user's runs."""
        store.delete_run(run)
        self.write_draft(get_draft_key(run), None)

    def list_uploads(self) -> dict[str, Upload]:
        """Return the user's uploads by ID, newest first."""
        return uploads.list_uploads(self.uploads_directory)

    def save_upload(self, files: Sequence[tuple[str, bytes]]) -> Upload:
        """Store uploaded files, each a name and its content, as one dataset."""
        return uploads.save_upload(files, self.uploads_directory)

    def list_runs_on_upload(self, upload: Upload) -> list[Run]:
        """Return the user's runs whose dataset is `upload`."""
        source = self._format_stored_source(upload.dataset_path.resolve())
        runs = []
        for run in store.list_runs(self.runs_directory):
            with suppress(CorruptRunError):
                if run.config.dataset_source == source:
                    runs.append(run)
        return runs

    def delete_upload(self, upload: Upload) -> None:
        """Delete the files of an upload. Runs on it still open."""
        store.delete_directory(upload.directory)

    def read_draft(self, key: Sequence[str]) -> bytes | None:
        """Return the content of the draft with this key, or None if there is none."""
        return drafts.read_draft(drafts.get_draft_path(self.drafts_directory, key))

    def write_draft(self, key: Sequence[str], content: bytes | None) -> None:
        """Replace the content of the draft with this key. None deletes the draft."""
        drafts.write_draft(drafts.get_draft_path(self.drafts_directory, key), content)

    def read_class_drafts(self, key: Sequence[str]) -> list[bytes]:
        """Return the other users' drafts with this key. Empty without `can_view_class`."""
        return []

    def find_sent_submission(self, topic: str) -> Path | None:
        """Return the user's file on `topic` in the lecturer's inbox, if there is one."""
        return None

    def send_submission(self, topic: str, file_name: str, content: bytes) -> None:
        """Store a file in the lecturer's inbox; see `inbox.store_submission`."""
        raise InputError("Only a classroom server has an inbox; download the file instead.")

    def _format_stored_source(self, dataset_path: Path) -> str:
        """Return the `dataset_source` that `start_run` stores for an absolute `dataset_path`."""
        return str(dataset_path)
