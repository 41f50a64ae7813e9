"""The pages, without a browser. Tests that need a pointer are in tests/e2e/."""

import numpy as np
import pytest

from clustering import score
from clustering.methods.registry import METHODS
from clustering.runs import store
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.examples import load_example_configs
from clustering.runs.job import JobState
from clustering.runs.result import load_result
from clustering.studies.store import load_bundled_results, load_bundled_studies
from clustering.ui.layout import Page
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.pages import find_widget_by_label, get_plain_text, open_page
from tests.helpers.runs import copy_fixture_run, create_finished_run, create_queued_run

pytestmark = pytest.mark.usefixtures("idle_queue")

SINGLE_RUN_PAGES = [Page.TRAIN, Page.EXPLORE, Page.DECISION_GRAPH, Page.RUNS]


def click_button(app, label):
    find_widget_by_label(app.button, label).click().run()
    assert not app.exception


def get_metric_value(app, label):
    return find_widget_by_label(app.metric, label).value


@pytest.mark.slow
@pytest.mark.parametrize("example_name", load_example_configs())
def test_pages_open_example_with_empty_store(example_name):
    run_id = f"example-{example_name}"
    for page in (Page.EXPLORE, Page.DECISION_GRAPH, Page.FILTERS, Page.RUNS):
        app = open_page(page, {"run": run_id})
        assert not app.error
        assert not app.warning
        assert app.query_params["run"] == run_id
    assert not open_page(Page.COMPARE, {"runs": f"example-nmf,{run_id}"}).error
    assert store.list_runs() == []


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 1), (5, 2), (20, 7), (2, 9, 9), (20, 70, 40, 3)], ids=str)
def test_pages_open_tiny_unlabeled_dataset(tmp_path, shape):
    path = tmp_path / "tiny.npz"
    np.savez(path, images=np.random.default_rng(0).random(shape))
    create_finished_run("density-peaks", path)
    for page in Page:
        assert not open_page(page, data="path", data_path=str(path)).error


@pytest.mark.parametrize("method_name", METHODS)
def test_train_has_widget_for_each_setting(method_name):
    app = open_page(Page.TRAIN, data="digits", method=method_name)
    widgets = [*app.slider, *app.select_slider, *app.selectbox, *app.toggle, *app.text_input]
    settings = METHODS[method_name].settings_class.describe_fields().values()
    assert {setting.label for setting in settings} <= {widget.label for widget in widgets}


def test_train_submits_displayed_config():
    app = open_page(Page.TRAIN, data="blobs", method="density-peaks")
    find_widget_by_label(app.slider, "Half window m").set_value(3)
    click_button(app, "Train")
    (run,) = store.list_runs()
    assert run.config.dataset_source == "blobs"
    assert run.config.settings["half_window"] == 3
    assert app.code[0].value == "clusterlab run density-peaks blobs --set half_window=3"


def test_stop_button_stops_queued_run():
    app = open_page(Page.TRAIN, data="blobs", method="density-peaks")
    click_button(app, "Train")
    click_button(app, "Stop")
    (run,) = store.list_runs()
    assert run.get_status().state == JobState.STOPPED
    assert "Stopped" in app.warning[-1].value


def test_train_rejects_more_clusters_than_samples():
    app = open_page(Page.TRAIN, data="blobs", clusters=5000)
    click_button(app, "Train")
    assert "5000" in get_plain_text(app.error[0]).replace(",", "")
    assert store.list_runs() == []


def test_train_rejects_point_data_for_image_method():
    app = open_page(Page.TRAIN, data="blobs", method="dual-ae")
    assert "images" in app.error[0].value


def test_variant_disables_fixed_slider_and_preserves_its_value():
    app = open_page(Page.TRAIN, data="digits", method="osg-dbn")
    find_widget_by_label(app.slider, "Overlap ratio").set_value(0.5)
    find_widget_by_label(app.selectbox, "Variant").select("MN").run()
    assert find_widget_by_label(app.slider, "Overlap ratio").disabled
    assert "--set overlap=0.0" in app.code[0].value

    find_widget_by_label(app.selectbox, "Variant").select("OGS").run()
    assert "--set overlap=0.5" in app.code[0].value
    assert "38 units" in " ".join(caption.value for caption in app.caption)


