"""Training on a CUDA GPU, in a warm process: `python -m benchmarks.gpu [PART ...]`.

The parts are `tsne`, `step`, `fit`, `long` and `cpu`, which repeats `fit` on the CPU.
SEEDS sets the number of seeds. CUDA graphs are on, unless CLUSTERLAB_CUDA_GRAPHS=0.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from time import perf_counter
from typing import NamedTuple

import torch

from benchmarks.harness import (
    format_mean_and_std,
    is_installed,
    measure_call,
    print_header,
    print_row,
    validate_names,
)
from benchmarks.tsne import N_COMPONENTS, RECALL_NEIGHBOR_COUNT, compute_neighbor_recall
from clustering import load, score
from clustering.core.progress import Progress
from clustering.features.extractor import FeatureExtractor, FeatureType
from clustering.manifold.embedding import compute_tsne_embedding
from clustering.manifold.settings import TSNESettings
from clustering.methods.dual_ae.estimator import DualAutoencoder
from clustering.methods.dual_ae.objective import RECONSTRUCTION_CURVE
from clustering.methods.registry import get_method
from clustering.neighbors.knn import find_neighbors

SEED_COUNT = int(os.environ.get("SEEDS", "5"))
N_CLASSES = 10
LONG_STEP_COUNT = 60_000


class FitCase(NamedTuple):
    """One row of the `fit` table."""

    method_name: str
    preset: str
    dataset_name: str


FIT_CASES = [
    FitCase("auto", "quick", "mnist-test"),
    FitCase("auto", "quick", "mnist"),
    FitCase("auto", "standard", "mnist-test"),
    FitCase("dual-ae", "quick", "mnist-test"),
    FitCase("alexnet-dpc", "quick", "mnist-test"),
    FitCase("ae-cnn", "quick", "mnist-test"),
    FitCase("osg-dbn", "quick", "mnist-test"),
]


def benchmark_tsne() -> None:
    """Embed the principal components of all of MNIST, including the neighbor search."""
    if not is_installed("mnist"):
        print("\nThe t-SNE table needs the dataset mnist.")
        return
    extractor = FeatureExtractor(FeatureType.PIXELS, N_COMPONENTS, device="cuda")
    features = extractor.fit_transform(load("mnist"))
    feature_neighbors = find_neighbors(features, RECALL_NEIGHBOR_COUNT, "cuda").indices

    print_header("t-SNE of 70,000 × 50", "time, s", "recall")
    for settings in (TSNESettings(), TSNESettings(perplexity=30, exaggeration=1)):
        embed = partial(compute_tsne_embedding, features, settings, device="cuda")
        embed()  # Warmup.
        results = [measure_call(embed, seed=seed) for seed in range(SEED_COUNT)]
        recalls = [
            compute_neighbor_recall(feature_neighbors, embedding) for embedding, _ in results
        ]
        print_row(
            f"perplexity {settings.perplexity}, exaggeration {settings.exaggeration:g}",
            format_mean_and_std([seconds for _, seconds in results], decimals=2),
            format_mean_and_std(recalls, decimals=3),
        )


def benchmark_step() -> None:
    """Time `dual-ae`'s pretraining between the points of a curve, which wait for the device."""
    checkpoints = []

    def record_time(progress: Progress) -> None:
        if progress.reading and progress.reading.curve == RECONSTRUCTION_CURVE:
            checkpoints.append((progress.reading.x, perf_counter()))

    estimator = DualAutoencoder(N_CLASSES, steps=1000, spectral_net=False, device="cuda")
    estimator.fit(load("mnist-test"), callback=record_time)
    milliseconds = [
        1000 * (end_time - start_time) / (end_step - start_step)
        for (start_step, start_time), (end_step, end_time) in pairwise(checkpoints)
    ]
    print_header("training step", "time, ms")
    print_row(
        f"`dual-ae`, batch {estimator.batch_size}", format_mean_and_std(milliseconds, decimals=2)
    )


def benchmark_fits(device: str) -> None:
    """Time `fit` for each case. A method that cannot estimate K is given the number of classes."""
    print_header("method", "preset", "dataset", f"`fit` on {device}, s", "ACC")
    for case in FIT_CASES:
        if not is_installed(case.dataset_name):
            continue
        dataset = load(case.dataset_name)
        method = get_method(case.method_name)
        estimator = method.estimator_class(
            None if method.finds_n_clusters else N_CLASSES,
            device=device,
            **method.settings_class.from_preset(case.preset).model_dump(),
        )
        if device == "cuda":
            estimator.fit(dataset)  # Warmup: loads the kernels for these shapes.
        durations = []
        accuracies = []
        for seed in range(SEED_COUNT):
            _, seconds = measure_call(estimator.set_params(random_state=seed).fit, dataset)
            durations.append(seconds)
            accuracies.append(score(dataset.labels, estimator.labels_)["acc"])
        print_row(
            f"`{case.method_name}`",
            case.preset,
            case.dataset_name,
            format_mean_and_std(durations, decimals=2),
            format_mean_and_std(accuracies, decimals=4),
        )


def benchmark_long_training() -> None:
    """Time one fit of `dual-ae` with `LONG_STEP_COUNT` pretraining steps."""
    dataset = load("mnist-test")
    estimator = DualAutoencoder(N_CLASSES, steps=LONG_STEP_COUNT, device="cuda")
    _, seconds = measure_call(estimator.fit, dataset)
    accuracy = score(dataset.labels, estimator.labels_)["acc"]
    print_header("long training, one seed", "`fit`, s", "ACC")
    print_row(f"`dual-ae`, {LONG_STEP_COUNT:,} steps", f"{seconds:.0f}", f"{accuracy:.4f}")


PARTS: dict[str, Callable[[], None]] = {
    "tsne": benchmark_tsne,
    "step": benchmark_step,
    "fit": partial(benchmark_fits, "cuda"),
    "long": benchmark_long_training,
    "cpu": partial(benchmark_fits, "cpu"),
}


def main(part_names: list[str]) -> None:
    """Print the table of each part. Without a GPU, only `cpu` can run."""
    os.environ.setdefault("CLUSTERLAB_CUDA_GRAPHS", "1")
    validate_names("part", part_names, PARTS)
    if torch.cuda.is_available():
        print(torch.cuda.get_device_name(), end=", ")
    elif part_names != ["cpu"]:
        sys.exit("There is no CUDA GPU; only the part cpu can run.")
    print(f"torch {torch.__version__}, {torch.get_num_threads()} CPU threads")
    for name in part_names:
        PARTS[name]()


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARTS))
