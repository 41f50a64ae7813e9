"""How often each rule of `density-peaks` estimates the correct K on point clouds.

Usage: python -m benchmarks.shapes [--default-only] [CSV ...]

A CSV has labeled points. The files are scored separately from the generated datasets.
"""

import argparse
from statistics import mean
from typing import Any

from benchmarks.harness import print_header, print_row
from clustering import DensityPeaks, ImageSet, load, score
from tests.helpers.point_clouds import DEVELOPMENT_SEEDS, HELD_OUT_SEEDS, generate_scale_benchmark

SETTINGS_BY_RULE: dict[str, dict[str, Any]] = {
    "merge (the default)": {},
    "window with ε = 0.005, 2nd percentile": {"rule": "window", "jump": 0.005},
    "window with ε = 0.005, minimum entropy (the paper's)": {
        "rule": "window",
        "jump": 0.005,
        "cutoff": "entropy",
    },
}


def evaluate_rule(settings: dict[str, Any], datasets: list[ImageSet]) -> tuple[str, str]:
    """Return two table cells: the number of datasets with the correct K, and the mean ACC."""
    correct_count = 0
    accuracies = []
    for dataset in datasets:
        model = DensityPeaks(**settings).fit(dataset)
        if model.n_clusters_ == len(dataset.class_names):
            correct_count += 1
        accuracies.append(score(dataset.labels, model.labels_)["acc"])
    return f"{correct_count} of {len(datasets)}", f"{mean(accuracies):.3f}"


def main() -> None:
    """Print a row for each rule."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv_paths", nargs="*", metavar="CSV")
    parser.add_argument("--default-only", action="store_true", help="skip the window rules")
    arguments = parser.parse_args()

    suites = {
        name: [dataset for seed in seeds for dataset in generate_scale_benchmark(seed).values()]
        for name, seeds in [("development", DEVELOPMENT_SEEDS), ("held out", HELD_OUT_SEEDS)]
    }
    if arguments.csv_paths:
        suites["files"] = [load(path) for path in arguments.csv_paths]

    titles = [f"{name}: {metric}" for name in suites for metric in ("correct K", "mean ACC")]
    print_header("rule", *titles)
    for rule_name, settings in SETTINGS_BY_RULE.items():
        if settings and arguments.default_only:
            continue
        cells = [cell for datasets in suites.values() for cell in evaluate_rule(settings, datasets)]
        print_row(rule_name, *cells)


if __name__ == "__main__":
    main()
