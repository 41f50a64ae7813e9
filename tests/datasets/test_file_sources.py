"""Size limits and path handling of directories and zip archives."""

import os
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering import InputError, load
from clustering.datasets.readers import file_sources


def test_oversized_archive_is_rejected(image_directory, monkeypatch):
    monkeypatch.setattr(file_sources, "MAX_ARCHIVE_BYTES", 100)
    with pytest.raises(InputError, match=r"larger than .* uncompressed"):
        load(shutil.make_archive(str(image_directory), "zip", image_directory))


def test_too_many_files_are_rejected(image_directory, monkeypatch):
    monkeypatch.setattr(file_sources, "MAX_FILE_COUNT", 3)
    with pytest.raises(InputError, match="more than 3 files"):
        load(image_directory)


@given(st.lists(st.text("a./\\:C ", max_size=8), max_size=6))
def test_sanitized_paths_are_unique_and_relative(names):
    used_paths = set()
    paths = [file_sources.make_unique_path(name, used_paths) for name in names]
    assert len({str(path).lower() for path in paths}) == len(names)
    for path in paths:
        assert not path.is_absolute()
        assert ".." not in path.parts
        assert ":" not in str(path)


def test_zip_entry_with_parent_component_is_read_but_not_extracted(image_directory, tmp_path):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../out.png", (image_directory / "wrapper/dog/5.png").read_bytes())
    assert load(tmp_path / "a.zip").names.tolist() == ["../out.png"]
    assert not (tmp_path.parent / "out.png").exists()
    assert not list(tmp_path.rglob("out.png"))


def list_names(path):
    with file_sources.open_file_source(path) as source:
        return source.names


def write_zip_without_utf8_flag(path, names, encoding):
    """Write ASCII placeholders as the names, and replace them in the archive's bytes."""
    encoded_names = {
        f"{index}".ljust(len(name.encode(encoding)), "#"): name.encode(encoding)
        for index, name in enumerate(names)
    }
    with ZipFile(path, "w") as archive:
        for placeholder in encoded_names:
            archive.writestr(placeholder, b"")
    content = path.read_bytes()
    for placeholder, encoded_name in encoded_names.items():
        content = content.replace(placeholder.encode(), encoded_name)
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["Käfer/grün.png", "猫/a.png", "猫/é.png"]),
        ("utf-8", ["cafe\N{COMBINING ACUTE ACCENT}/1.png"]),
        ("utf-8", ["5µm/1.png", "plain/1.png"]),
        ("utf-8", ["é/1.png"]),
        ("utf-8", ["🐱/°±.png"]),
        ("cp850", ["Käfer/grün.png", "Vögel/Möwe.png"]),
    ],
)
def test_zip_names_without_utf8_flag_are_decoded(tmp_path, encoding, names):
    write_zip_without_utf8_flag(tmp_path / "a.zip", names, encoding)
    assert list_names(tmp_path / "a.zip") == sorted(names)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("compress_type", 9, "Deflate64"), ("flag_bits", 1, "encrypted")],
)
def test_unsupported_zip_is_rejected_with_its_cause(tmp_path, field, value, message):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.png", b"")
        setattr(archive.getinfo("a.png"), field, value)
    with pytest.raises(InputError, match=f"{message}.*extract it"):
        load(tmp_path / "a.zip")


@pytest.mark.parametrize("name", ["@eaDir/0.png", "#recycle", "$RECYCLE.BIN/S-1", "@Recycle"])
def test_thumbnail_and_trash_directories_are_ignored(image_directory, name):
    expected = list_names(image_directory)
    shutil.copytree(image_directory / "wrapper/dog", image_directory / "wrapper/café" / name)
    assert list_names(image_directory) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="Symbolic links need a privilege.")
def test_linked_directory_is_listed_once_under_its_own_name(tmp_path):
    for name in ("root/b/1.png", "outside/2.png", "sibling/3.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    targets = {"a": "b", "c": "b", "d": "../outside", "e": "../outside", "parent": ".."}
    for name, target in targets.items():
        (tmp_path / "root" / name).symlink_to(target)
    assert list_names(tmp_path / "root") == ["b/1.png", "d/2.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems require Unicode names.")
def test_undecodable_names_get_a_replacement_character_and_stay_distinct(image_directory):
    root = image_directory / "wrapper"
    (root / "café").rename(root / os.fsdecode(b"K\xe4fer"))
    (root / "dog").rename(root / os.fsdecode(b"K\xf6fer"))
    assert load(root).count_classes() == {"K\ufffdfer": 4, "K\ufffdfer (2)": 2}


@pytest.mark.parametrize("name", ["CON .txt", "COM¹", "CONIN$", "nul.tar.gz"])
def test_windows_device_name_gets_a_prefix(name):
    assert file_sources.make_unique_path(name, set()) == Path(f"_{name}")


def test_names_that_differ_in_normal_form_collide():
    used_paths = set()
    file_sources.make_unique_path("é.png", used_paths)
    path = file_sources.make_unique_path("e\N{COMBINING ACUTE ACCENT}.png", used_paths)
    assert path.name.endswith(" (2).png")


def test_long_name_is_truncated_before_its_suffix():
    path = file_sources.make_unique_path(f"a/{'x' * 300}.png", set(), max_name_length=10)
    assert path == Path("a/xxxxxx.png")
