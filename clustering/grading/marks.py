"""The marks table: one row for each file that students handed in."""

import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clustering.core.formatting import replace_surrogates
from clustering.datasets.catalog import is_catalog_name
from clustering.datasets.image_set import ImageSet
from clustering.datasets.loading import load
from clustering.exceptions import InputError, make_unknown_name_error
from clustering.grading.config_changes import list_config_changes
from clustering.grading.course_sites import parse_account
from clustering.grading.file_report import FileReport, inspect_file, list_marked_run_indices
from clustering.grading.identity import find_duplicates
from clustering.grading.lesson_marks import (
    Cell,
    Verdict,
    list_condition_measures,
    mark_answers,
    mark_assignment,
)
from clustering.grading.reference_data import ReferenceDatasets, format_dataset_name
from clustering.grading.rerun import RerunOptions, rerun_configs
from clustering.grading.run_report import LABEL_METRICS, RunReport
from clustering.lessons.parser import find_lesson_files, read_lesson
from clustering.lessons.schema import Lesson, Prompt
from clustering.metrics.names import LESSON_METRICS
from clustering.runs.archive_discovery import (
    ArchivedFile,
    NoExportedRunError,
    iter_archived_files,
)
from clustering.runs.archive_manifest import Manifest
from clustering.runs.config import RunConfig
from clustering.runs.serialization import ARCHIVE_SUFFIX

type Row = dict[str, Cell]
type ProgressCallback = Callable[[str, float], None]

COLUMNS = (
    *("file", "student", "method", "data", "n_clusters", "acc", "duplicate_of", "problem"),
    *("changed", "notes", "origin", "edits", "warnings", "account"),
    *("nmi", "ari", "test_error", "n_samples", "n_scored", "lesson", "runs"),
)
RERUN_COLUMNS = ("rerun_agreement", "rerun_acc")
_SUMMARIZED_COLUMNS = {
    "problem": "with a problem",
    "duplicate_of": "with a duplicate",
    "warnings": "with a warning",
}

MAX_CELL_LENGTH = 32_000  # Excel holds 32,767 characters in a cell.
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class MarksTable:
    """The result of grading.

    Attributes:
        columns: The keys of every row, in order.
        rows: Text cells are the students' own, and so must be escaped for display.
        conditions: The columns that are the assignment's conditions.
        prompts: The lecturer's question for each column of answers.
        skipped_paths: The other files, such as PDFs, which have no row.
    """

    columns: list[str]
    rows: list[Row]
    conditions: list[str]
    prompts: dict[str, Prompt]
    skipped_paths: list[str]

    def find_submitted_lesson(self) -> str | None:
        """Return the lesson that most files are for, or None if none is for a lesson."""
        names = [str(row["lesson"]) for row in self.rows if row["lesson"]]
        return statistics.mode(names) if names else None

    def format_summary(self) -> str:
        """Return a sentence that counts the files, and those that need the lecturer's attention."""
        counts = [
            f"{sum(row[column] is not None for row in self.rows):,} {description}"
            for column, description in _SUMMARIZED_COLUMNS.items()
        ]
        noun = "file" if len(self.rows) == 1 else "files"
        return f"{len(self.rows):,} {noun}: {', '.join(counts)}."


class NamedLesson(NamedTuple):
    """The lecturer's copy of a lesson, and the stem of its file."""

    name: str
    lesson: Lesson


def find_lesson(name_or_path: str, lessons_directory: Path | None = None) -> NamedLesson:
    """Read a lesson by its name, or by the path of its Markdown file."""
    lesson_files = find_lesson_files(lessons_directory)
    path = Path(name_or_path)
    if path.suffix.lower() != ".md" or not path.is_file():
        name = name_or_path.removesuffix(".md")
        if name not in lesson_files:
            raise make_unknown_name_error("lesson", name, lesson_files)
        path = lesson_files[name]
    return NamedLesson(path.stem, read_lesson(path.absolute(), check_model_views=False))


def _ignore_progress(stage: str, fraction: float) -> None:
    pass


