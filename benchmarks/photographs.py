"""A directory of photographs to a CSV: `auto` against the usual script, as whole processes."""

import csv
import tempfile
from pathlib import Path, PurePosixPath
from statistics import mean
from typing import NamedTuple
from zipfile import ZipFile

from benchmarks.harness import (
    IS_QUICK,
    find_data_file,
    format_mean_and_std,
    print_header,
    print_row,
    use_temporary_home,
)
from benchmarks.processes import (
    ProcessMeasurement,
    build_umap_command,
    measure_command,
    measure_module,
)
from clustering import score

ZIP_NAME = "caltech10.zip"
IMAGE_COUNT = 40 if IS_QUICK else 1000
WARMUP_IMAGE_COUNT = 20
SEED_COUNT = 1 if IS_QUICK else 2


class Result(NamedTuple):
    """One process, and the clustering in the CSV that it wrote."""

    process: ProcessMeasurement
    accuracy: float
    n_clusters: int


def extract_images(zip_path: Path, directory: Path, image_count: int) -> Path:
    """Extract `image_count` evenly spaced files of a zip into `directory`, and return it."""
    with ZipFile(zip_path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        indices = [index * len(entries) // image_count for index in range(image_count)]
        archive.extractall(directory, [entries[index] for index in indices])
    return directory


def score_csv(path: Path, expected_row_count: int) -> tuple[float, int]:
    """Return the ACC and K of a CSV of item,cluster. An item's directory is its class."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    if len(rows) != expected_row_count:
        raise RuntimeError(f"Expected {expected_row_count} rows in {path}, got {len(rows)}.")
    classes = [PurePosixPath(row["item"]).parent.name for row in rows]
    clusters = [int(row["cluster"]) for row in rows]
    return score(classes, clusters)["acc"], len(set(clusters))


def warm_up_auto(zip_path: Path) -> None:
    """Download the weights and compile the bytecode, so that no measurement includes that."""
    with use_temporary_home() as home_directory:
        directory = extract_images(zip_path, home_directory / "images", WARMUP_IMAGE_COUNT)
        measure_module("clustering", "run", "auto", directory, "--set=features=pretrained")


def measure_auto(image_directory: Path, seed: int) -> Result:
    """Run `clusterlab run auto` with an empty cache."""
    with use_temporary_home() as home_directory:
        csv_path = home_directory / "clusters.csv"
        process = measure_module(
            "clustering", "run", "auto", image_directory, f"--seed={seed}", f"--out={csv_path}"
        )
        return Result(process, *score_csv(csv_path, IMAGE_COUNT))


def measure_script(image_directory: Path, csv_path: Path) -> Result:
    """Install the script's libraries and download its weights, and then measure it."""
    warmup_code = "from benchmarks.usual_script import load_network; load_network()"
    measure_command(build_umap_command("-c", warmup_code))
    process = measure_command(
        build_umap_command("-m", "benchmarks.usual_script", image_directory, csv_path),
        environment={"HF_HUB_OFFLINE": "1", "UV_OFFLINE": "1"},
    )
    return Result(process, *score_csv(csv_path, IMAGE_COUNT))


def print_results(title: str, results: list[Result], baseline_seconds: float) -> None:
    """Print one row of the table."""
    durations = [result.process.seconds for result in results]
    print_row(
        title,
        format_mean_and_std(durations, decimals=1),
        f"{baseline_seconds / mean(durations):.1f}×",
        format_mean_and_std([result.accuracy for result in results], decimals=3),
        ", ".join(str(result.n_clusters) for result in results),
        f"{max(result.process.peak_gigabytes for result in results):.2f}",
    )


def main() -> None:
    """Print the table."""
    zip_path = find_data_file(ZIP_NAME)
    if zip_path is None:
        print(f"Not measured: {ZIP_NAME} is not in the data directory.")
        return
    warm_up_auto(zip_path)
    with tempfile.TemporaryDirectory() as directory:
        image_directory = extract_images(zip_path, Path(directory, "images"), IMAGE_COUNT)
        script_result = measure_script(image_directory, Path(directory, "script.csv"))
        print_header(
            f"{IMAGE_COUNT:,} photographs", "time, s", "speedup", "ACC", "K", "peak memory, GB"
        )
        print_results("the usual script", [script_result], script_result.process.seconds)
        auto_results = [measure_auto(image_directory, seed) for seed in range(SEED_COUNT)]
        print_results("`clusterlab run auto`", auto_results, script_result.process.seconds)


if __name__ == "__main__":
    main()
