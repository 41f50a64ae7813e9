"""Notes, deletion, imports and layout on the Data and Runs pages, in Chromium."""

import io
import re

import pytest
from playwright.sync_api import expect

from clustering.runs import store
from clustering.runs.archive import write_archive
from clustering.workspaces.local import LocalWorkspace
from tests.helpers.browser import requires_browser, wait_until_idle
from tests.helpers.runs import copy_fixture_run, create_queued_run, wait_until

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def confirm_by_double_click(page, label):
    page.get_by_role("button", name=label).click()
    page.get_by_role("button", name="Delete permanently").dblclick(delay=100)


def test_notes_survive_reload_second_tab_and_deletion(page):
    other_run = copy_fixture_run("format-1-kmeans")
    run = copy_fixture_run("format-1-nmf")
    page.goto("/runs")
    stale_tab = page.context.new_page()
    stale_tab.goto("/runs")
    notes, stale_notes = (tab.get_by_role("textbox", name="Notes") for tab in (page, stale_tab))
    expect(stale_notes).to_be_visible()

    notes.press_sequentially("first")
    wait_until(lambda: run.notes == "first")  # The text area still has the focus.
    stale_notes.press_sequentially("second")
    expect(stale_tab.get_by_text("Another tab changed these notes")).to_be_visible()
    page.reload()
    expect(notes).to_have_value("first\nsecond")

    confirm_by_double_click(page, "Delete")
    expect(page).to_have_url(re.compile(other_run.id))
    stale_notes.press_sequentially(" third")
    expect(stale_tab.get_by_text("This run was deleted")).to_be_visible()
    expect(stale_notes).to_have_value("second third")
    assert store.list_runs() == [other_run]


def test_upload_deletion_names_its_runs_and_deletes_one_upload(page):
    workspace = LocalWorkspace()
    other_upload = workspace.save_upload([("other.csv", b"0,0\n1,1\n5,5\n")])
    upload = workspace.save_upload([("used.csv", b"0,0\n2,2\n7,7\n")])
    create_queued_run("kmeans", upload.dataset_path.resolve(), n_clusters=2).request_stop()

    page.goto(f"/data?data=dropped&upload={upload.id}")
    page.get_by_role("button", name="Delete upload").click()
    expect(page.get_by_text("Delete used.csv? 1 run uses it")).to_be_visible()
    assert upload.id in workspace.list_uploads()
    page.get_by_role("button", name="Delete permanently").dblclick(delay=100)
    expect(page.get_by_role("combobox", name="Uploaded files")).not_to_have_value("used.csv")
    wait_until_idle(page)
    assert upload.id not in workspace.list_uploads()
    assert other_upload.id in workspace.list_uploads()
    workspace.delete_upload(other_upload)


def test_import_names_each_rejected_file_and_table_fits_window(page):
    archive = io.BytesIO()
    run = copy_fixture_run("format-1-osg-dbn")
    run.rename("A long name " * 8)
    write_archive(run, archive)
    contents = {"ann": archive.getvalue(), "ann again": archive.getvalue(), "bob": b"truncated"}
    page.set_viewport_size({"width": 1280, "height": 720})

    page.goto("/runs")
    page.locator("input[type=file]").set_input_files(
        [
            {"name": f"{name}.clusterlab", "mimeType": "application/zip", "buffer": content}
            for name, content in contents.items()
        ]
    )
    expect(page.get_by_text("bob.clusterlab: This is not a complete")).to_be_visible()
    expect(page.get_by_text(re.compile(r"ann.*: This was already imported"))).to_be_visible()
    assert len(store.list_runs()) == 2
    assert any("(ann" in stored_run.name for stored_run in store.list_runs())

    expect(page.locator("td", has_text="A long name")).to_have_count(2)
    assert page.locator(".dvn-scroller").evaluate("table => table.scrollWidth <= table.clientWidth")

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
