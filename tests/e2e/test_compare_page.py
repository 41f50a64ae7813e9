"""The Compare page, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from clustering.runs.result import load_result
from tests.helpers.browser import click_at, drag_on_chart, requires_browser, wait_for_chart
from tests.helpers.runs import create_finished_run

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]

# Returns the number of opaque pixels in the right half of the canvas, which has the second run.
COUNT_OPAQUE_PIXELS = """() => {
    const canvas = document.querySelector(".st-key-embeddings .cl-embedding > canvas");
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(width / 2, 0, width / 2, height);
    return data.filter((value, index) => index % 4 === 3 && value === 255).length;
}"""


@pytest.fixture
def first_run(page):
    """The first of two runs on the same dataset, with different numbers of clusters."""
    run = create_finished_run()
    create_finished_run(n_clusters=3)
    return run


def test_lasso_highlights_same_samples_in_every_embedding(page, first_run):
    radius = 1.5
    corner_offsets = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)])
    expected_count = (np.abs(load_result(first_run).embedding) < radius).all(axis=1).sum()

    page.goto("/compare")
    wait_for_chart(page, "embeddings")
    initial_pixel_count = page.evaluate(COUNT_OPAQUE_PIXELS)
    drag_on_chart(page, "embeddings", radius * corner_offsets)

    heading = page.get_by_role("heading", name="in the lasso")
    assert int(heading.inner_text().split()[0]) == pytest.approx(expected_count, rel=0.15)
    page.wait_for_function(f"({COUNT_OPAQUE_PIXELS})() < {0.8 * initial_pixel_count}")
    assert page.evaluate(COUNT_OPAQUE_PIXELS) > 0


@pytest.mark.usefixtures("first_run")
def test_clicking_sankey_band_lists_its_samples(page):
    page.goto("/compare")
    page.get_by_role("tab", name="Cluster changes").click()
    expect(page.get_by_role("heading", name="changed cluster")).to_be_visible()

    band = wait_for_chart(page, "flows").locator(".sankey-link").first.bounding_box()
    click_at(page, band["x"] + band["width"] / 2, band["y"] + band["height"] / 2)

    heading = re.compile(r"\d+ moved from cluster \d to cluster \d")
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
