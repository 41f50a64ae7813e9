"""One interface to the files in a directory or a zip archive."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from clustering.core.formatting import replace_surrogates
from clustering.exceptions import InputError

MAX_FILE_COUNT = 1_000_000
MAX_FILE_BYTES = 2**31
MAX_ARCHIVE_BYTES = 200 * 2**30  # Uncompressed.
_MAX_BUFFERED_ENTRY_BYTES = 2**26  # Smaller zip entries are read into memory, for fast seeking.

_UTF8_NAME_FLAG = 0x800  # Of a zip entry.
_ENCRYPTED_FLAG = 0x1
_DEFLATE64_METHOD = 9
# Of zip entry names from macOS and Linux, and from Western Windows. With multibyte code pages among
# the candidates, short UTF-8 names are misread.
_ENTRY_NAME_ENCODINGS = ["utf_8", "cp437"]

# Thumbnails, deleted files and snapshots of macOS, Windows, Linux, and Synology and QNAP servers.
_SYSTEM_FILE_NAMES = {
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "$recycle.bin",
    "system volume information",
    "lost+found",
    "@eadir",
    "#recycle",
    "#snapshot",
    "@recycle",
    "@recently-snapshot",
    "@__thumb",
}
_WINDOWS_RESERVED_NAME_PATTERN = re.compile(
    r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)", re.IGNORECASE
)
_WINDOWS_INVALID_CHARACTER_PATTERN = re.compile(r'[\x00-\x1f<>:"|?*]')


class FileSource(NamedTuple):
    """The files of a directory or a zip archive.

    Attributes:
        title: The name of the directory or archive.
        names: Sorted relative POSIX paths in valid Unicode, without hidden and system files.
        open: Opens one of `names` for binary reading.
    """

    title: str
    names: list[str]
    open: Callable[[str], IO[bytes]]


@contextmanager
def open_file_source(path: Path, *, needs_listing: bool = True) -> Iterator[FileSource]:
    """Open a directory or a zip archive. Without `needs_listing`, a directory has no `names`."""
    if path.is_dir():
        yield _make_directory_source(path, list_files(path) if needs_listing else [])
        return
    try:
        archive = ZipFile(path)
    except BadZipFile:
        raise InputError(
            f"{path.name} is empty, truncated or not a zip file; create the archive again."
        ) from None
    with archive:
        yield _make_archive_source(archive, replace_surrogates(path.name))


def list_files(directory: Path) -> list[str]:
    """List the files at any depth, as relative POSIX paths.

    Each directory is listed once: under its own name if it has one below `directory`, and otherwise
    under that of the first symbolic link to it.
    """
    names: list[str] = []
    visited_directories = set(directory.resolve().parents)
    roots = deque([directory])
    while roots:
        for parent_name, subdirectories, file_names in os.walk(
            roots.popleft(), onerror=_raise_error
        ):
            parent = Path(parent_name)
            if parent.resolve() in visited_directories:
                subdirectories.clear()
                continue
            visited_directories.add(parent.resolve())
            children = [
                parent / name for name in sorted(subdirectories) if not is_ignored_name(name)
            ]
            links = [child for child in children if child.is_symlink() or child.is_junction()]
            roots.extend(links)
            subdirectories[:] = [child.name for child in children if child not in links]
            for file_name in file_names:
                path = parent / file_name
                # A broken link is listed, to be reported as unreadable. A pipe or device is not.
                if path.is_file() or not path.exists():
                    names.append(path.relative_to(directory).as_posix())
            _validate_file_count(len(names), directory.name)
    return names


def make_unique_path(name: str, used_paths: set[str], max_name_length: int | None = None) -> Path:
    """Convert an untrusted file name to a relative path that is valid on every platform.

    The path has no ".." component. A collision gets a suffix, as in "a (2).png".

    Args:
        name: A path with either type of separator.
        used_paths: Normalized paths to avoid. The new path is added to this set.
        max_name_length: The length to which the stem of a longer file name is truncated.
    """
    components = [_sanitize_component(part) for part in name.replace("\\", "/").split("/")]
    base_path = Path(*([part for part in components if part] or ["_"]))
    if max_name_length and len(base_path.name) > max_name_length:
        suffix = base_path.suffix[: max_name_length // 2]
        stem = base_path.stem[: max_name_length - len(suffix)]
        base_path = base_path.with_name(_sanitize_component(stem + suffix) or "_")
    path = base_path
    copy_number = 1
    while _normalize_path(path) in used_paths:
        copy_number += 1
        path = base_path.with_stem(f"{base_path.stem} ({copy_number})")
    used_paths.add(_normalize_path(path))
    return path


def get_uncompressed_size(path: Path) -> int:
    """Return the uncompressed size in bytes of a zip or .npz file, or the size of another file."""
    return sum(entry.file_size for entry in _list_archive_entries(path)) or path.stat().st_size


def count_archive_entries(path: Path) -> int:
    """Return the number of entries in a zip or .npz file. Any other file counts as 1."""
    return len(_list_archive_entries(path)) or 1


def _make_directory_source(directory: Path, file_names: list[str]) -> FileSource:
    os_names = _map_display_names(_filter_and_sort(file_names))

    def open_file(name: str) -> IO[bytes]:
        path = directory / os_names.get(name, name)
        _validate_file_size(path.stat().st_size)
        return path.open("rb")

    return FileSource(replace_surrogates(directory.name), sorted(os_names), open_file)


def _map_display_names(os_names: list[str]) -> dict[str, str]:
    """Map a unique name in valid Unicode to each path. Distinct directories stay distinct."""
    display_components: dict[str, str] = {}
    used_names = {component for name in os_names for component in name.split("/")}

    def make_display_component(component: str) -> str:
        if component not in display_components:
            base_name = name = replace_surrogates(component)
            copy_number = 1
            while name != component and name in used_names:
                copy_number += 1
                stem, suffix = os.path.splitext(base_name)  # noqa: PTH122
                name = f"{stem} ({copy_number}){suffix}"
            used_names.add(name)
            display_components[component] = name
        return display_components[component]

    return {"/".join(map(make_display_component, name.split("/"))): name for name in os_names}


def _make_archive_source(archive: ZipFile, title: str) -> FileSource:
    entries = dict(zip(decode_entry_names(archive.infolist()), archive.infolist(), strict=True))
    names = [name for name in entries if not name.endswith("/")]
    for entry in entries.values():
        _validate_entry_format(entry, title)
    _validate_file_count(len(names), title)
    if sum(entry.file_size for entry in entries.values()) > MAX_ARCHIVE_BYTES:
        raise InputError(
            f"{title} is larger than {MAX_ARCHIVE_BYTES // 2**30} GB uncompressed; "
            "extract it, and load the directory."
        )

    def open_entry(name: str) -> IO[bytes]:
        entry = entries[name]
        _validate_file_size(entry.file_size)
        if entry.file_size < _MAX_BUFFERED_ENTRY_BYTES:
            return BytesIO(archive.read(entry))
        return archive.open(entry)

    return FileSource(title, _filter_and_sort(names), open_entry)


def decode_entry_names(entries: list[ZipInfo]) -> list[str]:
    """Return the entries' names, with "/" as the separator.

    zipfile assumes cp437 if an entry declares no encoding, but archivers use that of their system.
    """
    import charset_normalizer  # Slow to import.

    names = [entry.filename for entry in entries]
    undeclared_names = {
        index: entry.orig_filename.encode("cp437")
        for index, entry in enumerate(entries)
        if not (entry.flag_bits & _UTF8_NAME_FLAG or entry.filename.isascii())
        # The two names differ if an extra field has the Unicode name.
        and entry.filename == entry.orig_filename.replace(os.sep, "/")
    }
    match = charset_normalizer.from_bytes(
        b"\n".join(undeclared_names.values()), cp_isolation=_ENTRY_NAME_ENCODINGS
    ).best()
    if match:
        for index, name in undeclared_names.items():
            names[index] = name.decode(match.encoding, errors="replace")
    return [name.replace("\\", "/") for name in names]


def _validate_entry_format(entry: ZipInfo, title: str) -> None:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise InputError(f"{title} is encrypted; extract it, and load the directory.")
    if entry.compress_type == _DEFLATE64_METHOD:
        raise InputError(
            f"{title} is compressed with Deflate64, which is not supported; "
            "extract it, and load the directory."
        )


def _list_archive_entries(path: Path) -> list[ZipInfo]:
    try:
        with ZipFile(path) as archive:
            return archive.infolist()
    except BadZipFile:
        return []


def _sanitize_component(component: str) -> str:
    """Make a path component valid on Windows. Both "." and ".." become empty."""
    component = _WINDOWS_INVALID_CHARACTER_PATTERN.sub("_", replace_surrogates(component))
    component = component.rstrip(". ")
    return f"_{component}" if _WINDOWS_RESERVED_NAME_PATTERN.match(component) else component


def _normalize_path(path: Path) -> str:
    """Return the form in which Windows and macOS compare paths."""
    return unicodedata.normalize("NFC", str(path).casefold())


def _filter_and_sort(names: list[str]) -> list[str]:
    return sorted(
        name
        for name in names
        if not any(is_ignored_name(part) for part in PurePosixPath(name).parts)
    )


def is_ignored_name(component: str) -> bool:
    """Return whether a path component is that of a hidden or a system file."""
    is_hidden = component.startswith(".") and component != ".."
    return is_hidden or component.lower() in _SYSTEM_FILE_NAMES


def _validate_file_size(byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise ValueError("it is larger than 2 GB")  # Becomes a reason in `ImageSet.skipped`.


def _validate_file_count(file_count: int, title: str) -> None:
    if file_count > MAX_FILE_COUNT:
        raise InputError(
            f"{title} contains more than {MAX_FILE_COUNT:,} files; select a smaller subset."
        )


def _raise_error(error: OSError) -> None:
    raise error
