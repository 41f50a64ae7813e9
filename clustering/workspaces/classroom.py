"""The workspace of one user of a classroom server.

A run on a user's upload is private. A run on one of the server's datasets is shared, so that it
is trained only once, and each user has a reference to it. The stored layout is:

    classroom/runs/RUN_ID/                    shared runs
    classroom/visitors/USER_ID/held/RUN_ID/   a reference: name.txt, notes.txt and stop
    classroom/visitors/USER_ID/runs/RUN_ID/   private runs
    classroom/visitors/USER_ID/uploads/       uploaded files
    classroom/visitors/USER_ID/drafts/        unsaved work
    classroom/submissions/                    the lecturer's inbox

A reference can also point to a run in the server's own store, such as one that `clusterlab prepare`
trained.
"""

import hashlib
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, override

from clustering import paths
from clustering.core.atomic_io import remove_directory_atomic
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import CorruptRunError, InputError
from clustering.execution.run_queue import get_run_queue
from clustering.execution.submission import Submission, submit_run
from clustering.runs import store
from clustering.runs.archive import import_archive
from clustering.runs.archive_discovery import ArchivedRun, iter_archived_runs
from clustering.runs.config import RunConfig
from clustering.runs.edit_draft import get_draft_key
from clustering.runs.job import JobState, JobStatus
from clustering.runs.run import Run
from clustering.runs.serialization import STOP_FILE
from clustering.workspaces import drafts, inbox, quotas
from clustering.workspaces.base import DRAFTS_DIRECTORY, SUBMISSION_LOCK, Permissions, Workspace
from clustering.workspaces.uploads import Upload

USERS_DIRECTORY = "visitors"
REFERENCES_DIRECTORY = "held"
RUNS_DIRECTORY = "runs"
USER_ID_LENGTH = 20


def get_classroom_directory() -> Path:
    """Return the directory that holds all classroom data."""
    return paths.get_home_directory() / "classroom"


def get_shared_runs_directory() -> Path:
    """Return the store of the runs that users share."""
    return get_classroom_directory() / RUNS_DIRECTORY


def get_inbox_directory() -> Path:
    """Return the directory of the submissions that users have sent to the lecturer."""
    return get_classroom_directory() / "submissions"


@dataclass(frozen=True)
class SharedRunReference(Run):
    """One user's view of a shared run, with that user's name, notes and stop request.

    Attributes:
        reference_directory: Holds the user's files. Its stop file contains the fraction that was
            complete when the user stopped the run.
    """

    reference_directory: Path

    @property
    @override
    def annotation_directory(self) -> Path:
        return self.reference_directory

    @override
    def read_status(self) -> JobStatus:
        with suppress(OSError, ValueError):
            fraction = float((self.reference_directory / STOP_FILE).read_text(encoding="utf-8"))
            return JobStatus(state=JobState.STOPPED, fraction=fraction)
        return super().read_status()

    @override
    def request_stop(self) -> None:
        """Stop the run for this user. Training ends only if no other user is waiting for it."""
        with SUBMISSION_LOCK:
            status = self.read_status()
            if not status.is_active:
                return
            stop_file = self.reference_directory / STOP_FILE
            stop_file.write_text(str(status.fraction), encoding="utf-8")
            shared_run = Run(self.directory)
            get_run_queue().dequeue(shared_run, _get_user_id(self.reference_directory))

            references = _list_user_entries(REFERENCES_DIRECTORY, self.id)
            is_stopped_by_all = all((reference / STOP_FILE).exists() for reference in references)
            # Users cannot stop a run in the server's own store.
            if is_stopped_by_all and self.directory.parent == get_shared_runs_directory():
                shared_run.request_stop()


