"""`clusterlab predict`."""

from pathlib import Path
from typing import Annotated

import typer

from clustering.cli.console import execute_with_progress, print_notes
from clustering.cli.inputs import fetch_dataset, load_dataset, print_skipped_files, resolve_run
from clustering.cli.options import (
    DatasetArgument,
    DeviceOption,
    EmbeddingsOption,
    ForceOption,
    RunArgument,
)


def predict_clusters(
    run_query: RunArgument,
    dataset_source: DatasetArgument,
    *,
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE.csv", help="Write item,cluster,x,y.")
    ],
    embeddings_path: EmbeddingsOption = None,
    force: ForceOption = False,
    device: DeviceOption = "auto",
) -> None:
    """Assign new samples to a run's clusters, and embed them."""
    from clustering.cli.outputs import CSV_SUFFIXES, OutputFile, list_input_paths
    from clustering.datasets.loading import get_source_path
    from clustering.execution.prediction import predict_new_samples
    from clustering.export.assignments import format_prediction_csv
    from clustering.runs.result import load_result

    run = resolve_run(run_query)
    source = fetch_dataset(dataset_source)
    load_options = run.config.load_options.for_new_samples(embeddings_path)
    input_paths = [
        get_source_path(source),
        *map(Path, load_options.file_paths.values()),
        *list_input_paths(run.config),
    ]
    output_file = OutputFile(output_path, input_paths, CSV_SUFFIXES, force=force)

    dataset = load_dataset(source, load_options)
    print_skipped_files(dataset)

    prediction = predict_new_samples(run, dataset, execute_with_progress, device)
    print_notes(prediction.notes, prediction.warnings)

    class_names = load_result(run).dataset.class_names
    content = format_prediction_csv(dataset, prediction, class_names, run.summary.cluster_names)
    output_file.write_bytes(content)
    print(
        f"Assigned {len(dataset):,} samples to the clusters of run {run.id} ({run.name}): "
        f"{output_path}"
    )
