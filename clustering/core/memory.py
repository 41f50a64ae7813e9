"""The memory that this process may use, which a container, SLURM or `ulimit` can restrict."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_CGROUP_MEMBERSHIP_PATH = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def get_memory_limit() -> int:
    """Return the smallest of the physical memory and this process's limits, in bytes."""
    return min([psutil.virtual_memory().total, *_iter_cgroup_limits(), *_iter_resource_limits()])


def get_available_memory() -> int:
    """Return the machine's available memory in bytes, capped at `get_memory_limit`."""
    return min(psutil.virtual_memory().available, get_memory_limit())


def _iter_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's Linux control groups and of their ancestors."""
    try:
        memberships = _CGROUP_MEMBERSHIP_PATH.read_text(errors="replace").splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, group_name = membership.split(":", maxsplit=2)
        if not controllers:  # cgroup v2.
            root, file_name = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, file_name = _CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(group_name.lstrip("/"))
        for ancestor in (group, *group.parents):
            with suppress(OSError, ValueError):  # The file holds "max" if there is no limit.
                yield int((root / ancestor / file_name).read_text())


def _iter_resource_limits() -> Iterator[int]:
    """Yield the limits that `ulimit -v` and `ulimit -d` set, which only Linux enforces."""
    if sys.platform == "linux":
        import resource

        for resource_id in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
            soft_limit, _ = resource.getrlimit(resource_id)
            if soft_limit != resource.RLIM_INFINITY:
                yield soft_limit
