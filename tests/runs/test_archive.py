"""Export and import of a run as one file."""

import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from PIL import Image

from clustering import InputError, load
from clustering.export.bundle import export_zip
from clustering.runs.archive import import_archive, write_archive
from clustering.runs.artifact_store import load_weights
from clustering.runs.result import load_result
from clustering.runs.store import find_finished_run, get_runs_directory, list_runs
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.runs import copy_fixture_run, create_finished_run, create_queued_run


def build_modified_archive(run, modifications):
    """Return the run's archive, after each modification has mapped an entry to bytes or None."""
    original_file = io.BytesIO()
    write_archive(run, original_file)
    with ZipFile(original_file) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    for name, modify in modifications.items():
        entries[name] = modify(entries.get(name))

    modified_file = io.BytesIO()
    with ZipFile(modified_file, "w", ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            if content is not None:
                archive.writestr(name, content)
    return modified_file


def replace_arrays(**arrays):
    def modify_content(content):
        file = io.BytesIO()
        np.savez(file, **{**np.load(io.BytesIO(content)), **arrays})
        return file.getvalue()

    return modify_content


def replace_fields(**fields):
    return lambda content: json.dumps(json.loads(content) | fields)


class FailsWhenUnpickled:
    def __reduce__(self):
        return pytest.fail, ("The file was unpickled.",)


@pytest.mark.slow
def test_archive_moves_a_run_to_another_home_without_paths(run_cli, tmp_path, monkeypatch):
    dataset_path = tmp_path / "samples.npz"
    np.savez(dataset_path, images=load("digits").values[:60])
    options = {"n_clusters": 3, "overrides": MINIMAL_SETTINGS["dual-ae"]}
    run = create_finished_run("dual-ae", dataset_path, **options)
    run.rename("Übung 3")
    run.write_notes("ζ = 2\n<b>seen</b>")

    archive_path = tmp_path / "run.clusterlab"
    assert run_cli("export", run.id, "--out", archive_path).exit_code == 0
    with ZipFile(archive_path) as archive:
        for name in archive.namelist():
            assert tmp_path.name.encode() not in archive.read(name)

    monkeypatch.setenv("CLUSTERLAB_HOME", str(tmp_path / "other"))
    # The first argument is not an archive, which must not prevent the import of the second.
    output = run_cli("import", dataset_path, archive_path)
    assert output.exit_code == 2
    assert "samples.npz" in output.stderr

    (imported_run,) = list_runs()
    assert imported_run.info.imported_at is not None
    assert imported_run.name == run.name
    assert imported_run.notes == run.notes
    assert imported_run.summary == run.summary
    assert imported_run.load_metric_history() == run.load_metric_history()
    np.testing.assert_array_equal(load_result(imported_run).embedding, load_result(run).embedding)
    assert load_weights(imported_run).keys() == load_weights(run).keys()
    output = run_cli("predict", imported_run.id, dataset_path, "--out", tmp_path / "new.csv")
    assert output.exit_code == 0
    assert create_queued_run("dual-ae", dataset_path, **options) != imported_run


@pytest.mark.parametrize(
    ("file_name", "modify", "message"),
    [
        ("result.npz", replace_arrays(map=np.array([FailsWhenUnpickled()])), "result.npz"),
        ("result.npz", replace_arrays(clusters=np.arange(3)), "result.npz"),
        ("result.npz", replace_arrays(features=np.zeros((41, 2))), "result.npz"),
        ("graph.npz", replace_arrays(parent=np.full(40, 10**6)), "corrupt"),
        ("items.npz", lambda content: None, "items.npz is missing or corrupt; export"),
        ("items.npz", replace_arrays(values=np.zeros(2_000_000)), "more than 10 MB"),
        ("notes.txt", lambda content: bytes(11_000_000), "more than 10 MB"),
        ("run.json", replace_fields(format=3), "newer ClusterLab"),
        ("run.json", replace_fields(n_items=101), "101 samples"),
        ("run.json", lambda content: content.replace(b'"kmeans"', b'"os.system"'), "no method"),
        ("summary.json", replace_fields(files=["../../x"]), "summary.json"),
    ],
)
def test_invalid_archive_is_rejected_and_leaves_nothing(file_name, modify, message):
    run = copy_fixture_run("format-1-kmeans")
    archive = build_modified_archive(run, {file_name: modify})
    with pytest.raises(InputError, match=message):
        import_archive(archive, max_bytes=10e6, max_samples=100)
    assert list(get_runs_directory().iterdir()) == [run.directory]


@pytest.mark.parametrize("name", ["acc", "nmi", "ari", "silhouette", "test_error"])
def test_import_recomputes_an_edited_score(name):
    run = copy_fixture_run("format-1-osg-dbn")
    metrics = run.summary.metrics
    edit = replace_fields(metrics=metrics | {name: 0.987})
    summary = import_archive(build_modified_archive(run, {"summary.json": edit})).summary
    assert summary.metrics == pytest.approx(metrics, abs=1e-6)
    assert "0.987" in summary.warnings[-1]
    assert len(summary.warnings) == len(run.summary.warnings) + 1


def test_import_drops_a_score_that_the_run_has_no_labels_for():
    run = copy_fixture_run("format-1-osg-dbn-unlabeled")
    edit = replace_fields(metrics={"acc": 1.0})
    summary = import_archive(build_modified_archive(run, {"summary.json": edit})).summary
    assert summary.metrics.get("acc") is None


@pytest.mark.parametrize(
    ("encoding", "expected_notes"),
    [("utf-8-sig", "K ändert sich"), ("cp1252", "K \ufffdndert sich")],
)
def test_import_keeps_notes_that_an_editor_saved(encoding, expected_notes):
    modifications = {"notes.txt": lambda content: "K ändert sich".encode(encoding)}
    run = import_archive(build_modified_archive(copy_fixture_run("format-1"), modifications))
    assert run.notes == expected_notes


def test_imported_run_becomes_latest():
    archive = build_modified_archive(copy_fixture_run("format-1-kmeans"), {})
    create_queued_run()
    run = import_archive(archive)
    assert find_finished_run("latest") == run


@pytest.mark.slow
def test_imported_run_neither_writes_nor_reads_outside_its_directory(tmp_path):
    image_directory = tmp_path / "private"
    image_directory.mkdir()
    for index, image in enumerate(load("digits").values[:6]):
        Image.fromarray(image).save(image_directory / f"{index}.png")
    run = create_finished_run("kmeans", image_directory, n_clusters=2)
    modifications = {
        "../../x": lambda content: b"x",
        "run.json": lambda content: (run.directory / "run.json").read_bytes(),  # Has the full path.
    }
    imported_run = import_archive(build_modified_archive(run, modifications))
    assert not list(tmp_path.rglob("x"))
    assert imported_run.config.dataset_source == "./private"

    bundle = io.BytesIO()
    export_zip(imported_run, load_result(imported_run), bundle, warn=lambda message: None)
    image_names = [name for name in ZipFile(bundle).namelist() if name.startswith("clusters/")]
    assert len(image_names) == 6
    assert all("thumbnail" in name for name in image_names)


def test_equal_archive_is_imported_once_and_other_notes_give_another_run():
    original_run = copy_fixture_run("format-1")
    first_run = import_archive(build_modified_archive(original_run, {}))
    other_run = import_archive(build_modified_archive(original_run, {"notes.txt": lambda _: b"B"}))

    assert import_archive(build_modified_archive(original_run, {})) == first_run
    assert len({original_run, first_run, other_run}) == len(list_runs()) == 3
