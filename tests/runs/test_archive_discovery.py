"""Import of runs that were unzipped, zipped again, or collected in one file."""

import io
from zipfile import ZipFile

import pytest

from clustering import InputError
from clustering.runs.archive import import_archive, write_archive
from clustering.runs.archive_discovery import iter_archived_runs
from tests.helpers.runs import copy_fixture_run
from tests.helpers.submissions import build_zip, read_entries


@pytest.fixture
def exported_content():
    run = copy_fixture_run("format-1-kmeans")
    run.rename("Homework")
    file = io.BytesIO()
    write_archive(run, file)
    return file.getvalue()


@pytest.mark.parametrize("prefix", ["mine/", "week 3/mine.clusterlab/", "mine\\"])
def test_run_that_was_zipped_again_is_imported(exported_content, prefix):
    entries = read_entries(exported_content, prefix) | {"__MACOSX/._mine.clusterlab": b"x"}
    (archived_run,) = iter_archived_runs(io.BytesIO(build_zip(entries)))
    assert archived_run.name == ""
    assert import_archive(io.BytesIO(build_zip(entries))).name == "Homework"


def test_unzipped_run_is_imported(exported_content, tmp_path):
    ZipFile(io.BytesIO(exported_content)).extractall(tmp_path / "mine")
    assert import_archive(tmp_path / "mine").name == "Homework"


@pytest.mark.parametrize("is_unzipped", [False, True])
def test_collection_yields_every_run_despite_an_invalid_one(
    exported_content, tmp_path, is_unzipped
):
    source = tmp_path / "submissions.zip"
    entries = {
        "ann/run.clusterlab": exported_content,
        "ann/essay.pdf": b"%PDF",
        "bob/run.clusterlab": exported_content[:1000],
        "cho/all.zip": build_zip({"run.clusterlab": exported_content}),
        **read_entries(exported_content, "dev/"),
    }
    source.write_bytes(build_zip(entries))
    if is_unzipped:
        with ZipFile(source) as archive:
            source = tmp_path / "submissions"
            archive.extractall(source)

    outcomes = []
    for archived_run in iter_archived_runs(source):
        try:
            outcomes.append(import_archive(archived_run).name)
        except InputError as error:
            outcomes.append(f"{archived_run.name}: {error}")
    assert outcomes == [
        "Homework (ann/run.clusterlab)",
        "bob/run.clusterlab: This is not a complete .clusterlab file; export the run again.",
        "Homework (cho/all.zip)",
        "Homework (dev)",
    ]


def test_zip_without_a_run_is_described():
    content = build_zip({"assignments.csv": "", "report.html": ""})
    with pytest.raises(InputError, match=r"no exported run.* such as assignments\.csv"):
        import_archive(io.BytesIO(content))


def test_size_limit_applies_to_a_nested_archive(exported_content):
    content = build_zip({"run.clusterlab": exported_content})
    (archived_run,) = iter_archived_runs(io.BytesIO(content), max_bytes=1000)
    assert "uncompressed" in archived_run.error
