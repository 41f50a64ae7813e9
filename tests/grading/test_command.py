"""`clusterlab export --student` and `clusterlab grade`."""

import csv

import pytest

from tests.helpers.runs import copy_fixture_run
from tests.helpers.submissions import export_submission, write_files


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_exported_name_and_notes_stay_text(run_cli, tmp_path):
    run = copy_fixture_run("format-1")
    run.write_notes("\n@SUM(1)\x1b[2J\n" + "x" * 200_000)
    directory = tmp_path / "submissions"
    directory.mkdir()
    for name in ("=a.clusterlab", "b.clusterlab"):
        result = run_cli("export", run.id, "--student", '=李,"1"', "--out", directory / name)
        assert result.exit_code == 0

    output_path = directory / "marks.csv"
    for _ in range(2):  # The second time, the table is among the files, and is replaced.
        result = run_cli("grade", directory, "--out", output_path)
        assert result.exit_code == 0
        assert "2 files: 0 with a problem, 2 with a duplicate" in result.stdout
        assert "Skipped" not in result.stderr
    first_row, second_row = read_rows(output_path)
    header = "file,student,method,data,n_clusters,acc,duplicate_of,problem,changed,notes,"
    assert ",".join(first_row).startswith(header)
    assert first_row["file"] == second_row["duplicate_of"] == "./=a.clusterlab"
    assert first_row["student"] == '\'=李,"1"'
    assert first_row["notes"].startswith("'@SUM(1)[2J\nxx")
    assert len(first_row["notes"]) < 32_767


def test_table_that_the_lecturer_edited_is_not_replaced(run_cli, moons_run, tmp_path):
    directory = write_files(
        tmp_path / "submissions", {"a.clusterlab": export_submission(moons_run)}
    )
    output_path = tmp_path / "marks.csv"
    run_cli("grade", directory, "--out", output_path)
    output_path.write_bytes(output_path.read_bytes() + b"my comment")
    assert run_cli("grade", directory, "--out", output_path).exit_code == 2
    assert output_path.read_bytes().endswith(b"my comment")


@pytest.mark.parametrize(
    ("source", "options", "expected_message"),
    [
        (".", [], "contains no .clusterlab file"),
        ("course.zip", [], "not a readable directory or zip"),
        (".", ["--lesson", "1-cluster"], "did you mean '1-clusters'"),
        (".", ["--labels", "labels.csv"], "exactly one --data"),
    ],
)
def test_invalid_input_writes_no_table(run_cli, tmp_path, source, options, expected_message):
    directory = write_files(tmp_path / "in", {"essay.pdf" if source == "." else source: b"x"})
    result = run_cli("grade", directory / source, "--out", tmp_path / "marks.csv", *options)
    assert (result.exit_code, (tmp_path / "marks.csv").exists()) == (2, False)
    assert expected_message in result.stderr


def test_student_needs_an_archive(run_cli, tmp_path):
    result = run_cli("export", "example-spectral", "--student", "x", "--out", tmp_path / "a.csv")
    assert (result.exit_code, "must end in .clusterlab" in result.stderr) == (2, True)
