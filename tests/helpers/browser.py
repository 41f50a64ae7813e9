"""Launch options and user actions for tests that drive the app in Chromium."""

import os
import re
import shutil
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect, sync_playwright

CHROMIUM_PATH = (
    os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)
CHROMIUM_OPTIONS = ["--enable-unsafe-swiftshader", "--no-proxy-server"]

EXPECT_TIMEOUT_MS = 60_000
# A worker has a low priority, so it gets little CPU time while other tests run.
TRAINING_TIMEOUT_MS = 240_000
# A rerun can interrupt an action, which is then attempted again.
ATTEMPT_TIMEOUT_MS = 3000
MAX_ATTEMPT_COUNT = 10

# Without a GPU, each frame of Streamlit's spinners and placeholders is composited on the CPU.
SKIP_CSS_ANIMATIONS_SCRIPT = """
const sheet = new CSSStyleSheet();
sheet.replaceSync(`*, ::before, ::after {
    animation-duration: 0s !important;
    transition-duration: 0s !important;
}`);
document.adoptedStyleSheets.push(sheet);
"""

requires_browser = pytest.mark.skipif(
    not CHROMIUM_PATH and not os.environ.get("CI"),
    reason="requires Chromium on PATH or in CHROMIUM",
)
expect.set_options(timeout=EXPECT_TIMEOUT_MS)


@contextmanager
def launch_chromium():
    """Yield a headless Chromium browser."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_OPTIONS)
        yield browser
        browser.close()


def open_isolated_page(browser):
    """Return a page with its own cookies and an empty cache."""
    page = browser.new_page()
    page.set_default_timeout(EXPECT_TIMEOUT_MS)
    page.context.add_init_script(SKIP_CSS_ANIMATIONS_SCRIPT)
    return page


def submit_join_code(page, url, join_code):
    """Open `url` on a classroom server and submit the login form."""
    page.goto(url)
    page.get_by_label("Join code").fill(join_code)
    page.keyboard.press("Enter")


def wait_until_idle(page):
    """Wait until no page script is running."""
    expect(page.locator('[data-test-script-state="notRunning"]')).to_be_attached()


def wait_for_chart(page, key):
    """Wait until the chart with `key` is drawn, and return the locator of its Plotly element."""
    expect(page.locator(f".st-key-{key} .cl-chart[data-draws]")).to_be_visible()
    return page.locator(f".st-key-{key} .cl-plot")


def get_screen_position(page, key, x, y):
    """Convert a chart's data coordinates to viewport pixels."""
    # Plotly has no public API for this conversion. Every test that clicks on a chart checks it.
    return wait_for_chart(page, key).evaluate(
        """(plot, [x, y]) => {
            const { xaxis, yaxis } = plot._fullLayout;
            const { left, top } = plot.getBoundingClientRect();
            return [left + xaxis._offset + xaxis.l2p(x), top + yaxis._offset + yaxis.l2p(y)];
        }""",
        [float(x), float(y)],
    )


def drag_on_chart(page, key, vertices):
    """Drag the pointer through `vertices`, which are (x, y) data coordinates."""
    start, *waypoints = [get_screen_position(page, key, x, y) for x, y in vertices]
    page.mouse.move(*start)
    page.mouse.down()
    for waypoint in waypoints:
        page.mouse.move(*waypoint, steps=4)
    page.mouse.up()


def click_on_chart(page, key, x, y):
    """Click the point or cell at the data coordinates (x, y).

    Plotly reports a click on the point that it last saw hovered, so this waits for the hover event.
    """
    for _ in range(MAX_ATTEMPT_COUNT):
        wait_until_idle(page)
        page.mouse.move(0, 0)  # Plotly emits no event for a point that is already hovered.
        wait_for_chart(page, key).evaluate(
            """plot => {
                window.isChartHovered = false;
                plot.once("plotly_hover", () => (window.isChartHovered = true));
            }"""
        )
        page.mouse.move(*get_screen_position(page, key, x, y))
        with suppress(PlaywrightTimeoutError):
            page.wait_for_function("window.isChartHovered", timeout=ATTEMPT_TIMEOUT_MS)
            page.mouse.down()
            page.mouse.up()
            return
    pytest.fail(f"The chart {key!r} has no point at ({x}, {y}).")


def click_at(page, x, y):
    """Click at viewport pixels, after the page has rendered its response to the hover."""
    wait_until_idle(page)
    page.mouse.move(x, y, steps=3)
    # The second animation frame starts after the first one has been painted.
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.mouse.down()
    page.mouse.up()


def select_option(page, label, option):
    """Select `option` in the menu whose label ends with `label`."""
    menu = page.get_by_role("combobox", name=re.compile(f"{label}$"))
    for _ in range(MAX_ATTEMPT_COUNT):
        wait_until_idle(page)
        menu.click()
        with suppress(PlaywrightTimeoutError):  # A pending rerun can close the menu.
            page.get_by_role("option", name=option).first.click(timeout=ATTEMPT_TIMEOUT_MS)
            return
        page.keyboard.press("Escape")
    pytest.fail(f"The menu {label!r} has no option {option!r}.")


def locate_metric(page, label):
    """Return the locator of the value of the `st.metric` with `label`."""
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")
