"""Course sites' downloads, and the invalid files in them."""

import io
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clustering.grading.course_sites import parse_account
from clustering.grading.marks import Grader
from clustering.runs import archive_discovery
from tests.helpers.submissions import (
    build_zip,
    edit_json,
    export_submission,
    grade_file,
    grade_files,
    read_entries,
    replace_arrays,
    write_files,
)


def get_moodle_directory(name, number):
    return f"{name}_{number}_assignsubmission_file_"


@pytest.mark.parametrize("is_unzipped", [False, True])
def test_moodle_download_has_one_row_for_each_submission(moons_run, tmp_path, is_unzipped):
    content = export_submission(moons_run)
    a, b, c, d, e, f = (get_moodle_directory("Zoë 李", number) for number in range(1, 7))
    files = {
        f"{a}/run.CLUSTERLAB": content,
        f"{a}/essay.pdf": b"%PDF",
        f"{a}/essay.docx": build_zip({"word/document.xml": ""}),
        f"__MACOSX/{a}/._run.CLUSTERLAB": b"attributes",
        f"{b}/run.clusterlab.txt": content,
        f"{c}/all.zip": build_zip({"week 1/run.clusterlab": content, ".DS_Store": ""}),
        **read_entries(content, f"{d}/unzipped/"),
        f"{e}/run.clusterlab": content[:2000],
        f"{f}/essay.pdf": b"%PDF",
    }
    source = tmp_path / "course.zip"
    source.write_bytes(build_zip(files))
    if is_unzipped:
        source = write_files(tmp_path / "course", files)

    table = Grader().grade_source(source)
    assert [(row["file"], row["acc"] is None, bool(row["problem"])) for row in table.rows] == [
        (f"{a}/run.CLUSTERLAB", False, False),
        (f"{b}/run.clusterlab.txt", False, False),
        (f"{c}/all.zip/week 1/run.clusterlab", False, False),
        (f"{d}/unzipped", False, False),
        (f"{e}/run.clusterlab", True, True),
        (f"{f}/essay.pdf", True, True),
    ]
    assert [row["account"] for row in table.rows] == [f"Zoë 李 ({n})" for n in range(1, 7)]
    assert table.skipped_paths == [f"{a}/essay.docx", f"{a}/essay.pdf"]


@pytest.mark.parametrize(
    ("path", "expected_account"),
    [
        ("Week 1/student 1_77_assignsubmission_file_run.clusterlab", "student 1 (77)"),
        ("student1_4021_998877_run-a_1_2345_b.clusterlab", "student1 (4021)"),
        ("student1_LATE_4021_998877_run.clusterlab", "student1 (4021)"),
        ("student-1/week_1_run.clusterlab", ""),
    ],
)
def test_account_is_read_from_the_path(path, expected_account):
    assert parse_account(path) == expected_account


def test_undeclared_utf8_and_repeated_entry_names_are_kept(moons_run, tmp_path):
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        for name in ("Zoe1/a.clusterlab", "Zoe2/a.clusterlab"):
            archive.writestr(name, export_submission(moons_run))
    # macOS writes UTF-8 names without the flag that declares them.
    content = file.getvalue().replace(b"Zoe1/", "Zoë/".encode()).replace(b"Zoe2/", "Zoë/".encode())
    (tmp_path / "course.zip").write_bytes(content)
    paths = [row["file"] for row in Grader().grade_source(tmp_path / "course.zip").rows]
    assert paths == ["Zoë/a (2).clusterlab", "Zoë/a.clusterlab"]


def test_invalid_files_get_a_problem_and_stop_nothing(moons_run, tmp_path):
    content = export_submission(moons_run)
    entries = read_entries(content)

    def edit_config(**changes):
        return edit_json(content, "run.json", lambda info: info["spec"].update(changes))

    files_by_problem = {
        "not a complete": b"",
        "no exported run": build_zip({"assignments.csv": ""}),
        "submission.json": build_zip(entries | {"submission.json": "[1"}),
        "newer ClusterLab": edit_json(content, "submission.json", lambda m: m.update(format=9)),
        "graph.npz": build_zip(entries | {"graph.npz": "x"}),
        "result.npz": replace_arrays(content, "result.npz", clusters=np.array([print] * 200)),
        "no method": edit_config(method="os.system"),
        "restarts must be": edit_config(settings={"restarts": 10**9}),
    }
    files = {f"{problem}.clusterlab": file for problem, file in files_by_problem.items()}
    rows = grade_files(tmp_path, files | {"valid.clusterlab": content})
    assert rows.pop("valid.clusterlab")["problem"] is None
    assert rows.keys() == files.keys()
    for path, row in rows.items():
        assert path.removesuffix(".clusterlab") in row["problem"]
        assert row["acc"] is None


def test_oversized_files_are_refused_before_they_are_read(moons_run, tmp_path, monkeypatch):
    monkeypatch.setattr(archive_discovery, "MIN_EXPANSION_LIMIT_BYTES", 2_000_000)
    content = export_submission(moons_run)
    padding = np.zeros(5_000_000, np.uint8)
    files = {
        "entry": build_zip(read_entries(content) | {"notes.txt": padding.tobytes()}),
        "array": replace_arrays(content, "result.npz", padding=padding),
        "repeated": edit_json(content, "submission.json", lambda m: m.update(runs=m["runs"] * 100)),
    }
    rows = grade_files(tmp_path, files | {"valid": content})
    assert rows.pop("valid")["problem"] is None
    assert ["MB uncompressed" in row["problem"] for row in rows.values()] == [True] * 3


JSON_VALUES = st.sampled_from([None, -1, 0, 10**30, 1e400, "", "\ud800", "=1", [], [[]], {"a": 1}])
CONFIG_KEYS = ("method", "data", "preset", "settings", "clusters", "seed", "limit", "reading")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(key=st.sampled_from(CONFIG_KEYS), value=JSON_VALUES)
def test_any_configuration_gives_a_row(moons_run, tmp_path, key, value):
    content = edit_json(
        export_submission(moons_run), "run.json", lambda i: i["spec"].update({key: value})
    )
    row = grade_file(tmp_path, content)
    assert row["acc"] == moons_run.summary.metrics["acc"] or row["problem"]
