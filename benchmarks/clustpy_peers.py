"""`auto` against ClustPy's defaults on MNIST-test, with one seed because each fit takes minutes.

Usage: uv run --extra peers python -m benchmarks.clustpy_peers
"""

import numpy as np
from clustpy.deep import DDC, DEC

from benchmarks.harness import measure_seconds, print_header, print_row
from clustering import AutoCluster, load, score


def main() -> None:
    """Print a row for each method. Only DEC is given K."""
    dataset = load("mnist-test")
    pixels = (dataset.values.reshape(len(dataset), -1) / 255).astype(np.float32)
    cases = [
        ("`auto`", AutoCluster(), dataset),
        ("ClustPy's DDC", DDC(random_state=0), pixels),
        ("ClustPy's DEC", DEC(n_clusters=10, random_state=0), pixels),
    ]
    print_header("mnist-test", "ACC", "`fit`, s")
    for name, model, inputs in cases:
        seconds = measure_seconds(model.fit, inputs)
        accuracy = score(dataset.labels, model.labels_)["acc"]
        print_row(name, f"{accuracy:.4f}", f"{seconds:.1f}")


if __name__ == "__main__":
    main()
