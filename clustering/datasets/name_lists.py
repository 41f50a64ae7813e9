"""Formatting lists of column and class names for notes and error messages."""

from collections.abc import Sequence

MAX_LISTED_NAME_COUNT = 20
_ABBREVIATED_NAME_COUNT = 3


def format_names(names: Sequence[str]) -> str:
    """Return the quoted names, or only the first and last ones and the count if there are many."""
    quoted_names = [repr(str(name)) for name in names]
    if len(names) <= MAX_LISTED_NAME_COUNT:
        return ", ".join(quoted_names)
    first_names = ", ".join(quoted_names[:_ABBREVIATED_NAME_COUNT])
    return f"{first_names}, ..., {quoted_names[-1]} ({len(names):,} in total)"
