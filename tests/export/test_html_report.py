"""The HTML report's template."""

import pytest

from clustering.export import html_report
from clustering.export.html_report import render_html_report
from clustering.runs.result import load_result
from tests.helpers.exports import MARKUP_NAME, ParsedHTML
from tests.helpers.runs import copy_fixture_run


@pytest.fixture(autouse=True)
def empty_figures(monkeypatch):
    monkeypatch.setattr(html_report, "render_figure", lambda *arguments, **options: b"")


def parse_report(run):
    return ParsedHTML(render_html_report(run, load_result(run)))


def test_run_name_is_escaped():
    run = copy_fixture_run("format-1-kmeans")
    run.rename(MARKUP_NAME)

    report = parse_report(run)

    assert report.texts.count(MARKUP_NAME) == 2  # The title and the heading.
    assert "b" not in dict(report.tags)


def test_truncated_cluster_table_is_labeled(monkeypatch):
    monkeypatch.setattr(html_report, "MAX_CLUSTER_ROWS", 2)
    report = parse_report(copy_fixture_run("format-1-kmeans"))
    assert "Clusters (the first 2 are shown)" in report.texts


def test_points_are_listed_without_thumbnails():
    report = parse_report(copy_fixture_run("format-1-density-peaks-points"))
    assert "sample" not in [attributes.get("class") for _, attributes in report.tags]
