"""Device selection, and the advice for a GPU that torch cannot use."""

import pytest
import torch

from clustering import InputError
from clustering.core.devices import DeviceList
from clustering.nn import devices


def test_auto_resolves_to_fastest_device():
    assert DeviceList({"cuda": "GPU", "cpu": "CPU"}).resolve("auto") == "cuda"


def test_unavailable_device_error_includes_advice():
    with pytest.raises(InputError, match="not available here; install a driver"):
        DeviceList({"cpu": "CPU"}, advice="install a driver.").resolve("cuda")


@pytest.mark.parametrize(
    ("compute_capability", "cuda_version", "expected_fix"),
    [
        ("8.9", None, "torch torchvision --index-url https://download.pytorch.org/whl/cu132"),
        ("8.9", "13.2", "update the NVIDIA driver"),
        ("[N/A]", "13.2", "update the NVIDIA driver"),
        ("6.1", None, "whl/cu126"),
        ("6.1", "13.2", "torch~=2.14.0"),
        ("6.1", "12.6", "update the NVIDIA driver"),
    ],
)
def test_advice_names_unusable_gpu_and_fix(
    monkeypatch, compute_capability, cuda_version, expected_fix
):
    fields = {"name": "GeForce", "compute_cap": compute_capability}
    monkeypatch.setattr(devices, "_query_nvidia_smi", fields.get)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda_version)

    advice = devices.detect_devices().advice

    assert "GeForce" in advice
    assert expected_fix in advice


def test_mps_is_omitted_if_it_cannot_run_a_kernel(monkeypatch):
    def raise_error(*args, **kwargs):
        raise RuntimeError("MPS backend out of memory")

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", raise_error)
    assert list(devices.detect_devices().descriptions) == ["cpu"]
