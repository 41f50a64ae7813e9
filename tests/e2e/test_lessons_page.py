"""The Lessons page, in Chromium."""

from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from clustering.runs.archive_manifest import MANIFEST_FILE, Manifest
from tests.helpers.browser import requires_browser, wait_until_idle

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def read_canvas(page):
    """Return the canvas's pixels, without the brush outline."""
    wait_until_idle(page)
    page.mouse.move(0, 0)
    return page.get_by_label("Your points").evaluate("canvas => canvas.toDataURL()")


def test_prediction_drawing_and_results_survive_a_step_change_and_a_reload(page):
    page.goto("/lessons?lesson=1-clusters&step=2")
    page.get_by_text("On the blobs only").click()
    expect(page.get_by_role("button", name="Start over")).to_be_visible()
    page.get_by_text("Your own points", exact=True).click()

    run_button = page.get_by_role("button", name="Run")
    page.get_by_role("button", name="Clear", exact=True).click()
    expect(page.get_by_text("Draw some points first")).to_be_visible()
    expect(run_button).to_be_disabled()
    for x in (100, 110, 400, 410):
        page.get_by_label("Your points").click(position={"x": x, "y": 150})
    run_button.click()
    result_cell = page.get_by_role("cell", name="C: Density peaks")
    expect(result_cell).to_be_visible()
    drawing = read_canvas(page)

    page.reload()
    expect(result_cell).to_be_visible()
    assert read_canvas(page) == drawing
    page.get_by_label("Your points").click(position={"x": 250, "y": 50})
    expect(page.get_by_text("The points have changed")).to_be_visible()
    expect(result_cell).to_have_count(0)

    page.get_by_role("button", name="Start over").click()
    page.get_by_role("button", name="Clear my work").click()
    expect(page.get_by_role("button", name="Start over")).to_have_count(0)
    assert read_canvas(page) != drawing

    page.get_by_role("radio", name="k-means").click()
    expect(page.get_by_role("radio", name="On the blobs only")).to_be_checked()


def test_diagrams_and_formulas_fit_390_pixels(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/lessons?lesson=5-rbms")
    expect(page.locator(".cl-diagram")).to_be_visible()
    expect(page.locator(".katex-display")).to_have_count(2)
    assert page.locator(".cl-diagram td, .katex-display .base").evaluate_all(
        "elements => elements.every(element => element.getBoundingClientRect().right <= 390)"
    )


def test_embedded_demo_keeps_its_state_and_the_lesson_is_submitted(page):
    page.goto("/lessons?lesson=4-sparse-autoencoders&step=3&present=1")
    page.get_by_role("slider", name="Filter steepness").press("End")
    expect(page.locator(".cl-pg-numbers")).to_contain_text("11.4%")
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    assert page.locator(".cl-pg-sentence").evaluate("p => getComputedStyle(p).fontSize") == "20.8px"

    page.get_by_text("It keeps falling").click()
    page.get_by_text("3. See why").click()
    expect(page.get_by_role("radio", name="It keeps falling")).to_be_disabled()
    expect(page.get_by_text("Not quite")).to_be_visible()
    expect(page.locator(".cl-pg-numbers")).to_contain_text("11.4%")

    page.get_by_role("button", name="Exit presentation").click()
    expect(page.get_by_test_id("stSidebar")).to_be_visible()
    page.get_by_role("button", name="Submit").click()
    page.get_by_label("Your name").fill("student-1")
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with ZipFile(download.value.path()) as archive:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST_FILE))
    assert manifest.student == "student-1"
    assert [answer.text for answer in manifest.answers] == ["", "It keeps falling", "", ""]
