"""Small NumPy operations that several packages use."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

# The content of an .npz or safetensors file: arrays, or scalars that NumPy stores as arrays.
type ArrayDict = dict[str, Any]


class UniqueRows(NamedTuple):
    """The unique rows of an array, such that `values[indices][inverse] == values`.

    Attributes:
        indices: Index of each unique row's first occurrence, shape (n_unique,).
        inverse: Index of each row among the unique rows, shape (n_samples,).
        counts: Number of occurrences of each unique row, shape (n_unique,).
    """

    indices: np.ndarray
    inverse: np.ndarray
    counts: np.ndarray


def find_unique_rows(values: np.ndarray) -> UniqueRows:
    """Find the unique samples, in an order that is independent of the input's order and scale.

    Duplicates would otherwise be each other's only nearest neighbors.

    Args:
        values: Samples of any shape, (n_samples, ...).
    """
    rows = values.reshape(len(values), -1)
    is_float = rows.dtype.kind == "f"
    if is_float:
        rows = rows + 0.0  # Turns -0.0 into 0.0, which has different bytes.
    rows = np.ascontiguousarray(rows)
    row_dtype = np.dtype((np.void, rows.shape[1] * rows.itemsize))
    _, indices, inverse, counts = np.unique(
        rows.view(row_dtype).ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    if not is_float:
        return UniqueRows(indices, inverse, counts)

    # The byte order of floats depends on their scale, so sort by a fixed random projection.
    direction = np.random.default_rng(0).normal(size=rows.shape[1])
    order = np.argsort(np.einsum("ij,j", rows, direction)[indices])
    return UniqueRows(indices[order], np.argsort(order)[inverse], counts[order])


def sample_indices(n_samples: int, max_count: int, seed: int = 0) -> np.ndarray:
    """Draw up to `max_count` indices below `n_samples` without replacement, in ascending order."""
    generator = np.random.default_rng(seed)
    return np.sort(generator.choice(n_samples, min(n_samples, max_count), replace=False))


def make_batch_slices(n_samples: int, batch_size: int) -> list[slice]:
    """Split `range(n_samples)` into consecutive slices. The last one may be shorter."""
    starts = range(0, n_samples, batch_size)
    return [slice(start, min(start + batch_size, n_samples)) for start in starts]


def pad_to_2d(points: np.ndarray) -> np.ndarray:
    """Convert points of shape (n_samples, 1 or 2) to float64 of shape (n_samples, 2)."""
    missing_column_count = 2 - points.shape[1]
    return np.pad(points.astype(np.float64), ((0, 0), (0, missing_column_count)))


def normalize_rows(features: np.ndarray) -> np.ndarray:
    """Scale each row to unit Euclidean length. A row of zeros stays zero."""
    return features / np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-30)


def compute_centroids(features: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the mean of clusters 0 to `n_clusters` - 1, shape (n_clusters, n_features)."""
    return np.stack([features[labels == cluster].mean(axis=0) for cluster in range(n_clusters)])


def add_prefix(arrays: Mapping[str, Any], prefix: str) -> ArrayDict:
    """Prepend `prefix` to every key."""
    return {prefix + key: array for key, array in arrays.items()}


def select_by_prefix(arrays: Mapping[str, Any], prefix: str) -> ArrayDict:
    """Return the entries whose key starts with `prefix`, with the prefix removed."""
    return {
        key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)
    }
