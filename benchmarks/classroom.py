"""A load test: students go through a lesson on a classroom server while one run trains.

Usage: python -m benchmarks.classroom

Each student has a separate browser context, and spends 30 to 60 seconds on a step, which is three
times a real class's pace. The browsers share the cores with the server. VISITORS=N sets the number
of students, and LESSON=NAME the lesson.
"""

import asyncio
import itertools
import os
import random
import subprocess
import sys
import time
from collections.abc import Awaitable
from enum import StrEnum

import numpy as np
from playwright.async_api import Browser, Page, async_playwright

from benchmarks.harness import IS_QUICK, print_header, print_row, use_temporary_home
from benchmarks.processes import PeakMemoryMonitor
from clustering.lessons.parser import find_lesson_files, read_lesson
from clustering.lessons.schema import Figure, Step
from clustering.runs import store
from clustering.runs.run import Run
from clustering.workspaces.classroom import get_classroom_directory
from tests.helpers.browser import CHROMIUM_OPTIONS, CHROMIUM_PATH
from tests.helpers.server import Server, start_classroom_server

STUDENT_COUNT = int(os.environ.get("VISITORS") or (2 if IS_QUICK else 30))
LESSON_NAME = os.environ.get("LESSON") or "1-clusters"

RAMP_UP_SECONDS = 1 if IS_QUICK else 90  # The students join at equal intervals during this time.
THINK_TIME_RANGE_SECONDS = (0.5, 1) if IS_QUICK else (15, 30)  # Before and after each exercise.
TARGET_LATENCY_SECONDS = 3
PAGE_TIMEOUT_MS = 120_000

CHART_FIGURE_TYPES = ("maps", "decision")
ERROR_SELECTOR = "[data-testid=stException], [data-testid=stAlertContentError]"
IS_RENDERED_SCRIPT = """([key, hasChart]) =>
    document.querySelector(`[class*="st-key-${key}"]${hasChart ? " [data-draws]" : ""}`)
    && document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector(
        ".cl-chart:not([data-draws]), [data-testid=stSkeleton], [aria-busy=true]")"""


class Action(StrEnum):
    """What a student waits for. The values are the table's row titles."""

    JOIN = "joining, with an empty cache"
    NEXT_STEP = "the next step"
    EXERCISE = "an exercise's result"


