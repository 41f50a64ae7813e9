"""The Papers page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from clustering.papers.schema import load_paper
from clustering.ui.session import make_key
from tests.helpers.browser import click_at, click_on_chart, requires_browser, wait_until_idle

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def click_center(page, locator):
    expect(locator).to_be_visible()
    wait_until_idle(page)  # Until then, the layout may move the element.
    box = locator.bounding_box()
    click_at(page, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_point_opens_its_seeds_and_block_opens_its_source(page):
    page.goto("/papers?paper=dual-ae")
    click_center(page, page.locator(".scatterlayer .point").first)
    expect(page.get_by_role("button", name="Train 5 and compare")).to_be_enabled()

    page.get_by_role("tab", name="Architecture").click()
    decoder = next(block for block in load_paper("dual-ae").blocks if block.name == "Decoder")
    click_on_chart(page, make_key("architecture", "dual-ae"), *decoder.position)
    expect(page).to_have_url(re.compile("block=Decoder"))
    expect(page.get_by_text("Objective._compute_reconstruction_terms")).to_be_visible()