class ClassroomWorkspace(Workspace):
    """A workspace with quotas, and without access to the server's files or to other users.

    Args:
        token: The secret in the user's cookie. Only its hash is stored.
        lessons_directory: The server's lessons directory, if it is not the default.
    """

    permissions = Permissions(
        can_read_paths=False,
        can_download_datasets=False,
        can_run_studies=False,
        can_select_device=False,
        can_force_retrain=False,
        can_stop_shared_jobs=False,
        can_submit=True,
        can_view_class=False,
    )

    def __init__(self, token: str, lessons_directory: Path | None = None) -> None:
        self.user_id = hashlib.sha256(token.encode()).hexdigest()[:USER_ID_LENGTH]
        self._lessons_directory = lessons_directory

    @property
    @override
    def directory(self) -> Path:
        return get_classroom_directory() / USERS_DIRECTORY / self.user_id

    @override
    def validate_run(self, config: RunConfig, dataset: ImageSet) -> None:
        if config.find_weights_settings():
            raise InputError("You cannot use files on this server; omit weights and backbone.")
        quotas.validate_run_size(config, dataset)

    @override
    def start_run(
        self, config: RunConfig, dataset: ImageSet, *, force_retrain: bool = False
    ) -> Submission:
        """Submit a private or shared run. `force_retrain` is not permitted, and is ignored."""
        self.validate_run(config, dataset)
        runs_directory = self.reserve_runs_directory()
        input_paths = [config.dataset_source, *config.load_options.file_paths.values()]
        is_upload = any(
            self.directory.resolve() in Path(path).resolve().parents for path in input_paths
        )
        config = config.strip_paths()
        with SUBMISSION_LOCK:
            quotas.validate_active_run_count(self.list_user_runs())
            if is_upload:
                submission = submit_run(
                    config,
                    dataset,
                    is_resumable=True,
                    candidate_runs=store.list_runs(runs_directory),
                    runs_directory=runs_directory,
                )
            else:
                submission = self._submit_shared_run(config, dataset)
            _enqueue_run(submission.run.directory, self.user_id)
        return submission

    @override
    def redact_paths(self, message: str) -> str:
        """Replace the directory part of each path on the server with an ellipsis."""
        roots = [
            paths.get_data_directory(),
            paths.get_lessons_directory(),
            paths.get_home_directory(),
            paths.APP_ROOT,
            Path(sys.prefix),
            Path.home(),
            Path(tempfile.gettempdir()),
        ]
        if self._lessons_directory is not None:
            roots.append(self._lessons_directory)
        # The file system root has no name, and would match every slash.
        prefixes = {str(path) for root in roots if root.name for path in (root, root.resolve())}
        prefix_pattern = "|".join(map(re.escape, sorted(prefixes, key=len, reverse=True)))
        return re.sub(rf"(?:{prefix_pattern})(?:\S*[/\\])?", "…/", message)

    @override
    def list_user_runs(self) -> list[Run]:
        runs = super().list_user_runs()
        for reference_directory in (self.directory / REFERENCES_DIRECTORY).glob("[!.]*"):
            for runs_directory in (get_shared_runs_directory(), store.get_runs_directory()):
                run_directory = runs_directory / reference_directory.name
                if run_directory.exists():
                    runs.append(SharedRunReference(run_directory, reference_directory))
        return sorted(runs, key=lambda run: run.id, reverse=True)

    @override
    def reserve_runs_directory(self) -> Path:
        quotas.validate_run_count(self.list_user_runs())
        quotas.validate_disk_usage(self.directory)
        return super().reserve_runs_directory()

    @override
    def iter_archived_runs(self, file: IO[bytes]) -> Iterator[ArchivedRun]:
        return iter_archived_runs(file, quotas.MAX_IMPORT_MB * quotas.BYTES_PER_MB)

    @override
    def import_run(self, source: ArchivedRun | IO[bytes]) -> Run:
        return import_archive(
            source,
            self.reserve_runs_directory(),
            max_bytes=quotas.MAX_IMPORT_MB * quotas.BYTES_PER_MB,
            max_samples=quotas.MAX_SAMPLES,
        )

    @override
    def delete_run(self, run: Run) -> None:
        """Delete a private run, or only this user's reference to a shared run."""
        if isinstance(run, SharedRunReference):
            run.request_stop()
            store.delete_directory(run.reference_directory)
            self.write_draft(get_draft_key(run), None)
        else:
            super().delete_run(run)

    @override
    def save_upload(self, files: Sequence[tuple[str, bytes]]) -> Upload:
        quotas.validate_disk_usage(self.directory, sum(len(content) for _, content in files))
        upload = super().save_upload(files)
        try:
            quotas.validate_upload_size(upload)
        except InputError:
            self.delete_upload(upload)
            raise
        return upload

    @override
    def write_draft(self, key: Sequence[str], content: bytes | None) -> None:
        if content is not None:
            quotas.validate_draft_size(content)
            added_bytes = len(content) - len(self.read_draft(key) or b"")
            if added_bytes > 0:
                quotas.validate_disk_usage(self.directory, added_bytes)
        super().write_draft(key, content)

    @override
    def send_submission(self, topic: str, file_name: str, content: bytes) -> None:
        with SUBMISSION_LOCK:
            sent_files = inbox.list_submissions(get_inbox_directory(), user_id=self.user_id)
            sent_bytes = sum(path.stat().st_size for path in sent_files)
            quotas.validate_disk_usage(self.directory, sent_bytes + len(content))
            inbox.store_submission(get_inbox_directory(), topic, self.user_id, file_name, content)

    @override
    def find_sent_submission(self, topic: str) -> Path | None:
        sent_files = inbox.list_submissions(get_inbox_directory(), topic, self.user_id)
        return sent_files[0] if sent_files else None

    @override
    def _format_stored_source(self, dataset_path: Path) -> str:
        return dataset_path.name

    def _submit_shared_run(self, config: RunConfig, dataset: ImageSet) -> Submission:
        shared_runs_directory = get_shared_runs_directory()
        _evict_unreferenced_runs()
        existing_runs = [*store.list_runs(shared_runs_directory), *store.list_runs()]
        run, is_reused = submit_run(
            config,
            dataset,
            update_latest=False,  # The run may be in the lecturer's own store.
            is_resumable=True,
            candidate_runs=(run for run in existing_runs if _has_same_source(run, config)),
            runs_directory=shared_runs_directory,
        )
        reference_directory = self.directory / REFERENCES_DIRECTORY / run.id
        reference_directory.mkdir(parents=True, exist_ok=True)
        (reference_directory / STOP_FILE).unlink(missing_ok=True)
        return Submission(SharedRunReference(run.directory, reference_directory), is_reused)


