"""Checks that a dataset can be clustered at all."""

import numpy as np

from clustering.exceptions import InputError

MIN_SAMPLES = 2


def validate_clusterable(values: np.ndarray, n_clusters: int | None) -> None:
    """Raise `InputError` unless `values` has at least two, and `n_clusters`, unique samples."""
    n_samples = len(values)
    if n_samples < MIN_SAMPLES:
        raise InputError("There is only one sample; give at least two.")
    if n_clusters is not None and n_clusters > n_samples:
        raise InputError(
            f"{n_clusters:,} clusters are more than the {n_samples:,} samples; "
            f"ask for {n_samples:,} or fewer."
        )

    required_count = max(MIN_SAMPLES, n_clusters or 0)
    unique_samples = set()
    for sample in values:
        unique_samples.add((sample + 0).tobytes())  # Adding 0 turns -0.0 into 0.0.
        if len(unique_samples) >= required_count:
            return

    n_unique = len(unique_samples)
    if n_unique == 1:
        raise InputError(
            f"All {n_samples:,} samples are identical, so there is nothing to cluster; "
            "give data that varies."
        )
    raise InputError(
        f"Only {n_unique:,} of the samples are unique; ask for {n_unique:,} clusters or fewer."
    )
