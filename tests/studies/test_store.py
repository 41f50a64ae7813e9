"""Reading study files, and study directories that the first release wrote."""

import json
import shutil

import pytest

from clustering import InputError
from clustering.export.study_tables import list_cell_records
from clustering.studies.store import StudyJob, get_studies_directory, list_study_jobs, read_study
from tests.helpers.constants import FIXTURE_DIRECTORY

STUDY_FIXTURES = FIXTURE_DIRECTORY / "studies"
STUDY_FILE = STUDY_FIXTURES / "every-key.toml"
RELEASED_STUDY_ID = "every-key-ad6eaeb6"


@pytest.fixture
def released_job():
    """Copy the released code's directory for STUDY_FILE to the test's home directory."""
    directory = get_studies_directory() / RELEASED_STUDY_ID
    shutil.copytree(STUDY_FIXTURES / RELEASED_STUDY_ID, directory)
    return StudyJob(directory)


def test_study_resolves_to_its_released_directory(released_job):
    assert StudyJob.from_study(read_study(STUDY_FILE).with_overrides()) == released_job


def test_released_study_is_listed(released_job):
    results_by_job = list_study_jobs()
    assert list(results_by_job) == [released_job]
    assert results_by_job[released_job].study == read_study(STUDY_FILE)
    assert released_job.get_status().is_done


def test_released_results_give_the_released_tables(released_job):
    expected = json.loads((STUDY_FIXTURES / "every-key-output.json").read_bytes())
    assert list_cell_records(released_job.read_results()) == expected["cells"]


def test_results_are_written_with_the_released_keys(released_job):
    results_file = released_job.directory / "results.json"
    expected = json.loads(results_file.read_bytes())
    released_job.write_results(released_job.read_results())
    assert json.loads(results_file.read_bytes()) == expected


def test_corrupt_results_are_not_listed(released_job):
    (released_job.directory / "results.json").write_text("{")
    assert list_study_jobs() == {}


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_message"),
    [
        ("sweep =", "sweeep =", "sweeep"),
        ("limit = 20", "max_samples = 20", "max_samples"),
        ("seeds = 2", "seeds = ", "not a valid study file"),
        ('reference = "spectral"', 'reference = "other"', "reference must be one of"),
        ('name = "k-means"', 'name = "spectral"', "unique names"),
        ('["acc", "n_clusters"]', '["accuracy"]', "got 'accuracy'"),
        ("[5, 9]", "[]", "no rows"),
        ("[5, 9]", "[5], components = [2], features = ['pixels']", "one or two settings"),
    ],
)
def test_invalid_study_file_is_rejected(tmp_path, old_text, new_text, expected_message):
    path = tmp_path / "invalid.toml"
    path.write_text(STUDY_FILE.read_text().replace(old_text, new_text))
    with pytest.raises(InputError, match=expected_message):
        read_study(path)
