"""`clusterlab study`."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clustering.cli.console import EXIT_FAILURE, open_progress_bar, print_message, print_table
from clustering.cli.inputs import fetch_dataset
from clustering.cli.options import DeviceOption, ForceOption, JSONOption, LimitOption
from clustering.exceptions import InputError

if TYPE_CHECKING:
    from clustering.runs.job import JobState
    from clustering.studies.schema import Study, StudyResults


def execute_study(
    study_name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="A study's name or .toml file. Omit it to list them."),
    ] = None,
    *,
    dataset_sources: Annotated[
        list[str] | None,
        typer.Option("--data", help="Replaces the study's datasets; may be repeated."),
    ] = None,
    seed_count: Annotated[
        int | None, typer.Option("--seeds", help="The number of seeds. Default: the study's.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="quick, standard or paper.")] = None,
    max_samples: LimitOption = None,
    device: DeviceOption = "auto",
    worker_count: Annotated[
        int | None,
        typer.Option(
            "--workers",
            min=1,
            max=1024,
            help="Concurrent runs. Default: one per GPU, or else one per CPU core.",
        ),
    ] = None,
    scheduler_address: Annotated[
        str | None,
        typer.Option("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster."),
    ] = None,
    output_path: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write the tables: .csv, .md, .tex or .json."),
    ] = None,
    force: ForceOption = False,
    as_json: JSONOption = False,
) -> None:
    """Run a grid of variants, datasets and seeds; print its tables."""
    if study_name is None:
        _print_bundled_studies(as_json=as_json)
        return

    from clustering.cli.outputs import OutputFile
    from clustering.export.study_tables import STUDY_FORMATTERS
    from clustering.runs.job import JobState
    from clustering.studies.runner import run_study
    from clustering.studies.store import StudyJob, get_study

    study = get_study(study_name).with_overrides(
        datasets=[fetch_dataset(source) for source in dataset_sources or []],
        seed_count=seed_count,
        preset=preset,
        max_samples=max_samples,
    )
    output_file = None
    if output_path is not None:
        input_paths = _list_study_inputs(study)
        output_file = OutputFile(output_path, input_paths, list(STUDY_FORMATTERS), force=force)
    _fetch_study_datasets(study)
    _print_duration_estimate(study, worker_count)

    job = StudyJob.from_study(study)
    job.enqueue_study(study)
    with open_progress_bar() as progress_bar:
        status = run_study(
            job,
            device=device,
            worker_count=worker_count,
            scheduler_address=scheduler_address,
            on_status=progress_bar.show_status,
        )
    if status.state == JobState.FAILED:
        raise InputError(status.reason)

    results = job.read_results()
    _print_failures(results)
    if output_file is not None:
        output_file.write_bytes(STUDY_FORMATTERS[output_file.path.suffix.lower()](results))
    if as_json:
        _print_json_report(results, status.state)
    else:
        _print_result_tables(results)

    if not status.is_done:
        print_message("The study was stopped. Run the same command to resume it.")
    if not status.is_done or all(result.failure for result in results.trial_results):
        raise typer.Exit(EXIT_FAILURE)


def _print_bundled_studies(*, as_json: bool) -> None:
    from clustering.studies.store import load_bundled_studies

    studies = load_bundled_studies().values()
    if as_json:
        print(json.dumps([{"name": study.name, "about": study.description} for study in studies]))
    else:
        print_table(
            [
                [study.name, f"{len(study.list_trials())} runs", study.description]
                for study in studies
            ]
        )


def _list_study_inputs(study: "Study") -> set[Path]:
    from clustering.cli.outputs import list_input_paths

    trials = [trial for trial in study.list_trials() if trial.seed == trial.fold == 0]
    return {path for trial in trials for path in list_input_paths(study.build_run_config(trial))}


def _fetch_study_datasets(study: "Study") -> None:
    for source in {source for table in study.tables for source in table.datasets}:
        with suppress(InputError):  # The trials on this dataset will fail and report the error.
            fetch_dataset(source)


def _print_duration_estimate(study: "Study", worker_count: int | None) -> None:
    from clustering.core.formatting import format_duration
    from clustering.datasets.loading import load_with_options
    from clustering.studies.backends import count_usable_cores
    from clustering.studies.planning import plan_study

    plan = plan_study(study, load_with_options)
    core_count = worker_count or count_usable_cores()
    duration = format_duration(plan.estimate_duration(core_count))
    print_message(
        f"{plan.run_count:,} runs: {duration} on {core_count} CPU cores, if none is reused."
    )


def _print_failures(results: "StudyResults") -> None:
    failure_counts = Counter(result.failure for result in results.trial_results if result.failure)
    for failure, trial_count in failure_counts.items():
        print_message(f"{trial_count} failed: {failure}")


def _print_json_report(results: "StudyResults", state: "JobState") -> None:
    from clustering.export.study_tables import list_cell_records

    run_records = [
        {
            "table": result.trial.table_index,
            "variant": result.trial.variant,
            "data": result.trial.dataset,
            "seed": result.trial.seed,
            "fold": result.trial.fold,
            "run": result.run_id,
            "scores": result.scores,
            "failure": result.failure,
        }
        for result in results.trial_results
    ]
    report = {
        "study": results.study.name,
        "state": state,
        "cells": list_cell_records(results),
        "runs": run_records,
    }
    print(json.dumps(report))


def _print_result_tables(results: "StudyResults") -> None:
    from clustering.studies.result_tables import build_result_tables

    for table in build_result_tables(results):
        print(f"\n{table.spec.title}")
        for score in table.scores:
            print()
            print_table(table.format_rows(score))
        print()
        print("\n".join(table.notes))
