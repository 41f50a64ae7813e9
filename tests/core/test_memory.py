"""Memory limits of control groups and of `ulimit`."""

import sys

import pytest

from clustering.core import memory


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "4096\n", "job/step/memory.max": "max\n"}),
        ("0::/", {"memory.max": "4096\n"}),
        ("5:cpu:/other\n4:memory:/job", {"memory/job/memory.limit_in_bytes": "4096\n"}),
    ],
)
def test_cgroup_limit_applies(tmp_path, monkeypatch, membership, limits):
    for name, content in {"cgroup": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP_PATH", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    assert memory.get_memory_limit() == 4096
    assert memory.get_available_memory() == 4096


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
def test_address_space_limit_applies(monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda resource_id: (4096, 8192))
    assert memory.get_memory_limit() == 4096
