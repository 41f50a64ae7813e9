"""`clusterlab runs`, `methods` and `datasets`."""

import json

import pytest

from clustering.datasets.catalog import CATALOG
from clustering.methods.registry import METHODS
from tests.helpers.runs import copy_fixture_run, create_finished_run


@pytest.mark.parametrize(("command", "names"), [("methods", METHODS), ("datasets", CATALOG)])
def test_command_lists_every_name(run_cli, command, names):
    stdout = run_cli(command).stdout
    assert all(name in stdout for name in names)


def test_methods_lists_the_settings_of_one_method(run_cli):
    assert "Half window m" in run_cli("methods", "density-peaks").stdout


def test_runs_prints_a_name_without_interpreting_markup(run_cli):
    run = copy_fixture_run("format-1-kmeans")
    run.rename("[bold]mine[/bold]")
    assert f"{run.id}  [bold]mine[/bold]  done" in run_cli("runs").stdout


def test_runs_lists_a_corrupt_run(run_cli):
    run = copy_fixture_run("format-1-kmeans")
    (run.directory / "run.json").unlink()
    assert "  corrupt  " in run_cli("runs").stdout
    assert json.loads(run_cli("runs", "--json").stdout)[0]["state"] == "damaged"


@pytest.mark.slow
def test_runs_lists_a_run_without_a_silhouette(run_cli):
    run = create_finished_run(n_clusters=1)
    assert run.id in run_cli("runs").stdout
    assert json.loads(run_cli("runs", "--json").stdout)[0]["metrics"]["silhouette"] is None
