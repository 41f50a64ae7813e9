"""The Train page's form, and its pair of results."""

import pytest

from clustering.methods.registry import METHODS
from clustering.runs.store import delete_run, list_runs
from clustering.ui.layout import Page
from tests.helpers.pages import find_widget_by_label, get_plain_text, open_page
from tests.helpers.runs import create_finished_run, execute_run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("idle_queue")]


def get_query(app):
    """Return the URL's parameters, which AppTest may hold as lists."""
    items = app.query_params.items()
    return {name: value[0] if isinstance(value, list) else value for name, value in items}


def list_headings(app):
    texts = [get_plain_text(element) for element in app.markdown]
    return [text.split("  \n")[0] for text in texts if text.startswith(("Previous:", "Latest:"))]


@pytest.mark.parametrize("method_name", METHODS)
def test_primary_fields_are_settings(method_name):
    settings_class = METHODS[method_name].settings_class
    assert set(settings_class.primary_fields) <= set(settings_class.model_fields)


def test_only_paper_controls_are_unfolded():
    app = open_page(Page.TRAIN, {"method": "ae-cnn", "data": "digits"})
    folded_labels = {slider.label for expander in app.expander for slider in expander.slider}
    assert {slider.label for slider in app.slider} - folded_labels == {"Filter steepness ζ"}


def test_preset_change_keeps_changed_settings_until_reset():
    app = open_page(Page.TRAIN, {"method": "kmeans", "data": "digits"})
    find_widget_by_label(app.slider, "Restarts").set_value(3).run()
    find_widget_by_label(app.segmented_control, "Preset").set_value("paper").run()
    for current_app in (app, open_page(Page.TRAIN, get_query(app))):
        assert find_widget_by_label(current_app.slider, "Restarts").value == 3
        assert find_widget_by_label(current_app.slider, "PCA components").value == 500

    find_widget_by_label(app.button, "Reset").click().run()
    assert find_widget_by_label(app.slider, "Restarts").value == 20
    assert "restarts" not in app.query_params


def test_zero_is_displayed_as_auto_and_stored_as_zero():
    app = open_page(Page.TRAIN, {"method": "ae-cnn", "data": "digits", "pooling": "3"})
    assert find_widget_by_label(app.select_slider, "Test fraction").options[:2] == ["auto", "0.01"]
    pooling_slider = find_widget_by_label(app.select_slider, "Pooling size")
    assert pooling_slider.options[:2] == ["auto", "1"]
    pooling_slider.set_value(0).run()
    find_widget_by_label(app.button, "Train").click().run()
    (run,) = list_runs()
    assert (run.config.settings["pooling"], run.config.settings["test_fraction"]) == (0, 0)


def test_image_settings_are_hidden_for_points():
    app = open_page(Page.TRAIN, {"method": "kmeans", "data": "blobs", "components": "7"})
    assert [slider.label for slider in app.slider] == ["Restarts"]
    assert "Features" not in [menu.label for menu in app.selectbox]
    assert not app.warning


def test_previous_result_stays_beside_the_latest_after_a_reload():
    first_run = create_finished_run("kmeans", "blobs", device="auto")
    query = {"method": "kmeans", "data": "blobs", "clusters": "2", "run": first_run.id}
    app = open_page(Page.TRAIN, query)
    find_widget_by_label(app.button, "Train").click().run()
    expected_headings = ["Previous: **K auto**", "Latest: **K 2**"]
    assert list_headings(app) == expected_headings

    second_run = execute_run(list_runs()[0])
    app = open_page(Page.TRAIN, get_query(app))
    assert list_headings(app) == expected_headings
    difference = second_run.summary.metrics["acc"] - first_run.summary.metrics["acc"]
    displayed_difference = float(find_widget_by_label(app.metric, "ACC").delta)
    assert displayed_difference == pytest.approx(difference, abs=1e-3)

    delete_run(first_run)
    assert list_headings(app.run()) == []
    assert not app.exception


def test_latest_result_keeps_its_colors_when_it_becomes_the_previous(monkeypatch):
    monkeypatch.setattr("clustering.ui.components.action_buttons.DEBOUNCE_SECONDS", 0)

    def list_image_elements(app):
        return [item.proto.body for item in app.get("html") if "<img" in item.proto.body]

    first_run = create_finished_run("kmeans", "blobs", device="auto")
    app = open_page(Page.TRAIN, {"method": "kmeans", "data": "blobs", "run": first_run.id})
    pairs = []
    for n_clusters in (3, 7):
        find_widget_by_label(app.number_input, "Clusters K").set_value(n_clusters).run()
        find_widget_by_label(app.button, "Train").click().run()
        execute_run(list_runs()[0])
        pairs.append(list_image_elements(app.run()))
    (_, latest_image), (previous_image, _) = pairs
    assert previous_image == latest_image
