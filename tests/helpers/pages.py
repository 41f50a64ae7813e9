"""Run the app's pages without a browser, using Streamlit's AppTest."""

from functools import cache

import pytest
from streamlit.components.v2 import manifest_scanner
from streamlit.testing.v1 import AppTest

from clustering.ui.layout import Page
from tests.helpers.constants import PROJECT_ROOT

PAGE_TIMEOUT_SECONDS = 60


@pytest.fixture(scope="session", autouse=True)
def cached_component_manifests():
    """Scan the installed packages for components once, as a server does, not for each AppTest."""
    scan_once = cache(manifest_scanner.scan_component_manifests)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(manifest_scanner, "scan_component_manifests", scan_once)
        yield


def open_page(page, query=None, **session_state):
    """Run `page` in a new session, assert that it raised no exception, and return the AppTest."""
    app = AppTest.from_file(PROJECT_ROOT / Page.HOME.script, default_timeout=PAGE_TIMEOUT_SECONDS)
    for key, value in session_state.items():
        app.session_state[key] = value
    app.switch_page(page.script)
    app.query_params.update(query or {})
    app.run()
    assert not app.exception
    return app


def find_widget_by_label(widgets, label):
    """Return the first of `widgets` that has `label`."""
    for widget in widgets:
        if widget.label == label:
            return widget
    labels = [widget.label for widget in widgets]
    raise AssertionError(f"No widget has the label {label!r}; the labels are {labels}.")


def get_plain_text(element):
    """Return the text of a Markdown element without its backslash escapes."""
    return element.value.replace("\\", "")
