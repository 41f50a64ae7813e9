"""The rule for --out: inputs are never replaced, and other files only if ClusterLab wrote them."""

import os
import shutil
import signal
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from clustering import InputError
from clustering.cli.outputs import CSV_SUFFIXES, OutputDirectory, OutputFile
from clustering.export import bundle
from tests.helpers.runs import copy_fixture_run, create_finished_run

SUFFIXES = (".csv", ".png", ".html", ".zip")
ENTRY_NAMES = ("table.csv", "figures/map.png", "clusters")

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    directory = tmp_path / "work"
    directory.mkdir()
    monkeypatch.chdir(directory)


def create_files(contents_by_name, directory=Path()):
    for name, content in contents_by_name.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)


def read_tree(directory="."):
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def write_file(name, content="new", inputs=(), *, force=False):
    OutputFile(Path(name), map(Path, inputs), SUFFIXES, force=force).write_bytes(content.encode())


def write_directory(contents_by_name, inputs=(), *, force=False):
    output = OutputDirectory(Path("out"), map(Path, inputs), ENTRY_NAMES, force=force)
    with output.open_staging_directory() as staging_directory:
        create_files(contents_by_name, staging_directory)


@pytest.mark.parametrize("content", ["my,notes", "item,cluster,x,y\n0,1,2,3\n"])
def test_foreign_file_needs_force(content):
    create_files({"a.csv": content})
    with pytest.raises(InputError, match="--force"):
        write_file("a.csv")
    assert read_tree() == {"a.csv": content}
    write_file("a.csv", force=True)
    assert read_tree() == {"a.csv": "new"}


def test_own_output_is_replaced_also_after_a_move():
    write_file("a.html", "old")
    Path("a.html").rename("b.html")
    write_file("b.html")
    assert read_tree() == {"b.html": "new"}


def test_output_that_is_edited_during_the_command_is_kept():
    write_file("a.csv", "old")
    output = OutputFile(Path("a.csv"), [], SUFFIXES, force=False)
    create_files({"a.csv": "edited"})
    with pytest.raises(InputError, match="--force"):
        output.write_bytes(b"new")
    assert read_tree() == {"a.csv": "edited"}


def test_failed_write_keeps_the_earlier_output():
    write_file("a.html", "old")
    output = OutputFile(Path("a.html"), [], SUFFIXES, force=False)
    with pytest.raises(InputError, match="No space"), output.open_file() as file:
        file.write(b"partial")
        raise OSError("No space left on device")
    assert read_tree() == {"a.html": "old"}


@pytest.mark.parametrize(
    "name",
    [
        "points.csv",
        "images/../points.csv",
        "images/a/0.png",
        "images/a/new.png",
        "images/a/Labels.csv",
        "images/scan.html",
    ],
)
def test_force_never_changes_an_input(name):
    files = {"points.csv": "1,2", "images/a/0.png": "pixels", "images/scan.html": "pixels"}
    create_files(files)
    with pytest.raises(InputError, match=r"input data|part of the dataset"):
        write_file(name, inputs=["points.csv", "images"], force=True)
    assert read_tree() == files


@posix_only
@pytest.mark.parametrize(("link", "target"), [("0.png", "../raw/0.png"), ("a", "../raw")])
def test_force_never_replaces_the_target_of_an_input_link(link, target):
    create_files({"raw/0.png": "pixels", "images/1.png": "pixels"})
    Path("images", link).symlink_to(target)
    with pytest.raises(InputError, match="input data"):
        write_file("raw/0.png", inputs=["images"], force=True)


@pytest.mark.parametrize("name", ["images/clusters.csv", "images/report.html"])
def test_output_that_is_not_loaded_may_be_rewritten_inside_the_dataset(name):
    Path("images").mkdir()
    write_file(name, "old", inputs=["images"])
    write_file(name, inputs=["images"])
    assert read_tree() == {name: "new"}


@posix_only
def test_replacement_keeps_the_link_and_the_permissions():
    write_file("a.csv", "old")
    Path("a.csv").chmod(0o600)
    Path("link.csv").symlink_to("a.csv")
    write_file("link.csv")
    assert read_tree() == {"a.csv": "new", "link.csv": "new"}
    assert Path("a.csv").stat().st_mode & 0o777 == 0o600


@posix_only
def test_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe")
    descriptor = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    OutputFile(Path("pipe"), [], CSV_SUFFIXES, force=False).write_bytes(b"rows")
    with os.fdopen(descriptor, "rb") as pipe:
        assert pipe.read() == b"rows"


