"""What a fitted estimator remembers of its input."""

import hashlib
from dataclasses import dataclass

import numpy as np

from clustering.core.settings import Settings
from clustering.datasets.image_set import ImageSet


@dataclass(frozen=True, kw_only=True)
class FitRecord:
    """The input of a fit. Unlike the estimator's parameters, `set_params` does not change it.

    Attributes:
        settings: The method's hyperparameters.
        n_clusters: The requested number of clusters, or None if it was estimated.
        seed: The seed, which was drawn if `random_state` was not an integer.
        samples_hash: The result of `hash_samples`.
        seconds: Wall-clock duration of the fit.
    """

    settings: Settings
    n_clusters: int | None
    seed: int
    samples_hash: str
    seconds: float


def hash_samples(samples: ImageSet) -> str:
    """Return a SHA-256 digest of the shape, values and order of the samples."""
    digest = hashlib.sha256(str(samples.values.shape).encode())
    digest.update(np.ascontiguousarray(samples.values).data)
    return digest.hexdigest()
