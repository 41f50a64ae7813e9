"""The Data page: preview a dataset and its class sizes."""

import numpy as np
import streamlit as st

from clustering.core.arrays import pad_to_2d
from clustering.datasets.catalog import CATALOG
from clustering.datasets.image_set import ImageSet
from clustering.datasets.labels import NO_LABEL
from clustering.plotting.class_charts import plot_class_counts
from clustering.plotting.embedding import plot_classes
from clustering.ui.components.chart import render_chart
from clustering.ui.components.dataset_selector import (
    get_dataset_query,
    load_dataset,
    render_dataset_selector,
    render_load_notes,
)
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, render_page, render_page_link
from clustering.ui.session import SessionVariable

PREVIEW_IMAGE_COUNT = 60
PREVIEW_IMAGE_SIZE = 56
SCATTER_PLOT_HEIGHT = 420
MAX_TABLE_SIZE = 100  # The limit for both rows and columns.

PREVIEW_SEED = SessionVariable[int]("preview_seed")


def render_description(source: str, dataset: ImageSet, n_classes: int) -> None:
    """Render the dataset's size, the link to Train, its credit, load notes and metadata columns."""
    classes = f"in {n_classes:,} classes" if n_classes else "without labels"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"{dataset.describe()}, {classes}", anchor=False)
        with st.container(key="next_step", width="content"):
            render_page_link(Page.TRAIN, "Cluster this dataset", get_dataset_query())
    if source in CATALOG:
        st.caption(f"Credit: {CATALOG[source].credit}.")
    render_load_notes(dataset)
    if dataset.column_names:
        column_names = escape_markdown(", ".join(dataset.column_names))
        st.caption(f"Metadata columns, which can color the embedding: {column_names}.")


def render_random_images(dataset: ImageSet) -> None:
    """Render a random subset of the images, with a button that draws another subset."""
    seed = PREVIEW_SEED.get(0)
    subset = dataset.sample(PREVIEW_IMAGE_COUNT, seed)
    thumbnails = Thumbnails(subset)
    indices = range(len(subset))
    captions = thumbnails.get_class_captions(indices)
    thumbnails.render(indices, size=PREVIEW_IMAGE_SIZE, captions=captions)
    st.caption("A random subset, with each image's class." if captions else "A random subset.")
    if len(dataset) > len(subset):
        st.button("Show other images", on_click=PREVIEW_SEED.set, args=(seed + 1,))


def render_preview(dataset: ImageSet) -> None:
    """Render images as thumbnails, 1-D or 2-D points as a scatter plot, and others as a table."""
    if dataset.is_images:
        render_random_images(dataset)
    elif dataset.is_low_dimensional:
        labels = np.full(len(dataset), NO_LABEL) if dataset.labels is None else dataset.labels
        points = pad_to_2d(dataset.values)
        figure = plot_classes(points, labels, dataset.class_names, SCATTER_PLOT_HEIGHT)
        caption = "Each point is a sample, colored by its class."
        render_chart(figure, "points", caption, thumbnails=Thumbnails(dataset))
    else:
        # The columns of an array are named by their indices.
        titles = {str(index): name for index, name in enumerate(dataset.coordinate_names)}
        st.dataframe(dataset.values[:MAX_TABLE_SIZE, :MAX_TABLE_SIZE], column_config=titles)
        st.caption("The first samples, one per row.")


with render_page(Page.DATA):
    st.title("Data", anchor=False)
    source, load_options = render_dataset_selector()
    dataset = load_dataset(source, load_options)
    class_counts = dataset.count_classes()
    render_description(source, dataset, n_classes=len(class_counts))
    if class_counts:
        preview_column, counts_column = st.columns([3, 2], gap="large")
        with preview_column:
            render_preview(dataset)
        with counts_column:
            caption = "Class sizes. The labels are used to score a clustering."
            render_chart(plot_class_counts(class_counts), "class_counts", caption)
    else:
        render_preview(dataset)
