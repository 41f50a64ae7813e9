"""The classroom server, media URLs and `streamlit run app.py`, in Chromium."""

import re
import sys
from http import HTTPStatus
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.helpers.browser import (
    TRAINING_TIMEOUT_MS,
    locate_metric,
    open_isolated_page,
    requires_browser,
    submit_join_code,
    wait_for_chart,
)
from tests.helpers.constants import PROJECT_ROOT
from tests.helpers.server import CLASSROOM_HOST, start_classroom_server, start_server

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]
requires_second_loopback_address = pytest.mark.skipif(
    sys.platform == "darwin", reason="macOS has only one loopback address"
)

STREAMLIT_COMMAND = ("streamlit", "run", str(PROJECT_ROOT / "app.py"), "--server.headless=true")
CONNECT_WEBSOCKET_SCRIPT = """url => new Promise((resolve) => {
    const socket = new WebSocket(url);
    socket.onopen = () => resolve("open");
    socket.onerror = () => resolve("refused");
})"""


def find_listening_addresses(process_id):
    """Return the IP addresses on which a process and its descendants listen."""
    parent = psutil.Process(process_id)
    return {
        connection.laddr.ip
        for process in [parent, *parent.children(recursive=True)]
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }


def get_plotly_url(page):
    """Return the media URL from which the Data page has loaded plotly.js."""
    wait_for_chart(page, "class_counts")
    return page.locator("script[src^='media/']").evaluate("script => script.src")


def assert_sign_out_hides_run_until_key_is_entered(page, server, run_name):
    """Sign out, join as another user in the same browser, and return with the personal key."""

    def sign_out():
        page.get_by_role("button", name="Sign out").click()
        personal_key = page.get_by_test_id("stPopoverBody").locator("code").inner_text()
        page.get_by_role("button", name="Sign out of this browser").click()
        expect(page.get_by_label("Join code")).to_be_visible()
        return personal_key

    with page.context.expect_page() as page_event:
        page.evaluate("window.open('runs')")
    second_tab = page_event.value
    expect(second_tab.get_by_text("Only you can see your runs")).to_be_visible()
    personal_key = sign_out()
    expect(second_tab.get_by_label("Join code")).to_be_visible()

    submit_join_code(page, f"{server.url}/runs", server.join_code)
    expect(page.get_by_text("Examples are read-only")).to_be_visible()
    assert run_name not in page.content()
    assert sign_out() != personal_key

    page.get_by_text("I have a personal key").click()
    page.get_by_label("Personal key").fill(personal_key)
    page.get_by_label("Join code").fill(server.join_code)
    page.keyboard.press("Enter")
    expect(page.get_by_role("textbox", name="Name")).to_have_value(re.compile(run_name))


@requires_second_loopback_address
def test_classroom_requires_join_code_for_pages_websockets_and_media(browser, tmp_path):
    with (
        start_classroom_server(tmp_path) as server,
        open_isolated_page(browser) as student,
        open_isolated_page(browser) as anonymous,
    ):
        for path in ("", "explore", "media/a.png", "_stcore/host-config"):
            assert anonymous.request.get(f"{server.url}/{path}").status == HTTPStatus.FORBIDDEN

        submit_join_code(student, f"{server.url}/data?data=digits", "WRONG")
        expect(student.get_by_role("alert")).to_contain_text("join code is incorrect")
        websocket_url = f"{server.url.replace('http', 'ws')}/_stcore/stream"
        assert student.evaluate(CONNECT_WEBSOCKET_SCRIPT, websocket_url) == "refused"

        submit_join_code(student, student.url, f" {server.join_code.lower()}")
        media_url = get_plotly_url(student)
        assert b"plotly.js" in student.request.get(media_url).body()
        assert anonymous.request.get(media_url).status == HTTPStatus.FORBIDDEN


@requires_second_loopback_address
def test_classroom_isolates_users_and_keeps_their_runs_after_restart(
    browser, home_directory, tmp_path
):
    home_directory.mkdir(exist_ok=True)
    upload_path = tmp_path / "anns.csv"
    upload_path.write_text("x,y\n0,0\n0,1\n9,9\n9,8\n")
    with open_isolated_page(browser) as ann, open_isolated_page(browser) as bob:
        with start_classroom_server(home_directory) as server:
            train_url = f"{server.url}/train?data=dropped&method=kmeans&clusters=2"
            submit_join_code(ann, train_url, server.join_code)
            ann.locator("input[type=file]").set_input_files(upload_path)
            ann.get_by_test_id("stBaseButton-primary").click()
            expect(locate_metric(ann, "Clusters K")).to_have_text("2", timeout=TRAINING_TIMEOUT_MS)
            ann.reload()
            expect(ann.get_by_text("kmeans on anns.csv")).to_be_visible()

            submit_join_code(bob, ann.url, server.join_code)
            expect(bob.get_by_text("Provide images")).to_be_visible()
            bob.goto(ann.url.replace("/train", "/explore"))
            expect(bob.get_by_text("You have no run")).to_be_visible()
            assert "anns" not in bob.content()
            assert str(home_directory) not in ann.content()

        port = urlsplit(server.url).port
        with start_classroom_server(home_directory, port) as restarted_server:
            assert restarted_server.join_code != server.join_code
            # The open tab shows the login form without a manual reload.
            expect(ann.get_by_label("Join code")).to_be_visible()
            submit_join_code(ann, f"{restarted_server.url}/explore", restarted_server.join_code)
            expect(ann.get_by_role("combobox", name="Run")).to_have_value(re.compile("anns.csv"))
            assert_sign_out_hides_run_until_key_is_entered(ann, restarted_server, "anns.csv")


def test_streamlit_run_serves_charts_and_media_only_on_loopback(browser, tmp_path):
    """The server's working directory is `tmp_path`, which has no Streamlit configuration."""
    with (
        start_server(tmp_path, (*STREAMLIT_COMMAND, "--server.port")) as server,
        open_isolated_page(browser) as page,
    ):
        page.goto(f"{server.url}/data")
        expect(page.get_by_text("10,000 grayscale images of 28 × 28 pixels")).to_be_visible()
        response = page.request.get(get_plotly_url(page), headers={"Range": "bytes=6-14"})
        assert response.headers["content-type"].startswith("text/javascript")
        assert response.body() == b"plotly.js"
        assert find_listening_addresses(server.process.pid) == {"127.0.0.1"}


@requires_second_loopback_address
def test_streamlit_run_on_classroom_address_shows_no_content(browser, tmp_path):
    options = (f"--server.address={CLASSROOM_HOST}", "--server.allowedHosts=*", "--server.port")
    with (
        start_server(tmp_path, (*STREAMLIT_COMMAND, *options), host=CLASSROOM_HOST) as server,
        open_isolated_page(browser) as page,
    ):
        page.goto(f"{server.url}/runs")
        expect(page.get_by_text("needs a join code")).to_be_visible()
        expect(page.get_by_role("heading")).to_have_count(0)
