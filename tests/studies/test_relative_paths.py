"""The relative paths in a study file."""

from pathlib import Path

from clustering.studies.store import get_study

STUDY_TEXT = """about = "x"

[[tables]]
title = "t"
method = "alexnet-dpc"
data = ["both.npy", "outer.npy", "digits"]
reading = { labels = "labels.csv" }
sweep = { weights = ["", "a.safetensors"] }
"""


def test_paths_start_at_the_file_and_else_at_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Path("project")
    project.mkdir()
    (project / "mine.toml").write_text(STUDY_TEXT)
    for name in ("both.npy", "digits", "labels.csv", "a.safetensors"):
        (project / name).touch()
    for name in ("both.npy", "outer.npy"):
        Path(name).touch()

    (table,) = get_study("project/mine.toml").tables

    assert table.datasets == [str(project / "both.npy"), "outer.npy", "digits"]
    assert table.load_options.labels == str(project / "labels.csv")
    assert table.sweep == {"weights": ["", str(project / "a.safetensors")]}
