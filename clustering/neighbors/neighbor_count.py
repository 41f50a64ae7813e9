"""The number of neighbors in a small dataset. This module does not import torch."""


def limit_neighbor_count(k: int, n_samples: int) -> int:
    """Reduce `k` to a quarter of `n_samples`, so that neighborhoods stay local."""
    return min(k, max(2, n_samples // 4), n_samples - 1)
