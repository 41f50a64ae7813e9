"""A content-addressed disk cache of arrays: decoded images and pretrained features."""

import io
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

import numpy as np

from clustering import paths
from clustering.exceptions import InputError

_LOCK_TIMEOUT_SECONDS = 120
_PAGE_BYTES = 32768  # Larger than SQLite's default, since each row holds an image.


def get_many(keys: Iterable[str]) -> dict[str, np.ndarray]:
    """Return the cached arrays by key. Keys that are not in the cache are omitted."""
    query = "SELECT npy FROM arrays WHERE key = ?"
    with _open_database() as database:
        rows = {key: database.execute(query, (key,)).fetchone() for key in keys}
    return {
        key: np.load(io.BytesIO(row[0]), allow_pickle=False) for key, row in rows.items() if row
    }


def put_many(arrays: Mapping[str, np.ndarray]) -> None:
    """Store the arrays in one transaction. An existing key keeps its array."""
    with _open_database() as database:
        for key, array in arrays.items():
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            database.execute("INSERT OR IGNORE INTO arrays VALUES (?, ?)", (key, buffer.getvalue()))


@contextmanager
def _open_database() -> Iterator[sqlite3.Connection]:
    path = paths.get_home_directory() / "cache.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as database, database:
            database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            database.execute("CREATE TABLE IF NOT EXISTS arrays (key TEXT PRIMARY KEY, npy BLOB)")
            yield database
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"The cache {path} cannot be used ({error}); free disk space, or delete that file."
        ) from None
