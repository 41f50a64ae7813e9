"""`clusterlab refine`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clustering.cli.console import print_message, print_notes
from clustering.cli.inputs import resolve_run
from clustering.cli.options import ForceOption, JSONOption, RunArgument

if TYPE_CHECKING:
    from clustering.runs.result import RunResult
    from clustering.runs.run import Run


def refine_clusters(
    run_query: RunArgument,
    *,
    labels_path: Annotated[
        Path,
        typer.Option(
            "--labels", metavar="FILE.csv", help="The columns item,label, for some of the items."
        ),
    ],
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="FILE.csv",
            help="Write item,cluster,x,y,cluster_name,confidence,label_source.",
        ),
    ] = None,
    force: ForceOption = False,
    as_json: JSONOption = False,
) -> None:
    """Spread a few labels to all samples of a run, and store the result as a new run."""
    from clustering.cli.outputs import CSV_SUFFIXES, OutputFile, list_input_paths
    from clustering.datasets.readers.tables.item_labels import read_item_labels
    from clustering.export.assignments import format_assignments_csv
    from clustering.runs.refinement import refine_run
    from clustering.runs.result import load_result

    parent = resolve_run(run_query)
    output_file = None
    if output_path is not None:
        input_paths = [labels_path, *list_input_paths(parent.config)]
        output_file = OutputFile(output_path, input_paths, CSV_SUFFIXES, force=force)

    parent_result = load_result(parent)
    labels, warnings = read_item_labels(labels_path, parent_result.dataset)
    print_notes(warnings, warnings)
    run = refine_run(parent, parent_result, labels)
    result = load_result(run)
    if output_file is not None:
        output_file.write_bytes(format_assignments_csv(result, run.summary.cluster_names))

    report = _build_report(run, result, parent_result)
    if report["unlabeled_clusters"]:
        print_message(
            f"No label reaches {report['n_unreached']:,} samples, which stay in the clusters "
            f"{', '.join(map(str, report['unlabeled_clusters']))}."
        )
    if as_json:
        print(json.dumps(report))
    else:
        _print_report(report, inherited_count=run.info.n_labeled - len(labels))
        if output_path is not None:
            print(f"Wrote {output_path}")


def _build_report(run: "Run", result: "RunResult", parent_result: "RunResult") -> dict[str, Any]:
    from clustering.runs.editing import EditState
    from clustering.runs.refinement import suggest_samples
    from clustering.runs.run import summarize_run

    state = EditState.from_run(run, result)
    is_unreached = result.get_label_sources(run.summary.cluster_names) == ""
    return summarize_run(run) | {
        "parent": run.info.parent_id,
        "n_moved": int((result.cluster_labels != parent_result.cluster_labels).sum()),
        "new_clusters": sorted({*state.cluster_ids} - {*parent_result.cluster_labels.tolist()}),
        "n_unreached": int(is_unreached.sum()),
        "unlabeled_clusters": sorted(set(result.cluster_labels[is_unreached].tolist())),
        "label_next": result.dataset.names[suggest_samples(state, result)].tolist(),
    }


def _print_report(report: dict[str, Any], inherited_count: int) -> None:
    from clustering.metrics.names import RUN_METRICS

    print(
        f"Run {report['run']} (semi-supervised): {report['n_clusters']:,} clusters, from "
        f"{report['n_labeled']:,} labels for {report['n_items']:,} samples."
    )
    if inherited_count:
        print(f"Labels from the parent run: {inherited_count:,}")
    print(f"Samples that changed cluster: {report['n_moved']:,}")
    if report["new_clusters"]:
        names = (report["cluster_names"][cluster_id] for cluster_id in report["new_clusters"])
        print(f"New clusters: {', '.join(names)}")
    scores = [
        f"{RUN_METRICS[name].label} {RUN_METRICS[name].format_value(value)}"
        for name, value in report["metrics"].items()
        if name in ("acc", "nmi", "ari")
    ]
    if scores:
        print(f"Without the labeled samples: {', '.join(scores)}")
    if report["label_next"]:
        print("Label next:", *report["label_next"], sep="\n  ")
