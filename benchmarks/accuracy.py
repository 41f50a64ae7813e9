"""The accuracy of `auto` over seeds, on real images beside the usual script, and on bundled ones.

Usage: python -m benchmarks.accuracy [--preset quick] [--seeds 3] [DATA ...]

DATA replaces the default datasets. The last table says how well confidence and stability predict
correctness. No time is reported, so the fits run concurrently, with one thread each.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from benchmarks.harness import (
    IS_QUICK,
    find_data_file,
    format_mean_and_std,
    print_header,
    print_row,
    use_temporary_home,
)
from benchmarks.processes import build_umap_command, measure_command
from clustering import AutoCluster, ImageSet, load, score
from clustering.core.presets import PRESETS
from clustering.features.extractor import FeatureExtractor, FeatureType
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.metrics.scores import compute_contingency_table

ZIP_NAMES = ("neu_steel.zip", "blood_cells.zip", "plankton.zip", "notmnist.zip", "mednist.zip")
BUNDLED_DATASET_NAMES = ("mnist-test", "fashion-test")
QUICK_SAMPLE_COUNT = 60
SCRIPT_IMAGE_SIZE = 112
COLUMN_TITLES = ("K found", "ACC", "ACC, K given")


class Fit(NamedTuple):
    """The result of one fit, its diagnostics, and what they should predict."""

    n_clusters: int
    accuracy: float
    confidence: np.ndarray  # of each sample
    is_correct: np.ndarray
    stability: np.ndarray  # of each cluster
    class_jaccard: np.ndarray  # between each cluster and its most similar class


class DatasetFits(NamedTuple):
    """The fits of one dataset, one for each seed."""

    with_k_found: list[Fit]
    with_k_given: list[Fit]


def evaluate_model(model: AutoCluster, labels: np.ndarray) -> Fit:
    """Compare a fitted model's clusters with the classes in `labels`."""
    counts = compute_contingency_table(model.labels_, labels)
    class_of_cluster = np.full(len(counts), -1)
    cluster_indices, class_indices = linear_sum_assignment(counts, maximize=True)
    class_of_cluster[cluster_indices] = class_indices
    is_correct = class_of_cluster[model.labels_] == labels
    unions = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
    stability = np.array(model.stability_)
    class_jaccard = (counts / unions).max(axis=1)[: len(stability)]  # K = 1 has no stability.
    return Fit(
        model.n_clusters_,
        is_correct.mean(),
        model.confidence_,
        is_correct,
        stability,
        class_jaccard,
    )


def load_dataset(source: str | Path) -> ImageSet:
    """Load a dataset, or a small random subset of it if QUICK is set."""
    dataset = load(source)
    if IS_QUICK:
        return dataset.take(np.random.default_rng(0).permutation(len(dataset))[:QUICK_SAMPLE_COUNT])
    return dataset


def fit_auto(dataset: ImageSet, preset: str, seed_count: int) -> DatasetFits:
    """Fit with each seed, without K and with it."""
    settings = AutoClusterSettings.from_preset(preset).model_dump()

    def fit_seeds(n_clusters: int | None) -> list[Fit]:
        models = (AutoCluster(n_clusters, random_state=i, **settings) for i in range(seed_count))
        return [evaluate_model(model.fit(dataset), dataset.labels) for model in models]

    return DatasetFits(fit_seeds(None), fit_seeds(len(dataset.count_classes())))


def cluster_by_script(features_path: Path, seed_count: int) -> dict[str, list[list[int]]]:
    """Return the script's labels for each array of the .npz at `features_path`, and each seed."""
    command = build_umap_command("-m", "benchmarks.usual_script_seeds", features_path, seed_count)
    return json.loads(measure_command(command, environment={"OMP_NUM_THREADS": "1"}).stdout)


def extract_class_tokens(dataset: ImageSet) -> np.ndarray:
    """Return the script's features. This also fills the cache that `auto`'s `quick` fits read."""
    extractor = FeatureExtractor(
        FeatureType.PRETRAINED, None, pretrained_image_size=SCRIPT_IMAGE_SIZE
    )
    return extractor.fit_transform(dataset)


def format_title(name: str, dataset: ImageSet) -> str:
    """Return the first cell of a dataset's row."""
    return f"{name} ({len(dataset.count_classes())})"


