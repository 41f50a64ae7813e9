"""`clusterlab run`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clustering.cli.console import execute_with_progress, print_message, print_notes
from clustering.cli.inputs import fetch_dataset, load_dataset, print_skipped_files
from clustering.cli.options import (
    DatasetArgument,
    DeviceOption,
    EmbeddingsOption,
    ForceOption,
    JSONOption,
    LimitOption,
)
from clustering.exceptions import InputError

if TYPE_CHECKING:
    from clustering.datasets.image_set import ImageSet
    from clustering.runs.run import Run

# The keys of `summarize_run` that --json prints. docs/reference.md documents them.
JSON_KEYS = (
    "run",
    "method",
    "n_items",
    "n_clusters",
    "k_source",
    "seconds",
    "device",
    "metrics",
    "notes",
    "warnings",
)


def train_run(
    method_name: Annotated[str, typer.Argument(metavar="METHOD", help="See: clusterlab methods.")],
    dataset_source: DatasetArgument,
    *,
    n_clusters: Annotated[
        int | None,
        typer.Option("--clusters", help="K. Default: estimated, or the number of classes."),
    ] = None,
    preset: Annotated[str, typer.Option(help="quick, standard or paper.")] = "quick",
    seed: Annotated[int, typer.Option(help="The random seed of the method and of --limit.")] = 0,
    max_samples: LimitOption = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Override a setting; may be repeated."),
    ] = None,
    device: DeviceOption = "auto",
    force_retrain: Annotated[
        bool, typer.Option("--fresh", help="Retrain even if an identical run is stored.")
    ] = False,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.csv", help="Write item,cluster,x,y.")
    ] = None,
    force: ForceOption = False,
    labels_path: Annotated[
        Path | None,
        typer.Option(
            "--labels", metavar="FILE.csv", help="Labels and other columns, by file name."
        ),
    ] = None,
    embeddings_path: EmbeddingsOption = None,
    page: Annotated[int, typer.Option(help="The page to read from multi-page files, from 0.")] = 0,
    channels: Annotated[
        str,
        typer.Option(
            metavar="A[,B,C]", help="The channels to read from multi-channel files, from 0."
        ),
    ] = "",
    as_json: JSONOption = False,
) -> None:
    """Cluster a dataset and store the run."""
    from clustering.cli.outputs import CSV_SUFFIXES, OutputFile, list_input_paths
    from clustering.datasets.load_options import LoadOptions
    from clustering.execution.processes import start_single_job_worker
    from clustering.execution.submission import submit_run
    from clustering.export.assignments import format_assignments_csv
    from clustering.runs.config import RunConfig, load_run_dataset
    from clustering.runs.result import load_result

    # Validate the configuration first, so that a typo does not cost a download.
    load_options = LoadOptions.create(labels_path, page, channels, embeddings_path)
    config = RunConfig.create(
        method_name,
        dataset_source,
        preset=preset,
        overrides=_parse_assignments(assignments or []),
        n_clusters=n_clusters,
        seed=seed,
        max_samples=max_samples,
        device=device,
        load_options=load_options,
    )
    config = config.model_copy(update={"dataset_source": fetch_dataset(dataset_source)})
    output_file = None
    if output_path is not None:
        output_file = OutputFile(output_path, list_input_paths(config), CSV_SUFFIXES, force=force)

    with start_single_job_worker() as run_job:
        dataset = load_run_dataset(config, load_dataset)
        run, is_reused = submit_run(config, dataset, force_retrain=force_retrain)
        print_notes(dataset.notes, dataset.warnings)
        print_skipped_files(dataset)
        execute_with_progress(run, run_job)
    _print_steps_and_notes(run, printed_notes=dataset.notes)

    if output_file is not None:
        output_file.write_bytes(format_assignments_csv(load_result(run)))
    if as_json:
        _print_json_report(run, dataset, is_reused=is_reused)
    else:
        _print_text_report(run, dataset, is_reused=is_reused)


def _parse_assignments(assignments: list[str]) -> dict[str, str]:
    """Parse NAME=VALUE strings. A hyphen in a name stands for an underscore."""
    overrides = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise InputError(f"--set must have the form NAME=VALUE, got {assignment!r}.")
        overrides[name.strip().replace("-", "_")] = value.strip()
    return overrides


def _print_steps_and_notes(run: "Run", printed_notes: list[str]) -> None:
    for step in run.summary.steps:
        print_message(step)
    for note in [*run.summary.warnings, run.summary.device_advice]:
        if note and note not in printed_notes:
            print_message(f"Note: {note}")


def _print_json_report(run: "Run", dataset: "ImageSet", *, is_reused: bool) -> None:
    from clustering.runs.run import summarize_run

    summary = summarize_run(run)
    report = {key: summary[key] for key in JSON_KEYS}
    print(json.dumps(report | {"reused": is_reused, "skipped": dataset.skipped}))


def _print_text_report(run: "Run", dataset: "ImageSet", *, is_reused: bool) -> None:
    from clustering.metrics.names import RUN_METRICS

    summary = run.summary
    scores = [
        f"{RUN_METRICS[name].label} {value:.4f}"
        for name, value in summary.metrics.items()
        if value is not None
    ]
    reuse_note = ", reused (--fresh retrains it)" if is_reused else ""
    print(f"{dataset.describe()}, K = {summary.n_clusters} ({run.info.k_source.label})")
    print("   ".join(scores))
    print(f"Run {run.id}: {summary.seconds:.1f} s on {summary.device}{reuse_note}")
