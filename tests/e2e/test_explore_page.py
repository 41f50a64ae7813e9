"""The Explore and Filters pages, in Chromium."""

import io
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

from clustering import load
from clustering.runs import store
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.result import load_result
from tests.helpers.browser import (
    TRAINING_TIMEOUT_MS,
    click_at,
    click_on_chart,
    drag_on_chart,
    get_screen_position,
    locate_metric,
    requires_browser,
    select_option,
    wait_for_chart,
    wait_until_idle,
)
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.runs import create_finished_run, wait_until

pytestmark = [pytest.mark.e2e, pytest.mark.slow, requires_browser]

GET_RED_CHANNEL = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return [...data].filter((value, index) => index % 4 === 0);
}"""


def count_colored_pixels_in_lower_half(page, chart):
    box = chart.bounding_box()
    # Crop a full screenshot, because Chromium repaints the canvas correctly for a clipped one.
    screenshot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    top = box["y"] + box["height"] / 2
    bottom = box["y"] + box["height"]
    lower_half = screenshot.crop((box["x"], top, box["x"] + box["width"], bottom))
    saturation = np.ptp(np.asarray(lower_half), axis=2)
    return np.count_nonzero(saturation > 60)


def get_playback_x_coordinates(page):
    """Return the current x coordinate of each point, in the order of the stored frames."""
    indexed_coordinates = wait_for_chart(page, "playback").evaluate(
        """plot => plot.data.flatMap(
            trace => trace.meta.map((frameRow, index) => [frameRow, trace.x[index]])
        )"""
    )
    return np.array(sorted(indexed_coordinates))[:, 1]


def download_text(page, button_name):
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("button", name=button_name).click(timeout=60_000)
    return download.value.path().read_text()


def test_quick_start_opens_interactive_embedding(page):
    page.goto("/")
    page.get_by_role("button", name="Cluster 10,000 handwritten digits").click()
    expect(locate_metric(page, "Clusters K")).to_have_text("10", timeout=TRAINING_TIMEOUT_MS)
    (run,) = store.list_runs()
    result = load_result(run)
    member_indices = np.flatnonzero(result.cluster_labels == 3)
    center = np.median(result.embedding[member_indices], axis=0)
    majority_class = np.bincount(result.dataset.labels[member_indices]).argmax()

    # Hovering shows the sample's cluster and image.
    position = get_screen_position(page, "embedding", *center)
    page.mouse.move(*position, steps=3)
    expect(page.locator(".cl-tooltip")).to_contain_text("cluster 3")
    sample_index = int(page.locator(".cl-tooltip").inner_text().split()[1])
    pixels = page.locator(".cl-tooltip canvas").evaluate(GET_RED_CHANNEL)
    assert pixels == result.dataset.values[sample_index].ravel().tolist()

    # Clicking shows its nearest neighbors.
    click_at(page, *position)
    expect(page.get_by_role("heading", name="Nearest neighbors")).to_be_visible()
    expect(page.locator("figcaption").first).to_have_text(str(majority_class))
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)

    # A lasso lists the enclosed samples.
    radius = 1.5
    corner_offsets = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)])
    drag_on_chart(page, "embedding", center + radius * corner_offsets)
    expected_count = (np.abs(result.embedding - center) < radius).all(axis=1).sum()
    heading = page.get_by_role("heading", name="in the lasso").inner_text()
    assert int(heading.split()[0]) == pytest.approx(expected_count, rel=0.15)
    first_index = int(page.locator(".cl-grid .cl-tile").first.get_attribute("data-sample-id"))
    assert result.cluster_labels[first_index] == 3

    # Zooming in shows thumbnails that do not overlap, and fetches only a small part of them.
    page.mouse.move(*position)
    for _ in range(6):
        page.mouse.wheel(0, -100)
    root = page.locator(".cl-embedding")
    wait_until(lambda: int(root.get_attribute("data-thumbnail-count") or 0) > 15)
    page.wait_for_timeout(500)  # Plotly stores the zoom after the last wheel event.
    thumbnails = root.evaluate("root => root.views[0].thumbnails")
    centers = [(thumbnail["x"], thumbnail["y"]) for thumbnail in thumbnails]
    assert pdist(centers, "chebyshev").min() >= thumbnails[0]["width"]
    assert page.evaluate("window.clusterlabCaches.thumbnails.size") < 500

    # The zoom and the selection survive a cut.
    zoomed_position = get_screen_position(page, "embedding", 0, 0)
    page.get_by_role("slider", name="Clusters K").press("ArrowLeft")
    expect(locate_metric(page, "Clusters K")).to_have_text("9")
    expect(page.locator(".cl-previewing")).to_have_count(0)
    assert get_screen_position(page, "embedding", 0, 0) == pytest.approx(zoomed_position)
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(locate_metric(page, "Clusters K")).to_have_text("10")
    page.get_by_role("radio", name="Contact sheet").click()
    expect(page.locator(".cl-sheet section")).to_have_count(10)
    page.get_by_role("radio", name="t-SNE").click()
    assert get_screen_position(page, "embedding", 0, 0) == pytest.approx(zoomed_position)

    select_option(page, "Color by", "Clustering error")
    error_count = round(10_000 * (1 - run.summary.metrics["acc"]))
    expect(wait_for_chart(page, "embedding")).to_contain_text(f"error ({error_count})")
    expect(page.locator(".cl-embedding .cl-tooltip")).to_have_count(0)


def test_confusion_cell_lists_its_samples_and_escapes_names(page, tmp_path):
    digits = load("digits")
    class_names = ["<b>x</b> & $y$", "**z** :red[w] ![](/a.png)"]
    indices = np.flatnonzero(digits.labels < 2)[:60]
    labels = digits.labels[indices]
    dataset_path = tmp_path / "digits.npz"
    np.savez(dataset_path, images=digits.values[indices], labels=labels, class_names=class_names)
    run = create_finished_run(dataset_source=dataset_path)
    run.rename(class_names[1])

    page.goto("/explore")
    page.get_by_role("tab", name="Confusion matrix").click()
    for class_index, class_name in enumerate(class_names):
        expect(wait_for_chart(page, "confusion")).to_contain_text(class_name)
        click_on_chart(page, "confusion", class_index, class_index)
        sample_count = np.count_nonzero(labels == class_index)
        heading = f"{sample_count} of class {class_name} in cluster"
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.locator("figcaption")).to_have_text([class_name] * sample_count)

    page.get_by_role("link", name="Train").click()
    expect(page.get_by_text(class_names[1], exact=True)).to_be_visible()


def test_embedding_is_recomputed_without_retraining(page):
    run = create_finished_run(dataset_source="digits", max_samples=300)
    page.goto("/explore")
    get_first_x = "() => document.querySelector('.cl-embedding').markers.positions[0]"
    previous_values = [wait_for_chart(page, "embedding").evaluate(get_first_x)]

    page.get_by_role("button", name="Settings").click()
    page.get_by_role("slider", name="Perplexity").press("ArrowRight")
    page.keyboard.press("Escape")
    compute_button = page.get_by_role("button", name="Compute this embedding")
    pca_button = page.get_by_role("radio", name="PCA")
    for button in (compute_button, pca_button):
        button.click()
        has_changed = f"values => !values.includes(({get_first_x})())"
        page.wait_for_function(has_changed, arg=previous_values, timeout=60_000)
        previous_values.append(page.evaluate(get_first_x))

    assert store.list_runs() == [run]
    assert len(run.list_embedding_jobs()) == 1


def test_webgl_chart_stays_visible_when_scrolled_under_header(page):
    create_finished_run(dataset_source="digits")
    page.set_viewport_size({"width": 1400, "height": 900})
    page.goto("/decision_graph")
    chart = wait_for_chart(page, "assignments")
    wait_until_idle(page)
    wait_until(lambda: count_colored_pixels_in_lower_half(page, chart) > 600, timeout=30)
    initial_count = count_colored_pixels_in_lower_half(page, chart)

    scroll_distance = chart.bounding_box()["y"] + 150
    page.get_by_test_id("stMain").evaluate(
        "(main, distance) => main.scrollBy(0, distance)", scroll_distance
    )
    page.wait_for_timeout(1000)  # The compositor emits no event when it has repainted.

    assert chart.bounding_box()["y"] < 0
    assert count_colored_pixels_in_lower_half(page, chart) > 0.9 * initial_count


def test_playback_and_model_views_respond_to_controls(page):
    run = create_finished_run(
        "dual-ae", "digits", max_samples=200, overrides=MINIMAL_SETTINGS["dual-ae"]
    )
    frame_x = load_artifacts(run).playback.frames[:, :, 0]
    page.goto("/explore")
    wait_for_chart(page, "embedding")

    page.get_by_text("Playback", exact=True).click()
    np.testing.assert_allclose(get_playback_x_coordinates(page), frame_x[0], atol=1e-3)
    page.get_by_label("Training snapshot").fill("0.5")
    interpolated_x = frame_x[:2].mean(axis=0)
    np.testing.assert_allclose(get_playback_x_coordinates(page), interpolated_x, atol=1e-3)
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator(".cl-player")).to_contain_text("PlayJoint training, step 30")
    np.testing.assert_allclose(get_playback_x_coordinates(page), frame_x[-1], atol=1e-3)

    page.get_by_role("tab", name="Model internals").click()
    expect(page.get_by_text("From noisy z")).to_be_visible()
    page.get_by_role("slider", name="Interpolation weight").press("ArrowRight")
    expect(page.locator("figcaption", has_text="51%")).to_be_visible()

    page.get_by_role("link", name="Filters").click()
    expect(page.get_by_role("img", name="Layer 1", exact=True).locator("img")).to_have_count(16)
    page.get_by_role("tab", name="Response to an image").click()
    feature_map = page.locator(".cl-feature-maps img").first
    initial_source = feature_map.get_attribute("src")
    page.get_by_role("textbox", name="Image").fill(str(load_result(run).dataset.names[-1]))
    page.keyboard.press("Enter")
    expect(feature_map).not_to_have_attribute("src", initial_source)


def test_sparsity_filter_view_and_classification_tab_respond_to_input(page):
    run = create_finished_run(
        "ae-cnn", "mnist-test", max_samples=150, overrides={"steps": 100, "filled_to": 0}
    )
    page.goto("/filters")
    page.get_by_role("tab", name="Response to an image").click()
    retained_percentage = page.locator("p", has_text="The filter keeps").locator("strong")
    initial_text = retained_percentage.inner_text(timeout=60_000)
    page.get_by_role("slider", name="Filter steepness ζ").press("End")
    expect(retained_percentage).not_to_have_text(initial_text)
    final_text = retained_percentage.inner_text()
    assert float(final_text.removesuffix("%")) < float(initial_text.removesuffix("%"))

    page.get_by_role("link", name="Explore").click()
    page.get_by_role("tab", name="Classification").click()
    result = load_result(run)
    is_misclassified = result.predicted_classes != result.dataset.labels
    error_count = np.count_nonzero(is_misclassified & result.is_test)
    expect(page.get_by_role("heading", name=f"{error_count} misclassified")).to_be_visible()
    click_on_chart(page, "classification", 1, 1)
    expect(page.get_by_role("heading", name="of class 1 predicted as 1")).to_be_visible()


def test_uploaded_images_are_clustered_edited_exported_and_predicted(page, tmp_path):
    digits = load("mnist-test")
    for index in np.flatnonzero(digits.labels < 2)[:44]:
        Image.fromarray(digits.values[index]).save(tmp_path / f"{index}.png")
    *training_paths, new_path = sorted(tmp_path.glob("*.png"))
    metadata_path = tmp_path / "plates.csv"
    metadata_rows = [f"{path.name},P{len(path.name)}\n" for path in training_paths]
    metadata_path.write_text("file,plate\n" + "".join(metadata_rows))

    # Upload and train.
    page.goto("/data")
    select_option(page, "Dataset", "Upload files")
    page.locator("input[type=file][multiple]").set_input_files([*training_paths, metadata_path])
    expect(page.get_by_role("heading", name="43 grayscale images")).to_be_visible()
    page.get_by_role("link", name="Train").click()
    page.get_by_role("spinbutton", name="Clusters K").fill("3")
    page.keyboard.press("Enter")
    expect(page.get_by_text("K is specified")).to_be_visible()
    page.get_by_test_id("stBaseButton-primary").click()
    page.get_by_role("link", name="Explore the clusters").click(timeout=TRAINING_TIMEOUT_MS)

    # Name a cluster in the contact sheet, and move another cluster's most typical image to it.
    page.get_by_role("textbox", name="Name of cluster 1").fill("<b>name</b>", timeout=60_000)
    page.keyboard.press("Enter")
    expect(page.get_by_role("textbox", name="Name of cluster 2")).to_be_focused()
    expect(page.get_by_text("Unsaved edits", exact=True)).to_be_visible()
    image = page.locator(".cl-sheet").get_by_role("checkbox", name=".png").first
    moved_name = image.get_attribute("aria-label").splitlines()[0]
    image.click()
    select_option(page, "Move to", "<b>name</b>")
    page.get_by_role("button", name="Move 1", exact=True).click()
    expect(page.locator(".cl-grid .cl-tile")).to_have_count(0)

    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("button", name="Download directories and CSV").click()
    with ZipFile(download.value.path()) as archive:
        content = archive.read(f"clusters/1 _b_name__b_/{moved_name}")
    assert content == (tmp_path / moved_name).read_bytes()

    page.get_by_role("button", name="Save as a new run").click()
    expect(page.get_by_text("edited from run")).to_be_visible()
    page.get_by_role("radio", name="t-SNE").click()
    expect(wait_for_chart(page, "embedding")).to_contain_text("1 <b>name</b>")
    select_option(page, "Color by", "Column: plate")
    expect(wait_for_chart(page, "embedding")).to_contain_text("P6")
    page.get_by_role("tab", name="Export").click()
    assert ",<b>name</b>" in download_text(page, "Clusters as CSV")

    page.get_by_role("tab", name="New images").click()
    page.locator("input[type=file]").set_input_files(new_path)
    first_row = download_text(page, "Predictions as CSV").splitlines()[1]
    assert first_row.startswith(new_path.name)
