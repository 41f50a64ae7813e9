"""Reading and writing the .npz files of a run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from clustering.cluster.decision_graph import DecisionGraph
from clustering.core.arrays import ArrayDict
from clustering.core.atomic_io import open_atomic
from clustering.runs.serialization import (
    DECISION_GRAPH_KEYS,
    decode_fields,
    encode_fields,
    report_corruption,
)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write an uncompressed .npz file atomically."""
    with open_atomic(path) as file:
        np.savez(file, **arrays)


def read_arrays[T](path: Path, decode: Callable[[ArrayDict], T]) -> T:
    """Read an .npz file without unpickling, and pass its arrays to `decode`.

    Zero-dimensional arrays are passed as scalars.

    Raises:
        CorruptRunError: The file is unreadable, or `decode` rejects its arrays.
    """
    with (
        report_corruption(path),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
    ):
        return decode({key: archive[key][()] for key in archive.files})


def encode_decision_graph(graph: DecisionGraph) -> ArrayDict:
    """Return the arrays of a decision graph by stored key."""
    return encode_fields(graph, DECISION_GRAPH_KEYS)


def decode_decision_graph(arrays: ArrayDict) -> DecisionGraph:
    """Invert `encode_decision_graph`."""
    return DecisionGraph(**decode_fields(arrays, DECISION_GRAPH_KEYS))