def test_terminated_export_leaves_no_files():
    output = OutputDirectory(Path("out"), [], ENTRY_NAMES, force=False)
    with pytest.raises(SystemExit), output.open_staging_directory():
        signal.raise_signal(signal.SIGTERM)
    assert not list(Path().iterdir())


def test_own_directory_is_updated_in_place_without_stale_files():
    write_directory({"table.csv": "old", "figures/map.png": "old", "clusters/0/a.png": "a"})
    create_files({"out/notes.txt": "mine", "out/clusters/.DS_Store": "Finder's"})
    inode = Path("out").stat().st_ino
    write_directory({"table.csv": "new", "clusters/1/a.png": "a"})
    assert read_tree("out") == {"table.csv": "new", "clusters/1/a.png": "a", "notes.txt": "mine"}
    assert Path("out").stat().st_ino == inode


def test_directory_with_manually_sorted_images_needs_force():
    files = {"clusters/0/a.png": "a", "clusters/1/b.png": "b"}
    write_directory(files)
    Path("out/clusters/0/a.png").rename("out/clusters/1/a.png")
    with pytest.raises(InputError, match="--force"):
        write_directory(files)
    write_directory(files, force=True)
    assert read_tree("out") == files


def test_force_keeps_the_other_files_of_a_directory():
    create_files({"out/paper.tex": "mine", "out/figures/photo.png": "mine"})
    with pytest.raises(InputError, match="--force"):
        write_directory({"figures/map.png": "new"})
    write_directory({"figures/map.png": "new"}, force=True)
    expected = {"paper.tex": "mine", "figures/photo.png": "mine", "figures/map.png": "new"}
    assert read_tree("out") == expected


@pytest.mark.parametrize("input_name", ["out/clusters/0", "out/table.csv", "out", "."])
def test_directory_that_overlaps_an_input_is_rejected(input_name):
    write_directory({"table.csv": "old", "clusters/0/a.png": "a"})
    with pytest.raises(InputError, match=r"input data|part of the dataset"):
        write_directory({"table.csv": "new"}, inputs=[input_name], force=True)


@pytest.mark.parametrize("is_existing_directory", [False, True])
def test_failed_export_leaves_no_files(run_cli, monkeypatch, is_existing_directory):
    def raise_disk_full(run, result):
        raise OSError("No space left on device")

    run = copy_fixture_run("format-1-kmeans")
    if is_existing_directory:
        Path("out").mkdir()
    paths_before = list(Path().rglob("*"))
    monkeypatch.setattr(bundle, "render_html_report", raise_disk_full)

    assert "No space" in run_cli("export", run.id, "--out", "out").stderr
    assert list(Path().rglob("*")) == paths_before


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.zip", "a.clusterlab"])
def test_unregistered_export_is_recognized_until_edited(run_cli, home_directory, monkeypatch, name):
    monkeypatch.setattr(bundle, "render_html_report", lambda run, result: b"")
    monkeypatch.setattr(bundle, "list_figure_names", lambda run, result: [])
    first_run = copy_fixture_run("format-1-kmeans")
    second_run = copy_fixture_run("format-1-ae-cnn")

    run_cli("export", first_run.id, "--out", name)
    shutil.rmtree(home_directory / "output-hashes")
    assert f"run {second_run.id}" in run_cli("export", second_run.id, "--out", name).stdout

    if name in ("a.csv", "a.npy"):
        Path(name).write_bytes(Path(name).read_bytes()[:-2] + b"x\n")
    else:
        with ZipFile(name, "a") as archive:
            archive.writestr("comments.txt", "mine")
    assert "--force" in run_cli("export", first_run.id, "--out", name).stderr


def test_run_writes_csv_without_bom_and_honors_force(run_cli):
    create_finished_run()
    command = ["run", "kmeans", "blobs", "--device", "cpu", "--out", "a.csv"]
    create_files({"a.csv": "my,notes"})
    assert run_cli(*command).exit_code == 2
    assert run_cli(*command, "--force").exit_code == 0
    assert run_cli(*command).exit_code == 0
    assert Path("a.csv").read_bytes().startswith(b"item,cluster,x,y\n")


@pytest.mark.parametrize("name", ["project/points.csv", "project/classes.csv"])
def test_study_never_replaces_the_inputs_of_its_file(run_cli, name):
    study_text = """about = "x"
[[tables]]
title = "t"
method = "kmeans"
data = ["points.csv"]
reading = { labels = "classes.csv" }
sweep = { restarts = [1] }
"""
    files = {"points.csv": "1,2", "classes.csv": "label", "mine.TOML": study_text}
    create_files(files, Path("project"))
    assert "input data" in run_cli("study", "project/mine.TOML", "--out", name, "--force").stderr
    assert read_tree("project") == files
