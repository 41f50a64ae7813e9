"""Files uploaded through the app, stored on disk so that they load like any other dataset."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from clustering.core.atomic_io import create_directory_atomic
from clustering.datasets.readers.file_sources import make_unique_path
from clustering.exceptions import InputError

FILES_DIRECTORY = "upload"
UPLOAD_ID_LENGTH = 12
DATASET_SUFFIXES = (".zip", ".npz", ".npy")  # One such file is a whole dataset.
STACK_SUFFIXES = (".tif", ".tiff")  # A lone such file is a dataset with one sample per page.
TABLE_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class Upload:
    """Files that were uploaded together. The name of `directory` is a hash of them."""

    directory: Path

    @property
    def id(self) -> str:
        """The hash of the files' names and contents."""
        return self.directory.name

    @cached_property
    def files(self) -> list[Path]:
        """The stored files, sorted by path."""
        paths = (self.directory / FILES_DIRECTORY).rglob("*")
        return sorted(path for path in paths if path.is_file())

    @property
    def title(self) -> str:
        """A description for menus."""
        if self.dataset_path.is_file():
            return self.dataset_path.name
        return f"{len(self.files):,} files, such as {self.files[0].name}"

    @property
    def is_stack(self) -> bool:
        """Whether the upload is one TIFF file."""
        return len(self.files) == 1 and bool(_filter_by_suffix(self.files, STACK_SUFFIXES))

    @property
    def dataset_path(self) -> Path:
        """The source to load: a dataset file, a single table or stack, or else the directory."""
        dataset_files = _filter_by_suffix(self.files, DATASET_SUFFIXES)
        if dataset_files:
            return dataset_files[0]
        if len(self.files) == 1 and _filter_by_suffix(self.files, TABLE_SUFFIXES + STACK_SUFFIXES):
            return self.files[0]
        return self.directory / FILES_DIRECTORY

    @property
    def labels_path(self) -> Path | None:
        """The table of labels, if exactly one accompanies the dataset."""
        tables = _filter_by_suffix(self.files, TABLE_SUFFIXES)
        return tables[0] if len(tables) == 1 and len(self.files) > 1 else None


def list_uploads(uploads_directory: Path) -> dict[str, Upload]:
    """Return the uploads by ID, newest first."""
    uploads = [Upload(path.parent) for path in uploads_directory.glob(f"[!.]*/{FILES_DIRECTORY}")]
    uploads.sort(key=lambda upload: upload.directory.stat().st_mtime, reverse=True)
    return {upload.id: upload for upload in uploads}


def save_upload(files: Sequence[tuple[str, bytes]], uploads_directory: Path) -> Upload:
    """Store files, each an untrusted name and its content. Equal uploads are stored once."""
    used_paths: set[str] = set()
    contents = {make_unique_path(name, used_paths): content for name, content in files}
    _validate_file_types(list(contents))

    digest = hashlib.sha256()
    for path, content in contents.items():
        digest.update(f"{path}{len(content)}".encode() + hashlib.sha256(content).digest())
    upload = Upload(uploads_directory / digest.hexdigest()[:UPLOAD_ID_LENGTH])

    files_directory = upload.directory / FILES_DIRECTORY
    try:
        if not files_directory.exists():
            with create_directory_atomic(files_directory) as staging_directory:
                for path, content in contents.items():
                    (staging_directory / path).parent.mkdir(parents=True, exist_ok=True)
                    (staging_directory / path).write_bytes(content)
    except OSError as error:
        raise InputError(
            f"The files cannot be stored in {files_directory} ({error.strerror}); free disk space."
        ) from None
    return upload


def _validate_file_types(paths: Sequence[PurePath]) -> None:
    dataset_files = _filter_by_suffix(paths, DATASET_SUFFIXES)
    max_file_count = 2 if _filter_by_suffix(paths, TABLE_SUFFIXES) else 1
    if dataset_files and len(paths) > max_file_count:
        raise InputError(
            f"{dataset_files[0]} is a whole dataset; upload it alone, or with one CSV of labels."
        )


def _filter_by_suffix[P: PurePath](paths: Iterable[P], suffixes: tuple[str, ...]) -> list[P]:
    return [path for path in paths if path.name.lower().endswith(suffixes)]
