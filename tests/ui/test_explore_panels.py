"""The Explore page's colorings, views and tabs, without a browser."""

import numpy as np
import pytest
from PIL import Image

from clustering.runs import store
from clustering.runs.result import load_result
from clustering.ui.explore.colorings import list_colorings, plot_colored_embedding
from clustering.ui.explore.tabs import ExploreTab
from clustering.ui.layout import Page
from tests.helpers.pages import find_widget_by_label, open_page
from tests.helpers.runs import copy_fixture_run, create_finished_run

pytestmark = pytest.mark.usefixtures("idle_queue")


@pytest.mark.slow
@pytest.mark.parametrize("tab_id", ExploreTab)
def test_every_tab_opens_by_id(tab_id):
    run = copy_fixture_run("format-1-ae-cnn")
    app = open_page(Page.EXPLORE, {"run": run.id, "tab": tab_id.value})
    assert not app.error
    assert app.query_params.get("tab", ExploreTab.CLUSTERS) == tab_id


def test_urls_with_labels_in_place_of_ids_still_work():
    run = copy_fixture_run("format-1-kmeans")
    query = {"run": run.id, "tab": "Confusion matrix", "colour": "Class", "view": "PCA"}
    app = open_page(Page.EXPLORE, query)
    assert app.query_params["tab"] == "confusion matrix"
    assert app.query_params["colour"] == "class"
    assert app.query_params["view"] == "pca"


def test_run_without_classifier_has_no_classification_tab():
    app = open_page(Page.EXPLORE, {"run": copy_fixture_run("format-1-kmeans").id})
    tab_labels = [tab.label for tab in app.tabs]
    assert "Confusion matrix" in tab_labels
    assert "Classification" not in tab_labels


def test_run_stored_without_neighbor_indices_has_confidence_and_data_quality():
    run = copy_fixture_run("format-1")
    app = open_page(Page.EXPLORE, {"run": run.id, "colour": "confidence", "tab": "data quality"})
    assert app.query_params["colour"] == "confidence"
    assert any(heading.value.startswith("Low confidence") for heading in app.subheader)


@pytest.mark.slow
def test_every_coloring_plots_each_sample_once(tmp_path):
    sample_count = 40
    rows = [
        f'{index}.png,class {index % 2},plate {index % 3},"{index},5"\n'
        for index in range(sample_count)
    ]
    images = np.random.default_rng(0).integers(256, size=(sample_count, 8, 8), dtype=np.uint8)
    for index, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    (tmp_path / "metadata.csv").write_text("file,label,plate,dose\n" + "".join(rows))
    result = load_result(create_finished_run(dataset_source=tmp_path))

    colorings = list_colorings(result)
    assert colorings == [
        "cluster",
        "class",
        "clustering error",
        "confidence",
        "column: plate",
        "column: dose",
    ]
    for coloring in colorings:
        traces = plot_colored_embedding(result.embedding, coloring, result)["data"]
        plotted_indices = np.concatenate([trace["customdata"] for trace in traces])
        assert sorted(plotted_indices) == list(range(sample_count)), coloring

    # A numeric column with many distinct values has one trace, with a continuous color scale.
    assert len(plot_colored_embedding(result.embedding, "column: dose", result)["data"]) == 1


def test_undo_reverts_split_without_creating_run():
    run = copy_fixture_run("format-1-kmeans")
    n_clusters = run.summary.n_clusters
    app = open_page(Page.EXPLORE, {"run": run.id})

    find_widget_by_label(app.button, "Split").click().run()
    assert len(find_widget_by_label(app.selectbox, "Cluster to split").options) == n_clusters + 1

    find_widget_by_label(app.button, "Undo").click().run()
    assert len(find_widget_by_label(app.selectbox, "Cluster to split").options) == n_clusters
    assert "Undo" not in [button.label for button in app.button]
    assert store.list_runs() == [run]


def test_run_without_network_has_no_model_internals_tab():
    app = open_page(Page.EXPLORE, {"run": copy_fixture_run("format-1-kmeans").id})
    assert "Model internals" not in [tab.label for tab in app.tabs]


def test_compare_links_to_unsaved_edits_from_another_session():
    run = copy_fixture_run("format-1-kmeans")
    other_run = copy_fixture_run("format-1-nmf")
    app = open_page(Page.EXPLORE, {"run": run.id})
    find_widget_by_label(app.button, "Split").click().run()

    app = open_page(Page.COMPARE, {"runs": f"{run.id},{other_run.id}"})
    assert sum("has unsaved edits" in link.proto.label for link in app.get("page_link")) == 1
