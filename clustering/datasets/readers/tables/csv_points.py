"""Reading a CSV file with one point in each row."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustering.datasets.image_set import ImageSet
from clustering.datasets.name_lists import format_names
from clustering.datasets.readers.tables.annotations import apply_annotations
from clustering.datasets.readers.tables.column_roles import Role, find_role_by_name, infer_roles
from clustering.datasets.readers.tables.csv_layout import detect_header
from clustering.datasets.readers.tables.csv_numbers import (
    is_numeric_column,
    is_vector_column,
    parse_numbers,
    parse_vectors,
    validate_decimal_separators,
)
from clustering.datasets.readers.tables.csv_table import CsvFile, normalize_text
from clustering.exceptions import InputError

_TOTALS_PATTERN = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_DOMINANT_VARIANCE_FRACTION = 0.95


class Coordinates(NamedTuple):
    """The coordinates of a table, and the role of each other column by name."""

    values: np.ndarray
    names: list[str]
    roles: dict[str, Role]


def read_csv_points(path: Path) -> ImageSet:
    """Read the measurement columns as coordinates, and the others as labels and metadata."""
    file = CsvFile.from_bytes(path.read_bytes(), path.name)
    validate_decimal_separators(file)
    has_header = detect_header(file.layout)
    table = file.read_typed_table(has_header=has_header)
    coordinates = read_coordinates(table, file)
    dataset = ImageSet.from_array(
        coordinates.values, coordinate_names=coordinates.names if has_header else []
    )
    dataset = dataset.add_notes(*describe_coordinates(coordinates))

    annotations = table[[name for name in table if name in coordinates.roles]]
    if not all(isinstance(dtype, pd.StringDtype) for dtype in annotations.dtypes):
        # Parsed again as text, so that the cells "1.1" and "1.10" stay distinct.
        annotations = file.read_text_table(has_header=has_header, column_names=list(annotations))
    return apply_annotations(dataset, normalize_text(annotations.reindex(table.index)))


def describe_coordinates(coordinates: Coordinates) -> tuple[list[str], list[str]]:
    """Return the notes and the warnings on the choice of columns."""
    warnings = [
        *_describe_inferred_labels(coordinates.roles),
        *_describe_dominant_column(coordinates),
    ]
    return _describe_columns(coordinates), warnings


def read_coordinates(table: pd.DataFrame, file: CsvFile) -> Coordinates:
    """Parse the measurement columns of a table from `file.read_typed_table`."""
    _validate_no_totals_row(table, file.name)
    roles = {name: role for name in table.columns if (role := find_role_by_name(name))}
    vector_names = [name for name in table if name not in roles and is_vector_column(table[name])]
    other_names = [name for name in table if name not in roles and name not in vector_names]
    roles |= {name: Role.TEXT for name in other_names if not is_numeric_column(table[name])}
    numeric_names = [name for name in other_names if name not in roles]

    if vector_names:
        vectors = _read_vectors(table, vector_names, numeric_names, file.name)
        names = [f"{vector_names[0]}[{index}]" for index in range(vectors.shape[1])]
        return Coordinates(vectors, names, roles | dict.fromkeys(numeric_names, Role.SCALAR))

    columns = {name: parse_numbers(table[name], file) for name in numeric_names}
    roles |= infer_roles(columns)
    names = [name for name in columns if name not in roles]
    if not names:
        excluded_text = f" (not coordinates: {_format_roles(roles)})" if roles else ""
        raise InputError(
            f"{file.name} has no numeric column of measurements{excluded_text}; "
            "provide one row for each point and one column for each coordinate."
        )
    return Coordinates(np.column_stack([columns[name] for name in names]), names, roles)


def _read_vectors(
    table: pd.DataFrame, vector_names: list[str], numeric_names: list[str], file_name: str
) -> np.ndarray:
    """Parse the vector column, unless other columns could equally be the coordinates."""
    vectors = parse_vectors(table[vector_names[0]], file_name)
    if len(vector_names) > 1 or len(numeric_names) >= vectors.shape[1]:
        other_names = vector_names[1:] or numeric_names
        raise InputError(
            f"In {file_name}, either the vectors in column {vector_names[0]!r} or "
            f"{format_names(other_names)} could be the coordinates; remove the unused columns, "
            "or expand the vectors into one column for each component."
        )
    return vectors


def _validate_no_totals_row(table: pd.DataFrame, file_name: str) -> None:
    for _, column in table.select_dtypes(exclude="number").items():
        last_cell = column.iloc[-1]
        if _TOTALS_PATTERN.fullmatch(str(last_cell).strip()) and (column == last_cell).sum() == 1:
            raise InputError(
                f"Line {table.index[-1]} of {file_name} is a row of totals, not a point; remove it."
            )


def _describe_columns(coordinates: Coordinates) -> list[str]:
    # Notes enter the dataset's fingerprint. They omit the file name, so a copy reuses its runs.
    notes = [f"Coordinates: {format_names(coordinates.names)}."]
    if coordinates.roles:
        notes.append(f"Not coordinates: {_format_roles(coordinates.roles)}.")
    return notes


def _describe_inferred_labels(roles: dict[str, Role]) -> list[str]:
    """Return a warning on the columns that were excluded as labels without having such a name."""
    names = [name for name in roles if roles[name] is Role.LABEL and not find_role_by_name(name)]
    if not names:
        return []
    return [
        f"The integers in {format_names(names)} look like class codes, so they are not clustered; "
        "to score the clusters against a column, name it 'label'; to cluster on it, standardize it."
    ]


def _describe_dominant_column(coordinates: Coordinates) -> list[str]:
    """Return a warning if the scale of one of three or more columns decides all distances."""
    variances = coordinates.values.var(axis=0)
    if len(variances) < 3 or variances.max() <= _DOMINANT_VARIANCE_FRACTION * variances.sum():
        return []
    name = coordinates.names[variances.argmax()]
    return [
        f"Column {name!r} has over {_DOMINANT_VARIANCE_FRACTION:.0%} of the variance, so it "
        "decides the clusters; remove it if it is an identifier, or standardize the columns."
    ]


def _format_roles(roles: dict[str, Role]) -> str:
    names_by_role = {role: [name for name in roles if roles[name] is role] for role in Role}
    return "; ".join(
        f"{format_names(names)} ({role})" for role, names in names_by_role.items() if names
    )
