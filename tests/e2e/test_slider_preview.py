"""Figures that follow a slider before Streamlit reruns, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.helpers.browser import locate_metric, requires_browser, wait_for_chart, wait_until_idle
from tests.helpers.runs import create_finished_run

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]

IS_PREVIEW_DRAWN_SCRIPT = """() => [...document.querySelectorAll(".cl-slider-moving .cl-chart")]
    .some(chart => chart.previewFigure && chart.drawnSignature?.includes(chart.previewFigure))"""


def drag_slider(page, label, offset):
    """Drag the slider's thumb by `offset` pixels and hold it. Return the start position."""
    slider = page.get_by_role("slider", name=label)
    page.locator(".cl-chart[data-draws]").last.wait_for()
    wait_until_idle(page)
    box = page.locator(".stSlider", has=slider).get_by_test_id("stSliderThumbValue").locator("..")
    box = box.bounding_box()
    start = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + offset, start[1])
    page.wait_for_function(IS_PREVIEW_DRAWN_SCRIPT)
    return start


def list_figures(page, expression):
    return page.locator(".cl-chart").evaluate_all(f"charts => charts.map(chart => {expression})")


def assert_release_renders_the_preview(page):
    previews = list_figures(page, "chart.previewFigure ?? chart.props.figure")
    assert previews != list_figures(page, "chart.props.figure")
    page.mouse.up()
    expect(page.locator(".cl-slider-moving")).to_have_count(0)
    assert list_figures(page, "chart.props.figure") == previews


@pytest.mark.parametrize(("label", "offset"), [("Half window m", 80), ("Threshold ε", -35)])
def test_decision_graph_follows_a_dragged_slider(page, label, offset):
    create_finished_run("density-peaks")
    page.goto("/decision_graph?rule=window&centres=rule")
    annotations = wait_for_chart(page, "assignments").locator(".annotation")
    n_clusters = locate_metric(page, "Clusters K")
    initial_count = n_clusters.inner_text()

    drag_slider(page, label, offset)
    expect(n_clusters).to_have_text(initial_count)
    assert_release_renders_the_preview(page)
    expect(annotations).to_have_count(int(n_clusters.inner_text()))


def test_feature_maps_follow_zeta_and_are_restored_if_it_returns(page):
    page.goto("/filters?run=example-ae-cnn&tab=response to an image")
    filtered_map = page.locator("figure", has_text="filtered").locator("img")
    initial_source = filtered_map.get_attribute("src", timeout=60_000)

    start = drag_slider(page, "Filter steepness ζ", 60)
    expect(filtered_map).not_to_have_attribute("src", initial_source)
    page.mouse.move(*start)
    expect(page.locator(".cl-slider-moving")).to_have_count(0)
    expect(filtered_map).to_have_attribute("src", initial_source)
    page.mouse.up()

    drag_slider(page, "Filter steepness ζ", 60)
    preview_source = filtered_map.get_attribute("src")
    assert_release_renders_the_preview(page)
    expect(filtered_map).to_have_attribute("src", preview_source)
