"""The latest snapshot of a run in training, which its worker writes and the Train page reads."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from clustering.core.arrays import sample_indices
from clustering.exceptions import CorruptRunError
from clustering.runs.array_io import read_arrays, write_arrays
from clustering.runs.run import Run
from clustering.runs.serialization import decode_fields, encode_fields

SNAPSHOT_FILE = "snapshot.npz"
SNAPSHOT_REQUEST_FILE = "snapshot.request"
SNAPSHOT_KEYS = {"embedding": "embedding", "labels": "labels", "filters": "filters"}

LIVE_SAMPLE_COUNT = 250


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What a method has learned so far. A part that it has not computed yet is None.

    Attributes:
        embedding: Coordinates of the samples that `select_live_samples` selects, shape (n, 2).
        labels: Their class indices, shape (n,); None if the dataset has no labels.
        filters: The first layer's filters, shape (n_filters, height, width[, 3]).
    """

    embedding: np.ndarray | None = None
    labels: np.ndarray | None = None
    filters: np.ndarray | None = None


def select_live_samples(n_samples: int) -> np.ndarray:
    """Return the indices of the samples that every snapshot of a dataset shows."""
    return sample_indices(n_samples, LIVE_SAMPLE_COUNT)


def request_snapshots(run: Run) -> None:
    """Ask the worker for snapshots. A run that no page displays takes none."""
    with suppress(OSError):  # The run has been deleted, or the disk is full.
        (run.directory / SNAPSHOT_REQUEST_FILE).touch()


def is_snapshot_requested(run: Run) -> bool:
    """Return whether `request_snapshots` was called, in any process."""
    return (run.directory / SNAPSHOT_REQUEST_FILE).exists()


def write_snapshot(run: Run, snapshot: Snapshot) -> None:
    """Replace the stored snapshot atomically."""
    write_arrays(run.directory / SNAPSHOT_FILE, encode_fields(snapshot, SNAPSHOT_KEYS))


def read_snapshot(run: Run) -> Snapshot:
    """Return the latest snapshot, which is empty if the worker has written none."""
    with suppress(CorruptRunError):
        return read_arrays(
            run.directory / SNAPSHOT_FILE,
            lambda arrays: Snapshot(**decode_fields(arrays, SNAPSHOT_KEYS)),
        )
    return Snapshot()


def delete_snapshot(run: Run) -> None:
    """Delete the snapshot and its request, unless another program has locked them."""
    for file_name in (SNAPSHOT_FILE, SNAPSHOT_REQUEST_FILE):
        with suppress(OSError):
            (run.directory / file_name).unlink()
