"""The global state of torch that a fit reads or changes."""

import pytest
import torch

from clustering.nn.devices import seed_torch, select_memory_format


def test_seeding_preserves_the_callers_precision():
    convolution = torch.backends.cudnn.conv
    previous_precision = convolution.fp32_precision
    convolution.fp32_precision = "ieee"
    try:
        with seed_torch(0, "cpu"):
            assert convolution.fp32_precision == "ieee"
    finally:
        convolution.fp32_precision = previous_precision


def test_seeding_restores_cudnn_flags_and_random_state(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    expected_state = torch.get_rng_state()
    with seed_torch(0, "cpu"):
        assert torch.backends.cudnn.deterministic
        assert not torch.backends.cudnn.benchmark
        torch.rand(1)
    assert torch.backends.cudnn.benchmark
    assert not torch.backends.cudnn.deterministic
    assert torch.equal(torch.get_rng_state(), expected_state)


def test_seeding_the_cpu_does_not_seed_a_gpu(monkeypatch):
    gpu_seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", gpu_seeds.append)
    monkeypatch.setattr(torch.cuda, "manual_seed", gpu_seeds.append)
    with seed_torch(7, "cpu"):
        assert torch.initial_seed() == 7
    assert gpu_seeds == []


@pytest.mark.parametrize(
    ("device", "expected"), [("mps", torch.contiguous_format), ("cuda:1", torch.channels_last)]
)
def test_only_mps_avoids_channels_last(device, expected):
    assert select_memory_format(device) == expected
