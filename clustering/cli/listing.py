"""`clusterlab runs`, `clusterlab methods` and `clusterlab datasets`."""

import json
from typing import Annotated, Any

import typer

from clustering import paths
from clustering.cli.console import print_table
from clustering.cli.options import JSONOption

RUN_TABLE_HEADER = ["run", "name", "state", "samples", "K", "ACC", "silhouette", ""]


def print_runs(*, as_json: JSONOption = False) -> None:
    """List the stored runs, newest first."""
    from clustering.runs.run import summarize_run
    from clustering.runs.store import list_runs

    summaries = [summarize_run(run) for run in list_runs()]
    if as_json:
        print(json.dumps(summaries))
    elif summaries:
        print_table([RUN_TABLE_HEADER, *map(_format_run_row, summaries)])
    else:
        print("No runs yet. Try: clusterlab run auto mnist-test")


def _format_run_row(summary: dict[str, Any]) -> list[object]:
    """Format the output of `summarize_run`, which omits the keys that a run has no value for."""
    from clustering.metrics.names import RUN_METRICS
    from clustering.runs.job import JobState

    metrics = summary.get("metrics", {})
    return [
        summary["run"],
        summary["name"],
        JobState(summary["state"]).label,
        summary.get("n_items", ""),
        summary.get("n_clusters", ""),
        RUN_METRICS["acc"].format_value(metrics.get("acc")),
        RUN_METRICS["silhouette"].format_value(metrics.get("silhouette")),
        summary["reason"] or ("semi-supervised" if summary.get("semi_supervised") else ""),
    ]


def print_methods(
    method_name: Annotated[
        str | None, typer.Argument(metavar="METHOD", help="List this method's settings.")
    ] = None,
) -> None:
    """List the methods, or one method's settings."""
    from clustering.methods.registry import METHODS, get_method

    if method_name is None:
        print_table([[method.name, method.summary] for method in METHODS.values()])
        print("\nFor a method's settings: clusterlab methods NAME")
        return
    for setting in get_method(method_name).settings_class.describe_fields().values():
        print(f"{setting.name}={setting.default}  ({setting.allowed_values})")
        print(f"    {setting.label}. {setting.description}")


def print_datasets() -> None:
    """List the datasets in the catalog."""
    from clustering.datasets.catalog import CATALOG

    rows = []
    for dataset in CATALOG.values():
        availability = "installed" if dataset.is_available else dataset.origin
        rows.append([dataset.name, availability, dataset.summary])
    print_table(rows)
    print(
        "\nA dataset is downloaded on first use. Put manual datasets, as NAME, NAME.zip or "
        f"NAME.npz, in {paths.get_data_directory()}"
    )
