"""`dual-ae` without our data augmentation, edge loss and initialization.

Usage: python -m benchmarks.dual_ae mixture [--preset paper] [--device cuda] [--seeds 0 1 2]
"""

import argparse

from benchmarks.harness import format_mean_and_std, measure_call, print_header, print_row
from clustering import DualAutoencoder, load, score
from clustering.core.presets import PRESETS
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.methods.pretraining_cache import PretrainingCache

MIXTURE_SETTINGS = {"warp": 0, "edge_weight": 0, "start": "mixture"}
MNIST_TEST_SIZE = 10_000  # The test images are the last ones of `mnist`.


def main() -> None:
    """Print the scores on MNIST-test with `MIXTURE_SETTINGS`, with and without eigenvector search.

    The `paper` preset trains on all of MNIST. Both fits of a seed share their pretraining, so only
    the first one's time is that of a whole fit.
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", choices=["mixture"], help="the initialization of the clusters")
    parser.add_argument("--preset", choices=PRESETS, default="standard")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()
    overrides = MIXTURE_SETTINGS | dict(pair.split("=") for pair in options.set)
    settings = DualAutoencoderSettings.from_preset(options.preset, overrides)
    dataset = load("mnist" if options.preset == "paper" else "mnist-test")
    assert dataset.labels is not None
    classes = dataset.labels[-MNIST_TEST_SIZE:]

    print_header("seed", "eigenvector search", "initial ACC", "ACC", "NMI", "fit, s")
    accuracies: dict[bool, list[float]] = {
        settings.eigenvector_search: [],
        not settings.eigenvector_search: [],
    }
    for seed in options.seeds:
        cache = PretrainingCache()
        for has_search, values in accuracies.items():
            parameters = settings.model_dump() | {"eigenvector_search": has_search}
            model = DualAutoencoder(10, random_state=seed, device=options.device, **parameters)
            _, seconds = measure_call(model.fit, dataset, pretraining_cache=cache)
            initial = score(classes, model.start_labels_[-MNIST_TEST_SIZE:])
            final = score(classes, model.labels_[-MNIST_TEST_SIZE:])
            values.append(final["acc"])
            scores = (f"{value:.3f}" for value in (initial["acc"], final["acc"], final["nmi"]))
            print_row(seed, has_search, *scores, f"{seconds:.0f}")
    for has_search, values in accuracies.items():
        accuracy_text = format_mean_and_std(values, decimals=3)
        print(f"\nWith eigenvector_search={has_search}, the mean ACC is {accuracy_text}.")


if __name__ == "__main__":
    main()
