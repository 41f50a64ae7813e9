"""Handing in a run, and marking it, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from clustering.runs.store import list_runs
from tests.helpers.browser import requires_browser, wait_until_idle
from tests.helpers.runs import copy_fixture_run
from tests.helpers.submissions import export_submission

pytestmark = [pytest.mark.e2e, requires_browser]


def test_named_export_is_marked_and_opens_in_compare(page, tmp_path):
    run = copy_fixture_run("format-1")
    page.goto(f"/runs?run={run.id}")
    page.get_by_role("button", name="Export run").click()
    page.get_by_label("enter your name").fill("student-1")
    page.get_by_role("button", name="Add my name").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download submission").click()
    paths = [tmp_path / "a.clusterlab", tmp_path / "b.clusterlab"]
    download.value.save_as(paths[0])
    paths[1].write_bytes(export_submission(run, "student-2"))

    page.goto("/marks")
    wait_until_idle(page)
    page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(paths)
    expect(page.get_by_text("2 files: 0 with a problem, 2 with a duplicate")).to_be_visible()
    assert list_runs() == [run]

    wait_until_idle(page)
    # The first cell of the header selects all rows.
    page.locator(".dvn-scroller").click(position={"x": 16, "y": 17})
    page.get_by_role("button", name="Open in Compare").click()
    expect(page).to_have_url(re.compile(r"/compare\?runs="))
    assert {"student-1", "student-2"} < {run.name for run in list_runs()}
