"""Lesson blocks and navigation, without a browser."""

import pytest

from clustering.lessons.schema import Diagram
from clustering.ui.layout import Page
from clustering.ui.lessons.blocks import build_diagram_html
from clustering.ui.lessons.point_canvas import merge_points
from tests.helpers.pages import find_widget_by_label, open_page

pytestmark = pytest.mark.usefixtures("idle_queue")


@pytest.mark.parametrize(
    ("arrow", "expected"),
    [
        ("->", "<small></small><span>⟶"),
        ("<-", "<small></small><span>⟵"),
        ("<-loss->", "<small>loss</small><span>⟷"),
    ],
)
def test_diagram_arrow_keeps_direction_and_label(arrow, expected):
    assert expected in build_diagram_html(Diagram([["x", arrow, "z"]]))


def test_diagram_escapes_html():
    assert "<td>&lt;b&gt;</td>" in build_diagram_html(Diagram([["<b>"]]))


def test_drawing_keeps_the_points_that_another_tab_added():
    erased, drawn, from_other_tab = [0.0, 0.0], [1.0, 1.0], [2.0, 2.0]
    merged = merge_points([drawn], [erased, from_other_tab], known_points=[erased, drawn])
    assert merged == [drawn, from_other_tab]


def test_navigation_buttons_update_url(tmp_path, monkeypatch):
    (tmp_path / "custom.md").write_text("# Title\n\n## First\n\nText.\n\n## Second\n\nText.\n")
    monkeypatch.setenv("CLUSTERLAB_LESSONS", str(tmp_path))
    app = open_page(Page.LESSONS, {"lesson": "custom"})

    find_widget_by_label(app.button, "Next: Second").click().run()
    assert app.query_params == {"lesson": "custom", "step": "2"}

    find_widget_by_label(app.button, "Back to the lessons").click().run()
    assert app.query_params == {}
