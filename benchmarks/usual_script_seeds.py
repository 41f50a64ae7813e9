"""The usual script's clustering of stored features, for several datasets and seeds.

Usage: python -m benchmarks.usual_script_seeds FEATURES.npz SEED_COUNT

Prints JSON that maps each array's name to each seed's labels. One process compiles UMAP only once.
"""

import json
import sys

import numpy as np

from benchmarks.usual_script import cluster_features


def main(features_path: str, seed_count: int) -> None:
    """Print the labels."""
    labels_by_name = {
        name: [cluster_features(features, seed).tolist() for seed in range(seed_count)]
        for name, features in np.load(features_path).items()
    }
    print(json.dumps(labels_by_name))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
