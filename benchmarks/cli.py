"""The startup time of the commands that do not train."""

from statistics import median

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home
from benchmarks.processes import measure_module, populate_run_store

REPEAT_COUNT = 1 if IS_QUICK else 5
STORED_RUN_COUNT = 5 if IS_QUICK else 500


def benchmark_command(title: str, argument: str) -> None:
    """Print the median time of `clusterlab argument`."""
    seconds = median(measure_module("clustering", argument).seconds for _ in range(REPEAT_COUNT))
    print_row(title, f"{seconds:.2f}")


def main() -> None:
    """Time the commands with an empty run store, and `runs` also with a large one."""
    print_header("command", "time, s")
    with use_temporary_home():
        for argument in ("--help", "methods", "runs"):
            benchmark_command(f"`clusterlab {argument}`", argument)
        populate_run_store(STORED_RUN_COUNT)
        benchmark_command(f"`clusterlab runs`, with {STORED_RUN_COUNT} stored", "runs")


if __name__ == "__main__":
    main()
