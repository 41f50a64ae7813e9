"""The Gabor fit of an RBM's filters, which docs/osg-dbn.md reports.

Usage: python -m benchmarks.dbn_filters
"""

from benchmarks.harness import format_mean_and_std, print_header, print_row
from clustering import SparseGroupRBM, load
from clustering.metrics.gabor import compute_gabor_metrics

SEED_COUNT = 3


def main() -> None:
    """Print the Gabor fit of the filters that an RBM learns from whitened natural patches."""
    patches = load("natural-patches").values
    pixels = patches.reshape(len(patches), -1) / 255
    print_header("200 units on natural patches", "Gabor fit", "Gabor filters")
    for variant in ("OSG", "DBN"):
        metrics = []
        for seed in range(SEED_COUNT):
            rbm = SparseGroupRBM(
                200, n_iter=20, variant=variant, groups=10, learning_rate=0.2, random_state=seed
            )
            filters = rbm.fit(pixels).components_.reshape(-1, *patches.shape[1:])
            metrics.append(compute_gabor_metrics(filters))
        columns = ([values[name] for values in metrics] for name in ("gabor_fit", "gabor_filters"))
        print_row(variant, *(format_mean_and_std(column, decimals=2) for column in columns))


if __name__ == "__main__":
    main()
