"""The URL determines the selection after a reload, Back or a link, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.helpers.browser import requires_browser, select_option, wait_until_idle

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def expect_dataset(page, heading, name):
    expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
    wait_until_idle(page)
    expect(page.get_by_role("combobox", name="Dataset")).to_have_value(re.compile(f"^{name}"))
    expect(page).to_have_url(re.compile(f"data={name}"))


def test_dataset_follows_links_and_back(page):
    page.goto("/data?data=blobs")
    page.get_by_role("link", name="Cluster this dataset").click()
    expect_dataset(page, "Train", "blobs")

    select_option(page, "Dataset", "spirals")
    expect_dataset(page, "Train", "spirals")
    page.get_by_role("link", name="Data").first.click()
    expect_dataset(page, "Data", "spirals")

    page.go_back()
    expect_dataset(page, "Train", "spirals")
    page.go_back()
    expect_dataset(page, "Data", "blobs")

    # On a slow computer, Streamlit writes the next page's query before it changes the path.
    page.evaluate(
        """() => {
            document.body.click();
            history.pushState({}, "", "/data?run=example-auto");
            history.pushState({}, "", "/runs?run=example-auto");
        }"""
    )
    page.go_back()
    expect_dataset(page, "Data", "blobs")


def test_back_and_forward_move_between_lesson_steps(page):
    page.goto("/lessons")
    page.get_by_role("button", name="Start").first.click()
    expect(page).to_have_url(re.compile("lesson="))
    wait_until_idle(page)
    steps = page.get_by_role("radiogroup", name="Step").get_by_role("radio")
    steps.nth(1).click()
    expect(page).to_have_url(re.compile("step=2"))
    wait_until_idle(page)

    page.go_back()
    expect(steps.nth(0)).to_be_checked()
    wait_until_idle(page)
    page.go_back()
    expect(page.get_by_role("heading", name="Lessons", exact=True)).to_be_visible()
    wait_until_idle(page)
    page.go_forward()
    expect(steps.nth(0)).to_be_checked()
