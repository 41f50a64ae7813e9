"""The Decision graph page, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from clustering.runs import store
from clustering.runs.result import load_result
from tests.helpers.browser import (
    click_on_chart,
    drag_on_chart,
    locate_metric,
    requires_browser,
    wait_for_chart,
)
from tests.helpers.runs import create_finished_run

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]


def test_centers_are_selected_by_box_click_and_rule_and_saved(page):
    graph = load_result(create_finished_run("density-peaks")).decision_graph
    first_center, second_center = np.argsort(-graph.delta)[:2]
    page.goto("/decision_graph")
    n_clusters = locate_metric(page, "Clusters K")
    expect(n_clusters).to_have_text("5")

    # The box contains only the sample with the largest δ.
    box_bottom_left = (0, graph.delta[[first_center, second_center]].mean())
    box_top_right = (1.05 * graph.density.max(), 1.05 * graph.delta.max())
    drag_on_chart(page, "decision_graph", [box_bottom_left, box_top_right])
    expect(n_clusters).to_have_text("1")

    click_on_chart(page, "decision_graph", graph.density[second_center], graph.delta[second_center])
    expect(n_clusters).to_have_text("2")
    expect(wait_for_chart(page, "assignments").locator(".annotation")).to_have_count(2)

    page.get_by_role("button", name="Save as a new run").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    saved_centers = store.list_runs()[0].info.edits["centres"]
    assert sorted(saved_centers) == sorted([first_center, second_center])
    expect(page.get_by_text("the run's 2 clusters")).to_be_visible()

    page.get_by_role("slider", name="Half window m").press("ArrowRight")
    expected = graph.partition("merge", half_window=2, jump_threshold=0.001)
    expect(n_clusters).to_have_text(str(len(expected.center_indices)))
