"""`clusterlab grade`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clustering.cli.console import open_progress_bar, print_message
from clustering.cli.inputs import load_dataset
from clustering.cli.options import DeviceOption, ForceOption, LessonsOption
from clustering.exceptions import InputError

if TYPE_CHECKING:
    from clustering.datasets.image_set import ImageSet
    from clustering.grading.marks import MarksTable

MAX_LISTED_SKIPPED_FILES = 10


def grade_submissions(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="DIRECTORY_OR_ZIP",
            exists=True,
            help="The .clusterlab files, such as a course site's download.",
        ),
    ],
    *,
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE.csv", help="The table, with one row a file.")
    ],
    lesson_name: Annotated[
        str | None,
        typer.Option(
            "--lesson",
            metavar="NAME",
            help="Add this lesson's answers and conditions: its file name without .md, or a path.",
        ),
    ] = None,
    lessons_directory: LessonsOption = None,
    dataset_paths: Annotated[
        list[Path] | None,
        typer.Option(
            "--data",
            metavar="PATH",
            help="Your labeled copy of a dataset that has no name. Repeatable.",
        ),
    ] = None,
    labels_path: Annotated[
        Path | None,
        typer.Option("--labels", metavar="FILE.csv", help="The labels of --data, by file name."),
    ] = None,
    should_rerun: Annotated[
        bool,
        typer.Option("--rerun", help="Train each configuration again, and report the agreement."),
    ] = False,
    timeout: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="The limit on each rerun.")
    ] = 900,
    device: DeviceOption = "auto",
    force: ForceOption = False,
) -> None:
    """Mark students' submissions, with scores recomputed from your own labels."""
    from clustering.cli.outputs import CSV_SUFFIXES, OutputFile
    from clustering.export.marks_csv import format_marks_csv
    from clustering.grading.marks import Grader, find_lesson
    from clustering.grading.rerun import RerunOptions

    # The table may be written into the directory that it describes.
    input_paths = [path for path in (source, labels_path) if path and path.is_file()]
    output = OutputFile(
        output_path, [*input_paths, *(dataset_paths or [])], CSV_SUFFIXES, force=force
    )
    lesson = find_lesson(lesson_name, lessons_directory) if lesson_name else None
    grader = Grader(lesson, _load_own_datasets(dataset_paths or [], labels_path))
    rerun_options = RerunOptions(device, timeout) if should_rerun else None
    with open_progress_bar() as progress_bar:
        table = grader.grade_source(source, rerun_options, progress_bar.update)
    output.write_bytes(format_marks_csv(table))
    _print_findings(table, source, output_path)
    if lesson is None and (name := table.find_submitted_lesson()):
        print_message(f"For the answers and conditions, add: --lesson {shlex.quote(name)}")


def _load_own_datasets(paths: list[Path], labels_path: Path | None) -> list["ImageSet"]:
    from clustering.datasets.load_options import LoadOptions
    from clustering.datasets.loading import resolve_source

    if labels_path is not None and len(paths) != 1:
        raise InputError(f"--labels needs exactly one --data, got {len(paths)}.")
    return [load_dataset(resolve_source(path), LoadOptions.create(labels_path)) for path in paths]


def _print_findings(table: "MarksTable", source: Path, output_path: Path) -> None:
    for row in table.rows:
        if row["problem"]:
            print_message(f"{row['file']}: {row['problem']}")
        if row["duplicate_of"]:
            print_message(f"{row['file']}: The same stored run is in {row['duplicate_of']}.")
    paths = [path for path in table.skipped_paths if source / path != output_path]
    if paths:
        names = ", ".join(paths[:MAX_LISTED_SKIPPED_FILES])
        ellipsis = ", …" if len(paths) > MAX_LISTED_SKIPPED_FILES else ""
        print_message(f"Skipped, as they are not submissions ({len(paths):,}): {names}{ellipsis}")
    print(f"Wrote {output_path}. {table.format_summary()}")
