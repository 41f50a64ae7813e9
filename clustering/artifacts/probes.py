"""The one call with which a method lets the Train page show a network while it trains."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from clustering.core.progress import Probe, ProgressReporter
from clustering.nn.tensors import to_image_array

MAX_FILTER_COUNT = 36


def expose_network(
    progress: ProgressReporter,
    get_weight: Callable[[], Tensor],
    extract_features: Callable[[Tensor], Tensor | np.ndarray] | None = None,
    inputs: Tensor | None = None,
) -> None:
    """Send a probe of the network to the observer, which uses it for the rest of the fit.

    Args:
        progress: The reporter of the stage that starts next.
        get_weight: Returns the first layer's current filters, shape (n, channels, height, width).
        extract_features: Maps rows of `inputs` to features, in evaluation mode. Omit it if there
            are no features yet.
        inputs: One row for each sample of the dataset. If it has only the unique samples, pass
            `progress.with_duplicates(inverse)`.
    """

    @torch.no_grad()
    def read_filters() -> np.ndarray:
        return to_image_array(get_weight()[:MAX_FILTER_COUNT].clone())

    probe = Probe(read_filters=read_filters)
    if extract_features is not None and inputs is not None:

        @torch.no_grad()
        def read_samples(indices: np.ndarray) -> np.ndarray:
            return torch.as_tensor(extract_features(inputs[indices])).cpu().numpy()

        probe = Probe(read_filters=read_filters, read_samples=read_samples)
    progress.update("Initializing the network", probe=probe)
