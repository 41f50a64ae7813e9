"""The entry point: options, invalid input, and lazy imports."""

import os
import subprocess
import sys

import pytest
import typer

from clustering import __version__
from clustering.cli.app import app
from clustering.runs.store import list_runs
from tests.helpers.constants import PROJECT_ROOT
from tests.helpers.runs import copy_fixture_run, create_finished_run

# The options of the first release, which must all remain.
RELEASED_OPTIONS = {
    "": "--port --host --no-browser --lessons",
    "run": "--clusters --preset --seed --limit --set --device --fresh --out --labels --page "
    "--channels --json",
    "predict": "--out --device",
    "export": "--out --figure",
    "import": "",
    "study": "--data --seeds --preset --limit --device --workers --scheduler --out --json",
    "prepare": "--lessons --device",
    "runs": "--json",
    "methods": "",
    "datasets": "",
}


def list_imported_modules(script):
    """Run `script` in a new interpreter, and return the names of all modules that it imported."""
    script += "\nimport sys; print(*sys.modules)"
    stdout = subprocess.check_output([sys.executable, "-c", script], cwd=PROJECT_ROOT)
    return set(stdout.splitlines()[-1].decode().split())


@pytest.mark.parametrize("command_name", RELEASED_OPTIONS)
def test_command_has_its_released_options(command_name):
    root_command = typer.main.get_command(app)
    command = root_command.commands[command_name] if command_name else root_command
    option_names = {name for param in command.params for name in param.opts}
    assert option_names >= set(RELEASED_OPTIONS[command_name].split())


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("run kmean digits", "did you mean 'kmeans'?"),
        ("run auto mnist-tst", "did you mean 'mnist-test'?"),
        ("run auto no/such.csv", "no file or directory"),
        ("run auto digits --preset quik", "did you mean 'quick'?"),
        ("run density-peaks blobs --set halfwindow=2", "did you mean 'half_window'?"),
        ("run density-peaks blobs --set half_window=0", "an integer from 1 to 20"),
        ("run density-peaks blobs --set jump=nan", "jump must be a number"),
        ("run auto blobs --set cut", "NAME=VALUE"),
        ("run auto blobs --clusters 1001", "1,000"),
        ("run auto blobs --clusters many", "--clusters"),
        ("run auto blobs --limit 1", "limit must be an integer >= 2, got 1"),
        ("run auto blobs --seed -1", "seed must be an integer >= 0, got -1"),
        pytest.param("run auto blobs --device cuda:99", "not available", marks=pytest.mark.slow),
        ("run auto blobs --out no/such/directory.csv", "existing directory"),
        ("run auto blobs --out features.npy", "must end in one of .csv"),
        ("run auto", "Missing argument"),
        ("run auto digits --channels red", "one to three"),
        ("export nothing --out a.csv", "No runs match"),
        ("study weight-nrom", "did you mean 'weight-norm'?"),
        ("study weight-norm --out a.xls", "--out must end in one of"),
        ("methods atuo", "did you mean 'auto'?"),
        ("prepare 2-map", "did you mean '2-maps'?"),
    ],
)
def test_invalid_input_exits_2_with_one_line_and_stores_nothing(
    run_cli, command_line, expected_message
):
    result = run_cli(*command_line.split())
    assert result.exit_code == 2
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1
    assert expected_message in result.stderr
    assert list_runs() == []


def test_lessons_directory_reaches_the_server_as_an_argument(run_cli, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(
        "clustering.server.launch.serve_app", lambda _host, _port, **options: calls.append(options)
    )
    assert run_cli("--no-browser", "--lessons", tmp_path).exit_code == 0
    assert calls == [{"open_browser": False, "lessons_directory": tmp_path, "is_classroom": False}]
    assert "CLUSTERLAB_LESSONS" not in os.environ


@pytest.mark.parametrize(
    ("argument", "forbidden_modules"),
    [
        ("--help", {"numpy", "pydantic"}),
        ("methods", {"numpy"}),
        ("runs", {"numpy"}),
        ("datasets", {"numpy"}),
        ("study", {"numpy"}),
    ],
)
def test_listing_command_imports_no_slow_library(argument, forbidden_modules):
    copy_fixture_run("format-1-kmeans")
    script = f"from clustering.cli.app import app; app([{argument!r}], standalone_mode=False)"
    assert not list_imported_modules(script) & {"torch", "sklearn", *forbidden_modules}


@pytest.mark.slow
def test_pages_import_neither_torch_nor_scikit_learn():
    script = """
from streamlit.testing.v1 import AppTest
from clustering import paths
from clustering.ui.layout import Page

app = AppTest.from_file(paths.APP_ROOT / "app.py", default_timeout=60).run()
for page in Page:
    assert not app.switch_page(page.script).run().exception
"""
    create_finished_run(dataset_source="digits", max_samples=50)
    assert not list_imported_modules(script) & {"torch", "sklearn"}


def test_version_option_prints_the_version(run_cli):
    result = run_cli("--version")
    assert result.exit_code == 0
    assert result.stdout == f"ClusterLab {__version__}\n"
