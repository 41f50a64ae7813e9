"""Fixtures for the tests of grading."""

import pytest

from clustering.runs.run import Run
from tests.helpers.runs import create_finished_run


@pytest.fixture(scope="package")
def moons_run(tmp_path_factory):
    """A run of k-means on 200 of the moons' points, outside each test's store."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("CLUSTERLAB_HOME", str(tmp_path_factory.mktemp("student_home")))
        run = create_finished_run("kmeans", "moons", max_samples=200, overrides={"restarts": 3})
    return Run(run.directory)
