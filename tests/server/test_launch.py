"""Launch options, with Streamlit's server replaced by a mock."""

import os
import socket
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from clustering import paths
from clustering.server import config, launch
from clustering.ui.layout import Page
from clustering.ui.session import get_lessons_directory
from tests.helpers.pages import open_page


@pytest.fixture
def app_class(monkeypatch):
    """Mock `st.App`, and restore the process state that `serve_app` changes."""
    app_class = Mock()
    monkeypatch.setattr(launch.st, "App", app_class)
    monkeypatch.setattr(sys, "argv", sys.argv)
    yield app_class
    config.set_server_config(config.ServerConfig())


def list_middleware_classes(app_class):
    return [middleware.cls for middleware in app_class.call_args.kwargs["middleware"]]


def test_local_server_has_no_join_code(app_class):
    launch.serve_app("127.0.0.1", None, open_browser=False)
    assert config.get_server_config().join_code is None
    assert launch.JoinCodeMiddleware not in list_middleware_classes(app_class)
    assert get_lessons_directory() == paths.get_lessons_directory()


def test_classroom_option_requires_join_code_on_local_address(app_class, monkeypatch):
    monkeypatch.setattr(type(launch.st.context), "cookies", {})
    launch.serve_app("127.0.0.1", None, open_browser=False, is_classroom=True)
    assert config.get_server_config().join_code is not None
    assert config.get_server_config().lecturer_code is not None
    assert list_middleware_classes(app_class)[0] is launch.JoinCodeMiddleware
    # The session has no cookies, so it must not get the local user's workspace.
    assert "join code" in open_page(Page.RUNS).error[0].value


@pytest.mark.usefixtures("app_class")
def test_lessons_directory_reaches_pages_without_environment_variable(tmp_path):
    launch.serve_app("127.0.0.1", None, open_browser=False, lessons_directory=tmp_path)
    assert get_lessons_directory() == tmp_path
    assert "CLUSTERLAB_LESSONS" not in os.environ


@pytest.mark.parametrize(
    ("host", "expected"),
    [("localhost", ["localhost"]), ("::1", ["[::1]"]), ("0.0.0.0", ["192.0.2.7"])],
)
def test_list_reachable_addresses(monkeypatch, host, expected):
    entries = [
        SimpleNamespace(family=socket.AF_INET, address=address)
        for address in ("127.0.0.1", "169.254.0.7", "192.0.2.7")
    ]
    monkeypatch.setattr(launch.psutil, "net_if_addrs", lambda: {"eth0": entries})
    assert launch.list_reachable_addresses(host) == expected