class LoadTest:
    """Simulates the class.

    Attributes:
        latencies: The seconds from each action until its result is rendered.
        errors: JavaScript exceptions, and error messages on any page.
    """

    def __init__(self, server: Server) -> None:
        self.latencies: dict[Action, list[float]] = {action: [] for action in Action}
        self.errors: list[str] = []
        self._server = server
        self._steps = read_lesson(find_lesson_files()[LESSON_NAME]).steps
        self._training_started = asyncio.Event()

    async def run(self) -> None:
        """Start training, and return when every student has finished the lesson."""
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(
                executable_path=CHROMIUM_PATH, args=CHROMIUM_OPTIONS
            )
            pages = [
                await self._open_login_page(browser, f"/lessons?lesson={LESSON_NAME}")
                for _ in range(STUDENT_COUNT)
            ]
            async with asyncio.TaskGroup() as tasks:
                training_task = tasks.create_task(self._train_continuously(browser))
                await self._training_started.wait()
                await asyncio.gather(*map(self._simulate_student, pages, range(STUDENT_COUNT)))
                training_task.cancel()

    async def _open_login_page(self, browser: Browser, path: str) -> Page:
        """Open `path` in a new context, and fill in the join code without submitting it."""
        page = await browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(PAGE_TIMEOUT_MS)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        await page.goto(self._server.url + path)
        assert self._server.join_code is not None
        await page.get_by_label("Join code").fill(self._server.join_code)
        return page

    async def _train_continuously(self, browser: Browser) -> None:
        """Start a new run whenever the previous one finishes."""
        for seed in itertools.count():
            path = f"/train?method=dual-ae&preset=standard&seed={seed}"
            page = await self._open_login_page(browser, path)
            await page.keyboard.press("Enter")
            await page.get_by_test_id("stBaseButton-primary").click()
            await page.get_by_role("button", name="Stop").wait_for()
            await page.close()
            self._training_started.set()
            while any(run.get_status().is_active for run in list_classroom_runs()):
                await asyncio.sleep(1)

    async def _simulate_student(self, page: Page, student_index: int) -> None:
        rng = random.Random(student_index)
        await asyncio.sleep(RAMP_UP_SECONDS * student_index / STUDENT_COUNT)
        for step_number, step in enumerate(self._steps, start=1):
            if step_number == 1:
                action = Action.JOIN
                event = page.keyboard.press("Enter")
            else:
                action = Action.NEXT_STEP
                event = page.get_by_role("button", name="Next:").dispatch_event("click")
            step_key = f"{LESSON_NAME}-{step_number}"
            await self._measure_latency(
                page, action, event, key=f"step-{step_key}", has_chart=contains_chart(step)
            )
            await asyncio.sleep(rng.uniform(*THINK_TIME_RANGE_SECONDS))

            run_button = page.get_by_role("button", name="Run")
            if await run_button.count():
                event = run_button.dispatch_event("click")
                await self._measure_latency(
                    page, Action.EXERCISE, event, key=f"result-{step_key}", has_chart=True
                )
            await asyncio.sleep(rng.uniform(*THINK_TIME_RANGE_SECONDS))
        await page.close()

    async def _measure_latency(
        self, page: Page, action: Action, event: Awaitable[None], *, key: str, has_chart: bool
    ) -> None:
        """Send the input `event`, and wait for the element whose key starts with `key`."""
        start_time = time.perf_counter()
        await event
        await page.wait_for_function(IS_RENDERED_SCRIPT, arg=[key, has_chart], polling=100)
        self.latencies[action].append(time.perf_counter() - start_time)
        self.errors.extend(await page.locator(ERROR_SELECTOR).all_inner_texts())


def contains_chart(step: Step) -> bool:
    """Return whether the step shows a chart before its exercise is run."""
    return any(
        isinstance(block, Figure) and block.figure_type in CHART_FIGURE_TYPES
        for block in step.blocks
    )


def list_classroom_runs() -> list[Run]:
    """Return the runs of all students."""
    return store.list_runs(get_classroom_directory() / "runs")


def print_latencies(title: str, latencies: list[float]) -> None:
    """Print one row of the table, unless the lesson has no such action."""
    if not latencies:
        return
    fraction_on_target = np.mean(np.less(latencies, TARGET_LATENCY_SECONDS))
    print_row(
        title,
        len(latencies),
        f"{np.median(latencies):.1f}",
        f"{np.percentile(latencies, 95):.1f}",
        f"{fraction_on_target:.0%}",
    )


def main() -> None:
    """Prepare the lesson, run the load test, and print the latencies."""
    with use_temporary_home() as home_directory:
        prepare_command = [sys.executable, "-m", "clustering", "prepare", LESSON_NAME]
        subprocess.run(prepare_command, check=True, stdout=sys.stderr)
        with (
            start_classroom_server(home_directory) as server,
            PeakMemoryMonitor(server.process.pid, interval_seconds=1) as monitor,
        ):
            load_test = LoadTest(server)
            try:
                asyncio.run(load_test.run())
            finally:
                for run in list_classroom_runs():
                    store.delete_run(run)  # Stops its training, which would outlive the server.

    print_header(
        "page load", "count", "median, s", "95th percentile, s", f"under {TARGET_LATENCY_SECONDS} s"
    )
    for action, latencies in load_test.latencies.items():
        print_latencies(action, latencies)
    print_latencies("all", list(itertools.chain(*load_test.latencies.values())))
    print(f"\nPeak memory of the server and its workers: {monitor.peak_gigabytes:.2f} GB.")
    if load_test.errors:
        sys.exit(f"The pages had {len(load_test.errors)} errors, such as {load_test.errors[:3]}.")


if __name__ == "__main__":
    main()
