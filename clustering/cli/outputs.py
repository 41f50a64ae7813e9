"""The rule for --out, which every command follows by writing through this module.

An input is never replaced. ClusterLab's own unedited output is replaced, atomically. Anything else
needs --force. A command creates its `OutputFile` or `OutputDirectory` before any long work, so
that an invalid path fails early. The content is checked again just before it is replaced.
"""

import shutil
import signal
import stat
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from clustering.cli.output_registry import (
    compute_content_hash,
    is_registered_output,
    list_directory_entries,
    register_output,
)
from clustering.core.atomic_io import (
    create_directory_atomic,
    open_atomic,
    remove_orphaned_temporary_paths,
    update_directory_atomic,
)
from clustering.datasets.loading import METADATA_FILE_NAMES, get_source_path
from clustering.datasets.readers.file_sources import list_files
from clustering.exceptions import InputError
from clustering.export.recognition import has_assignments_header, is_export_of_stored_result
from clustering.export.static_figures import FIGURE_FORMATS
from clustering.methods.registry import get_method
from clustering.runs.config import RunConfig

# A name without a suffix includes /dev/stdout.
CSV_SUFFIXES = (".csv", ".txt", "")


def list_input_paths(config: RunConfig) -> list[Path]:
    """Return the paths of a run's dataset, and of the files in its load options and settings."""
    settings = get_method(config.method).settings_class.describe_fields()
    file_names = [config.settings.get(name) for name, info in settings.items() if info.is_path]
    file_names += config.load_options.file_paths.values()
    return [get_source_path(config.dataset_source), *(Path(name) for name in file_names if name)]


class OutputFile:
    """A validated destination for one file.

    Args:
        path: The value of --out.
        input_paths: The files and directories that the result comes from.
        suffixes: The lowercase suffixes that match the content.
        force: Whether to replace a file that is not ClusterLab's unedited output.

    Raises:
        InputError: The file cannot or must not be written.
    """

    def __init__(
        self, path: Path, input_paths: Iterable[Path], suffixes: Sequence[str], *, force: bool
    ) -> None:
        self.path = path
        self._force = force
        self._replaceable_hashes: set[str] = set()
        with _explain_os_error(path):
            if path.is_dir() or not path.parent.is_dir():
                raise InputError(
                    f"--out must be a file in an existing directory, got {path}; "
                    "use a path such as clusters.csv."
                )
            is_own_output = self._recognize_existing_file()
            for input_path in input_paths:
                _validate_file_is_not_input(path, input_path, is_own_output=is_own_output)
            if path.suffix.lower() not in suffixes:
                suffix_list = ", ".join(filter(None, suffixes))
                raise InputError(f"--out must end in one of {suffix_list}, got {path}.")
            # Assignments from another store may equal the new ones, which `open_file` checks.
            if path.is_file() and not (force or is_own_output or has_assignments_header(path)):
                raise _make_foreign_content_error(path)

    def write_bytes(self, content: bytes) -> None:
        """Create or replace the file."""
        with self.open_file() as file:
            file.write(content)

    @contextmanager
    def open_file(self) -> Iterator[IO[bytes]]:
        """Open a binary file that becomes the output if the block raises no exception."""
        with _explain_os_error(self.path):
            if self.path.exists() and not self.path.is_file():  # A device or a pipe.
                with self.path.open("wb") as stream:
                    yield stream
                return

            target = self.path.resolve()  # A symbolic link keeps pointing to the output.
            remove_orphaned_temporary_paths(target.parent)
            with _exit_on_sigterm(), open_atomic(target) as file:
                yield file
                file.flush()
                content_hash = compute_content_hash(Path(file.name))
                if target.exists():
                    self._validate_replacement(content_hash)
                    with suppress(OSError):  # Some file systems have no permission bits.
                        shutil.copymode(target, file.name)
                register_output(content_hash)

    def _recognize_existing_file(self) -> bool:
        """Return whether the file is empty or an unedited output, and remember its hash if so."""
        if not self.path.is_file():
            return False
        file_status = self.path.stat()
        if not file_status.st_mode & stat.S_IWUSR:
            raise InputError(f"--out {self.path} is read-only; choose another path.")
        content_hash = compute_content_hash(self.path)
        is_own_output = (
            file_status.st_size == 0
            or is_registered_output(content_hash)
            or is_export_of_stored_result(self.path)
        )
        if is_own_output:
            self._replaceable_hashes.add(content_hash)
        return is_own_output

    def _validate_replacement(self, new_hash: str) -> None:
        if self._force:
            return
        existing_hash = compute_content_hash(self.path)
        is_replaceable = existing_hash in {new_hash, *self._replaceable_hashes}
        if not is_replaceable and not is_registered_output(existing_hash):
            raise _make_foreign_content_error(self.path)


