"""Reading the user's image embeddings, and the names that identify their rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clustering.datasets.load_options import TABLE_SUFFIXES
from clustering.datasets.name_lists import format_names
from clustering.datasets.readers.npz import read_npy_array, read_npz_arrays
from clustering.datasets.readers.tables.column_roles import Role, find_role_by_name
from clustering.datasets.readers.tables.csv_layout import detect_header
from clustering.datasets.readers.tables.csv_numbers import (
    is_numeric_column,
    is_vector_column,
    validate_decimal_separators,
)
from clustering.datasets.readers.tables.csv_points import describe_coordinates, read_coordinates
from clustering.datasets.readers.tables.csv_table import CsvFile
from clustering.datasets.readers.tables.join_keys import (
    SampleIndex,
    UnmatchedKeyError,
    find_join_key,
)
from clustering.datasets.readers.tables.metadata import detect_keyed_header
from clustering.exceptions import InputError


@dataclass(frozen=True, eq=False)
class EmbeddingTable:
    """Embeddings that are not yet joined to a dataset.

    Attributes:
        vectors: Shape (n_rows, n_dimensions).
        title: The source's name in notes and error messages. It is never a path.
        keys: The name that identifies each row, or None if the rows are in input order.
        coordinate_names: For a table with a header, the name of each dimension.
        notes: The decisions that the reader made.
        warnings: Probable problems.
    """

    vectors: np.ndarray
    title: str
    keys: list[str] | None = None
    coordinate_names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_embedding_file(path: Path, sample_index: SampleIndex) -> EmbeddingTable:
    """Read an .npy, .npz or CSV file. `sample_index` determines which column is the key."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return EmbeddingTable(_convert_to_matrix(read_npy_array(path), path.name), path.name)
    if suffix == ".npz":
        return _convert_named_arrays(read_npz_arrays(path), path.name, sample_index)
    if suffix in TABLE_SUFFIXES:
        return _read_csv_embeddings(path, sample_index)
    raise InputError(
        f"The embeddings file {path.name} has an unsupported format; provide an .npy, .npz or .csv."
    )


def convert_embeddings(embeddings: Any) -> EmbeddingTable:
    """Convert an array, a mapping from file name to vector, or a data frame indexed by name."""
    title = "the embeddings argument"
    if isinstance(embeddings, Mapping):
        return _stack_vectors({str(key): vector for key, vector in embeddings.items()}, title)
    keys = None
    if isinstance(embeddings, pd.DataFrame):
        has_default_index = embeddings.index.equals(pd.RangeIndex(len(embeddings)))
        keys = None if has_default_index else [str(key) for key in embeddings.index]
    return EmbeddingTable(_convert_to_matrix(embeddings, title), title, keys)


def _convert_to_matrix(array: Any, title: str) -> np.ndarray:
    """Return floating-point rows, shape (n_rows, n_dimensions), without axes of length 1."""
    try:
        values = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:  # Such as a tensor on a GPU.
        raise InputError(f"Cannot convert {title} to an array: {error}") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"The values of {title} must be real numbers, got dtype {values.dtype}.")
    if values.ndim < 2 or values.size == 0 or sum(length > 1 for length in values.shape[1:]) > 1:
        raise InputError(
            f"The array of {title} has shape {values.shape}; provide shape "
            "(n_images, n_dimensions), with one vector for each image."
        )
    dtype = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    return values.reshape(len(values), -1).astype(dtype)


def _convert_named_arrays(
    arrays: dict[str, np.ndarray], title: str, sample_index: SampleIndex
) -> EmbeddingTable:
    """Convert one matrix and its array of names, or else one vector for each file name."""
    numeric_names = [name for name, array in arrays.items() if array.dtype.kind in "biuf"]
    matrix_names = [name for name in numeric_names if arrays[name].ndim >= 2]
    vector_names = [name for name in numeric_names if np.squeeze(arrays[name]).ndim == 1]
    has_file_names = len(arrays) > 1 or any(map(sample_index.find_samples, arrays))
    if len(vector_names) == len(arrays) and has_file_names:
        return _stack_vectors(arrays, title)
    if len(matrix_names) != 1:
        raise InputError(
            f"{title} contains {format_names(list(arrays)) or 'no arrays'}; save one array of "
            "shape (n_images, n_dimensions) and one of file names, or one vector per file name."
        )

    vectors = _convert_to_matrix(arrays[matrix_names[0]], title)
    columns = {
        name: _convert_to_strings(array)
        for name, array in arrays.items()
        if name not in matrix_names and _may_hold_keys(name, array)
    }
    if not columns:
        return EmbeddingTable(vectors, title)
    row_columns = {name: cells for name, cells in columns.items() if len(cells) == len(vectors)}
    if not row_columns:
        name, cells = next(iter(columns.items()))
        raise InputError(
            f"{title} has {len(vectors):,} embeddings, but {len(cells):,} values in {name!r}; "
            "save one file name for each embedding."
        )
    keys = _select_key_column(pd.DataFrame(row_columns), sample_index, title)
    return EmbeddingTable(vectors, title, keys.tolist())