class LecturerWorkspace(ClassroomWorkspace):
    """The workspace of a user who entered the lecturer code. It has a student's quotas."""

    permissions = replace(ClassroomWorkspace.permissions, can_view_class=True)

    @override
    def read_class_drafts(self, key: Sequence[str]) -> list[bytes]:
        directories = get_classroom_directory().glob(f"{USERS_DIRECTORY}/*/{DRAFTS_DIRECTORY}")
        contents = [
            drafts.read_draft(drafts.get_draft_path(directory, key))
            for directory in directories
            if directory != self.drafts_directory
        ]
        return [content for content in contents if content is not None]


def has_stored_work(token: str) -> bool:
    """Return whether the user with this token has a workspace directory."""
    return ClassroomWorkspace(token).directory.is_dir()


def resume_classroom_queue() -> None:
    """After a restart, enqueue every user's unfinished runs in the order of their creation."""
    entries = [*_list_user_entries(RUNS_DIRECTORY), *_list_user_entries(REFERENCES_DIRECTORY)]
    for entry in sorted(entries, key=lambda path: path.name):
        if (entry / STOP_FILE).exists():
            continue
        is_reference = entry.parent.name == REFERENCES_DIRECTORY
        run_directory = get_shared_runs_directory() / entry.name if is_reference else entry
        _enqueue_run(run_directory, _get_user_id(entry))


def _enqueue_run(run_directory: Path, user_id: str) -> None:
    # The queue needs the run's real status, so it never gets a SharedRunReference.
    get_run_queue().enqueue(Run(run_directory), user_id, timeout=quotas.RUN_TIMEOUT_SECONDS)


def _list_user_entries(subdirectory: str, run_id_pattern: str = "[!.]*") -> list[Path]:
    """Return the matching references or private run directories of all users."""
    pattern = f"{USERS_DIRECTORY}/*/{subdirectory}/{run_id_pattern}"
    return list(get_classroom_directory().glob(pattern))


def _get_user_id(entry: Path) -> str:
    """Return the owner of a reference or of a private run directory."""
    return entry.parent.parent.name


def _evict_unreferenced_runs() -> None:
    """Delete the oldest shared runs that no user refers to, beyond the number retained."""
    referenced_ids = {reference.name for reference in _list_user_entries(REFERENCES_DIRECTORY)}
    unreferenced_runs = [
        run
        for run in store.list_runs(get_shared_runs_directory())
        if run.id not in referenced_ids and not run.read_status().is_active
    ]
    for run in unreferenced_runs[quotas.MAX_UNREFERENCED_RUNS :]:
        with suppress(OSError):  # The next submission tries again.
            remove_directory_atomic(run.directory)


def _has_same_source(run: Run, config: RunConfig) -> bool:
    """Return whether `run` names its dataset as `config` does, and so reveals no server path."""
    try:
        return (
            run.config.dataset_source == config.dataset_source
            and run.config.load_options == config.load_options
        )
    except CorruptRunError:
        return False
