"""Joining CSV files of labels and metadata to a dataset."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustering.datasets.image_set import ImageSet
from clustering.datasets.readers.tables.annotations import apply_annotations, find_label_column
from clustering.datasets.readers.tables.column_roles import find_role_by_name, is_row_index_name
from clustering.datasets.readers.tables.csv_table import CsvFile
from clustering.datasets.readers.tables.join_keys import (
    JoinKey,
    SampleIndex,
    find_join_key,
    validate_coverage,
)
from clustering.exceptions import InputError


class MetadataFile(NamedTuple):
    """A CSV file with one row for each sample.

    Attributes:
        content: The file's bytes.
        name: Its name in notes and error messages.
        directory: The prefix of the sample names that it applies to, such as "train/". If no name
            has that prefix, it applies to all samples.
    """

    content: bytes
    name: str
    directory: str = ""


class _Join(NamedTuple):
    """A file's rows without the key, indexed by sample, and whether each row matched a sample."""

    rows: pd.DataFrame
    note: str
    is_complete: bool


def attach_metadata(dataset: ImageSet, files: Sequence[MetadataFile]) -> ImageSet:
    """Return the dataset with the labels, split, object IDs and metadata of the CSV files.

    Samples without a row get empty strings.

    Raises:
        InputError: A file has no unambiguous key, or two rows disagree on a sample.
    """
    columns: dict[str, np.ndarray] = {}
    for file in files:
        rows, note, is_complete = _join_file(dataset, file)
        dataset = dataset.add_notes([note]) if is_complete else dataset.add_notes(warnings=[note])
        previous_names = {name.casefold(): name for name in columns}
        for name, column in rows.items():
            merged_name = previous_names.get(name.casefold(), name)
            cells = columns.setdefault(merged_name, np.full(len(dataset), "", dtype=object))
            _merge_column(cells, column[column != ""], dataset, file.name)
    table = pd.DataFrame(columns, index=range(len(dataset)))
    if find_label_column(table, has_labels=dataset.labels is not None) is None:
        note = "No column of the table gives labels; such a column is named 'label'."
        if dataset.labels is None:
            dataset = dataset.add_notes(warnings=[note])
        else:
            dataset = dataset.add_notes([f"{note} The classes are unchanged."])
    return apply_annotations(dataset, table)


def _join_file(dataset: ImageSet, file: MetadataFile) -> _Join:
    names = [str(name) for name in dataset.names]
    indices = [index for index, name in enumerate(names) if name.startswith(file.directory)]
    indices = indices or list(range(len(names)))
    sample_index = SampleIndex(
        [names[index].removeprefix(file.directory) for index in indices],
        is_positional=dataset.names.dtype.kind in "iu",
    )
    csv_file = CsvFile.from_bytes(file.content, file.name)
    has_header = detect_keyed_header(csv_file, sample_index)
    table = csv_file.read_text_table(has_header=has_header)
    key = find_join_key(table, sample_index, _find_identifiers(dataset), file.name)
    validate_coverage(key, file.name)

    table = table[[name for name in table if name != key.column.name]]
    table = table[[name for name in table if not _is_row_index(table[name])]]
    if not has_header and len(table.columns) == 1:
        table.columns = ["label"]
    rows = _select_rows(table, key, file.name)
    rows.index = np.array(indices)[rows.index]
    note = _describe_join(key, file.name, has_header=has_header)
    return _Join(rows, note, is_complete=all(key.matches))


def detect_keyed_header(file: CsvFile, sample_index: SampleIndex) -> bool:
    """Return False if the first row identifies a sample, in a column in which the others do."""
    first_row, *other_rows = file.layout.rows
    if not first_row[0] or any(map(find_role_by_name, first_row)):
        return True
    for index, cell in enumerate(first_row):
        column = [row[index] for row in other_rows if index < len(row)]
        is_key = cell not in column and any(map(sample_index.find_samples, column))
        if is_key and sample_index.find_samples(cell):
            return False
    return True


def _find_identifiers(dataset: ImageSet) -> dict[str, list[str]]:
    """Return the dataset's metadata columns that have a different value for each sample."""
    columns = {name: column.tolist() for name, column in dataset.get_columns().items()}
    return {name: cells for name, cells in columns.items() if len(set(cells)) == len(cells)}


def _is_row_index(column: pd.Series) -> bool:
    return is_row_index_name(column.name) and column.is_unique and column.str.isdigit().all()


def _select_rows(table: pd.DataFrame, key: JoinKey, file_name: str) -> pd.DataFrame:
    """Return the row of each matched sample, indexed by its index in `key.sample_index`."""
    names = key.sample_index.names
    cells = table.to_numpy(object)
    row_indices_by_sample: dict[int, int] = {}
    for row_index, candidates in enumerate(key.matches):
        if not candidates:
            continue
        if len(candidates) > 1:
            raise InputError(
                f"Line {table.index[row_index]} of {file_name} matches both "
                f"'{names[candidates[0]]}' and '{names[candidates[1]]}'; use the full path."
            )
        first_row_index = row_indices_by_sample.setdefault(candidates[0], row_index)
        if first_row_index != row_index and (cells[first_row_index] != cells[row_index]).any():
            raise InputError(
                f"Line {table.index[row_index]} of {file_name} and line "
                f"{table.index[first_row_index]} disagree on '{names[candidates[0]]}' "
                f"(key column {key.column.name!r}); remove one."
            )
    return table.iloc[list(row_indices_by_sample.values())].set_axis(list(row_indices_by_sample))


def _merge_column(cells: np.ndarray, column: pd.Series, dataset: ImageSet, file_name: str) -> None:
    """Copy `column`, which is indexed by sample, into `cells`, unless they disagree."""
    previous_cells, new_cells = cells[column.index], column.to_numpy(object)
    conflicting_indices = column.index[(previous_cells != "") & (previous_cells != new_cells)]
    if len(conflicting_indices):
        raise InputError(
            f"{file_name} and another table disagree on column {column.name!r} of "
            f"'{dataset.names[conflicting_indices[0]]}'; remove one, or select one as labels."
        )
    cells[column.index] = new_cells


def _describe_join(key: JoinKey, file_name: str, *, has_header: bool) -> str:
    # Notes enter the dataset's fingerprint, so rewording this prevents the reuse of runs.
    header_text = "" if has_header else " (no header)"
    note = (
        f"{file_name}{header_text} is joined on {key.column.name!r}, and has a row for "
        f"{len(key.get_matched_samples()):,} of the {len(key.sample_index.names):,} samples"
    )
    unmatched_row_count = key.matches.count([])
    if unmatched_row_count:
        note += f"; {unmatched_row_count:,} rows match no sample"
    return f"{note}."
