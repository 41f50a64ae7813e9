"""Reporting an input file that the operating system cannot read."""

from collections.abc import Iterator
from contextlib import contextmanager

from clustering.exceptions import InputError


@contextmanager
def report_read_error(source: object) -> Iterator[None]:
    """Convert `OSError` to an `InputError` that names the file, or else `source`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{error.filename or source} cannot be read ({error.strerror}); check the path."
        ) from None
