"""The hardware and the versions of a benchmark run."""

import platform
import subprocess
from datetime import date
from importlib.metadata import version

import psutil
import torch

from benchmarks.harness import PROJECT_ROOT, print_header, print_row
from clustering.nn.devices import has_bfloat16

PACKAGE_NAMES = ("torch", "numpy", "scikit-learn", "timm", "openTSNE", "streamlit")


def main() -> None:
    """Print the table."""
    commit = subprocess.check_output(
        ["git", "rev-parse", "--short", "HEAD"], cwd=PROJECT_ROOT, text=True
    ).strip()
    capabilities = [platform.machine(), torch.backends.cpu.get_cpu_capability()]
    if has_bfloat16(torch.device("cpu")):
        capabilities.append("native bfloat16")
    package_versions = ", ".join(f"{name} {version(name)}" for name in PACKAGE_NAMES)

    print_header("measured", f"on {date.today()}, at commit {commit}")
    print_row("CPU", f"{psutil.cpu_count()} logical cores ({', '.join(capabilities)})")
    print_row("torch's threads", torch.get_num_threads())
    print_row("GPU", torch.cuda.get_device_name() if torch.cuda.is_available() else "none")
    print_row("memory", f"{psutil.virtual_memory().total / 1e9:.0f} GB")
    print_row(
        "software", f"{platform.system()}, Python {platform.python_version()}, {package_versions}"
    )


if __name__ == "__main__":
    main()
