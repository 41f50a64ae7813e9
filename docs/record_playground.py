"""Record the README's animation of the Playground: `python -m docs.record_playground`."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from tests.helpers.browser import launch_chromium
from tests.helpers.playground import VIEWPORT, locate_stage, press_and_wait, select_demo
from tests.helpers.server import start_server

OUTPUT_PATH = Path(__file__).with_name("playground.webp")
WEBP_QUALITY = 70
END_FRAME_MS = 1500  # The duration of a demo's first and last frame.
FRAME_MS = 550
# The number of steps by which each demo's main control is moved.
STEP_COUNTS = {"weight-norm": 1, "overlap": 4, "zeta": 5, "half-window": 3}


def capture_frames(page: Page) -> Iterator[tuple[Image.Image, int]]:
    """Yield a screenshot of each stop, and its duration in milliseconds."""
    for name, step_count in STEP_COUNTS.items():
        select_demo(page, name)
        for step in range(step_count + 1):
            if step > 0:
                press_and_wait(page, "ArrowRight")
            png = page.locator(".cl-playground").screenshot(animations="disabled")
            yield Image.open(io.BytesIO(png)), END_FRAME_MS if step in (0, step_count) else FRAME_MS


def record_animation() -> None:
    """Write the animation to `OUTPUT_PATH`."""
    with (
        tempfile.TemporaryDirectory() as home_directory,
        start_server(Path(home_directory)) as server,
        launch_chromium() as browser,
    ):
        page = browser.new_page(base_url=server.url, viewport=VIEWPORT, reduced_motion="reduce")
        page.goto("/playground")
        locate_stage(page).wait_for(timeout=120_000)
        frames, durations = zip(*capture_frames(page), strict=True)
    frames[0].save(
        OUTPUT_PATH,
        save_all=True,
        append_images=frames[1:],
        duration=durations,
        quality=WEBP_QUALITY,
    )


if __name__ == "__main__":
    record_animation()
