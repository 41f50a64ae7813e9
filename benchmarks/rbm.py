"""One epoch of an RBM with our penalties, against scikit-learn's `BernoulliRBM`."""

import time
from statistics import mean

import numpy as np
from sklearn.neural_network import BernoulliRBM

from benchmarks.harness import (
    IS_QUICK,
    format_mean_and_std,
    measure_seconds,
    print_header,
    print_row,
)
from clustering import SparseGroupRBM, load

N_SAMPLES = 300 if IS_QUICK else 10_000
EPOCH_COUNT = 2
REPEAT_COUNT = 5  # After one warmup fit.
THREAD_IDLE_SECONDS = 0.3  # The previous library's threads busy-wait for less than this.
BASELINE_NAME = "scikit-learn's `BernoulliRBM`"


def main() -> None:
    """Print the time per epoch. The models alternate, so that system load affects all equally."""
    images = load("mnist-test").values[:N_SAMPLES]
    pixels = (images.reshape(N_SAMPLES, -1) / 255).astype(np.float32)
    parameters = {"n_components": 500, "batch_size": 100, "n_iter": EPOCH_COUNT}
    models = {
        BASELINE_NAME: BernoulliRBM(**parameters),
        "ours": SparseGroupRBM(**parameters, device="cpu"),
        "ours, in float32": SparseGroupRBM(**parameters, device="cpu", precision="float32"),
    }
    for model in models.values():
        model.fit(pixels)

    epoch_seconds: dict[str, list[float]] = {name: [] for name in models}
    for _ in range(REPEAT_COUNT):
        for name, model in models.items():
            time.sleep(THREAD_IDLE_SECONDS)
            epoch_seconds[name].append(measure_seconds(model.fit, pixels) / EPOCH_COUNT)

    print_header(f"one epoch of 784 × 500 on {N_SAMPLES:,} images", "time, s", "speedup")
    for name, seconds in epoch_seconds.items():
        speedup = mean(epoch_seconds[BASELINE_NAME]) / mean(seconds)
        print_row(name, format_mean_and_std(seconds, decimals=3), f"{speedup:.2f}×")


if __name__ == "__main__":
    main()
