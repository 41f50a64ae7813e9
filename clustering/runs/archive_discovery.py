"""Finding the exported files in a zip file or directory, however they were packaged.

An exported file may have been renamed, unzipped, zipped again inside a directory, or collected
with others in one zip file, as a course site does with submissions.
"""

import io
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from clustering.core.formatting import replace_surrogates
from clustering.core.memory import get_memory_limit
from clustering.datasets.readers.file_sources import decode_entry_names, is_ignored_name
from clustering.exceptions import InputError
from clustering.runs.archive_manifest import MANIFEST_FILE, RUNS_DIRECTORY, Manifest, read_manifest
from clustering.runs.serialization import ARCHIVE_SUFFIX, INFO_FILE, RESULT_FILE

# A directory can hold a course site's zip file, with a student's zip file of an exported run.
MAX_NESTING_DEPTH = 3
MAX_NESTED_ENTRY_COUNT = 20_000
# One file of a collection may expand to the greater of these two, at all depths together.
MIN_EXPANSION_LIMIT_BYTES = 250_000_000
MAX_EXPANSION_RATIO = 50

# What decompressing a malformed or encrypted zip file can raise.
ZIP_ERRORS = (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error)
INCOMPLETE_MESSAGE = f"This is not a complete {ARCHIVE_SUFFIX} file; export the run again."

_NESTED_ARCHIVE_SUFFIXES = (ARCHIVE_SUFFIX, ".zip")
_ZIP_SIGNATURE = b"PK\x03\x04"


class ArchiveEntry(NamedTuple):
    """A file in a zip file or directory, with its uncompressed and its stored size in bytes."""

    size: int
    stored_size: int
    open: Callable[[], IO[bytes]]


type EntriesByName = Mapping[str, ArchiveEntry]


class ArchivedRun(NamedTuple):
    """The unvalidated files of one run, which are readable until the next run is yielded.

    Attributes:
        name: The run's path in a collection of runs, or "" if it is the only one.
        entries: The files in the run's directory, by file name.
        error: Why the archive at `name` yields no run, or None.
        student: Who handed it in, or "".
    """

    name: str
    entries: EntriesByName
    error: str | None = None
    student: str = ""


class ArchivedFile(NamedTuple):
    """One file of a collection. Its entries are readable until the next file is yielded.

    Attributes:
        path: Its path in the collection, through any nested zip files; "" for the source itself.
        name: `path` without the parts that distinguish it from no other exported file.
        manifest: What it holds. None if it is unreadable, or is not an exported file.
        run_entries: The unvalidated files of each run in `manifest`.
        max_bytes: The size to which its runs may expand.
        error: Why it is unreadable, or None.
        fraction: The fraction of the collection that precedes it.
    """

    path: str
    name: str
    manifest: Manifest | None = None
    run_entries: tuple[EntriesByName, ...] = ()
    max_bytes: float = 0
    error: str | None = None
    fraction: float = 0

    @property
    def is_unrelated(self) -> bool:
        """Whether it is another type of file, such as a PDF."""
        return self.manifest is None and self.error is None

    def list_runs(self) -> list[ArchivedRun]:
        """Return its runs, in the order of the manifest."""
        if self.manifest is None:
            return []
        return [
            ArchivedRun(_join_path(self.name, run.name), entries, student=self.manifest.student)
            for run, entries in zip(self.manifest.runs, self.run_entries, strict=True)
        ]


class NoExportedRunError(InputError):
    """A readable zip file or directory contains no exported file."""


def iter_archived_files(
    source: Path | IO[bytes], max_bytes: float | None = None
) -> Iterator[ArchivedFile]:
    """Yield each file in a zip file or directory, and in the zip files that it contains.

    Args:
        source: An untrusted zip file or directory.
        max_bytes: Limit on the uncompressed size of one file; see `resolve_size_limit`.

    Raises:
        InputError: `source` is unreadable, or contains no exported file.
    """
    return _iter_files(source, ArchivedFile("", "", max_bytes=resolve_size_limit(max_bytes)), 0)


