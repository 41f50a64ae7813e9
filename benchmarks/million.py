"""`clusterlab run auto` at the size limit, on synthetic glyphs."""

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home
from benchmarks.processes import measure_run
from tests.helpers.synthetic_datasets import save_glyphs

N_SAMPLES = 300 if IS_QUICK else 1_000_000


def main() -> None:
    """Print the table."""
    with use_temporary_home() as directory:
        run = measure_run("auto", save_glyphs(directory / "glyphs.npz", N_SAMPLES))
    print_header("images", "command, s", "peak memory, GB", "ACC", "K")
    print_row(
        f"{run.n_samples:,}",
        f"{run.seconds:.0f}",
        f"{run.peak_gigabytes:.2f}",
        f"{run.metrics['acc']:.3f}",
        run.n_clusters,
    )


if __name__ == "__main__":
    main()
