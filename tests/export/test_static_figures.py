"""The Matplotlib figures of a run."""

import pytest

from clustering import InputError
from clustering.export.static_figures import FIGURE_TITLES, list_figure_names, render_figure
from clustering.runs.result import load_result
from tests.helpers.runs import copy_fixture_run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file_format", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_labeled_network_run_renders_every_figure(file_format, signature):
    run = copy_fixture_run("format-1-osg-dbn")
    result = load_result(run)

    assert list_figure_names(run, result) == list(FIGURE_TITLES)
    for figure_name in FIGURE_TITLES:
        assert render_figure(run, result, figure_name, file_format, dpi=50).startswith(signature)


@pytest.mark.parametrize(
    ("figure_name", "expected_message"), [("filters", "has no filters figure"), ("typo", "typo")]
)
def test_unavailable_figure_raises_input_error(figure_name, expected_message):
    run = copy_fixture_run("format-1-kmeans")
    with pytest.raises(InputError, match=expected_message):
        render_figure(run, load_result(run), figure_name, "png")
