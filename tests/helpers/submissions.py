"""Building, altering and grading submissions in tests."""

import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from clustering.grading.marks import Grader
from clustering.runs.archive_submission import SubmittedRun, build_submission


def export_submission(run, student="student-1"):
    """Return the content of the file that `export --student` writes."""
    return build_submission(student, [SubmittedRun(run)])


def build_zip(entries):
    """Return a zip file of the contents in `entries`, by name."""
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def read_entries(content, prefix=""):
    """Invert `build_zip`, and add `prefix` to each name."""
    with ZipFile(io.BytesIO(content)) as archive:
        return {prefix + name: archive.read(name) for name in archive.namelist()}


def edit_json(content, file_name, edit):
    """Return the submission after `edit` has changed the parsed content of one JSON file."""
    entries = read_entries(content)
    record = json.loads(entries[file_name])
    edit(record)
    return build_zip(entries | {file_name: json.dumps(record)})


def read_arrays(content, file_name):
    """Return the arrays of one .npz file in the submission."""
    return dict(np.load(io.BytesIO(read_entries(content)[file_name])))


def replace_arrays(content, file_name, **arrays):
    """Return the submission with other arrays in one .npz file."""
    file = io.BytesIO()
    np.savez_compressed(file, **read_arrays(content, file_name) | arrays)
    return build_zip(read_entries(content) | {file_name: file.getvalue()})


def write_files(directory, files):
    """Write the contents in `files`, by relative path, and return `directory`."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def grade_files(directory, files, grader=None, **options):
    """Grade a directory with these files, and return the rows by path."""
    table = (grader or Grader()).grade_source(
        write_files(directory / "submissions", files), **options
    )
    return {row["file"]: row for row in table.rows}


def grade_file(directory, content, grader=None, **options):
    """Return the row of one submission."""
    return grade_files(directory, {"a.clusterlab": content}, grader, **options)["a.clusterlab"]
