"""The training loop that every network uses."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from clustering.core.progress import Curve, MetricPoint, ProgressReporter
from clustering.exceptions import TrainingError
from clustering.nn.cuda_graphs import ReplayableStep, uses_cuda_graphs

CROSS_ENTROPY_CURVE = Curve("cross_entropy", "Cross-entropy")

WARMUP_FRACTION = 0.15
SGD_MOMENTUM = 0.9
MAX_LOSS = 1e6  # A larger loss means that training has diverged.
_POINTS_PER_CURVE = 40
_MIN_LOG_INTERVAL = 10


class WeightedLoss(NamedTuple):
    """One term of a loss. The loop minimizes `weight * value`, and plots `value`."""

    weight: float | Tensor
    value: Tensor


type LossTerms = dict[Curve, WeightedLoss]

# Takes the sample indices of a batch. A CUDA graph records it once and replays it, so anything
# else that changes between steps must be a tensor that a callback updates in place.
type LossFunction = Callable[[Tensor], LossTerms]

# Takes the number of the step that has just finished, which starts at `first_step` + 1.
type StepCallback = Callable[[int], None]


@dataclass(frozen=True)
class TrainingLoop:
    """One phase of training, with a one-cycle learning rate schedule.

    Attributes:
        name: The phase's name in progress updates and on curves.
        step_count: The number of batches to train on.
        learning_rate: The peak of the schedule.
        progress: Receives an update after each step, and a curve for each loss term.
        first_step: The number of steps in earlier phases, so that curves continue.
        optimizer: Adam, or stochastic gradient descent with momentum.
    """

    name: str
    step_count: int
    learning_rate: float
    progress: ProgressReporter
    first_step: int = 0
    optimizer: Literal["adam", "sgd"] = "adam"

    def run(
        self,
        parameters: Iterable[Tensor],
        batches: Iterator[Tensor],
        compute_loss: LossFunction,
        callbacks: Sequence[StepCallback] = (),
    ) -> None:
        """Minimize the weighted sum of the loss terms over `parameters`.

        Raises:
            TrainingError: If a loss term diverges.
        """
        parameters = list(parameters)
        device = parameters[0].device
        optimizer = _create_optimizer(self.optimizer, parameters, self.learning_rate)
        scheduler = LambdaLR(
            optimizer, lambda index: compute_one_cycle_factor((index + 1) / (self.step_count + 1))
        )
        curves: list[Curve] = []

        def take_step(indices: Tensor) -> Tensor:
            terms = compute_loss(indices)
            loss = torch.stack([weight * value for weight, value in terms.values()]).sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            curves[:] = terms.keys()
            return torch.stack([value.detach() for _, value in terms.values()])

        replay_step = ReplayableStep(take_step, device)
        log_interval = max(_MIN_LOG_INTERVAL, self.step_count // _POINTS_PER_CURVE)
        recent_losses = []
        for step in range(1, self.step_count + 1):
            recent_losses.append(replay_step(next(batches)))
            scheduler.step()
            if step % log_interval == 0 or step == self.step_count:
                self._log_losses(step, curves, recent_losses)
                recent_losses = []
            else:
                self.progress.update(self.name, step / self.step_count)
            for callback in callbacks:
                callback(self.first_step + step)
        optimizer.zero_grad()  # Releases the gradients' memory.

    def _log_losses(self, step: int, curves: list[Curve], recent_losses: list[Tensor]) -> None:
        """Report each term's recent mean. Only here does the loop wait for the device."""
        means = torch.stack(recent_losses).mean(dim=0).tolist()
        global_step = self.first_step + step
        for curve, mean in zip(curves, means, strict=True):
            if not abs(mean) < MAX_LOSS:  # Also true of NaN.
                symptom = f"a loss reached {mean:.3g} by step {global_step:,}"
                raise TrainingError.from_divergence(symptom)
            point = MetricPoint(curve, axis="step", x=global_step, y=mean, phase=self.name)
            self.progress.update(self.name, step / self.step_count, point)


def _create_optimizer(
    name: str, parameters: list[Tensor], learning_rate: float
) -> torch.optim.Optimizer:
    device = parameters[0].device
    is_captured = uses_cuda_graphs(device)
    # A CUDA graph can follow the schedule only if the learning rate is a tensor on the device.
    rate = torch.tensor(learning_rate, device=device) if is_captured else learning_rate
    if name == "sgd":
        return torch.optim.SGD(parameters, lr=rate, momentum=SGD_MOMENTUM, fused=is_captured)
    return torch.optim.Adam(parameters, lr=rate, fused=True, capturable=is_captured)


def compute_one_cycle_factor(fraction_done: float) -> float:
    """Return the factor on the learning rate: linear warmup to 1, then cosine decay to 0."""
    if fraction_done < WARMUP_FRACTION:
        return fraction_done / WARMUP_FRACTION
    return (1 + math.cos(math.pi * (fraction_done - WARMUP_FRACTION) / (1 - WARMUP_FRACTION))) / 2
