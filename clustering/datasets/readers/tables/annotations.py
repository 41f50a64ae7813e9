"""Turning text columns into a dataset's labels, split, object IDs and metadata."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.dtypes import StringDType

from clustering.datasets.image_set import ImageSet
from clustering.datasets.readers.tables.column_roles import (
    MISSING_CELLS,
    OBJECT_ID_NAMES,
    PRIMARY_LABEL_NAMES,
    SECONDARY_LABEL_NAMES,
    SPLIT_NAME,
    normalize_column_name,
)
from clustering.datasets.splits import encode_object_ids, encode_split, is_split_name
from clustering.exceptions import InputError

_INTEGRAL_FLOAT_PATTERN = re.compile(r"-?\d+[.,]0+|-?\d\.\d+e\+\d\d")  # 2.0 or 1.200000e+01.


def apply_annotations(dataset: ImageSet, table: pd.DataFrame) -> ImageSet:
    """Return the dataset with the labels, split, object IDs and metadata that `table` has.

    Notes name the column that gave each. A metadata column replaces one of the same name.

    Args:
        dataset: The samples.
        table: Strings, with one row for each sample. An empty string is a missing value.
    """
    label_name = find_label_column(table, has_labels=dataset.labels is not None)
    if label_name is not None:
        dataset = _apply_labels(dataset, table[label_name])
        table = table.drop(columns=label_name)

    split_name = _find_split_column(table)
    if split_name is not None:
        dataset = _apply_split(dataset, table[split_name])
    object_name = _find_column(table, OBJECT_ID_NAMES)
    if object_name is not None:
        object_ids = encode_object_ids(_clear_missing_cells(table[object_name]).tolist())
        note = f"Object IDs: column {object_name!r}."
        dataset = replace(dataset, object_id=object_ids).add_notes([note])

    columns = dataset.get_columns() | {
        name: np.array(column.tolist(), dtype=StringDType()) for name, column in table.items()
    }
    return replace(
        dataset,
        columns=np.column_stack(list(columns.values())) if columns else None,
        column_names=list(columns),
    )


def _find_column(table: pd.DataFrame, expected_names: tuple[str, ...]) -> str | None:
    """Return the column with the earliest of `expected_names`.

    Raises:
        InputError: Two columns have that name and different values.
    """
    base_names = {name: normalize_column_name(re.sub(r" \(\d+\)$", "", name)) for name in table}
    for expected_name in expected_names:
        names = [name for name in table if base_names[name] == expected_name]
        for other_name in names[1:]:
            if not table[other_name].equals(table[names[0]]):
                raise InputError(
                    f"The table has two {expected_name!r} columns that disagree, {names[0]!r} and "
                    f"{other_name!r}; rename or remove one."
                )
        if names:
            return names[0]
    return None


def find_label_column(table: pd.DataFrame, *, has_labels: bool) -> str | None:
    """Return the column that gives the classes of a dataset that may already have labels."""
    name = _find_column(table, PRIMARY_LABEL_NAMES)
    if name is not None or has_labels:
        return name
    name = _find_column(table, SECONDARY_LABEL_NAMES)
    # The target of a regression has mostly distinct values.
    return name if name is not None and not _is_continuous(table[name]) else None


def _is_continuous(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce").dropna()
    return numbers.nunique() > max(len(numbers) / 4, 10)


def _apply_labels(dataset: ImageSet, column: pd.Series) -> ImageSet:
    cells = _clear_missing_cells(column.map(lambda cell: " ".join(cell.split())))
    unlabeled_count = int((cells == "").sum())
    missing_text = f" ({unlabeled_count:,} samples have none)" if unlabeled_count else ""
    dataset = dataset.add_notes([f"Labels: column {column.name!r}{missing_text}."])
    return dataset.replace_labels(_shorten_floats(cells).to_numpy(object))


def _shorten_floats(cells: pd.Series) -> pd.Series:
    """Write "2.0" as "2" if all labels have that form, as in a float column of pandas or NumPy."""
    names = set(cells) - {""}
    if not all(map(_INTEGRAL_FLOAT_PATTERN.fullmatch, names)):
        return cells
    short_names = {name: f"{float(name.replace(',', '.')):.15g}" for name in names}
    if len(set(short_names.values())) < len(names):
        return cells
    return cells.map(short_names | {"": ""})


def _find_split_column(table: pd.DataFrame) -> str | None:
    """Return the column named as a split, or else the only one that holds "train" and "test"."""
    named_column = _find_column(table, (SPLIT_NAME, "is test", "is train"))
    if named_column is not None:
        return named_column
    names = []
    for name, column in table.items():
        values = set(column.unique()).difference(MISSING_CELLS)
        if len(values) > 1 and all(map(is_split_name, values)):
            names.append(name)
    return names[0] if len(names) == 1 else None


def _apply_split(dataset: ImageSet, column: pd.Series) -> ImageSet:
    cells = _clear_missing_cells(column).str.normalize("NFKC").str.lower().str.rstrip(".")
    if normalize_column_name(column.name) == "is train":
        cells = cells.replace({"1": "train", "true": "train", "0": "test", "false": "test"})
    split = cells.to_numpy(str)
    if dataset.split is not None:
        split = np.where(split == "", dataset.split.astype(str), split)

    try:
        split = encode_split(split)
    except InputError as error:
        # The split is kept as text, so that only a method that needs it fails.
        warning = f"A classifier cannot use column {column.name!r} as the split. {error}"
        return replace(dataset, split=split).add_notes(warnings=[warning])
    counts = f"{np.sum(split == 0):,} training and {np.sum(split == 1):,} test samples"
    return replace(dataset, split=split).add_notes([f"Split: column {column.name!r} ({counts})."])


def _clear_missing_cells(column: pd.Series) -> pd.Series:
    return column.mask(column.isin(MISSING_CELLS), "")
