"""CSV output that is safe to open in a spreadsheet."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence

# A spreadsheet evaluates a cell that starts with one of these.
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
SIGNED_NUMBER_PATTERN = re.compile(r"[+-][\d.]+")


def format_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Encode `rows` as UTF-8 CSV. The caller must escape any user-supplied text."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    # A file name that is not valid UTF-8 contains surrogates.
    return buffer.getvalue().encode(errors="backslashreplace")


def add_utf8_bom(content: bytes) -> bytes:
    """Prefix the byte order mark, without which Excel on Windows misreads non-ASCII text.

    This is only for the app's downloads. A program would read it as part of the first header.
    """
    return codecs.BOM_UTF8 + content


def escape_csv_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    if text.startswith(FORMULA_PREFIXES) and not SIGNED_NUMBER_PATTERN.fullmatch(text):
        return f"'{text}"
    return text


def escape_csv_path(path: str) -> str:
    """Prefix "./" if a spreadsheet would evaluate `path`. The result is still a valid path."""
    return f"./{path}" if path.startswith(FORMULA_PREFIXES) else path
