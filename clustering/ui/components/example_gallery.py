"""The Home page's gallery of example runs."""

from pathlib import Path

import streamlit as st

from clustering.core.formatting import make_data_uri
from clustering.plotting.run_preview import render_run_preview
from clustering.runs.examples import ExampleConfig, load_example_configs, load_examples
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.ui.components.run_actions import render_rerun_link
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, render_page_link


def render_example_gallery() -> None:
    """Render one card for each bundled example."""
    example_configs = load_example_configs()
    with st.grid(3, min_column_width=270):
        for name, run in load_examples().items():
            with st.container(border=True, height="stretch", gap="xsmall"):
                _render_card(run, example_configs[name])


def _render_card(run: Run, example: ExampleConfig) -> None:
    preview_uri = _build_preview_uri(run.directory)
    st.html(f'<img class="cl-run-preview" alt="The embedding, by cluster" src="{preview_uri}">')

    title = escape_markdown(example.title)
    description = escape_markdown(example.description)
    question = escape_markdown(example.question)
    st.markdown(f"**{title}**  \n{description} *{question}*")
    st.markdown(
        f":small[**{escape_markdown(example.method)}** · {run.info.n_samples:,} samples · "
        f"K = {run.summary.n_clusters} · ACC {run.summary.metrics['acc']:.2f}]"
    )
    with st.container(gap=None):
        render_page_link(Page.EXPLORE, "Explore it", {"run": run.id})
        render_rerun_link(example.apply_changes(example.suggested_change).to_config())


@st.cache_resource(show_spinner=False)
def _build_preview_uri(run_directory: Path) -> str:
    result = load_result(Run(run_directory))
    images = result.dataset.values if result.dataset.is_images else None
    png = render_run_preview(result.embedding, result.cluster_labels, images)
    return make_data_uri(png, "image/png")
