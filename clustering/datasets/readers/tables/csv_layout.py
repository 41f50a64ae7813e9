"""Detecting the delimiter, title and header of a CSV file from its first lines."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from clustering.datasets.readers.tables.column_roles import MISSING_CELLS, find_role_by_name
from clustering.exceptions import InputError

ENCODING = "utf-8-sig"
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|[+-]?inf", re.IGNORECASE)
_PREVIEW_LINE_COUNT = 50  # The lines from which the layout is detected.
# In order of preference. The comma is last, since it may also be a decimal separator.
_DELIMITERS = ("\t", ";", "|", ",")

# A header of numbers, such as wavelengths. With fewer columns, a sample could resemble it.
_MIN_NUMERIC_HEADER_LENGTH = 3
_MIN_EVENLY_SPACED_HEADER_LENGTH = 5
_MIN_MONOTONIC_HEADER_LENGTH = 10
_MIN_RANGE_ROW_COUNT = 5  # The rows from which the range of a column can be estimated.


class Layout(NamedTuple):
    """The layout of a CSV file.

    Attributes:
        delimiter: The character between cells. A space stands for any run of whitespace.
        first_line_index: The index of the table's first line, after any title and empty lines.
        rows: The stripped cells of the table's non-empty rows within the preview.
    """

    delimiter: str
    first_line_index: int
    rows: list[list[str]]


def detect_layout(content: bytes, file_name: str) -> Layout:
    """Return the layout of the table in `content`."""
    with io.TextIOWrapper(io.BytesIO(content), encoding=ENCODING) as file:
        # numpy.savetxt writes its header as a comment.
        lines = [line.removeprefix("# ") for line in islice(file, _PREVIEW_LINE_COUNT)]
    delimiter = _detect_delimiter(lines)

    rows_by_index = _split_lines(lines, delimiter)
    rows = list(rows_by_index.values())
    if not rows:
        raise InputError(f"{file_name} is empty; provide one row for each sample.")

    start = 0
    while start + 1 < len(rows) and _is_title(rows[start], rows[start + 1 :]):
        start += 1
    if start > 0 and delimiter == "," and all(is_number(",".join(row)) for row in rows[start:]):
        start -= 1  # The last title may be the header of one column with decimal commas.
    first_row, *other_rows = rows[start:]
    if _may_have_row_names(lines[-1]) and _omits_row_name_column(first_row, other_rows):
        first_row = ["", *first_row]
    return Layout(delimiter, list(rows_by_index)[start], [first_row, *other_rows])


def detect_header(layout: Layout) -> bool:
    """Return whether the first row of a table of numbers is a header."""
    row, *following_rows = layout.rows
    if not following_rows:
        return True
    names = [cell for cell in row if cell]
    if len(names) > 1 and names == [str(index) for index in range(len(names))]:
        # pandas' default names. Among non-negative integers, they are more likely a sample.
        has_index = not row[0]
        cells = (cell for cells in following_rows for cell in cells if cell)
        return has_index or not all(cell.isdigit() for cell in cells)

    for index, name in enumerate(row):
        column = [cells[index] for cells in following_rows if index < len(cells)]
        if name in MISSING_CELLS or is_number(name) or name in column:
            continue
        if find_role_by_name(name) or _is_mostly_numeric(column) or _is_bracketed(name, column):
            return True
    return _is_numeric_header(row, following_rows)


def is_number(cell: str) -> bool:
    """Return whether the cell is a number, with a decimal point or a decimal comma."""
    return _NUMBER_PATTERN.fullmatch(cell) is not None


def _split_lines(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """Return the stripped cells of each non-empty row, by row index."""
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in cells] for cells in reader)
    return {index: row for index, row in enumerate(rows) if any(row)}


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that gives the most rows of equal length."""
    row_counts = {delimiter: _count_regular_rows(lines, delimiter) for delimiter in _DELIMITERS}
    if any(row_counts.values()):
        return max(row_counts, key=row_counts.__getitem__)
    return " " if _count_regular_rows(lines, " ") else ","