def format_fits(fits: DatasetFits) -> list[str]:
    """Return the cells under COLUMN_TITLES."""
    return [
        ", ".join(str(fit.n_clusters) for fit in fits.with_k_found),
        *(format_mean_and_std([fit.accuracy for fit in column], decimals=3) for column in fits),
    ]


def print_comparison(
    datasets: dict[str, ImageSet],
    fits_by_name: dict[str, DatasetFits],
    script_labels: dict[str, list[list[int]]],
) -> None:
    """Print the table of `datasets`, and the mean ACC over them."""
    print_header("dataset (classes)", *COLUMN_TITLES, "the script's K", "the script's ACC")
    accuracies = []  # Shape (n_datasets, 3, n_seeds).
    for name, dataset in datasets.items():
        script_accuracies = [score(dataset.labels, labels)["acc"] for labels in script_labels[name]]
        print_row(
            format_title(name, dataset),
            *format_fits(fits_by_name[name]),
            ", ".join(str(len(set(labels))) for labels in script_labels[name]),
            format_mean_and_std(script_accuracies, decimals=3),
        )
        auto_accuracies = [[fit.accuracy for fit in column] for column in fits_by_name[name]]
        accuracies.append([*auto_accuracies, script_accuracies])
    found, given, script = (
        format_mean_and_std(seed_means, decimals=3)
        for seed_means in np.mean(accuracies, axis=0).tolist()
    )
    print(f"\nThe mean ACC is {found}, or {given} with K given. The script's is {script}.")


def print_diagnostics(all_fits: list[Fit]) -> None:
    """Print how each diagnostic relates to correctness."""
    fits = [fit for fit in all_fits if len(fit.stability)]
    accuracies = [fit.accuracy for fit in fits]
    areas = [
        roc_auc_score(fit.is_correct, fit.confidence) for fit in fits if not fit.is_correct.all()
    ]
    pairs = {
        "mean confidence against ACC": ([fit.confidence.mean() for fit in fits], accuracies),
        "mean stability against ACC": ([fit.stability.mean() for fit in fits], accuracies),
        "a cluster's stability against its Jaccard index with a class": (
            np.concatenate([fit.stability for fit in fits]),
            np.concatenate([fit.class_jaccard for fit in fits]),
        ),
    }
    print_header(f"diagnostic, over these {len(fits)} fits", "measure", "value")
    for name, (diagnostic, correctness) in pairs.items():
        print_row(name, "Spearman's ρ", f"{spearmanr(diagnostic, correctness).statistic:.2f}")
    print_row(
        "a sample's confidence against its correctness",
        "area under the ROC curve",
        format_mean_and_std(areas, decimals=2),
    )


def main(sources: list[str], preset: str, seed_count: int, directory: Path) -> None:
    """Print the tables. `directory` receives a temporary file."""
    paths = sources or filter(None, map(find_data_file, ZIP_NAMES))
    real_datasets = {Path(path).stem: load_dataset(path) for path in paths}
    bundled_datasets = (
        {} if sources else {name: load_dataset(name) for name in BUNDLED_DATASET_NAMES}
    )
    features_path = directory / "features.npz"
    np.savez(
        features_path,
        **{name: extract_class_tokens(dataset) for name, dataset in real_datasets.items()},
    )

    datasets = bundled_datasets | real_datasets  # The largest start first.
    with ThreadPoolExecutor() as executor:
        script_future = executor.submit(cluster_by_script, features_path, seed_count)
        tasks = (delayed(fit_auto)(dataset, preset, seed_count) for dataset in datasets.values())
        fits_by_name = dict(zip(datasets, Parallel(n_jobs=-1)(tasks), strict=True))

    if real_datasets:
        print_comparison(real_datasets, fits_by_name, script_future.result())
    if bundled_datasets:
        print_header("bundled dataset (classes)", *COLUMN_TITLES)
    for name, dataset in bundled_datasets.items():
        print_row(format_title(name, dataset), *format_fits(fits_by_name[name]))
    print_diagnostics([fit for fits in fits_by_name.values() for column in fits for fit in column])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", metavar="DATA")
    parser.add_argument("--preset", choices=PRESETS, default="quick")
    parser.add_argument("--seeds", type=int, default=1 if IS_QUICK else 3)
    options = parser.parse_args()
    with use_temporary_home() as home_directory:
        main(options.sources, options.preset, options.seeds, home_directory)