def iter_archived_runs(
    source: Path | IO[bytes], max_bytes: float | None = None
) -> Iterator[ArchivedRun]:
    """Yield each run of each file that `iter_archived_files` finds."""
    for file in iter_archived_files(source, max_bytes):
        if file.error is not None:
            yield ArchivedRun(file.name, {}, file.error)
        elif file.manifest is not None and not file.manifest.runs:
            yield ArchivedRun(file.name, {}, "This submission has answers, but no run to import.")
        yield from file.list_runs()


def resolve_size_limit(max_bytes: float | None) -> float:
    """Return `max_bytes`, or by default half of the memory limit."""
    return max_bytes or get_memory_limit() / 2


def validate_size(byte_count: int, max_bytes: float) -> None:
    """Raise `InputError` if a run's `byte_count` exceeds `max_bytes`."""
    if byte_count > max_bytes:
        raise InputError(
            f"This run is more than {max_bytes / 1e6:,.0f} MB uncompressed; "
            "export a run with fewer samples."
        )


def _iter_files(
    source: Path | IO[bytes], container: ArchivedFile, depth: int
) -> Iterator[ArchivedFile]:
    """Yield the files in `source`, which has the path, name and size limit of `container`."""
    with ExitStack() as stack:
        with _report_read_error():
            entries = _list_entries(source, stack)
        if depth > 0:
            _validate_nested_entries(entries, container.max_bytes)
        directories: dict[PurePosixPath, dict[str, ArchiveEntry]] = defaultdict(dict)
        for path, entry in entries.items():
            directories[path.parent][path.name] = entry
        roots, other_paths = _find_export_roots(directories)
        nested_paths = {
            path
            for path in other_paths
            if depth < MAX_NESTING_DEPTH and _may_be_zip_file(path, entries[path])
        }
        stored_sizes = {path: entries[path].stored_size for path in nested_paths}
        stored_sizes |= {
            root: sum(entry.stored_size for entry in directories[root].values()) for root in roots
        }
        size_limits = _divide_size_limit(container.max_bytes, stored_sizes, depth)

        def locate_file(path: PurePosixPath) -> ArchivedFile:
            name = _join_path(container.name, path) if len(size_limits) > 1 else container.name
            full_path = _join_path(container.path, path)
            return ArchivedFile(full_path, name, max_bytes=size_limits.get(path, 0))

        unrelated_paths = other_paths - nested_paths
        is_empty = True
        for index, path in enumerate(sorted(size_limits)):
            fraction = container.fraction or index / len(size_limits)
            file = locate_file(path)._replace(fraction=fraction)
            try:
                if path in roots:
                    yield _read_exported_file(file, path, directories)
                else:
                    nested_file = _read_nested_archive(entries[path], file.max_bytes)
                    yield from _iter_files(nested_file, file, depth + 1)
            except InputError as error:
                # Many other formats, such as .docx, are zip files too.
                if isinstance(error, NoExportedRunError) and not _has_archive_suffix(path):
                    unrelated_paths.add(path)
                    continue
                yield file._replace(error=str(error))
            is_empty = False

        if is_empty:
            raise NoExportedRunError(_describe_other_content(list(entries)))
        yield from map(locate_file, sorted(unrelated_paths))


def _list_entries(source: Path | IO[bytes], stack: ExitStack) -> dict[PurePosixPath, ArchiveEntry]:
    """Return the files in `source` by relative path. `stack` closes a zip file."""
    entries = {}
    if isinstance(source, Path) and source.is_dir():
        for path in source.rglob("*"):
            # A link in an unzipped submission could point to any of the user's files.
            if path.is_file() and not path.is_symlink():
                relative_path = PurePosixPath(path.relative_to(source).as_posix())
                size = path.stat().st_size
                entries[relative_path] = ArchiveEntry(size, size, partial(io.FileIO, path))
    else:
        archive = stack.enter_context(ZipFile(source))
        infos = archive.infolist()
        for index, (name, info) in enumerate(zip(decode_entry_names(infos), infos, strict=True)):
            relative_path = PurePosixPath(name.lstrip("/"))
            if name.endswith("/") or not relative_path.name:
                continue
            if relative_path in entries:  # A zip file can have several entries with one name.
                relative_path = relative_path.with_stem(f"{relative_path.stem} ({index + 1})")
            open_entry = partial(archive.open, info)
            entries[relative_path] = ArchiveEntry(info.file_size, info.compress_size, open_entry)
    return {path: entry for path, entry in entries.items() if not _is_system_file(path)}


