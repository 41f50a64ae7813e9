"""Parsing the columns of a table as numbers or as vectors."""

import re

import numpy as np
import pandas as pd

from clustering.datasets.readers.tables.column_roles import MISSING_CELLS
from clustering.datasets.readers.tables.csv_layout import is_number
from clustering.datasets.readers.tables.csv_table import CsvFile
from clustering.exceptions import InputError

# Also matches digit grouping, and a symbol such as $ or % on either side.
_NUMBER_LIKE_PATTERN = r"\W?[+-]?[.,]?\d[\d.,' ]*(e[+-]?\d+)? ?\W?"
# A date or a version, such as 02.01.2024, but not a number with digit grouping, such as 1.234.567.
_DOTTED_TEXT_PATTERN = re.compile(r"(?!\d{1,3}(\.\d{3})+$)\d+(\. ?\d+){2,}\.?")
_AMBIGUOUS_COMMA_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # Such as 1,234.
_AMBIGUOUS_POINT_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")  # Such as 1.234.

# What surrounds the components in the output of Python, NumPy, PyTorch, R and PostgreSQL.
_VECTOR_SYNTAX_PATTERN = re.compile(
    r"(np\.\w+|array|tensor|c)\(|\b(dtype|device)=[^,)]+|[\[\](){},;|]"
)
_COMPONENT_PATTERN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|inf)|nan|\.\.\.")
_MIN_UNBRACKETED_LENGTH = 5  # A shorter list may be a number with digit grouping.
_VECTOR_PREVIEW_COUNT = 9


def is_numeric_column(column: pd.Series) -> bool:
    """Return whether at least half of the filled cells look like numbers."""
    if column.dtype.kind in "iuf":
        return True
    text = _normalize_number_text(column.dropna())
    text = text[~text.isin([*MISSING_CELLS, "?", "-", "."])]
    is_number_like = text.str.fullmatch(_NUMBER_LIKE_PATTERN, case=False)
    is_dotted_text = text.map(_DOTTED_TEXT_PATTERN.fullmatch).notna()
    return bool((is_number_like & ~is_dotted_text).mean() >= 0.5)


def parse_numbers(column: pd.Series, file: CsvFile) -> np.ndarray:
    """Convert the column to float64, or raise InputError at its first invalid cell."""
    numbers = column if column.dtype.kind in "iuf" else _parse_number_text(column, file)
    values = numbers.to_numpy(np.float64)
    is_finite = np.isfinite(values)
    if not is_finite.all():
        line_number = column.index[~is_finite][0]
        cell = column[line_number]
        description = "no value (NaN)" if pd.isna(cell) else repr(str(cell))
        raise InputError(
            f"Line {line_number} of {file.name} has {description} in column {column.name!r}; "
            "write a plain number, without units or currency symbols, or remove the row."
        )
    return values


def validate_decimal_separators(file: CsvFile) -> None:
    """Reject decimal commas together with a point that could be a thousands separator."""
    cells = [cell for row in file.layout.rows for cell in row]
    ambiguous_cells = [cell for cell in cells if _AMBIGUOUS_POINT_PATTERN.fullmatch(cell)]
    if ambiguous_cells and any("," in cell and is_number(cell) for cell in cells):
        raise InputError(
            f"{file.name} has decimal commas, so the point of {ambiguous_cells[0]!r} could be a "
            "thousands separator; save the numbers with one decimal separator and no grouping."
        )


def is_vector_column(column: pd.Series) -> bool:
    """Return whether most of the first cells are lists of numbers, such as "[0.1, 0.2]"."""
    if column.dtype.kind in "biuf":
        return False
    cells = column.dropna().head(_VECTOR_PREVIEW_COUNT).astype(str)
    return 2 * sum(map(_is_vector, cells)) > len(cells)


def parse_vectors(column: pd.Series, file_name: str) -> np.ndarray:
    """Convert a column of equal-length lists to an array of shape (n_samples, length)."""
    vectors: list[np.ndarray] = []
    for line_number, cell in column.fillna("").items():
        try:
            vector = np.array(_split_components(cell), dtype=np.float64)
        except ValueError:
            vector = np.array([])
        if len(vector) == 0 or not np.isfinite(vector).all():
            problem = "is abbreviated by '...'" if "..." in cell else "is not a list of numbers"
        elif vectors and len(vector) != len(vectors[0]):
            problem = f"has {len(vector):,} components instead of {len(vectors[0]):,}"
        else:
            vectors.append(vector)
            continue
        raise InputError(
            f"On line {line_number} of {file_name}, column {column.name!r} {problem}; "
            "expand it into one column for each component, or remove it."
        )
    return np.array(vectors)


def _is_vector(cell: str) -> bool:
    components = _split_components(cell)
    min_length = 2 if cell.rstrip().endswith(("]", ")", "}")) else _MIN_UNBRACKETED_LENGTH
    return len(components) >= min_length and all(map(_COMPONENT_PATTERN.fullmatch, components))


def _split_components(cell: str) -> list[str]:
    return _VECTOR_SYNTAX_PATTERN.sub(" ", cell).split()


def _normalize_number_text(column: pd.Series) -> pd.Series:
    text = column.astype(str).str.normalize("NFKC")  # Also turns no-break spaces into spaces.
    return text.str.strip().str.replace("\N{MINUS SIGN}", "-")


def _remove_digit_grouping(text: pd.Series) -> pd.Series:
    """Remove a thousands separator that cannot be a decimal separator, as in 1,234.5 or 1 234."""
    for separator in ",. '":
        cells = text[text.str.contains(separator, regex=False, na=False)]
        grouped_pattern = rf"[+-]?\d{{1,3}}([{separator}]\d{{3}})+([^\d{separator}]\d+)?"
        could_be_decimal = separator in ",." and cells.str.fullmatch(r"[+-]?\d+[.,]\d+").all()
        if not could_be_decimal and cells.str.fullmatch(grouped_pattern).all():
            text = text.str.replace(separator, "")
    return text


def _parse_number_text(column: pd.Series, file: CsvFile) -> pd.Series:
    """Parse strings that may have decimal commas. Invalid cells become NaN."""
    text = _remove_digit_grouping(_normalize_number_text(column))
    comma_cells = text[text.str.contains(",", na=False)]
    is_ambiguous = (
        len(comma_cells) > 0 and comma_cells.str.fullmatch(_AMBIGUOUS_COMMA_PATTERN).all()
    )
    if is_ambiguous and not _has_decimal_commas(file):
        raise InputError(
            f"In {file.name}, the comma of {comma_cells.iloc[0]!r} (line {comma_cells.index[0]}) "
            "could be a decimal or thousands separator; "
            "save the numbers with a decimal point and no grouping."
        )
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce")


def _has_decimal_commas(file: CsvFile) -> bool:
    """Return whether the first rows have a comma that can only be a decimal separator."""
    return file.layout.delimiter != "," and any(
        "," in cell and is_number(cell) and not _AMBIGUOUS_COMMA_PATTERN.fullmatch(cell)
        for row in file.layout.rows
        for cell in row
    )
