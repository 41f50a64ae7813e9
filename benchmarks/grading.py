"""`clusterlab grade` on a course site's zip of 100 files."""

import csv
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home
from benchmarks.processes import measure_module
from clustering.runs.archive_submission import SubmittedRun, build_submission
from clustering.runs.examples import load_examples
from clustering.runs.run import Run
from clustering.runs.store import find_finished_run

FILE_COUNT = 3 if IS_QUICK else 100
DATASET_SOURCE = "fashion-test[0:200]" if IS_QUICK else "fashion-test"


def write_course_zip(path: Path, runs: list[Run]) -> None:
    """Write `FILE_COUNT` submissions that cycle through `runs`, in Moodle's layout."""
    contents = [build_submission("student", [SubmittedRun(run)]) for run in runs]
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for index in range(FILE_COUNT):
            directory = f"student-{index}_{index}_assignsubmission_file_"
            archive.writestr(f"{directory}/run.clusterlab", contents[index % len(contents)])


def benchmark_grading(description: str, runs: list[Run], directory: Path) -> None:
    """Time the whole command, and check that it scored every file."""
    source = directory / "course.zip"
    output_path = directory / "marks.csv"
    write_course_zip(source, runs)
    measurement = measure_module("clustering", "grade", str(source), "--out", str(output_path))
    with output_path.open(encoding="utf-8", newline="") as file:
        scored_count = sum(bool(row["acc"]) and not row["problem"] for row in csv.DictReader(file))
    if scored_count != FILE_COUNT:
        sys.exit(f"Expected {FILE_COUNT} scored files, got {scored_count}.")
    print_row(
        description,
        f"{max(run.info.n_samples for run in runs):,}",
        f"{source.stat().st_size / 1e6:.0f}",
        f"{measurement.seconds:.1f}",
    )


def main() -> None:
    """Grade the examples of every method, and then a run on a whole bundled dataset."""
    print_header(f"{FILE_COUNT} submissions", "most images in a run", "zip, MB", "time, s")
    with use_temporary_home() as directory:
        benchmark_grading("the examples of every method", list(load_examples().values()), directory)
        measure_module("clustering", "run", "kmeans", DATASET_SOURCE)
        benchmark_grading("`kmeans` on Fashion-MNIST", [find_finished_run("latest")], directory)


if __name__ == "__main__":
    main()
