"""Detection and setup of torch devices.

Run as a script, it prints the devices as JSON, so that the calling process need not import torch.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict
from typing import Any

import torch

from clustering.core.devices import DeviceList

# Unlike --force-reinstall, uninstalling first leaves torch's dependencies as they are.
_INSTALL_COMMANDS = '"pip uninstall -y torch torchvision", and then "pip install {}"'
_CURRENT_BUILD = "torch torchvision --index-url https://download.pytorch.org/whl/cu132"
# CUDA 13 has no kernels below Turing, and torch 2.14 is the last release built for CUDA 12.
_LEGACY_BUILD = "torch~=2.14.0 torchvision --index-url https://download.pytorch.org/whl/cu126"
_TURING_COMPUTE_CAPABILITY = 7.5


def detect_devices() -> DeviceList:
    """Return the devices that torch can use, with advice if an NVIDIA GPU is unusable."""
    descriptions = _detect_cuda_devices()
    unusable_gpu = None if descriptions else _query_nvidia_gpu_name()
    advice = explain_unusable_gpu(unusable_gpu) if unusable_gpu else None
    if torch.backends.mps.is_available() and _can_run_kernel("mps"):
        descriptions["mps"] = "Apple GPU"
    descriptions["cpu"] = "CPU"
    return DeviceList(descriptions, advice)


def resolve_device(requested_device: str) -> str:
    """Return the torch device name for "auto" or a device name, or raise `InputError`."""
    if requested_device == "cpu":
        return "cpu"
    return detect_devices().resolve(requested_device)


def explain_unusable_gpu(gpu_name: str) -> str:
    """Return why torch cannot use an NVIDIA GPU, and the fix."""
    cuda_version = torch.version.cuda
    is_legacy_gpu = _is_older_than_turing()
    commands = _INSTALL_COMMANDS.format(_LEGACY_BUILD if is_legacy_gpu else _CURRENT_BUILD)
    if cuda_version is None:
        return (
            f"torch was built without CUDA, so your {gpu_name} is idle; to use it, run {commands}."
        )
    if is_legacy_gpu and not cuda_version.startswith("12.6"):
        return (
            f"torch's CUDA {cuda_version} build does not support your {gpu_name}; run {commands}."
        )
    if torch.cuda.is_available():
        return (
            f"torch could not run a kernel on your {gpu_name}; check that it has free memory, "
            "or install a build that supports it from pytorch.org/get-started."
        )
    return (
        f"torch cannot access your {gpu_name}; update the NVIDIA driver, "
        "and check that CUDA_VISIBLE_DEVICES is not empty."
    )


def has_bfloat16(device: torch.device) -> bool:
    """Return whether `device` is a CPU with bfloat16 instructions. Emulation is slow."""
    if device.type != "cpu":
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def autocast_bfloat16(device: torch.device) -> AbstractContextManager[object]:
    """Return a context that multiplies in bfloat16 where that is faster. Weights stay float32."""
    return torch.autocast("cpu", torch.bfloat16) if has_bfloat16(device) else nullcontext()


def has_full_float32_precision(device: str) -> bool:
    """Return False if the caller has let float32 products on `device` use TF32 or bfloat16."""
    backend: Any = torch.backends.cuda if device.startswith("cuda") else torch.backends.mkldnn
    return backend.matmul.fp32_precision not in ("tf32", "bf16")


def select_memory_format(device: str | torch.device) -> torch.memory_format:
    """Return the layout for convolutions with batch normalization.

    Channels-last is faster, but on MPS some torch releases compute wrong gradients for it
    (pytorch/pytorch#175189).
    """
    return torch.contiguous_format if torch.device(device).type == "mps" else torch.channels_last


def release_device_memory() -> None:
    """Return the GPU memory that torch has cached to the system."""
    torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


@contextmanager
def seed_torch(seed: int, device: str) -> Iterator[None]:
    """Make torch reproducible and enable gradients, and restore the caller's state afterwards."""
    torch_device = torch.device(device)
    forked_devices = [] if torch_device.type == "cpu" else [torch_device]
    with (
        torch.random.fork_rng(forked_devices, device_type=torch_device.type),
        _use_deterministic_cudnn(),
        torch.inference_mode(mode=False),
        torch.enable_grad(),
    ):
        seed_generators(seed, device)
        yield


def seed_generators(seed: int, device: str) -> None:
    """Seed the CPU and `device`. `torch.manual_seed` would also seed every other GPU."""
    torch.default_generator.manual_seed(seed)
    if device == "mps":
        torch.mps.manual_seed(seed)
    elif device != "cpu":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def _use_deterministic_cudnn() -> Iterator[None]:
    """Set only two flags; `cudnn.flags` would also override the caller's TF32 settings."""
    cudnn = torch.backends.cudnn
    previous_flags = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = previous_flags


def _detect_cuda_devices() -> dict[str, str]:
    device_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return {
        f"cuda:{index}" if index else "cuda": torch.cuda.get_device_name(index)
        for index in range(device_count)
        if _can_run_kernel(f"cuda:{index}")
    }


def _can_run_kernel(device: str) -> bool:
    """Return whether `device` works. Torch may list a GPU that it has no kernels for."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError:
        return False
    return True


def _query_nvidia_gpu_name() -> str | None:
    try:
        return _query_nvidia_smi("name")
    except (OSError, subprocess.SubprocessError):
        return "NVIDIA GPU"  # The driver is installed but does not respond.


def _is_older_than_turing() -> bool:
    try:
        return float(_query_nvidia_smi("compute_cap") or "") < _TURING_COMPUTE_CAPABILITY
    except (OSError, subprocess.SubprocessError, ValueError):
        return False


def _query_nvidia_smi(field: str) -> str | None:
    """Return `field` of the first NVIDIA GPU, or None if there is no driver or no GPU."""
    executable = shutil.which("nvidia-smi")
    if executable is None:
        return None
    command = [executable, f"--query-gpu={field}", "--format=csv,noheader"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    values = process.stdout.splitlines()
    return values[0].strip() if values else None


if __name__ == "__main__":
    json.dump(asdict(detect_devices()), sys.stdout)
