"""The Playground's latency, from a key press to the paint."""

import time
from statistics import median

from playwright.sync_api import Page

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home
from clustering.playground.demos.catalog import DEMOS
from tests.helpers.browser import launch_chromium
from tests.helpers.playground import VIEWPORT, locate_stage, select_demo
from tests.helpers.server import start_server

MIN_PRESS_COUNT = 2 if IS_QUICK else 16
PAUSE_SECONDS = 0.4  # Lets a transition end before the next key press.
# The attribute of the stage that changes when each part has been drawn.
ATTRIBUTE_BY_PART = {"the main picture": "data-picture-draws", "every chart": "data-draws"}

# Sets `window.latencies` to a promise of the milliseconds from the next key press until the frame
# after each attribute has changed.
INSTALL_TIMER_SCRIPT = """(stage, attributes) => {
    let inputTime;
    const recordInput = event => (inputTime = event.timeStamp);
    addEventListener("keydown", recordInput, { capture: true, once: true });
    window.latencies = Promise.all(attributes.map(attribute => new Promise(resolve => {
        const observer = new MutationObserver(() => {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - inputTime)));
        });
        observer.observe(stage, { attributeFilter: [attribute] });
    })));
}"""


def list_key_presses(name: str) -> list[str]:
    """Return the keys that move the demo's main control from end to end, repeatedly."""
    control = DEMOS[name].build().controls[0]
    last_index = len(control.options) - 1
    keys = ["ArrowRight"] * (last_index - control.options.index(control.get_default_option()))
    while len(keys) < MIN_PRESS_COUNT:
        keys += ["ArrowLeft"] * last_index + ["ArrowRight"] * last_index
    return keys


def benchmark_demo(page: Page, name: str) -> None:
    """Print the latency of the demo's main control."""
    select_demo(page, name)
    measurements = []
    for key in list_key_presses(name):
        time.sleep(PAUSE_SECONDS)
        locate_stage(page).evaluate(INSTALL_TIMER_SCRIPT, list(ATTRIBUTE_BY_PART.values()))
        page.keyboard.press(key)
        measurements.append(page.evaluate("window.latencies"))

    medians = [f"{median(latencies) / 1000:.3f}" for latencies in zip(*measurements, strict=True)]
    print_row(f"`{name}`", *medians, f"{max(map(max, measurements)) / 1000:.3f}")


def main() -> None:
    """Print the median latency of each demo."""
    titles = [f"until {part} is painted, s" for part in ATTRIBUTE_BY_PART]
    print_header("demo", *titles, "maximum, s")
    with (
        use_temporary_home() as home_directory,
        start_server(home_directory) as server,
        launch_chromium() as browser,
    ):
        page = browser.new_page(base_url=server.url, viewport=VIEWPORT)
        page.goto("/playground")
        locate_stage(page).wait_for()
        for name in DEMOS:
            benchmark_demo(page, name)


if __name__ == "__main__":
    main()