class Grader:
    """Grades directories and zip files. Nothing is added to the user's run store.

    Args:
        named_lesson: The lesson that was set, if any.
        own_datasets: The lecturer's copies of datasets that are not in the catalog.

    Attributes:
        references: Those copies, the lesson's datasets and the installed ones.
    """

    def __init__(
        self, named_lesson: NamedLesson | None = None, own_datasets: Sequence[ImageSet] = ()
    ) -> None:
        lesson = named_lesson.lesson if named_lesson else None
        self._lesson_name = named_lesson.name if named_lesson else None
        self._lesson = lesson
        self._assignment = lesson.assignment if lesson else None
        self._start_config = self._assignment.build_config() if self._assignment else None

        exercises = lesson.exercises if lesson else []
        configs = [config for item in exercises for config in item.build_run_configs().values()]
        self._exercise_templates = [
            item.build_template(name) for item in exercises for name in item.run_overrides
        ]
        start_configs = [self._start_config] if self._start_config else []
        datasets = _load_dataset_files([*start_configs, *configs])
        start_datasets = [datasets.get(config.dataset_source) for config in start_configs]
        self._accepted_datasets = [*own_datasets, *filter(None, start_datasets)]
        self.references = ReferenceDatasets([*own_datasets, *datasets.values()])

    def grade_source(
        self,
        source: Path,
        rerun_options: RerunOptions | None = None,
        on_progress: ProgressCallback = _ignore_progress,
    ) -> MarksTable:
        """Grade every file in `source`. An invalid one gets a row with its problem.

        Args:
            source: An untrusted directory, zip file or single submission.
            rerun_options: If given, each configuration is trained again.
            on_progress: Called with a stage and its completed fraction.

        Raises:
            InputError: `source` is unreadable, or contains no submission.
        """
        measure_names = list_condition_measures(self._assignment) if self._assignment else ()
        reports: list[FileReport] = []
        unrelated_paths = []
        for file in iter_submitted_files(source):
            if file.is_unrelated:
                unrelated_paths.append(file.path)
            else:
                on_progress("Reading the files", file.fraction)
                reports.append(inspect_file(file, self.references, measure_names))

        columns: list[str] = [*COLUMNS]
        if rerun_options is not None:
            runs = [run for report in reports for run in report.readable_runs]
            rerun_configs(runs, rerun_options, self._start_config, on_progress)
            columns += RERUN_COLUMNS
        columns += self._mark_lesson(FileReport(""), [], [])

        skipped_paths = _report_missing_submissions(reports, unrelated_paths)
        duplicates = find_duplicates(
            {
                report.path: [key for run in report.readable_runs for key in run.identity_keys]
                for report in reports
            }
        )
        _warn_of_repeated_names(reports)
        rows = []
        for report in sorted(reports, key=lambda report: report.path.casefold()):
            cells = self._build_cells(report, duplicates.get(report.path))
            rows.append({column: _clean_cell(cells.get(column)) for column in columns})
        prompts = {prompt.key: prompt for prompt in self._lesson.prompts} if self._lesson else {}
        conditions = self._assignment.conditions if self._assignment else []
        return MarksTable(columns, rows, conditions, prompts, skipped_paths)

    def _build_cells(self, report: FileReport, duplicate_path: str | None) -> Row:
        cells: Row = {
            "duplicate_of": duplicate_path,
            "file": report.path,
            "student": report.manifest.student,
            "account": parse_account(report.path),
            "lesson": report.manifest.lesson_name,
        }
        marked_indices = list_marked_run_indices(report.manifest)
        problems = list(report.problems)
        warnings = list(report.warnings)
        notes = []
        for index, run in enumerate(report.run_reports):
            if run is None:
                continue
            run_problems = list(run.problems)
            if index == marked_indices[0]:
                cells |= self._describe_run(run, report.manifest.runs[index].is_assignment)
            # An exercise may cluster the student's own points, of which there is no copy.
            if index in marked_indices and run.missing_data_reason:
                run_problems.append(run.missing_data_reason)
            problems += [report.add_run_name(index, text) for text in run_problems]
            warnings += [report.add_run_name(index, text) for text in run.warnings]
            if run.notes.strip():
                notes.append(report.add_run_name(index, run.notes.strip()))

        agreements = [run.rerun_agreement for run in report.readable_runs if run.rerun_agreement]
        cells |= self._mark_lesson(report, problems, warnings)
        if cells.get("assignment") == Verdict.MET and (problems or duplicate_path):
            cells["assignment"] = Verdict.CHECK.value
        return cells | {
            "problem": " ".join(problems),
            "warnings": " ".join(warnings),
            "notes": "\n".join(notes),
            "runs": _describe_all_runs(report),
            "rerun_agreement": min(agreements, default=None),
        }

    def _describe_run(self, run: RunReport, is_assignment: bool) -> Row:
        if is_assignment:
            templates = [self._assignment.base_template] if self._assignment else []
        else:
            templates = [
                item for item in self._exercise_templates if item.method == run.config.method
            ]
        # An exercise's run is compared with the exercise that it most resembles.
        candidates = [list_config_changes(run.config, template) for template in templates]
        changes = min(candidates, key=len) if candidates else list_config_changes(run.config)
        return {
            "method": run.config.method,
            "data": format_dataset_name(run.config),
            "n_clusters": run.measures["k"],
            **{name: run.measures.get(name) for name in LABEL_METRICS},
            "changed": "; ".join(changes),
            "origin": run.origin.value,
            "edits": " ".join(run.history),
            "n_samples": len(run.cluster_labels),
            "n_scored": run.n_scored,
            "rerun_acc": run.rerun_accuracy,
        }

    def _mark_lesson(self, report: FileReport, problems: list[str], warnings: list[str]) -> Row:
        """Return the lesson's cells, and append to the row's `problems` and `warnings`."""
        if self._lesson is None:
            return {}
        manifest = report.manifest
        if manifest.lesson_name not in (None, self._lesson_name):
            # The lecturer may have renamed the lesson's file.
            questions = {prompt.question for prompt in self._lesson.prompts}
            if not any(answer.question in questions for answer in manifest.answers):
                problems.append(f"It is for the lesson {manifest.lesson_name}.")
                manifest = Manifest()

        cells: Row = {}
        if self._assignment is not None:
            cells = mark_assignment(self._assignment, report, self._accepted_datasets)
        answer_cells, answer_warnings = mark_answers(self._lesson, manifest)
        warnings += answer_warnings
        return cells | answer_cells


