"""Writing a submission: a student's name, answers and runs in one archive."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from clustering.exceptions import InputError
from clustering.runs.archive import write_run_entries
from clustering.runs.archive_manifest import (
    MANIFEST_FILE,
    MAX_MANIFEST_BYTES,
    MAX_STUDENT_NAME_LENGTH,
    MAX_SUBMITTED_RUN_COUNT,
    RUNS_DIRECTORY,
    Answer,
    Manifest,
    ManifestRun,
    normalize_name,
)
from clustering.runs.run import Run
from clustering.runs.serialization import ARCHIVE_SUFFIX

__all__ = [
    "MAX_STUDENT_NAME_LENGTH",
    "Answer",
    "SubmittedRun",
    "build_submission",
    "format_submission_file_name",
    "validate_student_name",
]

# A character takes up to 4 bytes, and most file systems limit a name to 255.
_MAX_FILE_STEM_LENGTH = 60
_UNSAFE_CHARACTERS_PATTERN = re.compile(r"""[\s<>:"/\\|?*.]+""")


class SubmittedRun(NamedTuple):
    """A finished run to hand in. See `ManifestRun` for `name` and `is_assignment`."""

    run: Run
    name: str = ""
    is_assignment: bool = False


def build_submission(
    student: str,
    runs: Sequence[SubmittedRun],
    *,
    lesson: str | None = None,
    answers: Sequence[Answer] = (),
) -> bytes:
    """Return the content of a .clusterlab file that `grade` and `import` read.

    Args:
        student: The student's name.
        runs: The runs, as the student's workspace lists them.
        lesson: The file stem of the lesson that is submitted, if any.
        answers: The predictions and written answers of that lesson.

    Raises:
        InputError: The name is blank or too long, a run has no result, or a limit is exceeded.
    """
    student = validate_student_name(student)
    if len(runs) > MAX_SUBMITTED_RUN_COUNT:
        raise InputError(
            f"A submission holds at most {MAX_SUBMITTED_RUN_COUNT} runs, got {len(runs)}."
        )
    is_single_run = lesson is None and len(runs) == 1
    manifest_runs = []
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for number, (run, name, is_assignment) in enumerate(runs, start=1):
            if not run.get_status().is_done:
                raise InputError(f"The run “{name or run.name}” has no result; train it first.")
            directory = "" if is_single_run else f"{RUNS_DIRECTORY}/{number}"
            write_run_entries(run, archive, directory)
            manifest_runs.append(
                ManifestRun(
                    directory=directory, name=name, is_assignment=is_assignment or is_single_run
                )
            )
        manifest = Manifest(
            student=student, lesson_name=lesson, answers=list(answers), runs=manifest_runs
        )
        content = manifest.model_dump_json(indent=1).encode()
        if len(content) > MAX_MANIFEST_BYTES:
            raise InputError(f"The answers exceed {MAX_MANIFEST_BYTES / 1e6:g} MB; shorten them.")
        archive.writestr(MANIFEST_FILE, content)
    return buffer.getvalue()


def format_submission_file_name(student: str, lesson: str | None = None) -> str:
    """Return a file name that is valid on every platform, such as "run-NAME.clusterlab"."""
    # The prefix also prevents a name that Windows reserves, such as "aux".
    stem = _UNSAFE_CHARACTERS_PATTERN.sub("-", normalize_name(f"{lesson or 'run'} {student}"))
    return stem[:_MAX_FILE_STEM_LENGTH].strip("-") + ARCHIVE_SUFFIX


def validate_student_name(student: str) -> str:
    """Return the normalized name, or raise `InputError` if it is blank or too long."""
    name = normalize_name(student)
    if not 0 < len(name) <= MAX_STUDENT_NAME_LENGTH:
        raise InputError(
            f"The student's name must have 1 to {MAX_STUDENT_NAME_LENGTH} characters, "
            f"got {len(name)}."
        )
    return name
