"""The server and the browser that the end-to-end tests share."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from clustering.runs import store
from clustering.workspaces.local import LocalWorkspace
from tests.helpers.browser import (
    CHROMIUM_OPTIONS,
    CHROMIUM_PATH,
    EXPECT_TIMEOUT_MS,
    SKIP_CSS_ANIMATIONS_SCRIPT,
)
from tests.helpers.server import start_server


@pytest.fixture(scope="session")
def app_server(tmp_path_factory):
    """One server for all tests, because its worker takes seconds to start."""
    server_home = tmp_path_factory.mktemp("server_home")
    with start_server(server_home, CLUSTERLAB_DATA="", CLUSTERLAB_LESSONS="") as server:
        yield server


@pytest.fixture(scope="package")
def browser_context(app_server, tmp_path_factory):
    """A context with a profile on disk, in which Chromium caches the compiled JavaScript."""
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            tmp_path_factory.getbasetemp() / "chromium_profile",
            executable_path=CHROMIUM_PATH,
            args=CHROMIUM_OPTIONS,
            base_url=app_server.url,
            viewport={"width": 1400, "height": 1500},
        )
        context.set_default_timeout(EXPECT_TIMEOUT_MS)
        context.add_init_script(SKIP_CSS_ANIMATIONS_SCRIPT)
        yield context
        context.close()


@pytest.fixture(scope="package")
def browser(browser_context):
    """The browser, for `open_isolated_page`."""
    return browser_context.browser


@pytest.fixture
def page(browser_context, app_server, home_directory, monkeypatch):
    """A new session with no runs and no drafts. The test shares the store with `app_server`.

    The test fails on a Python or JavaScript exception, and on a request to any other host.
    """
    monkeypatch.setenv("CLUSTERLAB_HOME", str(app_server.home_directory))
    script_errors = []
    request_urls = []
    with browser_context.new_page() as page:
        browser_context.new_cdp_session(page).send(
            "Storage.clearDataForOrigin",
            {"origin": app_server.url, "storageTypes": "cookies,local_storage"},
        )
        page.on("pageerror", lambda error: script_errors.append(error))
        page.on("request", lambda request: request_urls.append(request.url))
        yield page
        exception_count = page.get_by_test_id("stException").count()
    for other_page in browser_context.pages[1:]:  # The first is the browser's initial blank page.
        other_page.close()
    for run in store.list_runs():
        store.delete_run(run)
    shutil.rmtree(LocalWorkspace().drafts_directory, ignore_errors=True)
    assert exception_count == 0
    assert script_errors == []
    assert [url for url in request_urls if not url.startswith((app_server.url, "blob:"))] == []
