"""The embedding view's selection, search and originals, without a browser."""

import io
import unicodedata

import numpy as np
import pytest
from PIL import Image

from clustering.datasets.image_set import ImageSet
from clustering.exceptions import InputError
from clustering.runs.editing import EditState
from clustering.runs.result import load_result
from clustering.ui.embedding_view.originals import load_original
from clustering.ui.embedding_view.selection import SELECTION, Selection, get_selection_store
from clustering.ui.explore.k_slider import describe_cut
from clustering.ui.explore.search import search_samples
from clustering.ui.layout import Page
from tests.helpers.pages import find_widget_by_label, get_plain_text, open_page
from tests.helpers.runs import copy_fixture_run, create_finished_run

pytestmark = pytest.mark.usefixtures("idle_queue")

IMAGES = np.random.default_rng(0).integers(256, size=(12, 240, 300), dtype=np.uint8)


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr("streamlit.session_state", {})
    return get_selection_store("run")


@pytest.fixture
def image_run(tmp_path):
    """A run on PNG files and one TIFF file, with a metadata column."""
    names = ["00.tif", *(f"{index:02}.png" for index in range(1, len(IMAGES)))]
    directory = tmp_path / "images"
    directory.mkdir()
    for name, image in zip(names, IMAGES, strict=True):
        Image.fromarray(image).save(directory / name)
    rows = [f"{name},*P{index % 2}*\n" for index, name in enumerate(names)]
    (directory / "metadata.csv").write_text("file,plate\n" + "".join(rows))
    return create_finished_run(dataset_source=directory, n_clusters=2)


def make_event(store, listed_ids, checked_ids):
    fields = {"listedIds": listed_ids, "checkedIds": checked_ids, "title": "", "eventNumber": 1}
    return {"revision": store.get().revision, **fields}


def test_action_applies_to_checked_samples_and_keeps_the_others_listed(store):
    store.apply_event(make_event(store, [5, 3, 8], [3]))
    assert store.get().selected_ids.tolist() == [3]
    store.remove_selected_samples()
    assert store.get().selected_ids.tolist() == [5, 8]
    store.remove_selected_samples()
    assert store.get().selected_ids.tolist() == []


def test_late_event_does_not_replace_a_newer_selection(store):
    event = make_event(store, [1, 2], [])
    store.show_samples([7])
    store.apply_event(event)
    assert store.get().listed_ids == (7,)


def test_search_ignores_case_separators_and_unicode_normalization():
    names = np.array([unicodedata.normalize("NFD", "Été/a.png"), "été/b.png", "winter/a.png"])
    dataset = ImageSet(IMAGES[:3], names=names)
    assert search_samples(dataset, "ÉTÉ") == [0, 1]
    assert search_samples(dataset, "winter\\a") == [2]
    with pytest.raises(InputError, match="No file name contains 'spring'"):
        search_samples(dataset, "spring")


def test_original_is_the_trained_file_in_a_browser_format(image_run, tmp_path):
    dataset = load_result(image_run).dataset
    path = tmp_path / "images" / "01.png"
    assert load_original(image_run, dataset, 1) == (path.read_bytes(), "image/png")
    converted_tiff = load_original(image_run, dataset, 0).content
    np.testing.assert_array_equal(
        Image.open(io.BytesIO(converted_tiff), formats=["PNG"]), IMAGES[0]
    )

    Image.fromarray(IMAGES[2]).save(path)
    assert load_original(image_run, dataset, 1) is None


def test_own_images_open_on_contact_sheet_and_a_search_opens_its_match(image_run):
    example_app = open_page(Page.EXPLORE, {"run": "example-auto"})
    assert find_widget_by_label(example_app.segmented_control, "View").value == "t-sne"
    app = find_widget_by_label(example_app.selectbox, "Run").set_value(image_run.id).run()
    assert find_widget_by_label(app.segmented_control, "View").value == "contact sheet"

    find_widget_by_label(app.text_input, "Search").set_value("03").run()
    assert app.query_params["item"] == "03.png"
    assert any("**plate** *P1*" in get_plain_text(element) for element in app.markdown)


def test_k_slider_edits_the_clusters_only_of_a_run_with_a_hierarchy():
    app = open_page(Page.EXPLORE, {"run": "example-auto"})
    find_widget_by_label(app.slider, "Clusters K").set_value(4).run()
    assert find_widget_by_label(app.metric, "Clusters K").value == "4"
    find_widget_by_label(app.button, "Undo").click().run()
    assert find_widget_by_label(app.slider, "Clusters K").value == 10

    find_widget_by_label(app.button, "Split").click().run()
    assert app.slider[0].disabled
    assert app.slider[0].value == 11

    app = open_page(Page.EXPLORE, {"run": copy_fixture_run("format-1-kmeans").id})
    assert "Clusters K" not in [slider.label for slider in app.slider]


def test_cut_is_described_by_cluster_name():
    state = EditState(np.array([0, 0, 1]), ("cats", "dogs"))
    assert describe_cut(state, np.array([0, 0, 0])) == (
        "Merged cluster 1: dogs into cluster 0: cats."
    )
    assert describe_cut(state, np.array([0, 2, 1])) == "Split cluster 2 off cluster 0: cats."


def test_listed_cluster_follows_an_edit():
    run = copy_fixture_run("format-1-kmeans")
    members = np.flatnonzero(load_result(run).cluster_labels == 0).tolist()
    key = SELECTION.with_scope(run.id).key
    app = open_page(Page.EXPLORE, {"run": run.id}, **{key: Selection(tuple(members), cluster_id=0)})
    find_widget_by_label(app.button, "Split").click().run()
    assert set(app.session_state[key].listed_ids) < set(members)
    find_widget_by_label(app.button, "Undo").click().run()
    assert sorted(app.session_state[key].listed_ids) == members
