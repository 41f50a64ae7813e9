"""Repeated clicks, and errors for a deleted run."""

from streamlit.testing.v1 import AppTest

from clustering.runs import store
from clustering.ui.components import action_buttons
from clustering.ui.layout import Page
from tests.helpers.pages import get_plain_text, open_page
from tests.helpers.runs import copy_fixture_run


def render_counter_page(calls):
    from clustering.ui.components.action_buttons import render_action_button

    render_action_button("Save", lambda: calls.append("save"), key="save")


def test_repeated_click_executes_action_only_after_debounce_interval(monkeypatch):
    calls = []
    monkeypatch.setattr(action_buttons, "DEBOUNCE_SECONDS", 600)
    app = AppTest.from_function(render_counter_page, args=(calls,), default_timeout=60).run()
    app.button[0].click().run()
    app.button[0].click().run()
    assert calls == ["save"]

    monkeypatch.setattr(action_buttons, "DEBOUNCE_SECONDS", -1)
    app.button[0].click().run()
    assert calls == ["save", "save"]


def test_page_names_selected_run_that_was_deleted(idle_queue):
    run = copy_fixture_run("format-1-kmeans")
    run.rename("Homework")
    app = open_page(Page.RUNS)
    store.delete_run(run)

    app.text_input[0].set_value("Renamed").run()
    assert not app.exception
    assert "“Homework” was deleted" in get_plain_text(app.warning[0])
