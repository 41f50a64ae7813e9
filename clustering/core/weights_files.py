"""Settings that name a file of network weights."""

import hashlib
from pathlib import Path

from clustering.exceptions import InputError

WEIGHTS_SUFFIX = ".safetensors"


def normalize_weights_path(raw_value: object) -> str:
    """Strip quotes and make the path absolute, since the worker has another working directory."""
    path = str(raw_value or "").strip().strip("\"'")
    return str(Path(path).expanduser().absolute()) if path else ""


def hash_weights_file(path: str) -> str:
    """Return the SHA-256 of the file at `path`, or "" if `path` is empty."""
    if not path:
        return ""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(
            f"The weights file {path} cannot be read ({error.strerror}); check its path."
        ) from None
