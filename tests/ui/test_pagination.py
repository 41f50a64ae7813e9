"""The shared pagination component."""

import numpy as np
import pytest

from clustering.ui.components import pagination


@pytest.mark.parametrize("elements", [range(7), list(range(7)), np.arange(7)])
@pytest.mark.parametrize(("page_number", "expected"), [(1, [0, 1, 2]), (3, [6])])
def test_render_pagination_returns_current_page(monkeypatch, elements, page_number, expected):
    page_counts = []

    def select_page(page_count, **_options):
        page_counts.append(page_count)
        return page_number

    monkeypatch.setattr(pagination.st, "pagination", select_page)
    assert list(pagination.render_pagination(elements, page_size=3, key="pages")) == expected
    assert page_counts == [3]


@pytest.mark.parametrize("elements", [[], [0, 1, 2]])
def test_single_page_has_no_buttons(monkeypatch, elements):
    monkeypatch.delattr(pagination.st, "pagination")
    assert pagination.render_pagination(elements, page_size=3, key="pages") == elements