def test_data_page_reports_missing_manual_dataset():
    assert "not bundled" in open_page(Page.DATA, data="yale").error[0].value


def test_data_page_offers_download():
    assert find_widget_by_label(open_page(Page.DATA, data="usps").button, "Download")


@pytest.mark.parametrize("page", SINGLE_RUN_PAGES)
def test_page_reports_corrupt_run(page):
    run = copy_fixture_run("format-1-kmeans")
    (run.directory / "run.json").write_text("{")
    assert "corrupt" in open_page(page, data="blobs", run=run.id).error[0].value


@pytest.mark.parametrize("page", SINGLE_RUN_PAGES)
def test_page_reports_failure_reason(page):
    run = create_queued_run()
    run.finalize_if_orphaned(reason="Simulated failure")
    assert "Simulated failure" in open_page(page, data="blobs", run=run.id).error[0].value


@pytest.mark.slow
def test_decision_graph_starts_at_run_clusters_and_saves_new_partition():
    parent = create_finished_run("density-peaks", n_clusters=3)
    app = open_page(Page.DECISION_GRAPH)
    assert get_metric_value(app, "Clusters K") == "3"
    find_widget_by_label(app.select_slider, "Threshold ε").set_value(0.01).run()
    assert get_metric_value(app, "Clusters K") == "5"

    click_button(app, "Save as a new run")
    child = store.list_runs()[0]
    assert child.info.parent_id == parent.id
    assert child.info.edits == {"half_window": 1, "jump": 0.01, "rule": "merge"}
    assert get_metric_value(app, "ACC") == f"{child.summary.metrics['acc']:.3f}"


@pytest.mark.slow
def test_decision_graph_shows_and_saves_selected_round():
    parent = create_finished_run(
        "alexnet-dpc", "digits", max_samples=300, overrides=MINIMAL_SETTINGS["alexnet-dpc"]
    )
    first_round = load_artifacts(parent).rounds[0]
    app = open_page(Page.DECISION_GRAPH)
    assert get_metric_value(app, "ACC") == f"{parent.summary.metrics['acc']:.3f}"

    find_widget_by_label(app.slider, "Round").set_value(0).run()
    click_button(app, "Save as a new run")
    child = store.list_runs()[0]
    child_result = load_result(child)
    assert child.info.edits["round"] == 0
    assert score(first_round.clusters, child_result.cluster_labels)["acc"] == 1
    np.testing.assert_array_equal(child_result.embedding, first_round.map)
    assert "Round" not in [slider.label for slider in app.slider]


def test_filters_page_reports_method_without_filters():
    run = copy_fixture_run("format-1-kmeans")
    assert "learns no filters" in open_page(Page.FILTERS, run=run.id).info[0].value


def test_runs_page_renames_selected_run():
    run = copy_fixture_run("format-1-kmeans")
    app = open_page(Page.RUNS)
    find_widget_by_label(app.text_input, "Name").set_value("ζ = 2").run()
    assert run.name == "ζ = 2"


def test_runs_page_deletes_only_selected_run():
    other_run = copy_fixture_run("format-1-kmeans")
    selected_run = copy_fixture_run("format-1-nmf")
    click_button(open_page(Page.RUNS, run=selected_run.id), "Delete permanently")
    assert store.list_runs() == [other_run]


@pytest.mark.slow
@pytest.mark.parametrize("study_name", [*filter(load_bundled_results, load_bundled_studies())])
def test_ablations_page_shows_all_bundled_tables(study_name):
    app = open_page(Page.ABLATIONS, study=study_name)
    assert not app.error
    assert len(app.dataframe) == len(load_bundled_studies()[study_name].tables)
    assert any("±" in table.value.iloc[0, 1] for table in app.dataframe)
