"""The stylesheet that applies while Streamlit loads."""

import pytest

from tests.helpers.browser import requires_browser

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


@pytest.mark.parametrize("path", ["/", "/lessons?lesson=1-clusters"])
def test_placeholder_is_not_animated(browser, app_server, path):
    with browser.new_page() as page:  # The `page` fixture would itself skip the animations.
        page.route_web_socket("**/_stcore/stream", lambda _route: None)  # No page script runs.
        page.goto(app_server.url + path)
        page.get_by_test_id("stAppSkeleton").wait_for()
        get_animations = "document.querySelector('.stApp').getAnimations({subtree: true})"
        assert page.evaluate(get_animations) == []
