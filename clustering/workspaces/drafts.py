"""Unsaved work, such as cluster edits and lesson answers: one file for each draft."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from clustering.core.atomic_io import retry_on_permission_error, write_bytes_atomic
from clustering.exceptions import InputError

FILE_NAME_LENGTH = 24


def get_draft_path(drafts_directory: Path, key: Sequence[str]) -> Path:
    """Return the file of a draft. The name is a hash, so `key` may contain any text."""
    digest = hashlib.sha256(ascii(tuple(key)).encode()).hexdigest()
    return drafts_directory / f"{digest[:FILE_NAME_LENGTH]}.json"


def read_draft(path: Path) -> bytes | None:
    """Return the content of a draft's file, or None if there is none."""
    try:
        return retry_on_permission_error(path.read_bytes)
    except OSError:
        return None


def write_draft(path: Path, content: bytes | None) -> None:
    """Replace the content of a draft's file. None deletes the file."""
    try:
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes_atomic(path, content)
    except OSError as error:
        raise InputError(
            f"Your changes cannot be stored in {path.parent} ({error.strerror}); free disk space."
        ) from None
