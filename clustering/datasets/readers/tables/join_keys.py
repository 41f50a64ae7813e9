"""Finding the column of a table that identifies the samples. A join is exact or refused."""

import re
import unicodedata
from collections import defaultdict
from enum import IntEnum
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustering.datasets.readers.tables.column_roles import (
    Role,
    find_role_by_name,
    is_row_index_name,
)
from clustering.exceptions import InputError

_INTEGER_PATTERN = re.compile(r"(\d{1,18})(\.0+)?")
_LAST_NUMBER_PATTERN = re.compile(r"\d{1,18}(?=\D*$)")
_IMAGE_NAME_PATTERN = r".+\.(jpe?g|png|tiff?|bmp|gif|webp|heic|avif|pgm)"
# A column competes for the key if it identifies this fraction of the samples that the best does.
_MIN_RELATIVE_COVERAGE = 0.9


class UnmatchedKeyError(InputError):
    """No column of a table identifies the samples."""


class _Specificity(IntEnum):
    """How unlikely a match is to be a coincidence."""

    NUMBER = 0
    STEM = 1
    NAME = 2


class SampleIndex:
    """Looks up samples by path, ignoring case, Unicode normal form and the type of separator.

    Attributes:
        names: Each sample's path or identifier.
        is_positional: Whether the names are indices into an array.
    """

    def __init__(self, names: list[str], *, is_positional: bool = False) -> None:
        self.names = names
        self.is_positional = is_positional
        self._exact_names = {name: index for index, name in enumerate(names)}
        self._full_paths: dict[str, list[int]] = defaultdict(list)
        self._path_suffixes: dict[str, list[int]] = defaultdict(list)
        self._numbers: dict[int, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            path = _normalize_path(name)
            stem_path = _remove_extension(path)
            self._full_paths[path].append(index)
            for suffix in {*_list_path_suffixes(path), *_list_path_suffixes(stem_path)}:
                self._path_suffixes[suffix].append(index)
            if match := _INTEGER_PATTERN.fullmatch(stem_path.rpartition("/")[2]):
                self._numbers[int(match[1])].append(index)

    @property
    def has_consecutive_numbers(self) -> bool:
        """Whether the samples are numbered so densely that any counter would match them."""
        numbers = self._numbers
        return bool(numbers) and max(numbers) - min(numbers) < 2 * len(numbers)

    def find_samples(self, query: str) -> list[int]:
        """Return the indices of the samples that match `query` most specifically."""
        if query in self._exact_names:
            return [self._exact_names[query]]
        path = _normalize_path(query)
        if path in self._full_paths:
            return self._full_paths[path]
        if path in self._path_suffixes:
            return self._path_suffixes[path]
        if match := _INTEGER_PATTERN.fullmatch(path):  # A spreadsheet writes 007 as 7.
            return self._numbers.get(int(match[1]), [])
        if self.is_positional:
            return []
        # The query may be longer than the sample's name, as an absolute path is.
        for suffix in _list_path_suffixes(path)[1:]:
            if suffix in self._full_paths:
                return self._full_paths[suffix]
        return []


class JoinKey(NamedTuple):
    """A column whose cells identify samples.

    Attributes:
        column: The cells, indexed by line number.
        sample_index: The names that the cells refer to.
        matches: For each cell, the indices of the samples that it could refer to.
    """

    column: pd.Series
    sample_index: SampleIndex
    matches: list[list[int]]

    def get_matched_samples(self) -> set[int]:
        """Return the indices of the samples that any cell refers to."""
        return {index for candidates in self.matches for index in candidates}

    def get_unmatched_cells(self) -> pd.Series:
        """Return the filled cells that refer to no sample."""
        is_unmatched = np.array([not candidates for candidates in self.matches], dtype=bool)
        return self.column[is_unmatched & (self.column != "")]


def find_join_key(
    table: pd.DataFrame,
    sample_index: SampleIndex,
    identifiers: dict[str, list[str]],
    file_name: str,
) -> JoinKey:
    """Return the column of `table` that identifies the samples.

    Args:
        table: Strings, indexed by line number.
        sample_index: The names of the samples.
        identifiers: The dataset's own columns of unique values, by name, which a key may match
            instead of the sample names.
        file_name: The table's name in error messages.

    Raises:
        InputError: No column matches, or two match equally well and disagree.
    """
    keys = [key for key in _list_candidate_keys(table, sample_index, identifiers) if _is_key(key)]
    if not keys:
        kind = "sample indices or identifiers" if sample_index.is_positional else "file names"
        raise UnmatchedKeyError(
            f"No column of {file_name} matches the {kind}; "
            f"add one with a header and values such as '{sample_index.names[0]}'."
        )

    key, *other_keys = _select_best_keys(keys)
    for other_key in other_keys:
        _validate_agreement(key, other_key, file_name)
    if not sample_index.is_positional and _get_first_count(key.column) is not None:
        _validate_no_unmatched_file_column(table, key, file_name)
    return key


def validate_coverage(key: JoinKey, file_name: str) -> None:
    """Reject a key whose unmatched rows suggest that the matched ones are wrong or incomplete."""
    unmatched_cells = key.get_unmatched_cells()
    if unmatched_cells.empty:
        return
    sample_index = key.sample_index
    matched_samples = key.get_matched_samples()
    unmatched_names = [
        name for index, name in enumerate(sample_index.names) if index not in matched_samples
    ]
    names_by_signature = {_make_signature(name): name for name in unmatched_names}
    names_by_signature.pop("", None)
    similar_cells = unmatched_cells[unmatched_cells.map(_make_signature).isin(names_by_signature)]
    is_counter_match = (
        _get_specificity(key) == _Specificity.NUMBER and sample_index.has_consecutive_numbers
    )

    if not similar_cells.empty:
        unmatched_cells = similar_cells
        similar_name = names_by_signature[_make_signature(similar_cells.iloc[0])]
        advice = f"'{similar_name}' has no row, so correct the spelling"
    elif sample_index.is_positional:
        advice = f"number the rows from 0 to {len(sample_index.names) - 1}"
    elif unmatched_names and (is_counter_match or _is_off_by_one(key)):
        advice = f"'{unmatched_names[0]}' has no row, so check that the numbering is not shifted"
    elif len(matched_samples) < min(len(unmatched_cells), len(unmatched_names)):
        advice = f"only {len(matched_samples):,} samples have a row, so check the table"
    else:
        return
    raise InputError(
        f"On line {unmatched_cells.index[0]} of {file_name}, {unmatched_cells.iloc[0]!r} in the "
        f"key column {key.column.name!r} matches no sample; {advice}."
    )


def _list_candidate_keys(
    table: pd.DataFrame, sample_index: SampleIndex, identifiers: dict[str, list[str]]
) -> list[JoinKey]:
    """Match the identifier columns that both tables have, or else all pairs of columns."""
    indices = {name: SampleIndex(cells) for name, cells in identifiers.items()}
    # Two tables may have unrelated row indices, so those do not count as a shared column.
    shared_names = [name for name in table if name in indices and not is_row_index_name(name)]
    if shared_names:
        return [_match_column(table[name], indices[name]) for name in shared_names]

    keys = []
    for name, column in table.items():
        if not _can_be_key(column, sample_index):
            continue
        targets = [indices[name]] if name in indices else [sample_index, *indices.values()]
        column_keys = [_match_column(column, target) for target in targets]
        keys += [key for key in column_keys if all(key.matches)] or column_keys
    return keys


def _is_key(key: JoinKey) -> bool:
    """Exclude columns without a match, and repeated numbers, such as those of a plate."""
    if not any(key.matches):
        return False
    cells = key.column[key.column != ""]
    return _get_specificity(key) > _Specificity.NUMBER or 2 * cells.nunique() >= len(cells)


def _match_column(column: pd.Series, sample_index: SampleIndex) -> JoinKey:
    matches = {cell: sample_index.find_samples(cell) for cell in column.unique().tolist()}
    return JoinKey(column, sample_index, [matches[cell] for cell in column.tolist()])


def _can_be_key(column: pd.Series, sample_index: SampleIndex) -> bool:
    if find_role_by_name(column.name) in (Role.LABEL, Role.SPLIT):
        return False
    # The order of a table's rows says nothing about files, even if their names are numbers.
    is_row_number = is_row_index_name(column.name) and _get_first_count(column) in (0, 1)
    return sample_index.is_positional or not is_row_number


def _get_first_count(column: pd.Series) -> int | None:
    """Return the first value of a column that counts up by one, or None for any other column."""
    if not column.str.fullmatch(r"\d{1,18}").all():
        return None
    numbers = column.astype(np.int64)
    return int(numbers.iloc[0]) if (np.diff(numbers) == 1).all() else None


def _get_specificity(key: JoinKey) -> _Specificity:
    cell, candidates = next(pair for pair in zip(key.column, key.matches, strict=True) if pair[1])
    if _INTEGER_PATTERN.fullmatch(cell):
        return _Specificity.NUMBER
    base_name = _normalize_path(key.sample_index.names[candidates[0]]).rpartition("/")[2]
    return _Specificity.NAME if _normalize_path(cell).endswith(base_name) else _Specificity.STEM


def _select_best_keys(keys: list[JoinKey]) -> list[JoinKey]:
    """Return the most specific keys among those that identify the most rows, best first."""
    # A key is filled in most rows, unlike a column such as "duplicate_of".
    keys = [key for key in keys if (key.column != "").mean() > 0.5] or keys
    specificity = max(map(_get_specificity, keys))
    keys = [key for key in keys if _get_specificity(key) == specificity]
    counts = [len(key.get_matched_samples()) for key in keys]
    min_count = _MIN_RELATIVE_COVERAGE * max(counts) - 1
    keys = [key for key, count in zip(keys, counts, strict=True) if count >= min_count]

    # A counter that overruns the samples is a row number, as R's is beside indices from 0.
    if any(all(key.matches) for key in keys):
        keys = [key for key in keys if all(key.matches) or _get_first_count(key.column) is None]
    return sorted(keys, key=_make_sort_key)


def _make_sort_key(key: JoinKey) -> tuple[int, int, bool]:
    """Prefer the key with the fewest ambiguous cells, then the most matches, then a name."""
    ambiguous_count = sum(len(candidates) > 1 for candidates in key.matches)
    return ambiguous_count, -len(key.get_matched_samples()), is_row_index_name(key.column.name)


def _validate_agreement(key: JoinKey, other_key: JoinKey, file_name: str) -> None:
    for row_index, (first, second) in enumerate(zip(key.matches, other_key.matches, strict=True)):
        if not first or not second or not set(first).isdisjoint(second):
            continue
        if key.column.name == other_key.column.name:
            raise InputError(
                f"Column {key.column.name!r} of {file_name} matches the samples in two ways; "
                "give it the name of the dataset's identifier column that it refers to."
            )
        raise InputError(
            f"The columns {key.column.name!r} and {other_key.column.name!r} of {file_name} "
            f"both identify the samples, but line {key.column.index[row_index]} has "
            f"{key.column.iloc[row_index]!r} and {other_key.column.iloc[row_index]!r}; "
            "remove the column that is not the key."
        )


def _validate_no_unmatched_file_column(table: pd.DataFrame, key: JoinKey, file_name: str) -> None:
    """Reject a counter as the key if another column was evidently meant to name the files."""
    for name, column in table.items():
        if not column.str.fullmatch(_IMAGE_NAME_PATTERN, case=False).all():
            continue
        stems = column.map(lambda cell: _remove_extension(_normalize_path(cell).split("/")[-1]))
        if _match_column(stems, key.sample_index).matches != key.matches:
            raise InputError(
                f"Column {name!r} of {file_name} has file names such as {column.iloc[0]!r} that "
                f"match no sample, and {key.column.name!r} only counts the rows; "
                f"use names such as '{key.sample_index.names[0]}', or remove {name!r}."
            )


def _is_off_by_one(key: JoinKey) -> bool:
    """Return whether the cells would match all samples if their numbers were shifted by one."""
    cell_numbers = _list_last_numbers(key.column.tolist())
    name_numbers = _list_last_numbers(key.sample_index.names)
    return len(cell_numbers) == len(name_numbers) > 0 and any(
        np.array_equal(cell_numbers + offset, name_numbers) for offset in (-1, 1)
    )


def _list_last_numbers(names: list[str]) -> np.ndarray:
    matches = (_LAST_NUMBER_PATTERN.search(_remove_extension(name)) for name in names)
    return np.sort([int(match[0]) for match in matches if match])


def _make_signature(name: str) -> str:
    """Reduce a file name to what survives another extension, encoding or zero padding."""
    stem = _remove_extension(_normalize_path(name).rpartition("/")[2])
    if not stem.isascii() and not re.search("[a-z]", stem):
        return ""
    return re.sub(r"[^a-z0-9]|(?<!\d)0+(?=\d)", "", stem)


def _normalize_path(name: str) -> str:
    path = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return str(PurePosixPath(path)) if "/" in path else path


def _remove_extension(path: str) -> str:
    return re.sub(r"(?<=[^/])\.[^./]+$", "", path)


def _list_path_suffixes(path: str) -> list[str]:
    """Return, for the path a/b/c, the list ["a/b/c", "b/c", "c"]."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
