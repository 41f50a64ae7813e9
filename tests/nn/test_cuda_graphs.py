"""Steps that are replayed as CUDA graphs."""

import pytest
import torch

from clustering.nn.cuda_graphs import ReplayableStep, uses_cuda_graphs
from tests.helpers.devices import CPU_AND_CUDA, requires_cuda


def sum_by_steps(device, modify_input):
    """Add 0 to 9 to a total, one per step; return each step's output and the step object."""
    total = torch.zeros((), device=device)
    step = ReplayableStep(lambda value: total.add_(modify_input(value)).clone(), total.device)
    outputs = [step(value) for value in torch.arange(10.0, device=device)]
    return torch.stack(outputs).tolist(), step


EXPECTED_TOTALS = [0, 1, 3, 6, 10, 15, 21, 28, 36, 45]


@pytest.mark.parametrize("device", CPU_AND_CUDA)
def test_each_call_runs_the_step_once_on_its_own_input(device):
    totals, step = sum_by_steps(device, lambda value: value)
    assert totals == EXPECTED_TOTALS
    assert step.is_captured == (device == "cuda")


def test_cuda_graphs_require_a_cuda_device_and_the_environment_variable(monkeypatch):
    assert uses_cuda_graphs(torch.device("cuda"))
    assert not uses_cuda_graphs(torch.device("cpu"))
    monkeypatch.delenv("CLUSTERLAB_CUDA_GRAPHS")
    assert not uses_cuda_graphs(torch.device("cuda"))


@requires_cuda
def test_step_that_waits_for_the_device_runs_eagerly():
    totals, step = sum_by_steps("cuda", lambda value: value.item())
    assert totals == EXPECTED_TOTALS
    assert not step.is_captured


@requires_cuda
def test_step_that_fails_during_capture_runs_eagerly():
    def reject_capture(value):
        doubled = 2 * value
        if torch.cuda.is_current_stream_capturing():
            raise RuntimeError("operation not permitted when stream is capturing")
        return doubled / 2

    totals, step = sum_by_steps("cuda", reject_capture)
    assert totals == EXPECTED_TOTALS
    assert not step.is_captured
    assert sum_by_steps("cuda", lambda value: value)[1].is_captured


@requires_cuda
def test_replays_draw_new_random_numbers_that_depend_only_on_the_seed():
    def draw_numbers():
        torch.manual_seed(0)
        step = ReplayableStep(lambda: torch.rand((), device="cuda"), torch.device("cuda"))
        return [step().item() for _ in range(10)]

    numbers = draw_numbers()
    assert len(set(numbers)) == 10
    assert draw_numbers() == numbers


@requires_cuda
def test_repeated_captures_reuse_their_memory():
    def capture_step():
        step = ReplayableStep(lambda: torch.rand(2**24, device="cuda").sum(), torch.device("cuda"))
        for _ in range(4):
            step()
        return torch.cuda.memory_reserved()

    reserved_bytes = [capture_step() for _ in range(10)]
    assert reserved_bytes[-1] - reserved_bytes[1] < 2**26
