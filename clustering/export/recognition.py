"""Recognition of an unedited export by its content, for files that no hash was recorded for.

The first release recorded none. A file is recognized only if a stored run or study reproduces it.
Figures and reports cannot be reproduced, since their layout depends on the version.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import numpy as np

from clustering.exceptions import CorruptRunError
from clustering.export.assignments import format_assignments_csv
from clustering.export.bundle import ASSIGNMENTS_FILE, ENTRY_NAMES, export_file
from clustering.export.cluster_images import CLUSTERS_DIRECTORY
from clustering.export.study_tables import ADDED_MARKUP_PATTERN, STUDY_FORMATTERS
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.runs.serialization import ARCHIVE_SUFFIX, INFO_FILE, NAME_FILE, NOTES_FILE
from clustering.runs.store import list_runs
from clustering.studies.store import list_study_jobs, load_bundled_results, load_bundled_studies

ASSIGNMENTS_HEADER = b"item,cluster,x,y"
MAX_STUDY_TABLE_BYTES = 10_000_000
WRITESTR_ATTRIBUTES = 0o600 << 16  # What `ZipFile.writestr` sets, unlike an archive manager.

# The first release's wording of the notes under a study table, as {pattern: current wording}.
RELEASED_NOTE_PATTERNS = {
    r"deviation \((seeds|folds)\)\. Against ": r"deviation (number of \1). Compared with ",
    r"within the noise between (seeds|folds) \(": "not significantly different (",
    r"preset, on (all|at most [\d,]+)( the)? items\.": r"preset, on \1 samples.",
    r"The published figures are not ours, but from ": "The published scores are from ",
    r"paper's\. A difference needs ": "paper's. Significance requires ",
}

# What parsing an arbitrary file as an export can raise.
_PARSE_ERRORS = (BadZipFile, CorruptRunError, EOFError, LookupError, TypeError, ValueError)


def has_assignments_header(path: Path) -> bool:
    """Return whether a file starts with the columns that `run` and `predict` write."""
    with path.open("rb") as file:
        return file.read(len(ASSIGNMENTS_HEADER)) == ASSIGNMENTS_HEADER


def is_export_of_stored_result(path: Path) -> bool:
    """Return whether a file is an unedited export of a stored run or study."""
    suffix = path.suffix.lower()
    with suppress(csv.Error, *_PARSE_ERRORS):
        if has_assignments_header(path):
            return _is_stored_assignments(path.read_bytes())
        if suffix == ".npy":
            return _is_stored_features(path)
        if suffix == ".zip":
            return _is_stored_bundle(path)
        if suffix == ARCHIVE_SUFFIX:
            return _is_stored_archive(path)
        if suffix in STUDY_FORMATTERS and path.stat().st_size < MAX_STUDY_TABLE_BYTES:
            return _is_stored_study_table(path.read_bytes(), suffix)
    return False


def _has_stored_run(is_match: Callable[[Run], bool]) -> bool:
    for run in list_runs():
        with suppress(CorruptRunError):
            if is_match(run):
                return True
    return False


def _parse_rows(content: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(content.decode(), newline="")))


def _is_stored_assignments(content: bytes) -> bool:
    row_count = len(_parse_rows(content))

    def is_match(run: Run) -> bool:
        if run.info.n_samples != row_count:
            return False
        return content == format_assignments_csv(load_result(run), run.summary.cluster_names)

    return _has_stored_run(is_match)


def _is_stored_features(path: Path) -> bool:
    row_count = len(np.load(path, mmap_mode="r", allow_pickle=False))

    def is_match(run: Run) -> bool:
        if run.info.n_samples != row_count:
            return False
        content = export_file(run, load_result(run), ".npy")
        return len(content) == path.stat().st_size and content == path.read_bytes()

    return _has_stored_run(is_match)


def _is_stored_bundle(path: Path) -> bool:
    """Check the assignments, and that no entry was added or rewritten, and no image moved."""
    with ZipFile(path) as archive:
        entries = archive.infolist()
        if any(
            (entry.compress_type, entry.external_attr) != (ZIP_STORED, WRITESTR_ATTRIBUTES)
            for entry in entries
        ):
            return False
        assignments = archive.read(ASSIGNMENTS_FILE)

    # Any other entry must be an image, in a directory whose name starts with its cluster.
    other_names = [entry.filename for entry in entries if entry.filename not in ENTRY_NAMES]
    matches = [re.match(rf"{CLUSTERS_DIRECTORY}/(\d+)", name) for name in other_names]
    clusters = [int(match[1]) if match else None for match in matches]
    expected_clusters = [int(row["cluster"]) for row in _parse_rows(assignments)]
    return clusters in ([], expected_clusters) and _is_stored_assignments(assignments)


def _is_stored_archive(path: Path) -> bool:
    with ZipFile(path) as archive:
        created = json.loads(archive.read(INFO_FILE))["created"]

        def is_match(run: Run) -> bool:
            if run.info.imported_at or run.info.model_dump(mode="json")["created"] != created:
                return False
            stored_files = dict(_iterate_run_files(run))
            return all(
                archive.read(name) in (b"", stored_files.get(name))
                for name in archive.namelist()
                if name != INFO_FILE
            )

        return _has_stored_run(is_match)


def _iterate_run_files(run: Run) -> Iterator[tuple[str, bytes]]:
    for path in run.directory.iterdir():
        if path.is_file():
            yield path.name, path.read_bytes()
    yield NAME_FILE, run.name.encode()
    yield NOTES_FILE, run.notes.encode()


def _is_stored_study_table(content: bytes, suffix: str) -> bool:
    text = content.decode()
    for pattern, replacement in RELEASED_NOTE_PATTERNS.items():
        text = re.sub(pattern, replacement, text)
    candidates = [*list_study_jobs().values(), *map(load_bundled_results, load_bundled_studies())]
    tables = (STUDY_FORMATTERS[suffix](results).decode() for results in candidates if results)
    return any(text in (table, ADDED_MARKUP_PATTERN.sub("", table)) for table in tables)
