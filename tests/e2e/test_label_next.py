"""Label next, in Chromium."""

import pytest
from playwright.sync_api import expect

from clustering import load_run
from tests.helpers.browser import requires_browser, wait_until_idle

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def test_keyboard_labels_survive_a_reload_and_are_spread(page):
    def expect_labels(text):
        expect(page.get_by_role("button", name=f"Refine with {text}")).to_be_visible()
        wait_until_idle(page)

    page.goto("/explore?run=example-auto")
    page.get_by_role("button", name="Label next").click()
    expect_labels("0 labels")
    page.keyboard.press("n")
    page.keyboard.type("<b>1y</b>")
    page.keyboard.press("Enter")
    expect_labels("1 label")
    for key, text in [("y", "2 labels"), ("3", "3 labels"), ("ArrowLeft", "2 labels")]:
        page.keyboard.press(key)
        expect_labels(text)

    page.reload()
    page.get_by_role("button", name="Label next").click()
    expect(page.get_by_role("button", name="<b>1y</b>")).to_be_visible()
    page.get_by_role("button", name="Refine with 2 labels").click()
    expect(page.get_by_text("Refine moved")).to_contain_text("→")
    page.get_by_role("button", name="Save as a new run").click()
    expect(page.get_by_text("Saved. The new run is now selected.")).to_be_visible()
    sources = load_run().to_frame().label_source.value_counts()
    assert sources["given"] == 2
    assert 400 < sources["inferred"] < 800  # Two of the ten clusters of 3,000 digits.
