"""Markdown tables, timing and isolation from stored runs, for every benchmark."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, stdev
from unittest.mock import patch

from clustering import paths
from clustering.datasets.catalog import find_dataset_info
from clustering.exceptions import make_unknown_name_error

PROJECT_ROOT = Path(__file__).parents[1]

# QUICK=1 uses tiny sizes, to check that the benchmarks run.
IS_QUICK = os.environ.get("QUICK", "") not in ("", "0")


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    """Start a Markdown table with these column titles."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def format_mean_and_std(values: Sequence[float], decimals: int) -> str:
    """Return "mean ± sample standard deviation", or only the mean of a single value."""
    mean_text = f"{mean(values):.{decimals}f}"
    if len(values) == 1:
        return mean_text
    return f"{mean_text} ± {stdev(values):.{decimals}f}"


def measure_call[T](
    function: Callable[..., T], *arguments: object, **keywords: object
) -> tuple[T, float]:
    """Call `function`, and return its result and the elapsed seconds."""
    start_time = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - start_time


def measure_seconds(
    function: Callable[..., object], *arguments: object, **keywords: object
) -> float:
    """Call `function`, and return the elapsed seconds."""
    _, seconds = measure_call(function, *arguments, **keywords)
    return seconds


@contextmanager
def use_temporary_home() -> Iterator[Path]:
    """Set CLUSTERLAB_HOME to an empty directory, so that no run or cached image is reused.

    Installed datasets are still read from the original data directory.
    """
    data_directory = paths.get_data_directory()
    with (
        tempfile.TemporaryDirectory() as home_directory,
        patch.dict(os.environ, CLUSTERLAB_HOME=home_directory, CLUSTERLAB_DATA=str(data_directory)),
    ):
        yield Path(home_directory)


def is_installed(source: str) -> bool:
    """Return False for a named dataset whose file is missing. Any other source is a path."""
    dataset_info = find_dataset_info(source)
    return dataset_info is None or dataset_info.is_available


def find_data_file(file_name: str) -> Path | None:
    """Return the path of a file in the data directory, or None after a warning if it is missing."""
    path = paths.get_data_directory() / file_name
    if path.is_file():
        return path
    print(f"{path} is missing; docs/benchmarks.md lists the datasets.", file=sys.stderr)
    return None


def validate_names(category: str, names: Iterable[str], valid_names: Collection[str]) -> None:
    """Exit with an error message if a command-line argument is not one of `valid_names`."""
    for name in names:
        if name not in valid_names:
            sys.exit(str(make_unknown_name_error(category, name, valid_names)))
