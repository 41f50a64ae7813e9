"""The manifest that makes an archive a submission: who handed it in, and what it holds."""

import unicodedata
from typing import IO, Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from clustering.core.formatting import replace_surrogates
from clustering.exceptions import InputError
from clustering.runs.serialization import make_model_config

MANIFEST_FILE = "submission.json"
MANIFEST_FORMAT_VERSION = 1
RUNS_DIRECTORY = "runs"  # Has a subdirectory for each run of a lesson.

MAX_MANIFEST_BYTES = 5_000_000
MAX_STUDENT_NAME_LENGTH = 100
MAX_SUBMITTED_RUN_COUNT = 100


def normalize_name(name: str) -> str:
    """Return `name` on one line, in composed Unicode form and without control characters."""
    characters = (" " if unicodedata.category(char) == "Cc" else char for char in name)
    return " ".join(unicodedata.normalize("NFC", replace_surrogates("".join(characters))).split())


Name = Annotated[str, AfterValidator(normalize_name)]
Text = Annotated[str, AfterValidator(replace_surrogates)]


class Answer(BaseModel):
    """A prediction or a written answer.

    Attributes:
        key: Identifies the question within its lesson.
        question: The question as the student saw it.
        text: The selected prediction, or what the student wrote.
    """

    model_config = make_model_config({"key": "key", "question": "question", "text": "text"})

    key: Name
    question: Text
    text: Text


class ManifestRun(BaseModel):
    """One run of a submission.

    Attributes:
        directory: The path of its files, relative to the manifest; "" if they are beside it.
        name: Its role in the lesson, such as "exercise 2: Spectral".
        is_assignment: Whether it is handed in for the assignment, whose runs are A, B, ...
    """

    model_config = make_model_config(
        {"directory": "directory", "name": "name", "is_assignment": "assignment"}
    )

    directory: str = ""
    name: Name = ""
    is_assignment: bool = True


class Manifest(BaseModel):
    """The content of submission.json. The default describes a run that was exported unnamed."""

    model_config = make_model_config(
        {
            "format_version": "format",
            "student": "student",
            "lesson_name": "lesson",
            "answers": "answers",
            "runs": "runs",
        }
    )

    format_version: int = MANIFEST_FORMAT_VERSION
    student: Name = Field(default="", max_length=MAX_STUDENT_NAME_LENGTH)
    lesson_name: Name | None = None
    answers: list[Answer] = []
    runs: list[ManifestRun] = Field(default=[ManifestRun()], max_length=MAX_SUBMITTED_RUN_COUNT)


def read_manifest(file: IO[bytes]) -> Manifest:
    """Parse an untrusted manifest. Raises `InputError` if it is invalid or has a newer format."""
    try:
        manifest = Manifest.model_validate_json(file.read(MAX_MANIFEST_BYTES))
    except ValidationError:
        raise InputError(f"Its file {MANIFEST_FILE} is corrupt; export it again.") from None
    if manifest.format_version > MANIFEST_FORMAT_VERSION:
        raise InputError(
            f"It has format {manifest.format_version}, from a newer ClusterLab; upgrade to open it."
        )
    return manifest
