"""Mini-batches for training, and batched inference."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from clustering.core.progress import NULL_PROGRESS, ProgressReporter

# An inference batch fits a CPU's cache, or occupies a GPU.
_CPU_BATCH_PIXELS = 200_000
_GPU_BATCH_PIXELS = 4_000_000
_MIN_BATCH_SIZE = 8


def generate_batch_indices(
    n_samples: int, batch_size: int, device: str | torch.device
) -> Iterator[Tensor]:
    """Yield shuffled batches of sample indices endlessly.

    The remainder of one epoch starts the next batch, so every batch has `batch_size` indices.
    """
    pending = torch.empty(0, dtype=torch.int64, device=device)
    while True:
        while len(pending) < batch_size:
            pending = torch.cat([pending, torch.randperm(n_samples, device=device)])
        yield pending[:batch_size]
        pending = pending[batch_size:]


def map_batches[T](
    function: Callable[[slice], T], n_samples: int, batch_size: int, *, is_stochastic: bool = False
) -> list[T]:
    """Call `function` on consecutive slices of `range(n_samples)`, and return its outputs.

    If the GPU runs out of memory, the batch size is halved and the call is repeated.

    Args:
        function: Must compute each sample's output independently of the others in its batch.
        n_samples: The number of samples.
        batch_size: The initial length of a slice.
        is_stochastic: Whether `function` draws random numbers. Other batches would then change
            the result, so it is not retried.
    """
    outputs = []
    start = 0
    while start < n_samples:
        batch = slice(start, min(start + batch_size, n_samples))
        try:
            outputs.append(function(batch))
        except torch.OutOfMemoryError:
            batch_size = (batch.stop - batch.start) // 2
            if batch_size == 0 or is_stochastic:
                raise
        else:
            start = batch.stop
    return outputs


def apply_in_batches(
    function: Callable[[Tensor], Tensor],
    images: Tensor,
    progress: ProgressReporter = NULL_PROGRESS,
    shape: Sequence[int] = (),
    *,
    is_stochastic: bool = False,
) -> Tensor:
    """Apply `function` to batches of images scaled to [0, 1], and concatenate the outputs.

    Args:
        function: Maps a batch of images to one output for each.
        images: uint8, shape (n_samples, channels, height, width).
        progress: Receives an update for each batch.
        shape: Ends in the (height, width) that `function` works at, if that differs from the
            images' own. It determines the batch size.
        is_stochastic: See `map_batches`.
    """
    pixels_per_image = math.prod((shape or images.shape)[-2:])
    pixels_per_batch = _CPU_BATCH_PIXELS if images.is_cpu else _GPU_BATCH_PIXELS
    batch_size = max(_MIN_BATCH_SIZE, pixels_per_batch // pixels_per_image)

    def process_batch(batch: slice) -> Tensor:
        progress.update("Extracting features", batch.start / len(images))
        return function(images[batch] / 255)

    return torch.cat(
        map_batches(process_batch, len(images), batch_size, is_stochastic=is_stochastic)
    )


@contextmanager
def evaluation_mode(network: nn.Module) -> Iterator[None]:
    """Disable gradients, dropout and batch statistics inside the context."""
    was_training = network.training
    network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        network.train(was_training)
