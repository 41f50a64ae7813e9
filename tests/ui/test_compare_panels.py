"""The Compare page, without a browser."""

import pytest

from clustering.runs.comparison import align_runs
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from clustering.ui.compare.panels import group_curves
from clustering.ui.compare.score_table import build_score_rows, has_single_seed_configs
from clustering.ui.compare.tabs import CompareTab
from clustering.ui.layout import Page
from tests.helpers.pages import open_page
from tests.helpers.runs import copy_fixture_run, create_finished_run, create_queued_run

pytestmark = pytest.mark.usefixtures("idle_queue")


@pytest.fixture
def run_ids():
    return [copy_fixture_run(name).id for name in ("format-1-kmeans", "format-1-nmf")]


@pytest.mark.slow
@pytest.mark.parametrize("tab_id", CompareTab)
def test_every_tab_opens_by_id(run_ids, tab_id):
    run_ids.append(copy_fixture_run("format-1-ae-cnn").id)
    app = open_page(Page.COMPARE, {"runs": ",".join(run_ids), "tab": tab_id.value})
    assert not app.error
    assert app.query_params.get("tab", CompareTab.SCORES) == tab_id


@pytest.mark.slow
def test_score_table_lists_metrics_and_differing_settings(run_ids):
    table = open_page(Page.COMPARE, {"runs": ",".join(run_ids)}).table[0].value
    rows = {name: values for name, *values in table.itertuples(index=False)}
    assert rows["Method"] == ["kmeans", "nmf"]
    assert "ACC" in rows
    assert "Test error" not in rows


@pytest.mark.slow
def test_repeated_run_id_counts_once(run_ids):
    app = open_page(Page.COMPARE, {"runs": f"{run_ids[0]},{run_ids[0]}"})
    assert app.info[0].value == "Select 2 to 6 runs."


def test_tab_without_content_is_omitted(run_ids):
    app = open_page(Page.COMPARE, {"runs": ",".join(run_ids)})
    assert "Filters" not in [tab.label for tab in app.tabs]


def test_score_table_shows_edits_and_no_training_time_for_derived_run():
    parent = copy_fixture_run("format-1-kmeans")
    result = load_result(parent)
    child = EditState.from_run(parent, result).merge_clusters([1, 2]).save_as_run(parent, result)
    rows = {label: cells for label, *cells in build_score_rows([parent, child])}
    assert rows["Manual edits"] == ["None", child.info.history[0]]
    assert rows["Training time"][1] == "–"


def test_curves_with_different_units_have_separate_charts():
    runs = [copy_fixture_run(f"format-1-{name}") for name in ("alexnet-dpc", "dual-ae", "ae-cnn")]
    charts = group_curves(align_runs(runs, [load_result(run) for run in runs], "abc"))
    units = [
        {(point.curve.id, point.axis) for points in chart.values() for point in points}
        for chart in charts
    ]
    assert all(len(chart_units) == 1 for chart_units in units)
    assert {("acc", "round")} in units
    assert {("acc", "step")} in units
    assert units.count({("reconstruction", "step")}) == 2  # Each autoencoder has its own loss.


@pytest.mark.slow
def test_runs_on_different_subsets_are_compared_on_their_shared_samples():
    runs = [create_finished_run(max_samples=400, seed=seed) for seed in (0, 1)]
    shared_names = set.intersection(*(set(load_result(run).dataset.names) for run in runs))
    query = {"runs": ",".join(run.id for run in runs), "tab": "cluster changes"}
    app = open_page(Page.COMPARE, query)
    assert any(f"Only the {len(shared_names)} samples" in text.value for text in app.markdown)


def test_single_seed_warning_needs_different_configurations():
    first, first_repeat, second, second_repeat = [
        create_queued_run(n_clusters=n_clusters, seed=seed)
        for n_clusters in (2, 3)
        for seed in (0, 1)
    ]
    assert has_single_seed_configs([first, second])
    assert has_single_seed_configs([first, first_repeat, second])
    assert not has_single_seed_configs([first, first_repeat])
    assert not has_single_seed_configs([first, first_repeat, second, second_repeat])


def test_new_run_does_not_replace_the_displayed_default(run_ids):
    app = open_page(Page.COMPARE)
    copy_fixture_run("format-1-kmeans", "newest")
    assert sorted(app.run().query_params["runs"].split(",")) == run_ids
