"""Live outputs of a method's bundled example run."""

import streamlit as st

from clustering.methods.registry import get_method
from clustering.papers.schema import ExampleOutput
from clustering.plotting.embedding import plot_clusters
from clustering.runs.examples import load_examples
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.chart import render_chart
from clustering.ui.components.job_progress import render_curves
from clustering.ui.components.model_views import render_model_view
from clustering.ui.components.run_selector import load_cached_artifacts, load_cached_result
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.lessons.gamma_figure import render_gamma_figure

IMAGE_COUNT = 24
EMBEDDING_HEIGHT = 380  # In CSS pixels.


def render_example_output(method_name: str, output: ExampleOutput, key: str) -> None:
    """Render one output of the example run of `method_name`, or a plot of its settings."""
    if output.type == "preview":
        method = get_method(method_name)
        previews = method.build_previews(method.settings_class.from_preset("paper"))
        render_artifacts([plot for plot in previews if plot.title in output.names], key)
        return

    run = load_examples().get(method_name)
    if run is None:
        st.warning("The example run cannot be extracted; free disk space, and reload the page.")
        return
    result = load_cached_result(run.directory)
    thumbnails = Thumbnails(result.dataset)
    st.badge(f"Example run on {len(result.dataset):,} digits, with our additions", color="violet")
    match output.type:
        case "images":
            thumbnails.render(range(IMAGE_COUNT))
        case "view":
            render_model_view(run, output.names[0], thumbnails)
        case "artifact":
            stored = load_cached_artifacts(run.directory)
            grids = [grid for grid in stored.image_grids if grid.title in output.names]
            plots = [plot for plot in stored.plots if plot.title in output.names]
            render_artifacts([*grids, *plots], key)
        case "curves":
            render_curves(run, only=output.names)
        case "gamma":
            render_gamma_figure(result, run.config.settings, key)
        case "embedding":
            render_chart(
                plot_clusters(result.embedding, result.cluster_labels, EMBEDDING_HEIGHT),
                key,
                "A t-SNE embedding of the features, colored by cluster. **Hover** to see an image.",
                thumbnails=thumbnails,
                cluster_labels=result.cluster_labels,
            )
