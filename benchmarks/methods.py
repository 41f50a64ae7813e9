"""The time and accuracy of each method other than `auto`, through the command line.

Usage: python -m benchmarks.methods [--data mnist-test] [--preset quick] [--seeds 1] [METHOD ...]
"""

import argparse

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home, validate_names
from benchmarks.processes import format_metric, format_seconds, measure_run
from clustering.core.presets import PRESETS
from clustering.methods.registry import METHODS

DEFAULT_DATASET = "mnist-test[0:200]" if IS_QUICK else "mnist-test"


def benchmark_method(method_name: str, dataset_source: str, preset: str, seed_count: int) -> None:
    """Train with each seed, and print the row."""
    runs = []
    for seed in range(seed_count):
        with use_temporary_home():
            options = [f"--preset={preset}", f"--seed={seed}"]
            runs.append(measure_run(method_name, dataset_source, *options))
    cluster_counts = ", ".join(str(run.n_clusters) for run in runs)
    print_row(
        f"`{method_name}`",
        format_seconds(runs),
        f"{max(run.peak_gigabytes for run in runs):.2f}",
        format_metric(runs, "acc", decimals=3),
        format_metric(runs, "nmi", decimals=3),
        f"{cluster_counts}, {'found' if METHODS[method_name].finds_n_clusters else 'given'}",
    )


def main() -> None:
    """Print a row for each method."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method_names", nargs="*", metavar="METHOD")
    parser.add_argument("--data", default=DEFAULT_DATASET, help="a dataset with labels")
    parser.add_argument("--preset", choices=PRESETS, default="quick")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    validate_names("method", options.method_names, METHODS)

    title = f"{options.data}, `{options.preset}`"
    print_header(title, "command, s", "peak memory, GB", "ACC", "NMI", "K")
    for name in options.method_names or [name for name in METHODS if name != "auto"]:
        benchmark_method(name, options.data, options.preset, options.seeds)


if __name__ == "__main__":
    main()