def _may_hold_keys(name: str, array: np.ndarray) -> bool:
    """Exclude labels, and scalars such as the name of the model."""
    is_label = find_role_by_name(name) in (Role.LABEL, Role.SPLIT) or name == "class_names"
    return array.ndim > 0 and array.dtype.kind in "USiu" and not is_label


def _convert_to_strings(array: np.ndarray) -> list[str]:
    return [
        cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
        for cell in array.ravel().tolist()
    ]


def _stack_vectors(vectors_by_name: Mapping[str, Any], title: str) -> EmbeddingTable:
    if not vectors_by_name:
        raise InputError(f"There are no vectors in {title}; provide one for each image.")
    rows = {
        name: _convert_to_matrix([vector], f"{name!r} in {title}")[0]
        for name, vector in vectors_by_name.items()
    }
    first_name, first_row = next(iter(rows.items()))
    for name, row in rows.items():
        if len(row) != len(first_row):
            raise InputError(
                f"In {title}, {name!r} has {len(row):,} dimensions and {first_name!r} has "
                f"{len(first_row):,}; compute all embeddings with one model."
            )
    return EmbeddingTable(np.stack(list(rows.values())), title, list(rows))


def _read_csv_embeddings(path: Path, sample_index: SampleIndex) -> EmbeddingTable:
    file = CsvFile.from_bytes(path.read_bytes(), path.name)
    validate_decimal_separators(file)
    has_header = detect_header(file.layout) or detect_keyed_header(file, sample_index)
    table = file.read_typed_table(has_header=has_header)
    if table.empty:
        raise InputError(f"{file.name} has no rows; provide one for each image.")

    # Parsed again as text, so that the names "007" and "7" stay distinct.
    key_names = [name for name in table if _may_be_key_column(table[name])]
    if not key_names:
        raise _make_missing_key_error(file.name, sample_index)
    candidates = file.read_text_table(has_header=has_header, column_names=key_names)
    keys = _select_key_column(
        candidates.reindex(table.index, fill_value=""), sample_index, file.name
    )

    coordinates = read_coordinates(table.drop(columns=str(keys.name)), file)
    notes, warnings = describe_coordinates(coordinates)
    coordinate_names = coordinates.names if has_header else []
    return EmbeddingTable(
        coordinates.values, file.name, keys.tolist(), coordinate_names, notes, warnings
    )


def _may_be_key_column(column: pd.Series) -> bool:
    """Accept text and unique integers, which may be file names without their extension."""
    if column.dtype.kind in "iuf":
        return bool(column.is_unique and (column % 1 == 0).all())
    if find_role_by_name(str(column.name)) is Role.IDENTIFIER:
        return True
    return not is_numeric_column(column) and not is_vector_column(column)


def _select_key_column(table: pd.DataFrame, sample_index: SampleIndex, title: str) -> pd.Series:
    """Return the column of `table` that identifies the samples."""
    try:
        return find_join_key(table, sample_index, identifiers={}, file_name=title).column
    except UnmatchedKeyError:
        names = [name for name in table if not find_role_by_name(name)] or list(table)
        column = table[max(names, key=lambda name: table[name].nunique())]
        raise _make_missing_key_error(title, sample_index, column) from None


def _make_missing_key_error(
    title: str, sample_index: SampleIndex, column: pd.Series | None = None
) -> InputError:
    example = "" if column is None else f" ({column.name!r} starts with {column.iloc[0]!r})"
    return InputError(
        f"No column of {title} identifies the images{example}; add one with values such as "
        f"{sample_index.names[0]!r}, or save the rows in input order as an .npy."
    )
