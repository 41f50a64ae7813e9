"""The Playground and its previews on Home, in Chromium."""

import re

import pytest
import torch
from playwright.sync_api import expect

from clustering.methods.ae_cnn.networks import FilteredCNN, Kernels
from clustering.methods.ae_cnn.sparsity_filter import apply_sparsity_filter
from clustering.playground.demos.catalog import DEMOS
from clustering.playground.experiments import ZETA
from clustering.runs.config import load_run_dataset
from tests.helpers.browser import requires_browser
from tests.helpers.playground import VIEWPORT, locate_stage, press_and_wait, select_demo

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def open_playground(page, query=""):
    page.set_viewport_size(VIEWPORT)
    page.goto(f"/playground?{query}")
    expect(locate_stage(page)).to_be_visible()


def read_main_visualization(page):
    return locate_stage(page).locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def compute_expected_k(digit, zeta):
    """Return k for the six most active feature maps of the first image of `digit`, from torch."""
    config = ZETA.build_config((zeta,))
    dataset = load_run_dataset(config)
    arrays = ZETA.load_results()[zeta,]
    network = FilteredCNN((1, 28, 28), config.build_settings())
    network.set_kernels(
        Kernels(torch.tensor(arrays["kernels"])[:, None], torch.tensor(arrays["biases"]))
    )
    image = torch.tensor(dataset.values[dataset.labels == digit][0]).reshape(1, 1, 28, 28)
    feature_maps = network.compute_feature_maps(image / 255)[0]
    feature_maps = feature_maps[feature_maps.mean(dim=(1, 2)).topk(6).indices]
    return apply_sparsity_filter(feature_maps, zeta).count_nonzero(dim=(1, 2)).tolist()


def test_each_control_changes_visualization_and_sentence_by_keyboard_on_one_screen(page):
    open_playground(page)
    for name in DEMOS:
        select_demo(page, name)
        visualization = read_main_visualization(page)
        sentence = locate_stage(page).locator(".cl-pg-sentence")
        previous_sentence = sentence.inner_text()
        press_and_wait(page, "ArrowRight")  # The main control has the focus.
        assert read_main_visualization(page) != visualization, name
        assert sentence.inner_text() != previous_sentence, name
        main = page.get_by_test_id("stMain")
        assert main.evaluate("main => main.scrollHeight <= main.clientHeight"), name

    page.get_by_role("button", name="Pin").click()
    page.get_by_label("Half window m").fill("4")
    expect(page).to_have_url(re.compile(r"half_window=6&.*pin\.half_window=2"))
    page.reload()
    expect(page.locator(".cl-pg-state")).to_have_text(
        ["Pinned: Half window m 2", "Now: Half window m 6"]
    )


def test_feature_maps_equal_torch_and_follow_a_drawing(page):
    open_playground(page, "demo=zeta&zeta=8&image=5&pin.zeta=<b>")
    expect(page.get_by_role("alert")).to_contain_text("“<b>” is not one of 0, 1, 2")
    page.get_by_role("button", name="Unpin").click()
    expected = ", ".join(f"k = {k}" for k in compute_expected_k(digit=5, zeta=8.0))
    panel = locate_stage(page).locator(".cl-pg-panel").first
    expect(panel).to_have_attribute("aria-description", expected)

    pad = locate_stage(page).locator(".cl-pg-pad")
    pad.drag_to(pad, source_position={"x": 40, "y": 40}, target_position={"x": 120, "y": 130})
    expect(page).to_have_url(re.compile(r"image=strokes-66\w*jl"))
    expect(panel).not_to_have_attribute("aria-description", expected)


def test_preview_opens_its_state_and_train_receives_the_settings(page):
    page.goto("/data?data=digits")
    expect(page.get_by_text("1,797").first).to_be_visible()
    page.get_by_role("link", name="Home").click()
    card = page.locator(".cl-pg-previews article").filter(has_text="Overlap ratio")
    card.get_by_role("slider").press("End")
    card.get_by_role("link").click()
    expect(page.locator(".cl-playground .cl-pg-sentence").last).to_contain_text("shares 8 units")

    page.get_by_role("link", name="Train this on my data").click()
    expect(page.get_by_role("button", name="Train").first).to_be_visible()
    expect(page).to_have_url(re.compile(r"/train\?.*method=osg-dbn"))
    expect(page).to_have_url(re.compile(r"overlap=1\.0"))
    expect(page).to_have_url(re.compile(r"data=digits"))
    expect(page.get_by_text("was ignored")).to_have_count(0)
