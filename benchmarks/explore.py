"""The latency of the Explore page in Chromium.

The run is `auto` on MNIST-test. The larger run repeats its samples at slightly different positions.
"""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home
from benchmarks.processes import measure_run
from clustering.runs import store
from clustering.runs.result import load_result, save_result
from clustering.runs.run import Run
from clustering.runs.serialization import INFO_FILE, write_json_model
from tests.helpers.browser import launch_chromium
from tests.helpers.server import start_server

DATASET_SOURCE = "mnist-test[0:1000]" if IS_QUICK else "mnist-test"
REPETITION_COUNTS = (1, 10)
FIRST_VISIT_COUNT = 1 if IS_QUICK else 3  # Each on a new server.
LOAD_TIMEOUT_MS = 120_000
LOAD_WAIT_SECONDS = 1.5  # For background work after a page load.
JITTER_FRACTION = 0.004  # Of the embedding's extent.
VIEWPORT = {"width": 1280, "height": 720}
LASSO_RADII = (0.2, 0.26, 0.32, 0.38, 0.44)  # Fractions of the plot's width and height.
LASSO_VERTEX_COUNT = 12
STEP_COUNT = 5
PAN_DISTANCE = 30  # In pixels.
WHEEL_NOTCH_DELTA = 100

# For each attribute, `window.latencies` has the milliseconds from the last input event to the end
# of the frame that shows the attribute's first change, and to that of its last change.
INSTALL_TIMER_SCRIPT = """() => {
    let inputTime;
    window.latencies = {};
    for (const eventType of ["keydown", "pointerup", "pointermove", "wheel"]) {
        addEventListener(eventType, event => {
            if (!event.isTrusted || (eventType === "pointermove" && !event.buttons)) return;
            [inputTime, window.latencies] = [event.timeStamp, {}];
        }, { capture: true });
    }
    const attributeFilter = [
        "data-marker-draws", "data-thumbnail-count", "data-filled-count", "data-draws",
        "data-pending",
    ];
    new MutationObserver(mutations => requestAnimationFrame(() => setTimeout(() => {
        window.paintTime = performance.now();
        const last = window.paintTime - inputTime;
        for (const { attributeName } of mutations) {
            const first = window.latencies[attributeName]?.first ?? last;
            window.latencies[attributeName] = { first, last };
        }
    }))).observe(document.body, { subtree: true, attributeFilter });
}"""
IS_IDLE_SCRIPT = """attributes => attributes.every(name => name in window.latencies)
    && performance.now() - window.paintTime > 500
    && document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector("[data-pending]")
    && document.querySelector(".cl-embedding[data-thumbnail-count]")"""

# An attribute, and which of its changes ends a measurement.
type Milestone = tuple[str, str]
type Latencies = dict[str, list[float]]  # Seconds, by operation name.
POINTS_DRAWN = ("data-marker-draws", "first")
THUMBNAILS_DRAWN = ("data-thumbnail-count", "last")
GRID_FILLED = ("data-filled-count", "last")
FIGURE_DRAWN = ("data-draws", "last")
SELECTION_STORED = ("data-pending", "last")


def create_repeated_run(run: Run, repetition_count: int) -> Run:
    """Store a copy of `run` in which each sample occurs `repetition_count` times."""
    result = load_result(run)
    assert result.hierarchy is not None
    indices = np.tile(np.arange(len(result.dataset)), repetition_count)
    jitter_scale = JITTER_FRACTION * np.ptp(result.embedding, axis=0).max()
    jitter = np.random.default_rng(0).normal(scale=jitter_scale, size=(len(indices), 2))
    repeated_result = replace(
        result,
        dataset=replace(result.dataset.take(indices), names=np.arange(len(indices))),
        cluster_labels=result.cluster_labels[indices],
        features=result.features[indices],
        embedding=result.embedding[indices] + jitter,
        pca_embedding=result.pca_embedding[indices],
        neighbor_indices=result.neighbor_indices[indices],
        hierarchy=result.hierarchy.take(indices),
    )
    repeated_run = store.allocate_run()
    shutil.copytree(run.directory, repeated_run.directory)
    save_result(repeated_run, repeated_result)
    info = run.info.model_copy(update={"n_samples": len(indices)})
    write_json_model(repeated_run.directory / INFO_FILE, info)
    return repeated_run


