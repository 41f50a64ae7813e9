"""Interactive views of a trained model, recomputed when a sample or a control changes."""

import os
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import streamlit as st

from clustering.core.settings import Settings
from clustering.execution.processes import THREAD_WAIT_ENVIRONMENT
from clustering.methods.model_views import ModelView, ModelViewContext, ViewPage
from clustering.methods.registry import get_method
from clustering.runs.run import Run
from clustering.ui.components.artifacts import (
    build_artifact_preview,
    render_artifacts,
    render_heading,
)
from clustering.ui.components.run_selector import load_cached_artifacts, load_cached_result
from clustering.ui.components.sample_input import render_sample_input
from clustering.ui.components.settings_form import render_settings_form
from clustering.ui.components.slider_preview import Preview, render_slider_preview
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable, make_key

PREVIEW_SIZE = 68  # In CSS pixels.

SAMPLE_INDEX = SessionVariable[int | None]("model_view_sample")


@st.cache_resource(max_entries=6, show_spinner="Loading the network…")
def _load_model_views(run_directory: Path) -> tuple[list[ModelView], ModelViewContext]:
    """Return a run's views and their context. For a run with weights, this imports torch."""
    config = Run(run_directory).config
    result = load_cached_result(run_directory)
    weights = load_cached_artifacts(run_directory).weights
    for name, value in THREAD_WAIT_ENVIRONMENT.items():  # OpenMP reads these when torch loads.
        os.environ.setdefault(name, value)
    views = list(get_method(config.method).model_views) if weights else []
    context = ModelViewContext(
        dataset=result.dataset,
        features=result.features,
        labels=result.cluster_labels,
        settings=config.settings,
        weights=weights,
    )
    return views, context


def has_model_views(run: Run, page: ViewPage) -> bool:
    """Return whether the run's method declares a model view for `page`."""
    views, _ = _load_model_views(run.directory)
    return any(view.page == page for view in views)


def render_model_views(run: Run, page: ViewPage, thumbnails: Thumbnails) -> None:
    """Render the model views that the run's method declares for `page`."""
    views, context = _load_model_views(run.directory)
    for view in views:
        if view.page == page:
            _render_view(view, context, make_key(run.id, view.id), thumbnails)


def render_model_view(run: Run, id_or_title: str, thumbnails: Thumbnails) -> None:
    """Render the model view that a lesson names, if the run has it."""
    views, context = _load_model_views(run.directory)
    for view in views:
        if id_or_title in (view.id, view.title):
            _render_view(view, context, make_key(run.id, view.id), thumbnails)


@st.fragment
@display_errors()
def _render_view(
    view: ModelView, context: ModelViewContext, key: str, thumbnails: Thumbnails
) -> None:
    render_heading(view.title)
    sample_indices = []
    controls = defaults = view.controls_class.from_mapping(context.settings)
    if view.image_labels or controls.describe_fields():
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            sample_indices = _render_sample_selectors(view, context, key, thumbnails)
            with st.container():
                controls = _render_controls(view, context, defaults, key)
    render_artifacts(view.build(context, sample_indices, controls), view.id)

    def build_preview(other_controls: Settings) -> Preview:
        return build_artifact_preview(view.build(context, sample_indices, other_controls))

    # A slider whose range depends on the run may also change the range of another.
    maxima = view.get_maxima(context, controls)
    names = [name for name in defaults.describe_fields() if name not in maxima]
    render_slider_preview(defaults, controls, names, build_preview, key)


def _render_controls(
    view: ModelView, context: ModelViewContext, defaults: Settings, key: str
) -> Settings:
    """Render the sliders in order, because a range can depend on the values before it."""
    with st.spinner("Running the network…"):
        maxima = view.get_maxima(context, defaults)
    names = [
        name
        for name, setting in defaults.describe_fields().items()
        if name not in maxima or maxima[name] > setting.minimum
    ]
    controls = defaults
    for name, column in zip(names, st.columns(max(1, len(names)), gap="medium"), strict=False):
        with column:
            maxima = view.get_maxima(context, controls)
            values = render_settings_form(defaults, key, column_count=1, maxima=maxima, only=[name])
        controls = controls.model_copy(update=values)
    return controls


def _render_sample_selectors(
    view: ModelView, context: ModelViewContext, key: str, thumbnails: Thumbnails
) -> list[int]:
    """Return one sample index for each input image of `view`.

    The query parameter is `image` for a single input, and else `image_a`, `image_b` and so on.
    Input i defaults to the first sample of the i-th cluster.
    """
    _, first_indices = np.unique(context.labels, return_index=True)
    sample_indices = []
    for position, label in enumerate(view.image_labels):
        param_name = "image"
        if len(view.image_labels) > 1:
            param_name += f"_{ascii_lowercase[position]}"
        default_index = int(first_indices[position % len(first_indices)])
        variable = SAMPLE_INDEX.with_scope(key, param_name)
        sample_indices.append(
            _render_sample_selector(param_name, label, default_index, variable, thumbnails)
        )
    return sample_indices


def _render_sample_selector(
    param_name: str,
    label: str,
    default_index: int,
    variable: SessionVariable[int | None],
    thumbnails: Thumbnails,
) -> int:
    n_samples = len(thumbnails.dataset)

    def select_random_sample() -> None:
        variable.set(int(np.random.default_rng().integers(n_samples)))

    with st.container(horizontal=True, vertical_alignment="bottom", width="content", gap="xsmall"):
        preview_container = st.container(width=PREVIEW_SIZE)
        entered_index = render_sample_input(
            param_name, label, thumbnails.dataset, variable, default_index=default_index, width=140
        )
        st.button(
            "Random",
            key=make_key(variable.key, "random"),
            icon=":material/shuffle:",
            on_click=select_random_sample,
        )
    sample_index = entered_index or 0
    with preview_container:
        thumbnails.render([sample_index], size=PREVIEW_SIZE)
    return sample_index