def _count_regular_rows(lines: list[str], delimiter: str) -> int:
    """Count the rows that have the most common length, or return 0 if that length is 1."""
    rows = list(_split_lines(lines, delimiter).values())
    length_counts = Counter(len(row) for row in reversed(rows))  # A title loses a tie.
    if not length_counts:
        return 0
    [(length, row_count)] = length_counts.most_common(1)
    has_row_name_header = _may_have_row_names(lines[-1]) and _omits_row_name_column(
        rows[0], rows[1:]
    )
    return row_count + int(has_row_name_header) if length > 1 else 0


def _may_have_row_names(line: str) -> bool:
    """Return whether an extra cell in `line` is a row name, and not half of a decimal comma."""
    return line.startswith('"') or re.search(r"\d\.\d", line) is not None


def _omits_row_name_column(header: list[str], rows: list[list[str]]) -> bool:
    """Detect the header of R's write.table, which has no cell above the row names."""
    has_extra_cell = all(len(row) == len(header) + 1 for row in rows)
    has_unique_names = len({row[0] for row in rows}) == len(rows)
    return has_extra_cell and has_unique_names and any(row[-1] for row in rows)


def _is_title(row: list[str], following_rows: list[list[str]]) -> bool:
    """Detect a text row that is narrower than the table, and has one cell or precedes text."""
    if not row[0] or is_number(row[0]):
        return False
    cell_count = _count_filled_cells(row)
    table_width = np.median([_count_filled_cells(other_row) for other_row in following_rows])
    if cell_count >= table_width:
        return False
    return cell_count == 1 or not any(is_number(cell) for cell in following_rows[0])


def _is_mostly_numeric(column: list[str]) -> bool:
    return 2 * sum(map(is_number, column)) >= max(_count_filled_cells(column), 1)


def _is_bracketed(name: str, column: list[str]) -> bool:
    """Detect a plain name above lists, such as "[0.1, 0.2]"."""
    brackets = ("]", ")", "}")
    return not name.endswith(brackets) and all(cell.endswith(brackets) for cell in column)


def _is_numeric_header(row: list[str], following_rows: list[list[str]]) -> bool:
    """Detect monotonic numbers, such as wavelengths or years, that differ from the rows below."""
    indices = [
        index
        for index, cell in enumerate(row)
        if is_number(cell)
        and all(index < len(cells) and is_number(cells[index]) for cells in following_rows)
    ]
    if len(indices) < _MIN_NUMERIC_HEADER_LENGTH:
        return False
    cells = [[cells[index] for index in indices] for cells in (row, *following_rows)]
    values = np.strings.replace(cells, ",", ".").astype(float)
    if not np.isfinite(values).all():
        return False

    steps = np.diff(values, axis=1)
    is_monotonic = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    is_evenly_spaced = is_monotonic & np.isclose(steps, steps[:, :1], rtol=0.01, atol=0).all(axis=1)
    if not is_monotonic[0]:
        return False

    header, samples = values[0], values[1:]
    is_far = np.abs(header - samples.mean(axis=0)) > 2 * np.ptp(samples, axis=0)
    is_outlier = len(samples) >= _MIN_RANGE_ROW_COUNT and is_far.all() and np.ptp(samples) > 0
    is_long = len(header) >= _MIN_EVENLY_SPACED_HEADER_LENGTH
    if is_evenly_spaced[0] and not is_evenly_spaced[1:].any():
        is_only_integer_row = all(map(str.isdigit, cells[0])) and (samples % 1).any(axis=1).all()
        return bool(is_long or is_outlier or is_only_integer_row)
    is_only_monotonic_row = len(header) >= _MIN_MONOTONIC_HEADER_LENGTH and is_monotonic.sum() == 1
    return bool(is_only_monotonic_row or (is_long and is_outlier))


def _count_filled_cells(row: list[str]) -> int:
    return len(row) - row.count("")