def measure_actions(
    page: Page,
    actions: Iterable[Callable[[], object]],
    milestones: dict[str, Milestone],
    latencies: Latencies,
) -> None:
    """Perform each action, and append the latency of each milestone to `latencies`."""
    attributes = [attribute for attribute, _ in milestones.values()]
    for action in actions:
        action()
        page.wait_for_function(IS_IDLE_SCRIPT, arg=attributes, polling=200, timeout=LOAD_TIMEOUT_MS)
        latencies_ms = page.evaluate("window.latencies")
        for operation, (attribute, change) in milestones.items():
            latencies[operation].append(latencies_ms[attribute][change] / 1000)


def drag_lasso(page: Page, radius: float) -> None:
    """Drag an ellipse around the center of the plot."""
    box = page.locator(".cl-embedding").bounding_box()
    assert box is not None, "The embedding is not visible."
    angles = np.linspace(0, 2 * np.pi, LASSO_VERTEX_COUNT + 1)
    x = box["x"] + box["width"] * (0.5 + radius * np.cos(angles))
    y = box["y"] + box["height"] * (0.5 + radius * np.sin(angles))
    start, *waypoints = zip(x, y, strict=True)
    page.mouse.move(*start)
    page.mouse.down()
    for waypoint in waypoints:
        page.mouse.move(*waypoint)
    page.mouse.up()


def measure_interactions(page: Page, latencies: Latencies) -> None:
    """Time the K slider, the lasso, zooming and panning on the open page."""
    measure = partial(measure_actions, page, latencies=latencies)
    slider = page.get_by_role("slider", name="Clusters K")
    measure(
        [partial(slider.press, "ArrowRight")] * STEP_COUNT,
        {
            "a step of K, until the points are recolored": POINTS_DRAWN,
            "a step of K, until the scores and labels follow": FIGURE_DRAWN,
        },
    )
    measure(
        [partial(drag_lasso, page, radius) for radius in LASSO_RADII],
        {
            "lasso, until the points are highlighted and the grid is laid out": POINTS_DRAWN,
            "lasso, until the grid has all its images": GRID_FILLED,
            "lasso, until the samples can be moved": SELECTION_STORED,
        },
    )

    page.get_by_role("button", name="Pan", exact=True).click()
    box = page.locator(".cl-embedding").bounding_box()
    assert box is not None, "The embedding is not visible."
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    offsets = [PAN_DISTANCE * (-1) ** step for step in range(STEP_COUNT)]
    measure(
        [partial(page.mouse.move, x + offset, y) for offset in offsets],
        {"pan, with all points in view": POINTS_DRAWN},
    )
    page.mouse.up()
    measure(
        [partial(page.mouse.wheel, 0, -WHEEL_NOTCH_DELTA)] * STEP_COUNT,
        {
            "zoom, until the points are redrawn": POINTS_DRAWN,
            "zoom, until all new thumbnails are loaded": THUMBNAILS_DRAWN,
        },
    )


def measure_first_visit(page: Page, latencies: Latencies) -> None:
    """Time the navigation from Data to the newest run."""
    page.goto("/data")
    page.locator(".cl-image").first.wait_for(timeout=LOAD_TIMEOUT_MS)
    time.sleep(LOAD_WAIT_SECONDS)
    page.evaluate(INSTALL_TIMER_SCRIPT)
    link = page.get_by_role("link", name="Explore", exact=True).first
    milestones = {"first visit, until the points are drawn": POINTS_DRAWN}
    measure_actions(page, [link.click], milestones, latencies)


def measure_newest_run(browser: Browser, home_directory: Path) -> Latencies:
    """Time the first visit on several new servers, and the interactions on the last one."""
    latencies: Latencies = defaultdict(list)
    for visit_index in range(FIRST_VISIT_COUNT):
        with (
            start_server(home_directory) as server,
            browser.new_page(base_url=server.url, viewport=VIEWPORT) as page,
        ):
            measure_first_visit(page, latencies)
            if visit_index == FIRST_VISIT_COUNT - 1:
                measure_interactions(page, latencies)
    return latencies


def main() -> None:
    """Print the median latency of each interaction at each size."""
    titles = []
    columns = []
    with use_temporary_home() as home_directory, launch_chromium() as browser:
        run = store.find_finished_run(measure_run("auto", DATASET_SOURCE).run_id)
        for repetition_count in REPETITION_COUNTS:
            newest_run = create_repeated_run(run, repetition_count)
            titles.append(f"{newest_run.info.n_samples:,} images, s")
            columns.append(measure_newest_run(browser, home_directory))
    print_header("action", *titles)
    for operation in columns[0]:
        print_row(operation, *(f"{median(column[operation]):.2f}" for column in columns))


if __name__ == "__main__":
    main()
