"""Train the bundled examples: `python -m clustering.execution.build_examples [NAME ...]`."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from clustering.core.atomic_io import open_atomic
from clustering.execution.processes import run_in_new_worker
from clustering.execution.submission import submit_run
from clustering.runs.archive import write_archive
from clustering.runs.config import load_run_dataset
from clustering.runs.examples import get_archive_path, load_example_configs
from clustering.runs.job import Job


def build_example(
    name: str, output_path: Path, execute_job: Callable[[Job], object] = run_in_new_worker
) -> None:
    """Train the example `name` on the CPU, and write its archive to `output_path`."""
    example = load_example_configs()[name]
    config = example.to_config(device="cpu")
    with tempfile.TemporaryDirectory() as directory:
        run, _ = submit_run(
            config, load_run_dataset(config), force_retrain=True, runs_directory=Path(directory)
        )
        execute_job(run)
        status = run.get_status()
        if not status.is_done:
            raise RuntimeError(f"The example {name} did not finish. {status.reason}")
        run.rename(example.run_name)
        with open_atomic(output_path) as file:
            write_archive(run, file)
        megabytes = output_path.stat().st_size / 1e6
        print(f"{name}: K = {run.summary.n_clusters}, {run.summary.metrics}, {megabytes:.2f} MB")


if __name__ == "__main__":
    for example_name in sys.argv[1:] or load_example_configs():
        build_example(example_name, get_archive_path(example_name))
