"""The wheel: built from the checkout, installed in a new environment, and run from elsewhere.

By default the environment reuses this one's libraries. INSTALL=wheel or INSTALL=git installs them
again, which takes minutes.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.helpers.browser import (
    TRAINING_TIMEOUT_MS,
    locate_metric,
    open_isolated_page,
    requires_browser,
)
from tests.helpers.constants import PROJECT_ROOT
from tests.helpers.server import start_server

pytestmark = pytest.mark.e2e


@pytest.fixture(scope="module")
def scripts_directory(tmp_path_factory):
    """Install the project in a new environment, and return that environment's scripts directory."""
    install_mode = os.environ.get("INSTALL")
    wheel_directory = tmp_path_factory.mktemp("wheel")
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run([*build_command, "-d", wheel_directory], cwd=PROJECT_ROOT, check=True)
    source = next(wheel_directory.iterdir())
    if install_mode == "git":
        source = f"git+{PROJECT_ROOT.as_uri()}"

    environment = tmp_path_factory.mktemp("environment")
    venv.create(environment)
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    install_command = [sys.executable, "-m", "pip", "--python", environment, "install", "-q"]
    if install_mode is None:
        install_command.append("--no-deps")
    subprocess.run([*install_command, source], check=True)
    if install_mode is None:
        Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return Path(paths["scripts"])


def test_package_is_imported_from_the_new_environment(scripts_directory, tmp_path):
    command = [scripts_directory / "python", "-c", "import clustering; print(clustering.__file__)"]
    module_path = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert str(scripts_directory.parent) in module_path


def test_installed_command_finishes_a_run_and_exports_its_report(scripts_directory, tmp_path):
    executable = scripts_directory / "clusterlab"
    command = [executable, "run", "density-peaks", "blobs", "--json"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path))["n_clusters"] == 5
    subprocess.run([executable, "export", "latest", "--out", "run.html"], cwd=tmp_path, check=True)
    assert "density-peaks" in (tmp_path / "run.html").read_text(encoding="utf-8")


@requires_browser
def test_installed_app_has_its_assets_and_trains(scripts_directory, browser, tmp_path):
    with (
        start_server(tmp_path, python=scripts_directory / "python") as server,
        open_isolated_page(browser) as page,
    ):
        primary_button = page.get_by_test_id("stBaseButton-primary")
        page.goto(server.url)
        expect(page.get_by_role("link", name="Explore it")).to_have_count(9)
        expect(primary_button).to_have_css("background-color", "rgb(31, 111, 192)")
        page.get_by_role("link", name="Take a lesson").click()
        expect(page.get_by_role("button", name="Start")).to_have_count(6)
        page.goto(f"{server.url}/train?data=digits&limit=200&clusters=4")
        primary_button.click()
        expect(locate_metric(page, "Clusters K")).to_have_text("4", timeout=TRAINING_TIMEOUT_MS)
