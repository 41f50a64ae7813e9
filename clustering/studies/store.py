"""Where studies and their results are stored: in the bundled assets, and in the home directory."""

import csv
import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from clustering import paths
from clustering.core.toml_errors import validate_fields
from clustering.exceptions import CorruptRunError, InputError, make_unknown_name_error
from clustering.runs.job import Job, JobState, JobStatus
from clustering.runs.serialization import read_json_model, write_json_model
from clustering.studies.relative_paths import resolve_study_paths
from clustering.studies.schema import Study, StudyResults

BUNDLED_DIRECTORY = paths.ASSETS_DIRECTORY / "studies"
RESULTS_FILE = "results.json"


class StudyJob(Job):
    """A study's directory. Equal studies get the same directory, so a stopped study resumes."""

    @classmethod
    def from_study(cls, study: Study) -> Self:
        """Return the study's job, whose directory may not exist yet."""
        return cls(get_studies_directory() / study.id)

    def read_results(self) -> StudyResults:
        """Read the results so far. Raises `CorruptRunError` if the file is unreadable."""
        return read_json_model(self.directory / RESULTS_FILE, StudyResults)

    def write_results(self, results: StudyResults) -> None:
        """Replace the stored results atomically."""
        write_json_model(self.directory / RESULTS_FILE, results)

    def enqueue_study(self, study: Study) -> None:
        """Reset the job to the queued state with empty results. Stored runs are not affected."""
        if self.get_status().state == JobState.RUNNING:
            raise InputError(
                "This study is already running; stop it on the Ablations page, "
                "or wait until it finishes."
            )
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            self.stop_file.unlink(missing_ok=True)
            self.write_results(StudyResults(study=study))
            self.write_status(JobStatus())
        except OSError as error:
            raise InputError(
                f"Cannot store the study in {self.directory} ({error.strerror}); free disk space."
            ) from None


class PublishedScoreKey(NamedTuple):
    """Identifies one score in a paper's table."""

    source: str
    row: str
    dataset: str
    score: str


def get_studies_directory() -> Path:
    """Return the parent directory of all study jobs."""
    return paths.get_home_directory() / "studies"


def list_study_jobs() -> dict[StudyJob, StudyResults]:
    """Return each readable job with its results, the most recently modified first."""
    results_files = get_studies_directory().glob(f"*/{RESULTS_FILE}")
    results_by_job = {}
    for path in sorted(results_files, key=lambda path: path.stat().st_mtime, reverse=True):
        job = StudyJob(path.parent)
        with suppress(CorruptRunError):
            results_by_job[job] = job.read_results()
    return results_by_job


def get_study(name: str) -> Study:
    """Return a bundled study by name, or read a study file if `name` ends in .toml."""
    if name.lower().endswith(".toml"):
        path = Path(name)
        return resolve_study_paths(read_study(path), path.parent)
    bundled_studies = load_bundled_studies()
    if name not in bundled_studies:
        raise make_unknown_name_error("study", name, bundled_studies)
    return bundled_studies[name]


def read_study(path: Path) -> Study:
    """Read a TOML study file, whose stem becomes the study's name."""
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return validate_fields(Study, fields | {"name": path.stem})
    except (OSError, ValueError) as error:
        cause = str(error)
    raise InputError(
        f"{path.name} is not a valid study file ({cause}); see docs/studies.md for the format."
    )


@cache
def load_bundled_studies() -> dict[str, Study]:
    """Return the studies in assets/studies, by name."""
    return {path.stem: read_study(path) for path in sorted(BUNDLED_DIRECTORY.glob("*.toml"))}


@cache
def load_bundled_results(name: str) -> StudyResults | None:
    """Return a study's precomputed results, or None if it has none."""
    path = BUNDLED_DIRECTORY / f"{name}.json"
    return read_json_model(path, StudyResults) if path.exists() else None


@cache
def load_published_scores() -> dict[PublishedScoreKey, float]:
    """Return the scores that papers report, in the order of published.csv."""
    scores = {}
    with (BUNDLED_DIRECTORY / "published.csv").open(encoding="utf-8", newline="") as file:
        for record in csv.DictReader(file):
            key = PublishedScoreKey(
                source=record["source"],
                row=record["row"],
                dataset=record["data"],
                score=record["score"],
            )
            scores[key] = float(record["value"])
    return scores
