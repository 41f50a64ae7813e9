"""Labels for some of a dataset's samples, from a CSV file or a mapping. Every item must match."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustering.datasets.image_set import ImageSet
from clustering.datasets.readers.tables.annotations import apply_annotations, find_label_column
from clustering.datasets.readers.tables.column_roles import (
    MISSING_CELLS,
    PRIMARY_LABEL_NAMES,
    find_role_by_name,
    is_row_index_name,
    normalize_column_name,
)
from clustering.datasets.readers.tables.csv_layout import is_number
from clustering.datasets.readers.tables.csv_table import CsvFile, normalize_text
from clustering.datasets.readers.tables.join_keys import (
    SampleIndex,
    UnmatchedKeyError,
    find_join_key,
)
from clustering.exceptions import InputError

ITEM_COLUMN = "item"
_PATH_PATTERN = re.compile(r"[\\/]|\.\w+$")


class ItemLabels(NamedTuple):
    """The label of each labeled sample, by sample index, and warnings about probable typos."""

    labels: dict[int, str]
    warnings: list[str]


def read_item_labels(path: Path, dataset: ImageSet) -> ItemLabels:
    """Read a file with the columns `item` and `label`. A row without a label is ignored.

    Raises:
        InputError: The file is unreadable or has no labels, an item matches no single sample, or
            an item has two labels.
    """
    try:
        csv_file = CsvFile.from_bytes(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}).") from None
    sample_index = _build_sample_index(dataset)
    first_row = csv_file.layout.rows[0]
    table = csv_file.read_text_table(has_header=_detect_header(first_row, sample_index))
    if len(first_row) > 2:
        table = table[[name for name in table if not is_row_index_name(name)]]

    # The table omits a column whose cells are all empty.
    label_name = find_label_column(table, has_labels=False)
    has_label_header = any(normalize_column_name(cell) in PRIMARY_LABEL_NAMES for cell in first_row)
    if len(table.columns) < 2 or (has_label_header and label_name is None):
        raise InputError(f"{path.name} has no labels; fill in its columns item and label.")
    item_name = _find_item_column(table, label_name, sample_index, path.name)
    if label_name is None:
        if len(table.columns) > 2:
            raise InputError(
                f"{path.name} has the columns {', '.join(table)}; name one of them label."
            )
        [label_name] = table.columns.drop(item_name)
    locations = [f"line {line_number} of {path.name}" for line_number in table.index]
    rows = zip(locations, table[item_name], table[label_name], strict=True)
    return _match_items(rows, dataset, sample_index, path.name)


def convert_item_labels(labels: Mapping[Any, Any], dataset: ImageSet) -> ItemLabels:
    """Apply the rules of `read_item_labels` to a mapping or a pandas Series from item to label."""
    cells = [["" if pd.isna(value) else str(value) for value in row] for row in labels.items()]
    table = normalize_text(pd.DataFrame(cells, columns=[ITEM_COLUMN, "label"]))
    rows = (("labels", item, label) for item, label in table.itertuples(index=False))
    return _match_items(rows, dataset, _build_sample_index(dataset), "labels")


def _build_sample_index(dataset: ImageSet) -> SampleIndex:
    names = [str(name) for name in dataset.names]
    return SampleIndex(names, is_positional=dataset.names.dtype.kind in "iu")


def _detect_header(first_row: list[str], sample_index: SampleIndex) -> bool:
    """Return False if the row names an item, even an unknown one, which must cause an error."""
    if not first_row[0] or any(map(find_role_by_name, first_row)):
        return True
    return not any(
        is_number(cell) or _PATH_PATTERN.search(cell) or sample_index.find_samples(cell)
        for cell in first_row
    )


def _find_item_column(
    table: pd.DataFrame, label_name: str | None, sample_index: SampleIndex, file_name: str
) -> str:
    names = [name for name in table if name != label_name]
    for name in names:
        if normalize_column_name(name) == ITEM_COLUMN:
            return name
    # In two columns of numbers, both may match the samples.
    if len(table.columns) == 2 and any(map(sample_index.find_samples, table[names[0]])):
        return names[0]
    try:
        return str(find_join_key(table[names], sample_index, {}, file_name).column.name)
    except UnmatchedKeyError:
        return names[0]  # The error for its first cell is more specific.


def _match_items(
    rows: Iterable[tuple[str, str, str]], dataset: ImageSet, sample_index: SampleIndex, source: str
) -> ItemLabels:
    """Match `rows`, each of which has a location for error messages, an item and a label."""
    cells = np.full(len(dataset), "", dtype=object)
    for location, item, cell in rows:
        label = " ".join(cell.split())
        if label in MISSING_CELLS:
            continue
        index = _find_sample(item, sample_index, location)
        if cells[index] not in ("", label):
            raise InputError(
                f"The item '{item}' has two labels, '{cells[index]}' and '{label}' ({location}); "
                "remove one."
            )
        cells[index] = label

    # This applies the rules of a dataset's own labels, such as that 2.0 is 2 and -1 is no label.
    unlabeled_dataset = replace(dataset, labels=None, class_names=[], notes=[], warnings=[])
    labeled_dataset = apply_annotations(unlabeled_dataset, pd.DataFrame({"label": cells}))
    labeled_indices = np.flatnonzero(cells != "").tolist()
    names = {index: labeled_dataset.get_class_name(index) for index in labeled_indices}
    labels = {index: name for index, name in names.items() if name}
    if not labels:
        raise InputError(f"No item in {source} has a label; give at least one.")
    return ItemLabels(labels, labeled_dataset.warnings)


def _find_sample(item: str, sample_index: SampleIndex, location: str) -> int:
    names = sample_index.names
    candidates = sample_index.find_samples(item)
    if not candidates:
        raise InputError(
            f"The item '{item}' ({location}) is not in this run, "
            f"whose items have names such as '{names[0]}'."
        )
    if len(candidates) > 1:
        raise InputError(
            f"The item '{item}' ({location}) matches both '{names[candidates[0]]}' and "
            f"'{names[candidates[1]]}'; use the full path."
        )
    return candidates[0]
