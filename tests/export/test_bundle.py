"""Export of a whole run as a directory or a ZIP archive."""

import io
import shutil
from dataclasses import replace
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from clustering.export import bundle
from clustering.export.bundle import export_file
from clustering.export.cluster_images import iterate_cluster_images
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from tests.helpers.exports import MARKUP_NAME, ParsedHTML, parse_csv
from tests.helpers.runs import copy_fixture_run, create_finished_run


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def assert_csv_escapes_formulas(rows):
    assert {row["cluster_name"] for row in rows} == {f"'{MARKUP_NAME}", "../up"}
    assert "./=copy.jpg" in [row["item"] for row in rows]


def assert_originals_are_copied_by_cluster(clusters_directory, rows, originals):
    copy_paths = {path.name: path for path in clusters_directory.glob("*/*")}
    for row in rows:
        copy_path = copy_paths[row["item"].removeprefix("./")]
        assert copy_path.parent.name.startswith(row["cluster"])
        assert copy_path.read_bytes() == originals[copy_path.name]


def assert_figures_are_valid(figures_directory):
    with Image.open(figures_directory / "map.png") as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert (figures_directory / "map.pdf").read_bytes().startswith(b"%PDF")
    svg_text = "".join(ElementTree.parse(figures_directory / "map.svg").getroot().itertext())
    assert MARKUP_NAME[:20] in svg_text


def assert_report_is_escaped_and_self_contained(report_path):
    report = ParsedHTML(report_path.read_bytes())
    assert MARKUP_NAME in report.texts
    assert "corrupt & empty.png" in report.texts
    for tag, attributes in report.tags:
        assert tag != "b"
        assert attributes.get("src", "data:").startswith("data:")


@pytest.mark.slow
def test_directory_export_is_complete_and_escapes_names(image_directory, run_cli, tmp_path):
    originals = read_files(image_directory)
    parent = create_finished_run(
        "auto", image_directory, n_clusters=3, overrides={"checks": 1, "features": "gradients"}
    )
    result = load_result(parent)
    edit_state = EditState.from_run(parent, result).merge_clusters([0, 2])
    run = edit_state.rename_clusters([MARKUP_NAME, "../up"]).save_as_run(parent, result)
    output_directory = tmp_path / "output"

    assert run_cli("export", run.id[-6:], "--out", output_directory).exit_code == 0

    assert read_files(image_directory) == originals
    rows = parse_csv((output_directory / "assignments.csv").read_bytes())
    assert_csv_escapes_formulas(rows)
    assert_originals_are_copied_by_cluster(output_directory / "clusters", rows, originals)
    np.testing.assert_array_equal(np.load(output_directory / "features.npy"), result.features)
    assert_figures_are_valid(output_directory / "figures")
    assert_report_is_escaped_and_self_contained(output_directory / "report.html")


def test_export_never_overwrites_source_image(image_directory, run_cli):
    originals = read_files(image_directory)
    run = create_finished_run("kmeans", image_directory, n_clusters=2)

    assert run_cli("export", run.id, "--out", image_directory / "checkerboard.png").exit_code == 2

    assert read_files(image_directory) == originals


def test_export_rejects_nonempty_directory(run_cli, tmp_path):
    run = copy_fixture_run("format-1-kmeans")
    (tmp_path / "output").mkdir()
    (tmp_path / "output/existing.png").write_bytes(b"content")

    assert run_cli("export", run.id, "--out", tmp_path / "output").exit_code == 2

    assert read_files(tmp_path / "output") == {"existing.png": b"content"}


@pytest.mark.parametrize("has_hashes", [True, False])
def test_changed_original_is_exported_as_its_thumbnail(image_directory, has_hashes):
    run = create_finished_run("kmeans", image_directory, n_clusters=2)
    result = load_result(run)
    if not has_hashes:  # As in a run of the first release.
        result = replace(result, dataset=replace(result.dataset, content_hashes=None))
    shutil.copy(image_directory / "0 003.png", image_directory / "checkerboard.png")
    warnings = []

    files = dict(iterate_cluster_images(run, result, warnings.append))

    thumbnail_names = [path.name for path in files if "thumbnail" in path.name]
    assert thumbnail_names == ["checkerboard.png.thumbnail.png"]
    assert len(warnings) == 1
    assert "have changed" in warnings[0]


@pytest.mark.parametrize("use_bom", [False, True])
def test_zip_tables_have_a_bom_only_on_request(monkeypatch, use_bom):
    run = copy_fixture_run("format-1-kmeans")
    monkeypatch.setattr(bundle, "render_html_report", lambda run, result: b"")
    monkeypatch.setattr(bundle, "list_figure_names", lambda run, result: [])
    buffer = io.BytesIO()

    bundle.export_zip(run, load_result(run), buffer, warn=pytest.fail, use_bom=use_bom)

    expected_prefix = "\ufeffitem," if use_bom else "item,"
    with ZipFile(buffer) as archive:
        for name in ("assignments.csv", "details.csv"):
            assert archive.read(name).decode().startswith(expected_prefix)


@pytest.mark.slow
def test_undecodable_class_name_gets_a_replacement_character():
    run = copy_fixture_run("format-1-kmeans")
    result = load_result(run)
    class_names = ["K\udce4fer", *result.dataset.class_names[1:]]
    result = replace(result, dataset=replace(result.dataset, class_names=class_names))

    assert "K\ufffdfer" in export_file(run, result, ".svg", "confusion").decode()


@pytest.mark.slow
def test_missing_originals_are_exported_as_thumbnails(image_directory, run_cli, tmp_path):
    create_finished_run(
        "auto", image_directory, n_clusters=2, overrides={"checks": 0, "features": "gradients"}
    )
    shutil.move(image_directory, tmp_path / "moved")

    output = run_cli("export", "latest", "--out", tmp_path / "run.zip")

    assert output.exit_code == 0
    assert "42 files are no longer" in output.stderr
    with ZipFile(tmp_path / "run.zip") as archive:
        assert sum(name.endswith(".thumbnail.png") for name in archive.namelist()) == 42


@pytest.mark.slow
def test_prediction_on_moved_images_matches_exported_clusters(image_directory, run_cli, tmp_path):
    run = create_finished_run(
        "auto", image_directory, n_clusters=2, overrides={"checks": 0, "features": "gradients"}
    )
    moved_directory = shutil.move(image_directory, tmp_path / "moved")
    csv_path = tmp_path / "predicted.csv"

    output = run_cli("predict", run.id, moved_directory, "--out", csv_path, "--device", "cpu")

    assert output.exit_code == 0
    assert "Skipped corrupt" in output.stderr
    exported_rows = parse_csv(export_file(run, load_result(run), ".csv"))
    expected = [(row["item"], row["cluster"]) for row in exported_rows]
    assert [(row["item"], row["cluster"]) for row in parse_csv(csv_path.read_bytes())] == expected
