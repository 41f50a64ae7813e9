"""Atomic file system updates: a reader sees a complete file or directory, or none at all.

Content is written under a hidden temporary name in the same directory, and then renamed.
"""

import os
import platform
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import IO

import psutil

# On Windows, a virus scanner or the search indexer can keep a new file open for several seconds.
RETRY_TIMEOUT_SECONDS = 12.0
FIRST_RETRY_DELAY_SECONDS = 0.01
MAX_RETRY_DELAY_SECONDS = 0.5
# A younger staging directory may belong to a process that is still writing to it.
STALE_AGE_SECONDS = 24 * 60 * 60

# A temporary name continues with the process ID, which has a meaning only on this host.
_TEMPORARY_PREFIX = f".clusterlab-{zlib.crc32(platform.node().encode()):08x}-"


def retry_on_permission_error[T](
    operation: Callable[[], T], timeout: float = RETRY_TIMEOUT_SECONDS
) -> T:
    """Call `operation`, and retry with backoff for `timeout` seconds on a `PermissionError`.

    On Windows, a file or its directory cannot be renamed while another process has it open.
    """
    delay = FIRST_RETRY_DELAY_SECONDS
    total_delay = 0.0
    while total_delay < timeout:
        with suppress(PermissionError):
            return operation()
        time.sleep(delay)
        total_delay += delay
        delay = min(2 * delay, MAX_RETRY_DELAY_SECONDS)
    return operation()


@contextmanager
def open_atomic(path: Path, retry_timeout: float = RETRY_TIMEOUT_SECONDS) -> Iterator[IO[bytes]]:
    """Open a temporary binary file that replaces `path` if the block raises no exception."""
    temporary_path = _make_temporary_path(path.parent)
    try:
        with temporary_path.open("wb") as file:
            yield file
        retry_on_permission_error(lambda: temporary_path.replace(path), retry_timeout)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_bytes_atomic(
    path: Path, content: bytes, retry_timeout: float = RETRY_TIMEOUT_SECONDS
) -> None:
    """Create or replace the file `path` atomically."""
    with open_atomic(path, retry_timeout) as file:
        file.write(content)


@contextmanager
def create_directory_atomic(path: Path) -> Iterator[Path]:
    """Yield a staging directory that is renamed to `path` if the block raises no exception.

    Missing parent directories are created. `path` itself must not exist.
    """
    with _open_staging_directory(path.parent) as staging_directory:
        yield staging_directory
        _rename_path(staging_directory, path)


@contextmanager
def update_directory_atomic(directory: Path, entry_names: Iterable[str]) -> Iterator[Path]:
    """Yield a staging directory, whose entries then replace those of the existing `directory`.

    If the block or a rename fails, `directory` keeps its content. It is never renamed itself, as
    it may be a process's working directory.

    Args:
        directory: The directory to update.
        entry_names: The relative paths of the files and subdirectories to replace. One that the
            block does not create is deleted.
    """
    with (
        _open_staging_directory(directory) as staging_directory,
        _open_staging_directory(directory) as backup_directory,
        ExitStack() as rollback,
    ):
        yield staging_directory
        for name in entry_names:
            path = directory / name
            moves = [(path, backup_directory / name), (staging_directory / name, path)]
            for source, target in moves:
                if source.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    _rename_path(source, target)
                    rollback.callback(_rename_path, target, source)
        rollback.pop_all()


def remove_directory_atomic(path: Path) -> None:
    """Delete a directory tree. It is renamed first, so that no reader sees it partly deleted."""
    temporary_path = _make_temporary_path(path.parent)
    _rename_path(path, temporary_path)
    shutil.rmtree(temporary_path, ignore_errors=True)


def remove_stale_staging_directories(parent_directory: Path) -> None:
    """Delete all old hidden directories in `parent_directory`, which must belong to ClusterLab."""
    for path in parent_directory.glob(".*"):
        with suppress(OSError):
            if path.is_dir() and time.time() - path.stat().st_mtime > STALE_AGE_SECONDS:
                shutil.rmtree(path)


def remove_orphaned_temporary_paths(directory: Path) -> None:
    """Delete the temporary files and directories that killed processes of this host left.

    Only this module's temporary names match, so `directory` may be any of the user's.
    """
    for path in directory.glob(f"{_TEMPORARY_PREFIX}*-*"):
        process_id = path.name.removeprefix(_TEMPORARY_PREFIX).partition("-")[0]
        if process_id.isdecimal() and not psutil.pid_exists(int(process_id)):
            with suppress(OSError):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


@contextmanager
def _open_staging_directory(parent_directory: Path) -> Iterator[Path]:
    # On Windows, `tempfile` sets an owner-only ACL, which the content would keep after a rename.
    staging_directory = _make_temporary_path(parent_directory)
    staging_directory.mkdir(parents=True)
    try:
        yield staging_directory
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _rename_path(source: Path, target: Path) -> None:
    retry_on_permission_error(lambda: source.rename(target))


def _make_temporary_path(directory: Path) -> Path:
    return directory / f"{_TEMPORARY_PREFIX}{os.getpid()}-{token_hex(4)}"
