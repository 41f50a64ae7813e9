"""Notes on what a result used, from the dataset to the run and the pages."""

from dataclasses import replace

import pytest

from clustering import load
from clustering.execution.submission import submit_run
from clustering.runs.config import RunConfig
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from clustering.runs.run import summarize_run
from clustering.ui.layout import Page
from tests.helpers.pages import get_plain_text, open_page
from tests.helpers.runs import execute_run

pytestmark = pytest.mark.usefixtures("idle_queue")

INFORMATION = "The coordinates are 'a[0]' and '*b*'."
WARNING = "No column gave labels."


def train_with_notes(notes, warnings, source="blobs"):
    dataset = replace(load("blobs", 40), notes=notes, warnings=warnings)
    config = RunConfig.create("kmeans", source, device="cpu")
    return execute_run(submit_run(config, dataset).run)


def test_run_and_derived_run_keep_the_notes_of_the_dataset():
    parent = train_with_notes([INFORMATION, WARNING], [WARNING])
    result = load_result(parent)
    child = EditState.from_run(parent, result).merge_clusters([0, 1]).save_as_run(parent, result)
    for run in (parent, child):
        assert summarize_run(run)["notes"] == [INFORMATION, WARNING]
        assert summarize_run(run)["warnings"] == [WARNING]


@pytest.mark.slow
@pytest.mark.parametrize("warnings", [[], [WARNING]], ids=len)
def test_pages_show_only_problems_as_warnings(warnings):
    run = train_with_notes([INFORMATION, *warnings], warnings)
    for page in (Page.TRAIN, Page.EXPLORE, Page.RUNS):
        app = open_page(page, run=run.id, data="blobs")
        assert any(INFORMATION in get_plain_text(element) for element in app.markdown), page
        assert [get_plain_text(element) for element in app.warning] == warnings, page


@pytest.mark.slow
def test_pages_open_run_whose_path_is_not_utf8(tmp_path):
    run = train_with_notes([], [], source=str(tmp_path / "Pr\udcfcfung"))
    for page in Page:
        assert not open_page(page, run=run.id, runs=[run.id, "example-kmeans"]).error
    for tab in ("this run", "export"):
        assert not open_page(Page.EXPLORE, {"run": run.id, "tab": tab}).error
