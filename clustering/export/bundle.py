"""Export of a run as a single file, or of all its files as a directory or a ZIP archive."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

from clustering.export.assignments import format_assignments_csv, format_details_csv
from clustering.export.cluster_images import CLUSTERS_DIRECTORY, iterate_cluster_images
from clustering.export.csv_writer import add_utf8_bom
from clustering.export.html_report import render_html_report
from clustering.export.static_figures import (
    FIGURE_FORMATS,
    FIGURE_TITLES,
    list_figure_names,
    render_figure,
)
from clustering.runs.result import RunResult
from clustering.runs.run import Run

FILE_SUFFIXES = (".csv", ".npy", ".html", *(f".{file_format}" for file_format in FIGURE_FORMATS))

ASSIGNMENTS_FILE = "assignments.csv"
DETAILS_FILE = "details.csv"
_RESULT_FILES = (ASSIGNMENTS_FILE, "features.npy", "report.html")
_FIGURE_PATH = "figures/{}.{}"

# The relative paths of all files and directories that a complete export can have.
ENTRY_NAMES = (
    *_RESULT_FILES,
    DETAILS_FILE,
    *(_FIGURE_PATH.format(name, suffix) for name in FIGURE_TITLES for suffix in FIGURE_FORMATS),
    CLUSTERS_DIRECTORY,
)


def export_file(run: Run, result: RunResult, suffix: str, figure_name: str = "map") -> bytes:
    """Return the content of one exported file.

    Args:
        run: A finished run.
        result: Its arrays.
        suffix: One of `FILE_SUFFIXES`: ".csv" for the assignments, ".npy" for the features,
            ".html" for the report, or an image format for a figure.
        figure_name: The figure to render, if `suffix` is an image format.
    """
    match suffix:
        case ".csv":
            return format_assignments_csv(result, run.summary.cluster_names)
        case ".npy":
            buffer = io.BytesIO()
            np.save(buffer, result.features)
            return buffer.getvalue()
        case ".html":
            return render_html_report(run, result)
        case _:
            return render_figure(run, result, figure_name, file_format=suffix.removeprefix("."))


def export_directory(
    run: Run, result: RunResult, output_directory: Path, warn: Callable[[str], object]
) -> None:
    """Write all files into an empty directory.

    `warn` is called if original images are missing or have changed.
    """
    for relative_path, content in _iterate_files(run, result, warn):
        path = output_directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def export_zip(
    run: Run,
    result: RunResult,
    file: IO[bytes],
    warn: Callable[[str], object],
    *,
    use_bom: bool = False,
    only_clusters: bool = False,
) -> None:
    """Write the files of `export_directory` as a ZIP archive.

    `use_bom` applies to its tables. `only_clusters` omits all but the assignments and the images.
    """
    with ZipFile(file, "w") as archive:
        for relative_path, content in _iterate_files(
            run, result, warn, only_clusters=only_clusters
        ):
            name = relative_path.as_posix()
            needs_bom = use_bom and name in (ASSIGNMENTS_FILE, DETAILS_FILE)
            archive.writestr(name, add_utf8_bom(content) if needs_bom else content)


def _iterate_files(
    run: Run, result: RunResult, warn: Callable[[str], object], *, only_clusters: bool = False
) -> Iterator[tuple[Path, bytes]]:
    """Yield the relative path and the content of every exported file."""
    for path in map(Path, [ASSIGNMENTS_FILE] if only_clusters else _RESULT_FILES):
        yield path, export_file(run, result, path.suffix)
    if not only_clusters:
        yield Path(DETAILS_FILE), format_details_csv(result, run.summary.cluster_names)
        for figure_name in list_figure_names(run, result):
            for file_format in FIGURE_FORMATS:
                path = Path(_FIGURE_PATH.format(figure_name, file_format))
                yield path, render_figure(run, result, figure_name, file_format)
    if result.dataset.is_images:
        yield from iterate_cluster_images(run, result, warn)
