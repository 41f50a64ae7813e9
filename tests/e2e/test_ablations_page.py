"""The Ablations page, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from clustering.runs import store
from clustering.studies.schema import build_sweep_study
from clustering.studies.store import StudyJob, get_studies_directory
from tests.helpers.browser import click_at, requires_browser, select_option
from tests.helpers.runs import create_finished_run

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


@pytest.fixture(autouse=True)
def delete_study_jobs(page):
    """The tests share the server's home directory."""
    yield
    shutil.rmtree(get_studies_directory(), ignore_errors=True)


def test_sweep_fills_table_and_cell_opens_its_run(page):
    create_finished_run(max_samples=200)
    page.goto("/ablations?study=sweep")
    expect(page.get_by_text("Base run")).to_be_visible()
    select_option(page, "Settings to sweep", "Restarts")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run this study").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)

    # Three values with three seeds each. The base run is reused as one of them.
    assert len(store.list_runs()) == 9
    expect(page.locator("td", has_text="(3)")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("button", name="LaTeX").click()
    assert "restarts = 20 &" in download.value.path().read_text()

    # The table is a canvas, so click the last cell of its second row by position.
    table = page.get_by_test_id("stDataFrame").bounding_box()
    click_at(page, table["x"] + table["width"] - 60, table["y"] + 88)
    page.get_by_test_id("stBaseButton-secondary").filter(has_text="Open").first.click()
    expect(page.get_by_role("heading", name="Explore")).to_be_visible()
    run_menu = page.get_by_role("combobox", name="Run")
    expect(run_menu).to_have_value(re.compile("restarts = 5 on blobs, seed 0"))


@pytest.mark.exhaustive
def test_stopped_sweep_resumes_and_a_second_sweep_has_its_own_table(page):
    base_run = create_finished_run(max_samples=200)
    study = build_sweep_study(base_run.config, {"restarts": [10, 3]}, seed_count=1)
    job = StudyJob.from_study(study)
    job.enqueue_study(study)
    job.request_stop()
    other_study = build_sweep_study(base_run.config, {"restarts": [10, 4]}, seed_count=1)
    StudyJob.from_study(other_study).enqueue_study(other_study)

    page.goto(f"/ablations?study=sweep&results={study.id}&sweep=restarts&restarts=10,3")
    expect(page.get_by_text("Stopped after 0 of 2 runs")).to_be_visible()
    page.get_by_role("button", name="Resume").dblclick()
    expect(page.locator("td", has_text="(1)")).to_have_count(2)
    assert len(store.list_runs()) == 2

    page.reload()
    expect(page.locator("td", has_text="restarts = 3")).to_be_attached()
    page.get_by_text("Run it on this computer").click()
    expect(page.get_by_role("textbox", name="Values of Restarts")).to_have_value("10,3")
    expect(page.get_by_role("combobox", name="Base run")).to_have_value("kmeans on blobs")
    select_option(page, "Results", "restarts = 10, 4")
    expect(page.locator("td", has_text="restarts = 4")).to_be_attached()


@pytest.mark.exhaustive
def test_bundled_cell_offers_a_download_or_shows_its_rerun(page):
    page.goto("/ablations?study=weight-norm&cell1=0-0")
    expect(page.get_by_role("button", name="Download").last).to_be_visible()
    expect(page.get_by_role("button", name="Rerun").first).to_be_disabled()

    page.goto("/ablations?study=density-peaks&cell1=0-0")
    rerun_button = page.get_by_role("button", name="Rerun").first
    expect(rerun_button).to_be_enabled()
    rerun_button.dblclick()
    expect(page.get_by_text("your rerun:")).to_be_visible()
    expect(page.locator("th", has_text="your reruns").first).to_be_attached()
    assert len(store.list_runs()) == 1

    page.get_by_role("button", name="Train 2 and compare").click()
    expect(page.get_by_role("heading", name="Compare")).to_be_visible()
    assert len(store.list_runs()) == 3
