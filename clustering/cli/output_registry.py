"""The record of what the command line wrote: one empty file per output, named by its hash.

The key is the content, so an output is still recognized after a move, but not after an edit.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from clustering.paths import get_home_directory

# File managers create these in any directory that the user merely opens.
FILE_MANAGER_FILE_NAMES = (".DS_Store", "Thumbs.db", "desktop.ini")


def compute_content_hash(path: Path) -> str:
    """Return the SHA-256 of a file, or of the names and contents of a directory tree."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256(b"directory")
    for entry in list_directory_entries(path):
        is_regular = not entry.is_symlink() and (entry.is_file() or entry.is_dir())
        entry_hash = compute_content_hash(entry) if is_regular else ""
        digest.update(os.fsencode(f"{entry.name}/{entry_hash}/"))
    return digest.hexdigest()


def list_directory_entries(directory: Path) -> list[Path]:
    """Return the sorted entries of `directory`, without those that a file manager created."""
    return sorted(path for path in directory.iterdir() if path.name not in FILE_MANAGER_FILE_NAMES)


def register_output(content_hash: str) -> None:
    """Record an output. If that fails, the only effect is that replacing it needs --force."""
    marker_path = _get_marker_path(content_hash)
    with suppress(OSError):
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()


def is_registered_output(content_hash: str) -> bool:
    """Return whether the command line wrote a file or directory with this content."""
    return _get_marker_path(content_hash).exists()


def _get_marker_path(content_hash: str) -> Path:
    return get_home_directory() / "output-hashes" / content_hash
