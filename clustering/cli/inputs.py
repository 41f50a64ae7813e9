"""Resolve the datasets and runs that a command names, with progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from clustering.cli.console import open_progress_bar, print_message

if TYPE_CHECKING:
    from clustering.datasets.image_set import ImageSet
    from clustering.datasets.load_options import LoadOptions
    from clustering.runs.run import Run


def fetch_dataset(source: str) -> str:
    """Download a catalog dataset if it is missing. Return its name, or the absolute path."""
    from clustering.datasets.loading import download_if_missing, needs_download, resolve_source

    if needs_download(source):
        with _report_stage(f"Downloading {source}") as report_fraction:
            download_if_missing(source, report_fraction)
    return resolve_source(source)


def load_dataset(source: str, options: "LoadOptions") -> "ImageSet":
    """Load the dataset that `fetch_dataset` returned the source of."""
    from clustering.datasets.loading import load_with_options

    with _report_stage("Loading images") as report_fraction:
        return load_with_options(source, options, progress=report_fraction)


def print_skipped_files(dataset: "ImageSet") -> None:
    """Print each file that could not be loaded, with the reason."""
    for skipped_file in dataset.skipped:
        print_message(f"Skipped {skipped_file['item']}: {skipped_file['reason']}")


def resolve_run(query: str) -> "Run":
    """Return the example or the finished stored run that a RUN argument names."""
    from clustering.runs.lookup import find_run

    return find_run(query)


@contextmanager
def _report_stage(stage: str) -> Iterator[Callable[[float], None]]:
    with open_progress_bar() as progress_bar:

        def report_fraction(fraction: float) -> None:
            if fraction > 0:  # A stage that makes no measurable progress prints nothing.
                progress_bar.update(stage, fraction)

        yield report_fraction