class OutputDirectory:
    """A validated destination for several files. Its other content is kept, even with `force`.

    Args:
        path: The value of --out.
        input_paths: The files and directories that the result comes from.
        entry_names: The relative paths of all files and subdirectories that may be written.
        force: Whether to replace entries that are not ClusterLab's unedited output, and to write
            into a directory that has only other content.

    Raises:
        InputError: The directory cannot or must not be written.
    """

    def __init__(
        self, path: Path, input_paths: Iterable[Path], entry_names: Collection[str], *, force: bool
    ) -> None:
        self.path = path
        self._entry_names = entry_names
        self._force = force
        with _explain_os_error(path):
            for input_path in input_paths:
                self._validate_is_not_input(input_path)
            if path.exists() and not path.is_dir():
                raise InputError(f"--out {path} is a file; choose another name for the directory.")
            remove_orphaned_temporary_paths(path.resolve().parent)
            remove_orphaned_temporary_paths(path)
            if not force and path.exists():
                if list_directory_entries(path) and not self._list_entries(path):
                    raise InputError(
                        f"{path} is not an empty directory; "
                        "choose a new one, or pass --force to add the files to it."
                    )
                self._validate_replacement()

    @contextmanager
    def open_staging_directory(self) -> Iterator[Path]:
        """Yield a staging directory that becomes the output if the block raises no exception."""
        target = self.path.resolve()
        if target.exists():
            transaction = update_directory_atomic(target, self._entry_names)
        else:
            transaction = create_directory_atomic(target)
        with _explain_os_error(self.path), _exit_on_sigterm(), transaction as staging_directory:
            yield staging_directory
            if not self._force:
                self._validate_replacement()
            for entry in self._list_entries(staging_directory):
                register_output(compute_content_hash(entry))

    def _list_entries(self, directory: Path) -> list[Path]:
        return [directory / name for name in self._entry_names if (directory / name).exists()]

    def _validate_is_not_input(self, input_path: Path) -> None:
        if input_path.is_dir() and _is_within(self.path, input_path):
            raise _make_dataset_overlap_error(self.path, input_path)
        entries = [entry.resolve() for entry in self._list_entries(self.path)]
        if not entries:
            return
        real_paths = {input_path.resolve(), *_resolve_file_links(input_path)}
        if any(path.is_relative_to(entry) for path in real_paths for entry in entries):
            raise _make_input_error(self.path)

    def _validate_replacement(self) -> None:
        for entry in self._list_entries(self.path):
            if not is_registered_output(compute_content_hash(entry)):
                raise _make_foreign_content_error(entry)


def _validate_file_is_not_input(path: Path, input_path: Path, *, is_own_output: bool) -> None:
    """Reject a `path` that `input_path` includes now, or would include on the next load."""
    if not input_path.is_dir():
        if _is_same_file(path, input_path):
            raise _make_input_error(path)
        return
    if not _is_within(path, input_path):
        if path.exists() and path.resolve() in _resolve_file_links(input_path):
            raise _make_input_error(path)
        return

    names = [Path(name.lower()) for name in (path.name, path.resolve().name)]
    is_loadable = any(
        name.name in METADATA_FILE_NAMES or name.suffix.removeprefix(".") in FIGURE_FORMATS
        for name in names
    )
    # Images are detected by content, so a file with any suffix but .csv may be one.
    is_table = all(name.suffix == ".csv" for name in names)
    if path.exists() and (is_loadable or not (is_table or is_own_output)):
        raise _make_input_error(path)
    if is_loadable:
        raise _make_dataset_overlap_error(path, input_path)


def _resolve_file_links(input_path: Path) -> set[Path]:
    """Return the real paths of those files in a dataset's directory that a link leads to."""
    if not input_path.is_dir():
        return set()
    paths = [input_path / name for name in list_files(input_path)]
    real_parents = {parent: parent.resolve() for parent in {path.parent for path in paths}}
    return {
        path.resolve() if path.is_symlink() else real_parents[path.parent] / path.name
        for path in paths
        if path.is_symlink() or real_parents[path.parent] != path.parent
    }


def _is_within(path: Path, ancestor: Path) -> bool:
    """Return whether `path` is `ancestor` or below it, before or after links are resolved."""
    real_path = path.resolve()
    candidates = [real_path, *real_path.parents]
    if ".." not in path.parts:
        candidates += path.absolute().parents
    return any(_is_same_file(candidate, ancestor) for candidate in candidates)


def _is_same_file(first_path: Path, second_path: Path) -> bool:
    return first_path.exists() and second_path.exists() and first_path.samefile(second_path)


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """Raise `SystemExit` on SIGTERM, so that the temporary files are deleted."""
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


@contextmanager
def _explain_os_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "free disk space"
        if isinstance(error, PermissionError):
            fix = "close it in other programs"
        raise InputError(
            f"Cannot write {path} ({error.strerror or error}); {fix}, or choose another --out."
        ) from None


def _make_input_error(path: Path) -> InputError:
    return InputError(f"--out {path} would overwrite the input data; choose another path.")


def _make_dataset_overlap_error(path: Path, dataset_directory: Path) -> InputError:
    return InputError(
        f"--out {path} would become part of the dataset; choose a path outside {dataset_directory}."
    )


def _make_foreign_content_error(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and was edited or is not a known ClusterLab output; "
        "choose another --out, or pass --force to replace it."
    )
