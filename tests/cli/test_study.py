"""`clusterlab study`."""

import json
import subprocess
import sys

import pytest

from clustering.studies.store import load_bundled_studies
from tests.helpers.constants import FIXTURE_DIRECTORY, PROJECT_ROOT

STUDY_TEXT = """about = "x"

[[tables]]
title = "k"
method = "spectral"
data = ["yale"]
sweep = { neighbours = [5, 9] }
"""


@pytest.fixture
def study_file(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(STUDY_TEXT)
    return path


def test_bundled_studies_are_listed_as_json(run_cli):
    expected = [
        {"name": name, "about": study.description} for name, study in load_bundled_studies().items()
    ]
    assert json.loads(run_cli("study", "--json").stdout) == expected


@pytest.mark.slow
def test_study_file_gives_one_json_object_and_a_table_file(study_file, tmp_path):
    output_path = tmp_path / "a.md"
    command = [sys.executable, "-m", "clustering", "study", study_file, "--data=rings", "--seeds=2"]
    command += ["--device=cpu", "--workers=1", "--json", f"--out={output_path}"]
    report = json.loads(subprocess.check_output(command, cwd=PROJECT_ROOT))

    first_cells = [(cell["variant"], cell["n"]) for cell in report["cells"][:2]]
    assert first_cells == [("neighbours = 5", 2), ("neighbours = 9", 2)]
    assert "| ACC | rings |" in output_path.read_text(encoding="utf-8")

    released_output = FIXTURE_DIRECTORY / "studies" / "every-key-output.json"
    released_report = json.loads(released_output.read_bytes())
    assert report.keys() == released_report.keys()
    assert report["cells"][0].keys() == released_report["cells"][0].keys()
    assert report["runs"][0].keys() == released_report["runs"][0].keys()


def test_study_exits_1_if_every_trial_fails(run_cli, study_file):
    """The yale dataset is neither bundled nor downloadable."""
    result = run_cli("study", study_file, "--device=cpu", "--workers=1")
    assert result.exit_code == 1
    assert "6 failed: " in result.stderr
    assert "neighbours = 5  3 failed" in result.stdout