def _is_system_file(path: PurePosixPath) -> bool:
    # A file that was saved with an empty stem is named like a hidden one.
    return any(is_ignored_name(part) and part != ARCHIVE_SUFFIX for part in path.parts)


def _find_export_roots(
    directories: Mapping[PurePosixPath, EntriesByName],
) -> tuple[set[PurePosixPath], set[PurePosixPath]]:
    """Return the directories that are each an exported file's content, and all other files."""
    manifest_directories = {path for path, files in directories.items() if MANIFEST_FILE in files}
    run_directories = {
        path for path, files in directories.items() if INFO_FILE in files or RESULT_FILE in files
    }
    roots = manifest_directories | {
        path
        for path in run_directories
        if not (path.parent.name == RUNS_DIRECTORY and path.parent.parent in manifest_directories)
    }
    other_paths = {
        directory / name
        for directory, files in directories.items()
        for name in files
        if not (directory in roots or directory in run_directories)
        or _has_archive_suffix(directory / name)
    }
    return roots, other_paths


def _divide_size_limit(
    max_bytes: float, stored_sizes: Mapping[PurePosixPath, int], depth: int
) -> dict[PurePosixPath, float]:
    """Return the size to which each file may expand, given the limit of their container."""
    if depth == 0:  # One student's oversized file must not affect those of the others.
        return {
            path: min(max_bytes, max(MIN_EXPANSION_LIMIT_BYTES, MAX_EXPANSION_RATIO * size))
            for path, size in stored_sizes.items()
        }
    total_size = sum(stored_sizes.values()) or 1
    return {path: max_bytes * size / total_size for path, size in stored_sizes.items()}


def _validate_nested_entries(
    entries: Mapping[PurePosixPath, ArchiveEntry], max_bytes: float
) -> None:
    if len(entries) > MAX_NESTED_ENTRY_COUNT:
        raise InputError(
            f"This contains more than {MAX_NESTED_ENTRY_COUNT:,} files; "
            f"hand in only the {ARCHIVE_SUFFIX} file."
        )
    validate_size(sum(entry.size for entry in entries.values()), max_bytes)


def _read_exported_file(
    file: ArchivedFile, root: PurePosixPath, directories: Mapping[PurePosixPath, EntriesByName]
) -> ArchivedFile:
    manifest = Manifest()
    if MANIFEST_FILE in directories[root]:
        with _report_read_error(), directories[root][MANIFEST_FILE].open() as manifest_file:
            manifest = read_manifest(manifest_file)
    run_entries = tuple(directories.get(root / run.directory, {}) for run in manifest.runs)
    return file._replace(manifest=manifest, run_entries=run_entries)


def _has_archive_suffix(path: PurePosixPath) -> bool:
    return path.name.lower().endswith(_NESTED_ARCHIVE_SUFFIXES)


def _may_be_zip_file(path: PurePosixPath, entry: ArchiveEntry) -> bool:
    """Return whether the name or the content is that of a zip file, or the entry is unreadable."""
    if _has_archive_suffix(path):
        return True
    try:
        with entry.open() as file:
            return file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE
    except (OSError, *ZIP_ERRORS):
        return True


def _read_nested_archive(entry: ArchiveEntry, max_bytes: float) -> IO[bytes]:
    validate_size(entry.size, max_bytes)
    with _report_read_error(), entry.open() as file:
        return io.BytesIO(file.read(entry.size))


def _join_path(*parts: str | PurePosixPath) -> str:
    return replace_surrogates("/".join(str(part) for part in parts if str(part) not in ("", ".")))


def _describe_other_content(paths: list[PurePosixPath]) -> str:
    content = "no files"
    if paths:
        content = f"{len(paths):,} other files, such as {replace_surrogates(str(min(paths)))}"
    return (
        f"This contains no exported run, but {content}; use Export run on the Runs page, "
        f"or: clusterlab export RUN --out NAME{ARCHIVE_SUFFIX}"
    )


@contextmanager
def _report_read_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"This cannot be read ({error.strerror}); check the path.") from None
    except ZIP_ERRORS:
        raise InputError(INCOMPLETE_MESSAGE) from None