def iter_submitted_files(source: Path) -> Iterator[ArchivedFile]:
    """Yield the files in `source`, each with the path that its row has."""
    source_name = replace_surrogates(source.resolve().name)
    try:
        for file in iter_archived_files(source):
            yield file._replace(path=clean_text(file.path or source_name))
    except InputError as error:
        if source.suffix.lower() != ARCHIVE_SUFFIX or not source.is_file():
            raise type(error)(f"{source_name}: {_describe_source_error(error)}") from None
        yield ArchivedFile(source_name, "", error=str(error))


def clean_text(text: str) -> str:
    """Return `text` without control characters, and short enough for a spreadsheet's cell."""
    text = _CONTROL_CHARACTER_PATTERN.sub("", replace_surrogates(text))
    return text if len(text) <= MAX_CELL_LENGTH else f"{text[:MAX_CELL_LENGTH]}…"


def _describe_all_runs(report: FileReport) -> str:
    """Return one line for each run of a file that has several."""
    lines = []
    for index, run in enumerate(report.run_reports):
        if run is not None and len(report.run_reports) > 1:
            terms = [f"{run.config.method} on {format_dataset_name(run.config)}"]
            for name in ("k", "acc", "test_error"):
                if (value := run.measures.get(name)) is not None:
                    terms.append(f"{name} {LESSON_METRICS[name].format_value(value)}")
            lines.append(report.add_run_name(index, ", ".join(terms)))
    return "\n".join(lines)


def _warn_of_repeated_names(reports: Sequence[FileReport]) -> None:
    """Point out a second version, a copy without runs, or two students with one name."""
    keys_by_path = {
        report.path: [report.manifest.student.casefold()]
        for report in reports
        if report.manifest.student
    }
    other_paths = find_duplicates(keys_by_path)
    for report in reports:
        if report.path in other_paths:
            report.warnings.append(f"The same student name is in {other_paths[report.path]}.")


def _clean_cell(cell: Cell) -> Cell:
    return (clean_text(cell) or None) if isinstance(cell, str) else cell


def _describe_source_error(error: InputError) -> str:
    if isinstance(error, NoExportedRunError):
        return f"It contains no {ARCHIVE_SUFFIX} file."
    return "It is not a readable directory or zip file; check the path, or download it again."


def _load_dataset_files(configs: Sequence[RunConfig]) -> dict[str, ImageSet]:
    """Load the datasets that the lecturer's own configurations name by path."""
    sources = dict.fromkeys(config.dataset_source for config in configs)
    return {source: load(source) for source in sources if not is_catalog_name(source)}


def _report_missing_submissions(reports: list[FileReport], unrelated_paths: list[str]) -> list[str]:
    """Add a report for each account that handed in only other files. Return the remaining paths."""
    accounts = {"", *(parse_account(report.path) for report in reports)}
    skipped_paths = []
    for path in unrelated_paths:
        if parse_account(path) in accounts:
            skipped_paths.append(path)
        else:
            accounts.add(parse_account(path))
            problem = f"This student handed in no {ARCHIVE_SUFFIX} file."
            reports.append(FileReport(path, problems=[problem]))
    return skipped_paths
