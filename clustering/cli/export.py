"""`clusterlab export` and `clusterlab import`."""

from pathlib import Path
from typing import Annotated

import typer

from clustering.cli.console import EXIT_INVALID_INPUT, print_message
from clustering.cli.inputs import resolve_run
from clustering.cli.options import ForceOption, RunArgument
from clustering.exceptions import InputError


def export_run(
    run_query: RunArgument,
    *,
    output_path: Annotated[
        Path,
        typer.Option(
            "--out",
            metavar="PATH",
            help="A directory or a .zip for everything; a .clusterlab archive for "
            "'clusterlab import'; or one .csv, .npy, .html, .pdf, .svg or .png.",
        ),
    ],
    figure_name: Annotated[
        str,
        typer.Option(
            "--figure",
            help="For one figure: map (the embedding), decision, confusion or filters.",
        ),
    ] = "map",
    student: Annotated[
        str | None,
        typer.Option(
            "--student",
            metavar="NAME",
            help="Your name, to hand in a .clusterlab file for 'clusterlab grade'.",
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Write a run's clusters, features, figures and report."""
    from clustering.cli.outputs import OutputDirectory, OutputFile, list_input_paths
    from clustering.export import bundle
    from clustering.runs.archive import write_archive
    from clustering.runs.archive_submission import SubmittedRun, build_submission
    from clustering.runs.result import load_result
    from clustering.runs.serialization import ARCHIVE_SUFFIX

    run = resolve_run(run_query)
    result = load_result(run)
    input_paths = list_input_paths(run.config)
    file_suffixes = (".zip", ARCHIVE_SUFFIX, *bundle.FILE_SUFFIXES)
    suffix = "" if output_path.is_dir() else output_path.suffix.lower()
    if student is not None and suffix != ARCHIVE_SUFFIX:
        raise InputError(f"With --student, --out must end in {ARCHIVE_SUFFIX}, got {output_path}.")

    if suffix in file_suffixes:
        with OutputFile(output_path, input_paths, file_suffixes, force=force).open_file() as file:
            if suffix == ".zip":
                bundle.export_zip(run, result, file, warn=print_message)
            elif student is not None:
                file.write(build_submission(student, [SubmittedRun(run)]))
            elif suffix == ARCHIVE_SUFFIX:
                write_archive(run, file)
            else:
                file.write(bundle.export_file(run, result, suffix, figure_name))
    elif suffix.removeprefix(".").isalpha():  # "results.v2" is a directory; "results.xls" is not.
        raise InputError(
            f"--out must be a directory or end in one of {', '.join(file_suffixes)}, "
            f"got {output_path}."
        )
    else:
        output = OutputDirectory(output_path, input_paths, bundle.ENTRY_NAMES, force=force)
        with output.open_staging_directory() as staging_directory:
            bundle.export_directory(run, result, staging_directory, warn=print_message)
    print(f"Wrote {output_path} from run {run.id} ({run.name})")


def import_runs(
    archive_paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE.clusterlab", help="Exported runs, or a .zip or directory of them."
        ),
    ],
) -> None:
    """Store exported runs, with their notes."""
    error_count = 0
    for archive_path in archive_paths:
        try:
            error_count += _import_archived_runs(archive_path)
        except InputError as error:
            print_message(f"{archive_path}: {error}")
            error_count += 1
    if error_count:
        raise typer.Exit(EXIT_INVALID_INPUT)


def _import_archived_runs(archive_path: Path) -> int:
    """Import each run in `archive_path`, and return the number of those that were rejected."""
    from clustering.runs.archive import import_archive
    from clustering.runs.archive_discovery import iter_archived_runs

    error_count = 0
    for archived_run in iter_archived_runs(archive_path):
        run_path = archive_path / archived_run.name
        try:
            run = import_archive(archived_run)
        except InputError as error:
            print_message(f"{run_path}: {error}")
            error_count += 1
            continue
        print(f"{run_path}: run {run.id}")
        for warning in run.summary.warnings:
            print_message(f"  Note: {warning}")
    return error_count
