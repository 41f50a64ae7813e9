"""Sharing pretraining between fits that differ only in the settings of later stages."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from clustering.core.progress import Progress, ProgressReporter
from clustering.nn.devices import seed_generators

if TYPE_CHECKING:
    from clustering.methods.fit import FitContext


class PretrainingCache:
    """Holds the result of the most recent pretraining, with the curves that it reported."""

    def __init__(self) -> None:
        self._key: str | None = None
        self._result: Any = None
        self._metric_updates: list[Progress] = []

    def get_or_compute[T](
        self, key: str, pretrain: Callable[[ProgressReporter], T], progress: ProgressReporter
    ) -> T:
        """Call `pretrain`, unless `key` is cached; then replay its curves and return a copy."""
        if key == self._key:
            for update in self._metric_updates:
                progress.update(update.stage, update.fraction, update.reading)
            return copy.deepcopy(self._result)

        metric_updates = []

        def record_update(update: Progress) -> None:
            if update.reading is not None:
                metric_updates.append(update)
            progress.update(update.stage, update.fraction, update.reading)

        result = pretrain(ProgressReporter(record_update))
        self._key = key
        self._result = copy.deepcopy(result)
        self._metric_updates = metric_updates
        return result


def run_pretraining[T](
    pretrain: Callable[[ProgressReporter], T],
    context: "FitContext[Any]",
    *,
    inputs: Sequence[ArrayLike],
    progress: ProgressReporter,
) -> T:
    """Return the result of `pretrain`, from the context's cache if it has one that matches.

    Torch is reseeded afterwards, so later random draws are the same with and without the cache.

    Args:
        pretrain: Must depend only on `inputs`, the seed, the device, and the settings that are not
            in `post_pretraining_fields`.
        context: The parameters of the fit.
        inputs: The training data and every other value that `pretrain` reads, on the CPU.
        progress: Reporter for the pretraining stage.
    """
    if context.pretraining_cache is None:
        result = pretrain(progress)
    else:
        key = _compute_cache_key(context, inputs)
        result = context.pretraining_cache.get_or_compute(key, pretrain, progress)
    seed_generators(context.seed + 1, context.device)
    return result


def _compute_cache_key(context: "FitContext[Any]", inputs: Sequence[ArrayLike]) -> str:
    settings = context.settings
    pretraining_settings = settings.model_dump_json(exclude=set(settings.post_pretraining_fields))
    parameters = [type(settings).__name__, pretraining_settings, context.seed, context.device]
    digest = hashlib.sha256(repr(parameters).encode())
    for values in inputs:
        array = np.ascontiguousarray(values)
        digest.update(f"{array.shape}{array.dtype}".encode())
        digest.update(array.data)
    return digest.hexdigest()
