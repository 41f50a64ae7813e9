"""Links, lessons, homework and projector use, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from clustering.runs import store
from clustering.ui.layout import Page, list_sidebar_pages
from clustering.workspaces.local import LocalWorkspace
from tests.helpers.browser import (
    open_isolated_page,
    requires_browser,
    select_option,
    wait_for_chart,
    wait_until_idle,
)

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]

SPIRALS_EXAMPLE_INDEX = 2


def test_example_url_restores_view_in_new_session(page, browser):
    page.goto("/")
    page.get_by_role("link", name="Explore it").nth(SPIRALS_EXAMPLE_INDEX).click()
    select_option(page, "Color by", "Class")
    page.get_by_role("tab", name="Confusion matrix").click()
    expect(page).to_have_url(re.compile("tab=confusion"))
    with open_isolated_page(browser) as new_page:
        new_page.goto(page.url)
        expect(new_page.get_by_role("combobox", name="Color by")).to_have_value("Class")
        expect(new_page.get_by_role("combobox", name="Run")).to_have_value(re.compile("Spirals"))
        wait_for_chart(new_page, "confusion")

    # One Back step skips all the URL changes within the Explore page.
    page.go_back()
    expect(page.get_by_role("heading", name="ClusterLab")).to_be_visible()


def test_example_rerun_link_fills_train_page_without_training(page):
    page.goto("/")
    page.get_by_role("link", name="Change one thing").nth(SPIRALS_EXAMPLE_INDEX).click()
    expect(page.get_by_text("clusterlab run kmeans spirals")).to_be_visible()
    assert store.list_runs() == []


def test_points_drawn_by_keyboard_are_clustered_exported_and_imported(page):
    page.goto("/lessons?lesson=1-clusters&step=5")
    page.get_by_role("button", name="Clear", exact=True).press("Enter")
    for key in ["Space", *["ArrowLeft"] * 9, "Space"]:
        page.get_by_label("Your points").press(key)
    wait_until_idle(page)
    page.get_by_role("button", name="Run").press("Enter")
    expect(page.get_by_role("cell", name="C: Density peaks")).to_be_visible()
    assert [run.info.n_samples for run in store.list_runs()] == [16] * 3

    page.get_by_role("link", name="Runs").click()
    page.get_by_role("textbox", name="Notes").fill("Two *blobs*")
    page.get_by_role("button", name="Export run").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download with notes").click()
    page.locator("input[type=file]").set_input_files(download.value.path())
    expect(page.locator("td", has_text="density-peaks on my points")).to_have_count(2)
    page.get_by_role("link", name="Explore").click()
    expect(page.get_by_text("Two *blobs*")).to_be_visible()


def test_pages_fit_1280_by_720_and_are_reachable_by_keyboard(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto("/")
    page.get_by_role("link", name=Page.PLAYGROUND.title).first.focus()
    for app_page in list_sidebar_pages(LocalWorkspace.permissions):
        title = app_page.title
        page.keyboard.press("Enter")
        heading = "ClusterLab" if app_page is Page.HOME else title
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
        wait_until_idle(page)
        main_element = page.get_by_test_id("stMain")
        assert main_element.evaluate("main => main.scrollWidth <= main.clientWidth"), title
        page.get_by_role("link", name=title).first.focus()
        page.keyboard.press("Tab")
