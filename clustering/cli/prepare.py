"""`clusterlab prepare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clustering.cli.console import EXIT_FAILURE, print_message
from clustering.cli.inputs import fetch_dataset, load_dataset
from clustering.cli.options import DeviceOption, LessonsOption
from clustering.exceptions import InputError, make_unknown_name_error

if TYPE_CHECKING:
    from clustering.execution.processes import WorkerProcess
    from clustering.lessons.exercises import Exercise
    from clustering.lessons.schema import Lesson
    from clustering.runs.run import Run


def prepare_lessons(
    lesson_names: Annotated[
        list[str] | None,
        typer.Argument(metavar="LESSON", help="File names, without .md. Default: all lessons."),
    ] = None,
    *,
    lessons_directory: LessonsOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Validate the lessons, train every exercise, and check its answer and the quoted numbers."""
    from clustering.execution.processes import WorkerProcess

    lessons = _read_lessons(lesson_names, lessons_directory)
    with WorkerProcess(thread_count=None) as worker:
        failure_count = sum(
            _prepare_lesson(name, lesson, device, worker) for name, lesson in lessons.items()
        )
    if failure_count:
        raise typer.Exit(EXIT_FAILURE)


def _prepare_lesson(name: str, lesson: "Lesson", device: str, worker: "WorkerProcess") -> int:
    """Train and check one lesson. Return the number of false claims and wrong numbers."""
    from clustering.lessons.exercises import Exercise, compute_measures
    from clustering.runs.result import load_result

    failure_count = 0
    first_runs_by_step: dict[int, list[Run]] = {}
    exercises = [
        (prompt.step_number, prompt.block)
        for prompt in lesson.prompts
        if isinstance(prompt.block, Exercise)
    ]
    for number, (step_number, exercise) in enumerate(exercises, start=1):
        title = f"{name}, exercise {number}"
        runs = _train_exercise(exercise, title, device, worker)
        first_runs_by_step.setdefault(step_number, runs)
        seconds = sum(run.summary.seconds for run in runs)
        print(f"{title}: ready; it trains in {seconds:.0f} s", flush=True)

        measures_by_run = [compute_measures(run, load_result(run)) for run in runs]
        for claim in exercise.find_failed_claims(measures_by_run):
            print_message(f"  The claim {claim} is false on this computer.")
            failure_count += 1
    return failure_count + _check_numbers(name, lesson, first_runs_by_step)


def _check_numbers(name: str, lesson: "Lesson", runs_by_step: dict[int, list["Run"]]) -> int:
    """Report the quoted numbers that are wrong or have no source. Return how many are wrong."""
    from clustering.lessons.quoted_numbers import (
        find_unsourced_numbers,
        find_wrong_numbers,
        get_number_sources,
    )

    checked_count = wrong_count = 0
    for step_number, step in enumerate(lesson.steps, start=1):
        sources = get_number_sources(step).values()
        checked_count += sum(not isinstance(source, str) for source in sources)
        for message in find_wrong_numbers(step, runs_by_step.get(step_number, [])):
            print_message(f"{name}, step {step_number}: {message}")
            wrong_count += 1
        if unsourced_numbers := dict.fromkeys(find_unsourced_numbers(step)):
            listed_numbers = "; ".join(unsourced_numbers)
            print(f"{name}, step {step_number}: no numbers block checks {listed_numbers}")
    if checked_count:
        print(f"{name}: {checked_count} quoted numbers checked, {wrong_count} wrong", flush=True)
    return wrong_count


def _read_lessons(names: list[str] | None, lessons_directory: Path | None) -> dict[str, "Lesson"]:
    """Read the lessons before any training, and report the errors of all of them together."""
    from clustering.lessons.errors import LessonError
    from clustering.lessons.parser import find_lesson_files, read_lesson

    lesson_files = find_lesson_files(lessons_directory)
    lessons = {}
    messages: list[str] = []
    for name in names or lesson_files:
        if name not in lesson_files:
            raise make_unknown_name_error("lesson", name, lesson_files)
        try:
            lessons[name] = read_lesson(lesson_files[name], check_model_views=True)
        except LessonError as error:
            messages += error.messages
    if messages:
        raise LessonError(*messages)
    return lessons


def _train_exercise(
    exercise: "Exercise", title: str, device: str, worker: "WorkerProcess"
) -> list["Run"]:
    from clustering.execution.submission import submit_run
    from clustering.runs.config import load_run_dataset

    runs = []
    for config in exercise.build_run_configs(device).values():
        dataset = load_run_dataset(
            config, lambda source, options: load_dataset(fetch_dataset(source), options)
        )
        # Students on a classroom server reuse this run, so it must not reveal the dataset's path.
        run = submit_run(config.strip_dataset_path(), dataset, update_latest=False).run
        if run.get_status().is_active:
            worker.run_jobs([run])
        status = run.get_status()
        if not status.is_done:
            raise InputError(f"{title}, has no result. {status.reason or 'A run was stopped.'}")
        runs.append(run)
    return runs
