"""The marks table as a CSV file, in which no student's text is a formula."""

from clustering.export.csv_writer import escape_csv_formula, escape_csv_path, format_csv
from clustering.grading.lesson_marks import Cell
from clustering.grading.marks import MarksTable

PATH_COLUMNS = ("file", "duplicate_of")
DECIMALS = 6


def format_marks_csv(table: MarksTable) -> bytes:
    """Return the header and one line for each row, as UTF-8."""
    header = [escape_csv_formula(column) for column in table.columns]
    lines = [[_format_cell(column, row[column]) for column in table.columns] for row in table.rows]
    return format_csv([header, *lines])


def _format_cell(column: str, cell: Cell) -> Cell:
    if isinstance(cell, str):
        return escape_csv_path(cell) if column in PATH_COLUMNS else escape_csv_formula(cell.strip())
    return round(cell, DECIMALS) if isinstance(cell, float) else cell
