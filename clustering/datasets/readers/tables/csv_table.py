"""Parsing CSV files as Excel, R, pandas and NumPy write them, given their detected layout."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import pandas as pd

from clustering.datasets.readers.tables.column_roles import UNNAMED_COLUMN, find_role_by_name
from clustering.datasets.readers.tables.csv_layout import ENCODING, Layout, detect_layout
from clustering.exceptions import InputError


@dataclass(frozen=True)
class CsvFile:
    """A CSV file, whose tables have unique column names and are indexed by line number.

    Empty rows and columns are omitted.
    """

    content: bytes
    name: str
    layout: Layout

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> Self:
        """Detect the layout of `content`. `name` is the file's name in error messages."""
        with _report_parser_errors(name):
            return cls(content, name, detect_layout(content, name))

    def read_typed_table(self, *, has_header: bool) -> pd.DataFrame:
        """Parse the table, inferring the dtype of each column that has no role by name.

        Empty cells are NaN.
        """
        names = self._make_column_names(has_header=has_header)
        dtypes = {name: str for name in names if find_role_by_name(name)}
        return self._read_table(has_header=has_header, dtype=dtypes)

    def read_text_table(
        self, *, has_header: bool, column_names: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Parse all columns, or only `column_names`, as `normalize_text` returns them."""
        table = self._read_table(has_header=has_header, dtype=str, column_names=column_names)
        return normalize_text(table)

    def _read_table(
        self,
        *,
        has_header: bool,
        dtype: type | Mapping[str, type],
        column_names: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        names = self._make_column_names(has_header=has_header)
        skipped_line_count = self.layout.first_line_index + int(has_header)
        with _report_parser_errors(self.name):
            table = pd.read_csv(
                io.BytesIO(self.content),
                dtype=dtype,
                encoding=ENCODING,
                sep=r"\s+" if self.layout.delimiter == " " else self.layout.delimiter,
                header=None,
                names=names,
                usecols=column_names,
                index_col=False,
                skiprows=skipped_line_count,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        table.index += skipped_line_count + 1
        table = table.dropna(how="all").dropna(how="all", axis="columns")
        self._validate_quotes(table, names)
        if has_header and table.columns.isin(names[len(self.layout.rows[0]) :]).any():
            raise InputError(
                f"{self.name} has rows with more cells than its header; "
                "name every column, and write decimals with a point."
            )
        return table

    def _make_column_names(self, *, has_header: bool) -> list[str]:
        """Return a name for each column, appending " (2)", " (3)" and so on to repeated ones."""
        column_count = max(len(row) for row in self.layout.rows)
        if not has_header:
            return [f"column {index + 1}" for index in range(column_count)]
        header = self.layout.rows[0]
        names: dict[str, None] = {}
        for cell in [*header, *[""] * (column_count - len(header))]:
            base_name = " ".join(unicodedata.normalize("NFC", cell).split()) or UNNAMED_COLUMN
            name, occurrence = base_name, 1
            while name in names:
                occurrence += 1
                name = f"{base_name} ({occurrence})"
            names[name] = None
        return list(names)

    def _validate_quotes(self, table: pd.DataFrame, names: list[str]) -> None:
        """Reject a multi-line cell that consists of table rows, which a stray quote produces."""
        if b'"' not in self.content:
            return
        column_count = len(self.layout.rows[0])
        for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
            for line_number, cell in column[column.astype(str).str.contains("\n")].items():
                if _contains_rows(cell, self.layout.delimiter, names.index(name), column_count):
                    raise InputError(
                        f"Line {line_number} of {self.name} opens a quote in column {name!r} that "
                        "encloses the following rows; close the quote or remove it."
                    )


def normalize_text(table: pd.DataFrame) -> pd.DataFrame:
    """Return the cells as stripped strings in Unicode form NFC, with "" for an empty cell."""
    return table.fillna("").map(lambda cell: unicodedata.normalize("NFC", cell.strip()))


def _contains_rows(cell: str, delimiter: str, column_index: int, column_count: int) -> bool:
    """Return whether the lines of `cell` would be complete rows if it were not quoted."""
    first_count, *inner_counts, last_count = (line.count(delimiter) for line in cell.split("\n"))
    return (
        delimiter != " "
        and column_count > 1
        and last_count >= column_index
        and all(count >= column_count - 1 for count in inner_counts)
        and (bool(inner_counts) or first_count + last_count == column_count - 1)
    )


@contextmanager
def _report_parser_errors(file_name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{file_name} is not UTF-8 text; save it again as 'CSV UTF-8'.") from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("C error:")[-1].strip()
        raise InputError(
            f"{file_name} is not a regular table ({cause}); "
            "give every row the same columns, and close every quote."
        ) from None
