"""Retraining on the Train page whenever a setting changes."""

import pytest

from clustering.runs.serialization import SUMMARY_FILE, write_json_model
from clustering.runs.store import list_runs
from clustering.ui.layout import Page
from tests.helpers.pages import find_widget_by_label, get_plain_text, open_page
from tests.helpers.runs import create_finished_run, execute_run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("idle_queue")]

TOGGLE_LABEL = "Retrain when a setting changes"


def open_train_page_after_run(seconds):
    """Open Train with a finished k-means run whose stored duration is `seconds`."""
    run = create_finished_run("kmeans", "blobs", device="auto")
    write_json_model(
        run.directory / SUMMARY_FILE, run.summary.model_copy(update={"seconds": seconds})
    )
    return open_page(Page.TRAIN, {"method": "kmeans", "data": "blobs", "run": run.id})


def list_toggle_labels(app):
    return [toggle.label for toggle in app.toggle]


def list_displayed_changes(app):
    texts = [get_plain_text(element) for element in app.markdown]
    return [text.split("**")[1] for text in texts if text.startswith(("Previous:", "Latest:"))]


@pytest.mark.parametrize(("seconds", "is_offered"), [(0.5, True), (20, False)])
def test_retraining_is_offered_only_for_fast_runs(seconds, is_offered):
    assert (TOGGLE_LABEL in list_toggle_labels(open_train_page_after_run(seconds))) == is_offered


def test_changed_setting_is_trained_and_shown_beside_the_previous_result():
    app = open_train_page_after_run(seconds=0.5)
    find_widget_by_label(app.toggle, TOGGLE_LABEL).set_value(True).run()
    assert len(list_runs()) == 1

    find_widget_by_label(app.slider, "Restarts").set_value(3).run()
    new_run, _ = list_runs()
    assert new_run.config.settings["restarts"] == 3
    execute_run(new_run)
    assert list_displayed_changes(app.run()) == ["restarts 10", "restarts 3"]
    assert len(list_runs()) == 2


def test_changes_during_a_run_are_combined_into_one_further_run():
    app = open_train_page_after_run(seconds=0.5)
    find_widget_by_label(app.toggle, TOGGLE_LABEL).set_value(True).run()
    for restarts in (3, 4, 5):
        find_widget_by_label(app.slider, "Restarts").set_value(restarts).run()
    execute_run(list_runs()[0])
    app.run()
    assert [run.config.settings["restarts"] for run in list_runs()] == [5, 3, 10]


def test_setting_that_makes_the_run_slow_waits_for_the_train_button():
    app = open_train_page_after_run(seconds=2.5)
    find_widget_by_label(app.toggle, TOGGLE_LABEL).set_value(True).run()
    find_widget_by_label(app.slider, "Restarts").set_value(100).run()
    assert len(list_runs()) == 1
    assert "press **Train**" in app.info[0].value

    find_widget_by_label(app.button, "Train").click().run()
    execute_run(list_runs()[0])
    assert list_displayed_changes(app.run()) == ["restarts 10", "restarts 100"]
    assert not app.info
