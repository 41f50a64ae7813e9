"""Density peaks against pydpc, and on a million points."""

from statistics import mean

import numpy as np
import pydpc
from sklearn.datasets import make_blobs

from benchmarks.harness import (
    IS_QUICK,
    format_mean_and_std,
    measure_call,
    print_header,
    print_row,
    use_temporary_home,
)
from benchmarks.processes import measure_run
from clustering import DensityPeaks, score

SEED_COUNT = 1 if IS_QUICK else 2
N_CLUSTERS = 10
JUMP_THRESHOLD = 0.005

COMPARISON_SAMPLE_COUNT = 500 if IS_QUICK else 10_000
COMPARISON_FEATURE_COUNT = 50
WARMUP_SAMPLE_COUNT = 500
LARGE_SAMPLE_COUNT = 2000 if IS_QUICK else 1_000_000


def generate_blobs(n_samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return points of shape (n_samples, COMPARISON_FEATURE_COUNT), and their classes."""
    return make_blobs(
        n_samples, COMPARISON_FEATURE_COUNT, centers=N_CLUSTERS, cluster_std=3, random_state=seed
    )


def cluster_with_pydpc(points: np.ndarray) -> np.ndarray:
    """Return pydpc's labels, with the N_CLUSTERS points of largest δ as centers."""
    model = pydpc.Cluster(points, autoplot=False)
    min_density = 0
    min_delta = np.sort(model.delta)[-(N_CLUSTERS + 1)]
    model.assign(min_density, min_delta)
    return model.membership


def benchmark_against_pydpc() -> None:
    """Print the table. Each implementation selects its own cutoff distance."""
    window_model = DensityPeaks(rule="window", jump=JUMP_THRESHOLD, device="cpu")
    function_by_name = {
        "pydpc": cluster_with_pydpc,
        "ours, the window rule": window_model.fit_predict,
        "ours, the merge rule (the default)": DensityPeaks(device="cpu").fit_predict,
    }
    title = f"{COMPARISON_SAMPLE_COUNT:,} points in {COMPARISON_FEATURE_COUNT}-D"
    print_header(title, "time, s", "speedup", "ACC")
    mean_seconds = {}
    for name, cluster_points in function_by_name.items():
        warmup_points, _ = generate_blobs(WARMUP_SAMPLE_COUNT, seed=0)
        cluster_points(warmup_points)
        durations = []
        accuracies = []
        for seed in range(SEED_COUNT):
            points, classes = generate_blobs(COMPARISON_SAMPLE_COUNT, seed)
            labels, seconds = measure_call(cluster_points, points)
            durations.append(seconds)
            accuracies.append(score(classes, labels)["acc"])
        mean_seconds[name] = mean(durations)
        print_row(
            name,
            format_mean_and_std(durations, decimals=2),
            f"{mean_seconds['pydpc'] / mean_seconds[name]:.1f}×",
            format_mean_and_std(accuracies, decimals=3),
        )


def benchmark_large_point_cloud() -> None:
    """Time the whole command on 2-D points."""
    centers = np.random.default_rng(0).uniform(-50, 50, size=(N_CLUSTERS, 2))
    points, _ = make_blobs(LARGE_SAMPLE_COUNT, centers=centers, random_state=0)
    with use_temporary_home() as home_directory:
        path = home_directory / "points.npy"
        np.save(path, points)
        run = measure_run("density-peaks", path, "--device=cpu")
    print(
        f"\nOn {LARGE_SAMPLE_COUNT:,} points in {N_CLUSTERS} blobs in 2-D, "
        f"`clusterlab run density-peaks` takes {run.seconds:.0f} s and "
        f"{run.peak_gigabytes:.2f} GB, and finds K = {run.n_clusters}."
    )


if __name__ == "__main__":
    benchmark_against_pydpc()
    benchmark_large_point_cloud()
