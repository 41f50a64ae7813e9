"""Start a run, link to its configuration, or show the configuration as code."""

from pathlib import Path

import streamlit as st

from clustering.core.formatting import replace_surrogates
from clustering.datasets.catalog import is_catalog_name
from clustering.datasets.image_set import ImageSet
from clustering.export.code_snippets import format_command, format_python_script
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.run import Run
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.layout import Page, render_page_link
from clustering.ui.query_params import build_train_query
from clustering.ui.session import REUSED_RUN_ID, get_workspace, select_run


def load_config_dataset(config: RunConfig) -> ImageSet:
    """Return the samples that `config` trains on, using the app's dataset cache."""
    return load_run_dataset(config, load_dataset)


def start_run(config: RunConfig, *, force_retrain: bool = False) -> Run:
    """Queue a run, or reuse a stored run with the same result, and select it."""
    dataset = load_config_dataset(config)
    run, is_reused = get_workspace().start_run(config, dataset, force_retrain=force_retrain)
    select_run(run)
    REUSED_RUN_ID.set(run.id if is_reused else None)
    return run


def render_rerun_link(config: RunConfig) -> None:
    """Link to the Train page with `config` filled in, if the user can load its dataset."""
    source = config.dataset_source
    is_readable_path = config.has_source_path and get_workspace().permissions.can_read_paths
    if not (is_catalog_name(source) or is_readable_path):
        return
    # An imported or classroom run has only the names of its labels and embeddings files.
    if not all(Path(path).is_absolute() for path in config.load_options.file_paths.values()):
        return
    query = build_train_query(config)
    # A URL cannot hold a path that is not valid UTF-8.
    if all(value == replace_surrogates(value) for value in query.values()):
        render_page_link(Page.TRAIN, "Change one thing and rerun", query)


def render_code_snippets(config: RunConfig, n_clusters: int | None, *, has_labels: bool) -> None:
    """Show the shell command and the Python script that reproduce `config`."""
    if not get_workspace().permissions.can_read_paths:
        config = config.strip_paths()
    command_tab, python_tab = st.tabs(["Command line", "Python"])
    command_tab.code(replace_surrogates(format_command(config)), language="bash", wrap_lines=True)
    script = format_python_script(config, n_clusters, has_labels=has_labels)
    python_tab.code(script, language="python", wrap_lines=True)
