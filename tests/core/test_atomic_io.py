"""Atomic writes, and retries of operations that Windows blocks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from clustering.core import atomic_io
from clustering.core.atomic_io import (
    create_directory_atomic,
    open_atomic,
    remove_orphaned_temporary_paths,
    remove_stale_staging_directories,
    retry_on_permission_error,
    update_directory_atomic,
)
from tests.helpers.constants import PROJECT_ROOT


def test_failed_write_preserves_existing_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"), open_atomic(tmp_path / "file") as file:
        file.write(b"new")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_directory_appears_only_when_complete(tmp_path):
    directory = tmp_path / "parent" / "child"
    with create_directory_atomic(directory) as staging_directory:
        (staging_directory / "file").write_text("content")
        assert not directory.exists()
    assert (directory / "file").read_text() == "content"


def test_failed_directory_creation_leaves_nothing(tmp_path):
    with pytest.raises(OSError), create_directory_atomic(tmp_path / "a") as staging_directory:
        (staging_directory / "file").touch()
        raise OSError
    assert not list(tmp_path.iterdir())


def test_only_stale_hidden_directories_are_removed(tmp_path):
    for name in (".stale", ".recent", "visible"):
        (tmp_path / name).mkdir()
    for name in (".stale", "visible"):
        os.utime(tmp_path / name, (0, 0))
    remove_stale_staging_directories(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {".recent", "visible"}


def test_transient_permission_error_is_retried():
    errors = [PermissionError(), PermissionError()]

    def read_file():
        if errors:
            raise errors.pop()
        return "content"

    assert retry_on_permission_error(read_file) == "content"


def test_persistent_permission_error_is_raised_after_ten_seconds_of_backoff(monkeypatch):
    delays = []
    monkeypatch.setattr(atomic_io.time, "sleep", delays.append)

    def read_file():
        raise PermissionError

    with pytest.raises(PermissionError):
        retry_on_permission_error(read_file)
    assert delays[0] < delays[-1]
    assert 10 <= sum(delays) < 20


def test_failed_directory_update_is_rolled_back(tmp_path, monkeypatch):
    rename = Path.rename

    def rename_unless_second(source, target):
        if source == tmp_path / "second":
            raise OSError("busy")
        return rename(source, target)

    names = ["first", "second"]
    for name in names:
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(Path, "rename", rename_unless_second)
    with pytest.raises(OSError, match="busy"), update_directory_atomic(tmp_path, names) as staging:
        for name in names:
            (staging / name).write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_only_staging_directories_of_dead_processes_are_removed(tmp_path):
    script = """
import os, pathlib, sys
from clustering.core.atomic_io import create_directory_atomic
with create_directory_atomic(pathlib.Path(sys.argv[1])):
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a"], cwd=PROJECT_ROOT, check=True)
    (tmp_path / ".git").mkdir()
    with create_directory_atomic(tmp_path / "b") as staging_directory:
        assert len(list(tmp_path.iterdir())) == 3
        remove_orphaned_temporary_paths(tmp_path)
        assert set(tmp_path.iterdir()) == {tmp_path / ".git", staging_directory}
