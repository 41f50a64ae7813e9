"""`clusterlab run auto` against version 0.1.0, which is read from git and run by this Python."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from zipfile import ZipFile

import numpy as np

from benchmarks.harness import (
    IS_QUICK,
    PROJECT_ROOT,
    find_data_file,
    is_installed,
    print_header,
    print_row,
    use_temporary_home,
)
from benchmarks.photographs import ZIP_NAME, extract_images
from benchmarks.processes import RunMeasurement, format_metric, format_seconds, measure_run
from clustering import load

RELEASE_COMMIT = "934ea38"
SMALL_IMAGE_COUNT = 40 if IS_QUICK else 200
LARGE_IMAGE_COUNT = 300 if IS_QUICK else 70_000
SMALL_SEED_COUNT = 1 if IS_QUICK else 2
WARMUP_IMAGE_COUNT = 20


def extract_release(directory: Path) -> Path:
    """Write the source tree of RELEASE_COMMIT into `directory`, and return it."""
    command = ["git", "archive", "--format=zip", RELEASE_COMMIT]
    with ZipFile(io.BytesIO(subprocess.check_output(command, cwd=PROJECT_ROOT))) as archive:
        archive.extractall(directory)
    return directory


def measure_version(source_root: Path, dataset_source: object, seed: int) -> RunMeasurement:
    """Run the `clustering` package of `source_root` with an empty cache."""
    with use_temporary_home() as home_directory:
        output_option = f"--out={home_directory / 'clusters.csv'}"
        return measure_run(
            "auto", dataset_source, f"--seed={seed}", output_option, source_root=source_root
        )


def compare_versions(title: str, release_root: Path, source: object, seed_count: int) -> None:
    """Print one row. The versions alternate, so that system load affects both equally."""
    release_runs = []
    current_runs = []
    for seed in range(seed_count):
        release_runs.append(measure_version(release_root, source, seed))
        current_runs.append(measure_version(PROJECT_ROOT, source, seed))
    speedup = mean(run.seconds for run in release_runs) / mean(run.seconds for run in current_runs)
    print_row(
        f"{current_runs[0].n_samples:,} {title}",
        format_seconds(release_runs, decimals=1),
        format_seconds(current_runs, decimals=1),
        f"{speedup:.1f}×",
        format_metric(release_runs, "acc", decimals=3),
        format_metric(current_runs, "acc", decimals=3),
    )


def save_digits(path: Path, image_count: int) -> Path:
    """Write the first images of MNIST-test as an .npz, and return `path`."""
    digits = load("mnist-test").take(np.arange(image_count))
    np.savez(path, images=digits.values, labels=digits.labels)
    return path


def main() -> None:
    """Print a row for each dataset that is installed."""
    zip_path = find_data_file(ZIP_NAME)
    with tempfile.TemporaryDirectory() as directory:
        release_root = extract_release(Path(directory, "release"))
        digits_path = save_digits(Path(directory, "digits.npz"), SMALL_IMAGE_COUNT)
        warmup_source = digits_path
        if zip_path:
            warmup_source = extract_images(zip_path, Path(directory, "warmup"), WARMUP_IMAGE_COUNT)
        for source_root in (release_root, PROJECT_ROOT):
            measure_version(source_root, warmup_source, seed=0)  # Compiles and downloads.

        print_header("images", "0.1.0, s", "now, s", "speedup", "ACC, 0.1.0", "ACC, now")
        compare_versions("digits", release_root, digits_path, SMALL_SEED_COUNT)
        if zip_path:
            photographs = extract_images(zip_path, Path(directory, "images"), SMALL_IMAGE_COUNT)
            compare_versions("photographs", release_root, photographs, SMALL_SEED_COUNT)
        if is_installed("mnist"):
            source = f"mnist[0:{LARGE_IMAGE_COUNT}]" if IS_QUICK else "mnist"
            compare_versions("digits", release_root, source, seed_count=1)
        else:
            print("The dataset mnist is not installed, so its row is omitted.", file=sys.stderr)


if __name__ == "__main__":
    main()
