"""The app's latency in Chromium, from an input event to the paint (`make bench ARGS=pages`)."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, Locator, Page, ViewportSize

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home
from benchmarks.processes import populate_run_store
from clustering.runs.examples import load_example_configs
from clustering.ui.layout import Page as AppPage
from tests.helpers.browser import launch_chromium
from tests.helpers.server import start_server
from tests.helpers.synthetic_datasets import save_glyphs

N_SAMPLES = 300 if IS_QUICK else 10_000
STORED_RUN_COUNT = 5 if IS_QUICK else 500
REPEAT_COUNT = 1 if IS_QUICK else 3
REVISIT_COUNT = 1 if IS_QUICK else 2
WINDOW_SLIDER_STEP_COUNT = 9  # In each direction.
ZETA_SLIDER_STEP_COUNT = 2 if IS_QUICK else 8

# benchmarks/explore.py measures Explore, and only a lecturer has Class.
NAVIGATED_PAGES = [page for page in AppPage if page not in (AppPage.EXPLORE, AppPage.CLASSROOM)]
VIEWPORT = ViewportSize(width=1400, height=900)

LOAD_TIMEOUT_MS = 120_000
RESPONSE_TIMEOUT_MS = 30_000
LOAD_WAIT_SECONDS = 1.5  # For background work after a page load.

RENDERED_CHART_SELECTOR = ".cl-chart[data-draws]"

# Sets `window.latency` to the milliseconds from the last key press or click until the frame after
# the last update: of a chart in the viewport, an image, a table, or the script's state.
# `window.chartLatency` ends after the last update of a chart in the viewport.
INSTALL_TIMER_SCRIPT = """() => {
    let inputTime;
    for (const eventType of ["keydown", "pointerup"]) {
        addEventListener(eventType, event => (inputTime = event.timeStamp), { capture: true });
    }
    const recordPaint = () => requestAnimationFrame(() => setTimeout(() => {
        window.paintTime = performance.now();
        window.latency = window.paintTime - inputTime;
    }));

    const isInViewport = ({ target }) => target.getBoundingClientRect().top < innerHeight;
    const attributeFilter = ["data-draws", "data-test-script-state"];
    new MutationObserver(mutations => mutations.some(isInViewport) && recordPaint())
        .observe(document.body, { subtree: true, attributeFilter });

    const recordChartPaint = () => requestAnimationFrame(() => setTimeout(() => {
        window.chartLatency = performance.now() - inputTime;
    }));
    new MutationObserver(mutations => mutations.some(isInViewport) && recordChartPaint())
        .observe(document.body, { subtree: true, attributeFilter: ["data-draws"] });

    const isImageOrTable = ({ target }) => target.closest?.(".stHtml, .stDataFrame");
    new MutationObserver(mutations => mutations.some(isImageOrTable) && recordPaint())
        .observe(document.body, { subtree: true, childList: true });
}"""
IS_IDLE_SCRIPT = """() => window.latency
    && performance.now() - window.paintTime > 500
    && document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector(".cl-chart:not([data-draws])")"""
RESET_TIMER_SCRIPT = "window.latency = window.chartLatency = undefined"
# Lets IS_IDLE_SCRIPT become true even if the next input causes no paint.
ALLOW_NO_PAINT_SCRIPT = "window.latency = -1; window.paintTime = performance.now() + 1000"


class SliderLatency(NamedTuple):
    """The seconds from a key press until the figures, and until the whole page, are painted."""

    figures: float
    page: float


def open_page(page: Page, path: str, ready_selector: str = RENDERED_CHART_SELECTOR) -> None:
    """Load `path`, wait for `ready_selector`, and install the timer."""
    page.goto(path)
    page.locator(ready_selector).last.wait_for(timeout=LOAD_TIMEOUT_MS)
    page.evaluate(INSTALL_TIMER_SCRIPT)
    time.sleep(LOAD_WAIT_SECONDS)


def wait_for_latency(page: Page) -> float:
    """Wait until the page is idle, and return the latency of the last input in seconds."""
    page.wait_for_function(IS_IDLE_SCRIPT, polling=200, timeout=RESPONSE_TIMEOUT_MS)
    return page.evaluate("window.latency") / 1000


def measure_navigation(page: Page, target: AppPage) -> float:
    """Click the navigation link of `target`, and return the latency in seconds."""
    page.evaluate(RESET_TIMER_SCRIPT)
    page.get_by_role("link", name=target.title, exact=True).first.click()
    return wait_for_latency(page)


def measure_slider(page: Page, label: str, keys: list[str], chart: Locator) -> list[SliderLatency]:
    """Press each key on a slider, and return the latencies of the steps that redraw `chart`."""
    latencies = []
    for key in keys:
        previous_draw_count = chart.get_attribute("data-draws")
        page.evaluate(RESET_TIMER_SCRIPT)
        page.evaluate(ALLOW_NO_PAINT_SCRIPT)
        page.get_by_role("slider", name=label).press(key)
        page_latency = wait_for_latency(page)
        if chart.get_attribute("data-draws") != previous_draw_count:
            chart_latency = page.evaluate("window.chartLatency") / 1000
            latencies.append(SliderLatency(chart_latency, page_latency))
    if not latencies:
        raise RuntimeError(f"No step of the slider {label!r} redrew the chart.")
    return latencies


def format_latencies(latencies: Sequence[float]) -> tuple[str, str]:
    """Return the median and the maximum."""
    return f"{median(latencies):.2f}", f"{max(latencies):.2f}"


def benchmark_sliders(page: Page) -> None:
    """Time the steps of m and ε that recolor the embedding, and ζ on the `ae-cnn` example."""
    latencies = {}
    open_page(page, "/decision_graph?rule=window&centres=rule", ".st-key-entropy [data-draws]")
    chart = page.locator(".st-key-assignments .cl-chart")
    keys = ["ArrowRight"] * WINDOW_SLIDER_STEP_COUNT + ["ArrowLeft"] * WINDOW_SLIDER_STEP_COUNT
    for symbol, label in {"m": "Half window m", "ε": "Threshold ε"}.items():
        latencies[f"{symbol}, on {N_SAMPLES:,} samples"] = measure_slider(page, label, keys, chart)

    open_page(page, "/filters?run=example-ae-cnn&tab=response to an image")
    chart = page.locator(".cl-chart").last
    keys = ["PageUp"] * ZETA_SLIDER_STEP_COUNT
    latencies["ζ, on one image"] = measure_slider(page, "Filter steepness ζ", keys, chart)

    print_header(
        "slider",
        "steps",
        "figures: median, s",
        "maximum, s",
        "scores and captions: median, s",
        "maximum, s",
    )
    for title, steps in latencies.items():
        figure_latencies, page_latencies = zip(*steps, strict=True)
        print_row(
            title,
            len(steps),
            *format_latencies(figure_latencies),
            *format_latencies(page_latencies),
        )


def measure_launch(browser: Browser) -> float:
    """Time from starting the server until Home shows the preview of every example."""
    last_example_index = len(load_example_configs()) - 1
    with use_temporary_home() as home_directory, browser.new_page() as page:
        start_time = time.perf_counter()
        with start_server(home_directory) as server:
            page.goto(server.url)
            page.locator(".cl-run-preview").nth(last_example_index).wait_for()
            return time.perf_counter() - start_time


def measure_large_run_store(browser: Browser) -> list[float]:
    """Time opening the Runs page with many stored runs."""
    with (
        use_temporary_home() as home_directory,
        start_server(home_directory) as server,
        browser.new_page(base_url=server.url) as page,
    ):
        populate_run_store(STORED_RUN_COUNT)
        open_page(page, "/data")
        latencies = []
        for _ in range(REPEAT_COUNT):
            latencies.append(measure_navigation(page, AppPage.RUNS))
            measure_navigation(page, AppPage.DATA)
    return latencies


def benchmark_navigation(page: Page, dataset_path: Path) -> None:
    """Time opening each page. The first visit is reported separately, since it fills caches."""
    open_page(page, f"/data?data={dataset_path}")
    latencies: dict[AppPage, list[float]] = {target: [] for target in NAVIGATED_PAGES}
    for _ in range(1 + REVISIT_COUNT):
        for target in NAVIGATED_PAGES:
            latencies[target].append(measure_navigation(page, target))

    print_header(f"page, with {N_SAMPLES:,} samples", "first visit, s", "later visits: median, s")
    for target, (first_latency, *later_latencies) in latencies.items():
        print_row(target.title, f"{first_latency:.2f}", f"{median(later_latencies):.2f}")


def main() -> None:
    """Print the latencies of the sliders, of navigation, and of the launch."""
    with launch_chromium() as browser:
        with use_temporary_home() as home_directory:
            dataset_path = save_glyphs(home_directory / "glyphs.npz", N_SAMPLES)
            populate_run_store(run_count=2, method_name="auto", dataset_source=dataset_path)
            # Each table has a new server, so that a first visit finds no cache of the other.
            for benchmark in (
                benchmark_sliders,
                partial(benchmark_navigation, dataset_path=dataset_path),
            ):
                with (
                    start_server(home_directory) as server,
                    browser.new_page(base_url=server.url, viewport=VIEWPORT) as page,
                ):
                    benchmark(page)

        launch_latencies = [measure_launch(browser) for _ in range(REPEAT_COUNT)]
        runs_latencies = measure_large_run_store(browser)
    print_header("operation", "median, s", "maximum, s")
    print_row("first launch, until Home is rendered", *format_latencies(launch_latencies))
    print_row(f"Runs, with {STORED_RUN_COUNT} stored", *format_latencies(runs_latencies))


if __name__ == "__main__":
    main()
