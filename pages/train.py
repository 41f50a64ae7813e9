"""The Train page: configure a run, start it, and watch what it learns."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clustering.core.formatting import format_duration
from clustering.datasets.image_set import ImageSet
from clustering.datasets.load_options import LoadOptions
from clustering.execution.run_queue import get_run_queue
from clustering.execution.submission import choose_n_clusters
from clustering.methods.input_format import to_unlabeled_dataset, validate_method_input
from clustering.methods.registry import METHODS
from clustering.runs.config import RunConfig
from clustering.runs.naming import label_runs
from clustering.ui.components.action_buttons import render_action_button
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.dataset_selector import (
    describe_subset,
    load_dataset,
    render_dataset_selector,
    render_load_notes,
)
from clustering.ui.components.device_selector import render_device_advice
from clustering.ui.components.job_progress import render_job_progress
from clustering.ui.components.run_actions import render_code_snippets
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, display_errors, render_page
from clustering.ui.media import read_package_text
from clustering.ui.session import get_workspace, make_key
from clustering.ui.train.config_form import render_config_form
from clustering.ui.train.live_retraining import estimate_warm_duration, render_live_retraining
from clustering.ui.train.results import render_run_card
from clustering.ui.train.selection import (
    get_displayed_runs,
    read_selection_params,
    select_submission,
)
from clustering.ui.train.visualizations import build_input_visualization, render_visualization


def render_train_button(config: RunConfig, dataset: ImageSet, full_size: int) -> None:
    """Render the Train button and a time estimate. Raise `InputError` if `config` cannot run."""
    workspace = get_workspace()
    settings_class = METHODS[config.method].settings_class
    validate_method_input(config.method, settings_class, to_unlabeled_dataset(dataset))
    workspace.validate_run(config, dataset)
    runs = workspace.list_user_runs()
    warm_seconds = estimate_warm_duration(config, dataset, runs)

    force_retrain = False
    with st.container(horizontal=True, vertical_alignment="center"):
        button_container = st.container(width="content")
        if workspace.permissions.can_force_retrain:
            force_retrain = st.checkbox(
                "Force retrain",
                help="By default, a finished run with the same dataset and settings is reused.",
            )
            render_live_retraining(config, dataset, warm_seconds, runs)
    plan = describe_planned_run(config, dataset, warm_seconds)
    st.caption(f"{describe_subset(dataset, full_size)}: {plan}")
    if workspace.permissions.can_select_device:
        render_device_advice()
    with button_container:
        render_action_button(
            "Train",
            partial(workspace.start_run, config, dataset, force_retrain=force_retrain),
            key="train",
            on_success=select_submission,
            type="primary",
            icon=":material/play_arrow:",
            width=130,
        )


def describe_planned_run(config: RunConfig, dataset: ImageSet, warm_seconds: float | None) -> str:
    """Return the estimated duration and the source of K."""
    if warm_seconds is None:
        seconds = config.build_settings().estimate_duration(len(dataset), dataset.input_shape)
        duration = f"{format_duration(seconds)} on two CPU cores"
    else:
        duration = f"{format_duration(warm_seconds)} here"
    n_clusters, k_source = choose_n_clusters(config, dataset)
    k_description = f"{k_source.label} ({n_clusters})" if n_clusters else k_source.label
    return f"{duration}. K is {k_description}."


def render_runs(dataset: ImageSet, *, show_input: bool) -> None:
    """Render the selected run or else perhaps the input, and each other active run's progress."""
    runs = get_workspace().list_user_runs()
    previous_run, selected_run = get_displayed_runs(runs)
    if selected_run is not None:
        with st.container(border=True, key=make_key("run_card", selected_run.id), gap="xsmall"):
            render_run_card(selected_run, previous_run)
    elif show_input:
        with st.container(border=True):
            st.markdown("Press **Train** to watch these points form clusters.")
            render_visualization(build_input_visualization(dataset))

    active_runs = [run for run in reversed(runs) if run.read_status().is_active]
    labels = label_runs(active_runs)
    for run in active_runs:
        if run != selected_run:
            with st.container(border=True, key=make_key("run_card", run.id)):
                st.markdown(f"**{escape_markdown(labels[run.id])}**")
                render_job_progress(run, show_curves=False)


@st.fragment
@display_errors()
def render_form_and_runs(
    source: str, load_options: LoadOptions, full_dataset: ImageSet, runs_column: DeltaGenerator
) -> None:
    """Render the form, and fill `runs_column`. As a fragment, it does not rescan the files."""
    read_selection_params()
    # A fragment's rerun can fill only those containers that its first run has written to.
    runs_panel = runs_column.container(key="train_panel", gap="xsmall")
    with st.container(gap="xsmall"):
        config = render_config_form(source, load_options, full_dataset)
        dataset = full_dataset.sample(config.max_samples, config.seed)
        n_clusters, _ = choose_n_clusters(config, dataset)
        render_code_snippets(config, n_clusters, has_labels=dataset.labels is not None)
    with runs_panel:
        # The containers keep the later elements in position when an error appears.
        with st.container(gap="xsmall"), display_errors():
            render_train_button(config, dataset, len(full_dataset))
        previews = METHODS[config.method].build_previews(config.build_settings())
        with st.container(), display_errors():
            render_runs(dataset, show_input=not previews)  # Previews respond to the controls.
        render_artifacts(previews, "preview")


with render_page(Page.TRAIN):
    st.html(f"<style>{read_package_text('clustering.ui.train', 'train.css')}</style>")
    get_run_queue().ensure_started()  # Preload the worker while the user fills in the form.
    form_column, runs_column = st.columns([2, 3], gap="medium")
    with form_column, st.container(gap="xsmall"):
        st.title("Train", anchor=False)
        source, load_options = render_dataset_selector()
        full_dataset = load_dataset(source, load_options)
        render_load_notes(full_dataset)
        render_form_and_runs(source, load_options, full_dataset, runs_column)
