"""Filters: the filters that a network learned, what activates them, and its feature maps."""

from dataclasses import replace
from enum import StrEnum

import streamlit as st

from clustering.artifacts.types import GridType, ImageGrid
from clustering.methods.model_views import ViewPage
from clustering.runs.run import Run
from clustering.runs.serialization import IMAGE_GRIDS_FILE
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.model_views import has_model_views, render_model_views
from clustering.ui.components.run_selector import load_cached_artifacts, render_run_selector
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.components.url_widgets import Tab, render_tabs
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, render_page, render_page_link


class FiltersTab(StrEnum):
    """The values of the `tab` query parameter."""

    LEARNED_FILTERS = "learned filters"
    TOP_ACTIVATIONS = "top activations"
    RESPONSE = "response to an image"


def is_suitable_default(run: Run) -> bool:
    """Accept a run that may have filters. Of the examples, only that whose filters are clearest."""
    if run.is_example:
        return run.config.method == "ae-cnn"
    return IMAGE_GRIDS_FILE in run.summary.optional_files


def add_filter_indices(grid: ImageGrid) -> ImageGrid:
    """Label each filter with its index, unless the grid has another arrangement."""
    if grid.names or grid.row_names:
        return grid
    return replace(grid, names=[str(index) for index in range(len(grid.values))])


def render_learned_filters(run: Run, filter_grids: list[ImageGrid]) -> None:
    """Render the filters of each layer, and their Gabor fit if the run measured it."""
    st.write(
        "A filter is a unit's pattern of weights. "
        "The unit responds most strongly to input that matches the pattern; "
        "**Top activations** shows those inputs for a filter's index."
    )
    fraction, median_fit = map(run.summary.metrics.get, ("gabor_filters", "gabor_fit"))
    if fraction is not None and median_fit is not None:
        st.write(
            f"**{fraction:.0%}** of the first layer's filters are localized, "
            "oriented edge detectors: a Gabor function fits them. The median R² of all fits is "
            f"{median_fit:.2f}."
        )
    render_artifacts([add_filter_indices(grid) for grid in filter_grids], "filters")


def render_top_activations(run: Run, thumbnails: Thumbnails) -> None:
    """Render the images and patches that activate each filter most."""
    if has_model_views(run, ViewPage.TOP_ACTIVATIONS):
        render_model_views(run, ViewPage.TOP_ACTIVATIONS, thumbnails)
    else:
        st.info(f"{escape_markdown(run.config.method)} has no such view. Select another run above.")


with render_page(Page.FILTERS):
    run, result = render_run_selector(Page.FILTERS, is_suitable=is_suitable_default)
    image_grids = load_cached_artifacts(run.directory).image_grids
    filter_grids = [grid for grid in image_grids if grid.grid_type == GridType.FILTERS]
    if not filter_grids:
        method_name = escape_markdown(run.config.method)
        st.info(f"{method_name} learns no filters. Select a network's run above, or train one.")
        render_page_link(Page.TRAIN, "Train a network", {"method": "ae-cnn", "limit": "2000"})
        st.stop()

    thumbnails = Thumbnails(result.dataset)
    tabs = [
        Tab(
            FiltersTab.LEARNED_FILTERS,
            "Learned filters",
            lambda: render_learned_filters(run, filter_grids),
        ),
        Tab(
            FiltersTab.TOP_ACTIVATIONS,
            "Top activations",
            lambda: render_top_activations(run, thumbnails),
        ),
        Tab(
            FiltersTab.RESPONSE,
            "Response to an image",
            lambda: render_model_views(run, ViewPage.FILTERS, thumbnails),
        ),
    ]
    if load_cached_artifacts(run.directory).weights:
        render_tabs(tabs, key="filters_tab")
    else:  # Only a network has a response to an image.
        render_learned_filters(run, filter_grids)
