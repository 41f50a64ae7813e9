"""`auto` at each dataset size, through each interface, and the commands that follow a run.

The images are synthetic glyphs. SIZES="200 10000" sets the sizes.
"""

import os
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    IS_QUICK,
    measure_seconds,
    print_header,
    print_row,
    use_temporary_home,
)
from benchmarks.processes import measure_module, measure_run
from clustering import AutoCluster, load
from tests.helpers.browser import launch_chromium, wait_until_idle
from tests.helpers.server import start_server
from tests.helpers.synthetic_datasets import save_glyphs

DEFAULT_SIZES = [200] if IS_QUICK else [200, 10_000, 100_000]
DATASET_SIZES = [int(size) for size in os.environ.get("SIZES", "").split()] or DEFAULT_SIZES
PREDICTED_IMAGE_COUNT = 1000
LABELS_PER_CLASS = 3

READING_SECONDS = 2  # A user's pause between the page load and the click on Train.
TRAINING_TIMEOUT_MS = 600_000


def measure_app(dataset_path: Path) -> float:
    """Return the seconds from the click on Train until the scores, on a new server."""
    with (
        use_temporary_home() as home_directory,
        start_server(home_directory) as server,
        launch_chromium() as browser,
    ):
        page = browser.new_page(base_url=server.url)
        page.set_default_timeout(TRAINING_TIMEOUT_MS)
        page.goto(f"/train?data={dataset_path}&method=auto")
        page.get_by_role("combobox", name="Device").and_(page.locator(":enabled")).wait_for()
        wait_until_idle(page)
        time.sleep(READING_SECONDS)
        start_time = time.perf_counter()
        page.get_by_test_id("stBaseButton-primary").click()
        page.get_by_role("link", name="Explore the clusters").wait_for()
        return time.perf_counter() - start_time


def write_labels(path: Path, classes: np.ndarray) -> Path:
    """Write the labels of the first LABELS_PER_CLASS samples of each class, and return `path`."""
    lines = [
        f"{index},class-{label}"
        for label in np.unique(classes)
        for index in np.flatnonzero(classes == label)[:LABELS_PER_CLASS]
    ]
    path.write_text("\n".join(["item,label", *lines]), encoding="utf-8")
    return path


def benchmark_size(n_samples: int) -> None:
    """Print one row."""
    with use_temporary_home() as directory:
        dataset_path = save_glyphs(directory / "glyphs.npz", n_samples)
        new_images_path = save_glyphs(directory / "new.npz", PREDICTED_IMAGE_COUNT)
        dataset = load(dataset_path)
        labels_path = write_labels(directory / "labels.csv", dataset.labels)

        app_seconds = measure_app(dataset_path)
        run = measure_run("auto", dataset_path)
        fit_seconds = measure_seconds(AutoCluster().fit, dataset)
        commands = [
            ["refine", run.run_id, f"--labels={labels_path}", f"--out={directory / 'refined.csv'}"],
            ["predict", run.run_id, new_images_path, f"--out={directory / 'predicted.csv'}"],
            ["export", run.run_id, f"--out={directory / 'results'}"],
        ]
        command_seconds = [measure_module("clustering", *command).seconds for command in commands]
    print_row(
        f"{n_samples:,}",
        *(f"{seconds:.1f}" for seconds in (app_seconds, run.seconds, fit_seconds)),
        f"{run.peak_gigabytes:.2f}",
        f"{run.metrics['acc']:.3f}",
        run.n_clusters,
        *(f"{seconds:.1f}" for seconds in command_seconds),
    )


def main() -> None:
    """Print a row for each size."""
    AutoCluster().fit(load("digits[0:200]"))  # Imports the libraries.
    print_header(
        "images",
        "app, s",
        "`run`, s",
        "Python's `fit`, s",
        "peak memory of `run`, GB",
        "ACC",
        "K",
        "`refine`, s",
        "`predict`, s",
        "`export`, s",
    )
    for n_samples in DATASET_SIZES:
        benchmark_size(n_samples)


if __name__ == "__main__":
    main()
