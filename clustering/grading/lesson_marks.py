"""The cells that the lecturer's lesson adds to a row: each answer, and each condition."""

import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from string import ascii_uppercase

from clustering.datasets.catalog import is_catalog_name
from clustering.datasets.image_set import ImageSet
from clustering.grading.config_changes import list_config_changes
from clustering.grading.file_report import FileReport, find_assignment_indices
from clustering.grading.run_report import Origin, RunReport
from clustering.lessons.assignments import Assignment
from clustering.lessons.schema import Lesson
from clustering.runs.archive_manifest import Manifest

type Cell = str | int | float | None

_OPERAND_PATTERN = re.compile(r"(?P<run>[A-Z])\.(?P<measure>\w+)")
_CONDITION_TEXTS = {True: "yes", False: "no", None: None}


class Verdict(StrEnum):
    """The values of the `assignment` column."""

    MET = "met"
    NOT_MET = "not met"
    CHECK = "check"


def list_condition_measures(assignment: Assignment) -> set[str]:
    """Return the names of the measures that the conditions use."""
    return {name for condition in assignment.conditions for _, name in _list_operands(condition)}


def mark_answers(lesson: Lesson, manifest: Manifest) -> tuple[dict[str, Cell], list[str]]:
    """Return the counts and the answers by column, and a warning for each reworded question."""
    answers_by_key = {answer.key: answer for answer in manifest.answers}
    answers_by_question = {answer.question: answer for answer in manifest.answers}
    questions = {prompt.question for prompt in lesson.prompts}
    cells: dict[str, Cell] = {}
    warnings = []
    for prompt in lesson.prompts:
        answer = answers_by_key.get(prompt.key)
        if answer is None or answer.question != prompt.question:
            # The lecturer has added, moved or reworded a question since the student answered.
            if prompt.question in answers_by_question:
                answer = answers_by_question[prompt.question]
            elif answer is None or answer.question in questions:
                answer = None
            elif answer.text:
                warnings.append(f"The student saw another wording of {prompt.key}.")
        cells[prompt.key] = answer.text if answer else None

    predictions = [prompt for prompt in lesson.prompts if prompt.correct_answer is not None]
    counts: dict[str, Cell] = {}
    if cells:
        counts["answered"] = sum(bool(str(text or "").strip()) for text in cells.values())
    if predictions:
        counts["predictions_correct"] = sum(
            cells[prompt.key] == prompt.correct_answer for prompt in predictions
        )
    return (counts if manifest.answers else dict.fromkeys(counts)) | cells, warnings


def mark_assignment(
    assignment: Assignment, report: FileReport, accepted_datasets: Collection[ImageSet]
) -> dict[str, Cell]:
    """Return the verdict, the violations, each condition, and a summary of the runs after A.

    Args:
        assignment: From the lecturer's copy of the lesson.
        report: The submitted file.
        accepted_datasets: The lecturer's copies of the assignment's dataset, if that is a file.
    """
    indices = find_assignment_indices(report.manifest, assignment.run_names)
    runs: dict[str, RunReport] = {}
    violations = []
    for letter, index in zip(ascii_uppercase, indices, strict=False):
        run = None if index is None else report.run_reports[index]
        if run is not None:
            runs[letter] = run
            reasons = _list_violations(assignment, run, accepted_datasets)
            violations += [f"{letter} {reason}." for reason in reasons]
        elif index is None and not report.problems:
            violations.append(f"{letter} is missing.")

    letters = ascii_uppercase[: len(indices)]
    measures = {letter: runs[letter].measures if letter in runs else {} for letter in letters}
    outcomes = _evaluate_conditions(assignment, measures)
    if violations or False in outcomes.values():
        verdict = Verdict.NOT_MET
    else:
        verdict = Verdict.CHECK if None in outcomes.values() or not runs else Verdict.MET

    cells: dict[str, Cell] = {
        "assignment": verdict.value,
        "violations": " ".join(violations),
        **{condition: _CONDITION_TEXTS[outcome] for condition, outcome in outcomes.items()},
    }
    for letter in letters[1:]:
        cells |= _summarize_run(letter, runs.get(letter), assignment)
    return cells


def _list_operands(condition: str) -> list[tuple[str, str]]:
    """Return the run letter and the measure name of each operand that has them."""
    return _OPERAND_PATTERN.findall(condition.replace(" ", ""))


def _evaluate_conditions(
    assignment: Assignment, measures_by_letter: Mapping[str, Mapping[str, float | None]]
) -> dict[str, bool | None]:
    """Return whether each condition holds, or None if a measure could not be recomputed."""
    outcomes: dict[str, bool | None] = {
        **assignment.evaluate_conditions(list(measures_by_letter.values()))
    }
    for condition in assignment.conditions:
        if any(name not in measures_by_letter[run] for run, name in _list_operands(condition)):
            outcomes[condition] = None
    return outcomes


def _list_violations(
    assignment: Assignment, run: RunReport, accepted_datasets: Collection[ImageSet]
) -> list[str]:
    """Return predicates, such as "changes seed", that the assignment does not permit."""
    config = run.config
    source = assignment.base_template.dataset_source
    if not is_catalog_name(source):
        # A copy of a file may have any name, so its content decides.
        is_accepted = run.samples is not None and run.samples.dataset in accepted_datasets
        config = config.model_copy(update={"dataset_source": source if is_accepted else ""})

    violations = []
    if forbidden_keys := assignment.find_forbidden_changes(config):
        violations.append(f"changes {', '.join(forbidden_keys)}")
    if run.is_example:
        violations.append("is a bundled example")
    if run.origin in (Origin.EDITED, Origin.REFINED):
        violations.append(f"was {run.origin} after training")
    return violations


def _summarize_run(letter: str, run: RunReport | None, assignment: Assignment) -> dict[str, Cell]:
    cells: dict[str, Cell] = dict.fromkeys(("method", "n_clusters", "acc", "changed"))
    if run is not None:
        cells = {
            "method": run.config.method,
            "n_clusters": run.measures["k"],
            "acc": run.measures.get("acc"),
            "changed": "; ".join(list_config_changes(run.config, assignment.base_template)),
        }
    return {f"{letter}.{name}": value for name, value in cells.items()}
