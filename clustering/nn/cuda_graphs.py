"""Replaying an optimization step as a CUDA graph.

Our networks are so small that a GPU spends most of a step waiting for Python to launch hundreds
of kernels. A CUDA graph records those launches once, and replays them all with one call.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

# The first call allocates lazily created state. The second shows whether capture is possible.
WARMUP_CALL_COUNT = 2


def uses_cuda_graphs(device: torch.device) -> bool:
    """Return whether training steps and t-SNE run as CUDA graphs on `device`.

    This requires CLUSTERLAB_CUDA_GRAPHS=1, because that path has not yet been tested on a GPU.
    """
    return device.type == "cuda" and os.environ.get("CLUSTERLAB_CUDA_GRAPHS") == "1"


class _CaptureResources(NamedTuple):
    stream: torch.cuda.Stream
    memory_pool: torch.cuda.MemPool


class _CapturedStep(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor | None


class ReplayableStep[T: Tensor | None]:
    """Calls `step`: through a CUDA graph if `uses_cuda_graphs`, and otherwise directly.

    A replay runs no Python code. Therefore every call of `step` must launch the same operations
    on inputs of the same shape, and any other tensor that it reads must be updated in place.
    A step that waits for the device, such as by `Tensor.item`, is always called directly.
    """

    def __init__(self, step: Callable[..., T], device: torch.device) -> None:
        self._step = step
        self._device = device
        self._is_capturable = uses_cuda_graphs(device)
        self._warmup_count = 0
        self._captured: _CapturedStep | None = None

    @property
    def is_captured(self) -> bool:
        """Whether calls replay a CUDA graph."""
        return self._captured is not None

    def __call__(self, *inputs: Tensor) -> T:
        """Run the step once, and return its output."""
        if self._captured is None and self._is_capturable:
            if self._warmup_count < WARMUP_CALL_COUNT:
                return self._run_warmup(inputs)
            self._capture_graph(inputs)
        if self._captured is None:
            return self._step(*inputs)

        graph, static_inputs, static_output = self._captured
        for static_input, value in zip(static_inputs, inputs, strict=True):
            static_input.copy_(value)
        graph.replay()
        # All graphs share one memory pool, so the next replay of any may overwrite this output.
        return cast(T, None if static_output is None else static_output.clone())

    def _run_warmup(self, inputs: tuple[Tensor, ...]) -> T:
        with _use_capture_stream(self._device), _record_synchronizations() as synchronizations:
            output = self._step(*inputs)
        self._warmup_count += 1
        if self._warmup_count == WARMUP_CALL_COUNT and synchronizations:
            self._is_capturable = False
        return output

    def _capture_graph(self, inputs: tuple[Tensor, ...]) -> None:
        """Record the step's kernels, which does not run them."""
        graph = torch.cuda.CUDAGraph()
        static_inputs = [value.clone() for value in inputs]
        pool_id: Any = _get_capture_resources(self._device).memory_pool.id
        # `torch.cuda.graph` would also empty the allocator's cache, which costs more than capture.
        with _use_capture_stream(self._device):
            graph.capture_begin(pool=pool_id, capture_error_mode="thread_local")
            try:
                output = self._step(*static_inputs)
            except RuntimeError:
                # The direct call that follows raises the error again, unless capture caused it.
                self._is_capturable = False
                return
            finally:
                graph.capture_end()
        self._captured = _CapturedStep(graph, static_inputs, output)


def release_graph_memory() -> None:
    """Release the graphs' memory pool, so that `torch.cuda.empty_cache` can free it."""
    _get_capture_resources.cache_clear()


@cache
def _get_capture_resources(device: torch.device) -> _CaptureResources:
    """Reusing one stream and pool keeps memory use constant, however many steps are captured."""
    with torch.cuda.device(device):
        return _CaptureResources(torch.cuda.Stream(), torch.cuda.MemPool())


@contextmanager
def _use_capture_stream(device: torch.device) -> Iterator[None]:
    """Capture needs a stream other than the default. Order its work with the current stream's."""
    stream = _get_capture_resources(device).stream
    current_stream = torch.cuda.current_stream(device)
    stream.wait_stream(current_stream)
    try:
        with torch.cuda.stream(stream):
            yield
    finally:
        current_stream.wait_stream(stream)


@contextmanager
def _record_synchronizations() -> Iterator[list[warnings.WarningMessage]]:
    """Yield a list that, after the context, has an entry for each wait for the device."""
    synchronizations: list[warnings.WarningMessage] = []
    previous_mode = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield synchronizations
        finally:
            torch.cuda.set_sync_debug_mode(previous_mode)
    synchronizations += [entry for entry in caught if "synchronizing CUDA" in str(entry.message)]
