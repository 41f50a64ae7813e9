"""The training loop."""

from itertools import cycle

import pytest
import torch
from torch import nn

from clustering.core.progress import NULL_PROGRESS, Curve, ProgressReporter, Stopped
from clustering.exceptions import TrainingError
from clustering.nn.training import TrainingLoop, WeightedLoss
from tests.helpers.devices import CPU_AND_CUDA, requires_cuda

ERROR_CURVE = Curve("error", "Error")


def fit_line(device, step_count, progress=NULL_PROGRESS, learning_rate=0.3):
    """Fit y = 3x + 1 with a loss weight that a callback increases; return slope and intercept."""
    torch.manual_seed(0)
    line = nn.Linear(1, 1).to(device)
    x = torch.linspace(-1, 1, 64, device=device)[:, None]
    batches = cycle(torch.arange(64, device=device).view(8, 8).T)
    weight = torch.tensor(0.5, device=device)

    def compute_loss(indices):
        error = (line(x[indices]) - 3 * x[indices] - 1).square().mean()
        return {ERROR_CURVE: WeightedLoss(weight, error)}

    loop = TrainingLoop("Fitting", step_count, learning_rate, progress)
    loop.run(line.parameters(), batches, compute_loss, [lambda step: weight.fill_(0.5 + step)])
    return [line.weight.item(), line.bias.item()]


@pytest.mark.parametrize("device", CPU_AND_CUDA)
def test_loop_minimizes_the_loss_and_reports_its_curve(device):
    updates = []
    assert fit_line(device, 200, ProgressReporter(updates.append)) == pytest.approx(
        [3, 1], abs=0.01
    )
    points = [update.reading for update in updates if update.reading]
    assert [point.x for point in points] == list(range(10, 201, 10))
    assert points[-1].y < 1e-3 * points[0].y


@pytest.mark.parametrize("device", CPU_AND_CUDA)
def test_callback_stops_the_loop(device):
    fractions = []

    def stop_halfway(update):
        fractions.append(update.fraction)
        return update.fraction >= 0.5

    with pytest.raises(Stopped):
        fit_line(device, 50, ProgressReporter(stop_halfway))
    assert len(fractions) == 25


@pytest.mark.parametrize("device", CPU_AND_CUDA)
def test_divergence_error_names_the_learning_rate(device):
    with pytest.raises(TrainingError, match="learning_rate"):
        fit_line(device, 20, learning_rate=1e6)


@requires_cuda
def test_cuda_graph_takes_the_same_steps_as_the_cpu():
    assert fit_line("cuda", 15) == pytest.approx(fit_line("cpu", 15), abs=1e-4)
