"""Explore, Compare and Filters agree on samples and clusters, and keep the user's work."""

import csv
import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.spatial import KDTree

from clustering import score
from clustering.runs import store
from clustering.runs.editing import EditState
from clustering.runs.examples import load_examples
from clustering.runs.result import load_result
from tests.helpers.browser import (
    click_at,
    get_screen_position,
    locate_metric,
    requires_browser,
    select_option,
    wait_for_chart,
    wait_until_idle,
)
from tests.helpers.runs import copy_fixture_run, wait_until

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def download_assignments(page):
    page.get_by_role("tab", name="Export").click()
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("button", name="Clusters as CSV").click(timeout=60_000)
    content = download.value.path().read_text(encoding="utf-8-sig")
    return list(csv.DictReader(io.StringIO(content)))


def test_sample_has_one_identifier(page):
    run = copy_fixture_run("format-1-ae-cnn")
    result = load_result(run)
    sample_ids = result.dataset.names
    isolated_index = KDTree(result.embedding).query(result.embedding, k=2)[0][:, 1].argmax()
    clicked_id = str(sample_ids[isolated_index])
    assert clicked_id != str(isolated_index)

    page.goto(f"/explore?run={run.id}&tab=model internals")
    click_at(page, *get_screen_position(page, "embedding", *result.embedding[isolated_index]))
    expect(page.get_by_role("dialog")).to_contain_text(f"Sample {clicked_id}")
    assert f"item={clicked_id}" in page.url
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("item="))

    sample_input = page.get_by_role("textbox", name="Search")
    sample_input.fill(str(sample_ids[-1] + 1))
    sample_input.press("Enter")
    expect(page.get_by_text(f"try {sample_ids[-1]}.")).to_be_visible()

    # After a typed identifier, Random replaces both the image and the input's text.
    image_input = page.get_by_role("textbox", name="Image").first
    image_input.fill(str(sample_ids[5]))
    image_input.press("Enter")
    typed_image = page.get_by_role("img", name=f"sample {sample_ids[5]},")
    expect(page.get_by_role("tabpanel").filter(has=typed_image)).to_be_visible()

    def is_random_sample_displayed():  # A draw can repeat the typed sample.
        sample_id = image_input.input_value()
        if sample_id == str(sample_ids[5]):
            page.get_by_role("button", name="Random").first.click()
            return False
        return page.get_by_role("tabpanel").get_by_role("img", name=f"sample {sample_id},").count()

    wait_until(is_random_sample_displayed, timeout=60)


def test_edits_survive_reload_reach_exports_and_are_saved_once(page):
    run = copy_fixture_run("format-1-kmeans")
    page.goto(f"/explore?run={run.id}&view=contact sheet")
    page.get_by_role("button", name="Merge or split").click(timeout=60_000)
    select_option(page, "Clusters to merge", "1")
    page.get_by_role("option", name="2").click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(locate_metric(page, "Clusters K")).to_have_text("3")
    # The contact sheet is rebuilt after the scores, which would replace the focused input.
    expect(page.get_by_role("textbox", name="Name of cluster 2")).to_have_count(0)
    wait_until_idle(page)
    page.get_by_role("textbox", name="Name of cluster 3").press_sequentially("猫")
    expect(page.get_by_role("cell", name="3: 猫")).to_be_visible()
    expect(page.get_by_text("Unsaved edits", exact=True)).to_be_visible()
    clusters = {(row["cluster"], row["cluster_name"]) for row in download_assignments(page)}
    assert clusters == {("0", ""), ("1", ""), ("3", "猫")}
    page.get_by_role("tab", name="Clusters").click()
    expect(page.get_by_role("cell", name="3: 猫")).to_be_visible()
    page.get_by_role("button", name="Merge or split").click()

    # A second browser tab gets the edits, and its Undo makes the first tab stale.
    with page.context.new_page() as second_page:
        second_page.goto(f"/explore?run={run.id}")
        second_page.get_by_role("button", name="Undo").click(timeout=60_000)
        expect(locate_metric(second_page, "Clusters K")).to_have_text("4")
    page.get_by_role("button", name="Split", exact=True).click()
    expect(page.get_by_text("edited in another tab")).to_be_visible()

    page.reload()
    expect(locate_metric(page, "Clusters K")).to_have_text("4")
    expect(page.get_by_role("textbox", name="Name of cluster 3")).to_have_value("猫")

    page.get_by_role("button", name="Save as a new run").dblclick()
    expect(page.get_by_text(f"edited from run {run.id}")).to_be_visible()
    wait_until_idle(page)
    assert len(store.list_runs()) == 2


def test_new_images_survive_reload_and_do_not_become_a_dataset(page, app_server, tmp_path):
    run = copy_fixture_run("format-1-ae-cnn")
    image_path = tmp_path / "new.png"
    Image.fromarray(load_result(run).dataset.values[0]).save(image_path)
    uploads_directory = app_server.home_directory / "uploads"
    initial_uploads = set(uploads_directory.glob("*"))

    page.goto(f"/explore?run={run.id}&tab=new images")
    page.locator("input[type=file]").set_input_files(image_path)
    expect(page.get_by_role("img", name="new.png")).to_be_visible()
    page.reload()
    expect(page.get_by_role("img", name="new.png")).to_be_visible()
    assert set(uploads_directory.glob("*")) == initial_uploads


def test_runs_are_compared_pairwise_and_fit_a_narrow_screen(page):
    examples = load_examples()
    second, third = examples["alexnet-dpc"], examples["dual-ae"]
    second_result = load_result(second)
    state = EditState.from_run(second, second_result).merge_clusters([0, 1, 2, 3])
    first = state.save_as_run(second, second_result)
    agreement = score(second_result.cluster_labels, load_result(third).cluster_labels)["acc"]
    expected_count = round((1 - agreement) * len(second_result.dataset))

    page.set_viewport_size({"width": 390, "height": 2000})
    page.goto(f"/compare?runs={first.id},{second.id},{third.id}&tab=cluster changes")
    select_option(page, "Pair of runs", f"{second.name} → {third.name}")
    expect(page.get_by_role("heading", name=f"{expected_count} changed cluster")).to_be_visible()

    left_edges = wait_for_chart(page, "embeddings").evaluate(
        "plot => ['xaxis', 'xaxis2', 'xaxis3'].map(axis => plot.layout[axis].domain[0])"
    )
    assert len(np.unique(left_edges)) == 1
    main = page.get_by_test_id("stMain")
    assert main.evaluate("main => main.scrollWidth <= main.clientWidth")
