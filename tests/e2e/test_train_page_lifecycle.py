"""A training run's lifetime is independent of the browser session that started it."""

import re

import pytest
from playwright.sync_api import expect

from clustering.runs import store
from clustering.runs.job import JobState
from tests.helpers.browser import EXPECT_TIMEOUT_MS, requires_browser, wait_until_idle

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def test_training_survives_navigation_and_reload_until_stopped(page):
    stop_button = page.get_by_test_id("stMainBlockContainer").get_by_role("button", name="Stop")
    loss_curve = page.get_by_role("figure", name="t-SNE loss")
    live_embedding = page.get_by_role("img", name="t-SNE of the current features")
    command = page.get_by_text("--set perplexity=100 --set map_steps=2000")

    page.goto("/train")
    expect(page.get_by_role("combobox", name="Device")).to_be_enabled()
    page.get_by_text("Advanced").click()
    for label in ("t-SNE iterations", "Perplexity"):
        page.get_by_role("slider", name=label).press("End")
    expect(command).to_be_visible()
    expect(page.get_by_role("img", name="The input: PCA of the pixels")).to_be_in_viewport()
    page.get_by_label("Force retrain", exact=True).press("Space")
    wait_until_idle(page)
    page.get_by_test_id("stBaseButton-primary").dblclick()
    expect(stop_button).to_be_visible()

    page.get_by_role("link", name="Data").click()
    expect(page.get_by_text("Credit:")).to_be_visible()
    page.get_by_role("link", name="Train").click()
    expect(stop_button).to_be_visible()

    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    page.go_back()
    expect(command).to_be_visible()

    page.reload()
    expect(page.get_by_text(re.compile(r"t-SNE embedding · about .* left"))).to_be_visible()
    expect(loss_curve).to_be_visible()
    expect(command).to_be_visible()
    first_frame = live_embedding.get_attribute("src", timeout=EXPECT_TIMEOUT_MS)
    expect(live_embedding).not_to_have_attribute("src", first_frame)

    stop_button.click()
    expect(page.get_by_text("Stopped at")).to_be_visible()
    expect(loss_curve).to_be_visible()
    assert [run.get_status().state for run in store.list_runs()] == [JobState.STOPPED]
