"""Side-by-side views of several runs, for the Compare page, studies and lessons."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from string import ascii_uppercase

import streamlit as st

from clustering.cluster.centers import find_cluster_centers
from clustering.core.progress import MetricPoint
from clustering.metrics.names import RUN_METRICS
from clustering.plotting.comparison import ComparisonPanel, plot_linked_embeddings
from clustering.plotting.curves import plot_overlaid_curves
from clustering.plotting.decision_graph import plot_decision_graph
from clustering.runs.comparison import ComparedRun, align_runs
from clustering.runs.run import Run
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.chart import render_chart
from clustering.ui.components.run_selector import load_cached_artifacts, load_cached_result
from clustering.ui.embedding_view.galleries import render_selection_grid
from clustering.ui.embedding_view.panel import ViewPanel
from clustering.ui.embedding_view.plot import EMBEDDING_HINT, render_embedding_plot
from clustering.ui.embedding_view.sample_dialog import render_sample_dialog
from clustering.ui.embedding_view.selection import get_selection_store
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.session import make_key

FULL_WIDTH = 960  # pixels available to the filters of a single run
COLUMN_WIDTH = 340  # pixels available to the filters of one of several runs
INLINE_GRID_HEIGHT = 200  # pixels

# The curves that measure the same quantity in every method. Others are a method's own losses.
SHARED_CURVE_IDS = {*RUN_METRICS, "tsne_kl"}


def load_compared_runs(runs: Sequence[Run], names: Sequence[str]) -> list[ComparedRun]:
    """Load the results of `runs`, and give matching clusters the same color."""
    results = [load_cached_result(run.directory) for run in runs]
    return align_runs(runs, results, names)


def prefix_with_letters(names: Iterable[str]) -> list[str]:
    """Return the names as "A: first", "B: second", and so on."""
    return [f"{letter}: {name}" for letter, name in zip(ascii_uppercase, names, strict=False)]


def build_plot_panel(compared: ComparedRun) -> ComparisonPanel:
    """Extract the arrays that `clustering.plotting.comparison` takes."""
    return ComparisonPanel(
        name=compared.name,
        embedding=compared.result.embedding,
        cluster_labels=compared.result.cluster_labels,
        color_indices=compared.color_indices,
        cluster_names=compared.run.summary.cluster_names,
    )


@st.fragment
@display_errors()
def render_linked_embeddings(
    compared_runs: Sequence[ComparedRun], key: str, *, is_main_view: bool = False
) -> None:
    """Render the embeddings in one figure. A selection in one highlights its samples in all.

    Args:
        compared_runs: The runs, one in each subplot.
        key: Identifies the figure across reruns.
        is_main_view: Whether the figure is the page's subject rather than part of a text. The
            grid is then always beside it, and the mouse wheel zooms.
    """
    store = get_selection_store(key, *(compared.run.id for compared in compared_runs))
    panels = [
        ViewPanel(compared.run, compared.result, compared.sample_ids, compared.sample_colors)
        for compared in compared_runs
    ]
    caption = "Matching clusters have the same color. **Drag** a lasso to highlight its samples "
    # The first run's sample IDs are its sample indices.
    if all(panel.sample_ids.max() < len(panels[0].sample_ids) for panel in panels):
        caption += "in every embedding; double-click to clear it."
    else:
        caption += "in every embedding that has them. Across datasets, colors follow the classes."

    figure = plot_linked_embeddings([build_plot_panel(compared) for compared in compared_runs])
    plot_area, grid_area = st.columns([3, 1]) if is_main_view else (st.container(), st.container())
    with plot_area:
        render_embedding_plot(
            figure, panels, store, key, aria_label=caption, can_scroll_zoom=is_main_view
        )
        st.caption(caption)
    if is_main_view or store.get().listed_ids:
        with grid_area:
            height = figure["layout"]["height"] if is_main_view else INLINE_GRID_HEIGHT
            render_selection_grid(
                panels, store, make_key(key, "grid"), height=height, hint=EMBEDDING_HINT
            )
    render_sample_dialog(panels, store)


def group_curves(compared_runs: Sequence[ComparedRun]) -> list[dict[str, list[MetricPoint]]]:
    """Return the points of each chart, by run name. A chart has one unit on each axis.

    Every chart lists all runs, in order, so that a run has one color. Scores come first.
    """
    charts: dict[tuple[str, str, str], dict[str, list[MetricPoint]]] = {}
    for compared in compared_runs:
        for point in compared.run.load_metric_history():
            method = "" if point.curve.id in SHARED_CURVE_IDS else compared.run.config.method
            chart_id = (point.curve.id, point.axis, method)
            if chart_id not in charts:
                charts[chart_id] = {other.name: [] for other in compared_runs}
            charts[chart_id][compared.name].append(point)
    chart_ids = sorted(charts, key=lambda chart_id: chart_id[0] not in RUN_METRICS)
    return [charts[chart_id] for chart_id in chart_ids]


def render_overlaid_curves(compared_runs: Sequence[ComparedRun], key: str) -> None:
    """Render one chart for each training curve and unit, with a line for each run that has it."""
    charts = group_curves(compared_runs)
    if not charts:
        st.info("These runs logged no curves.")
        return
    with st.grid(2, min_column_width=330):
        for index, points_by_run in enumerate(charts):
            curve = next(points[0].curve for points in points_by_run.values() if points)
            with st.container(gap=None):
                st.markdown(f"**{escape_markdown(curve.label)}**")
                figure = plot_overlaid_curves(points_by_run)
                render_chart(figure, make_key(key, curve.id, index), aria_label=curve.label)


def render_first_layer_filters(compared_runs: Sequence[ComparedRun], key: str) -> None:
    """Render the trained filters of each run's first layer."""
    width = FULL_WIDTH if len(compared_runs) == 1 else COLUMN_WIDTH
    with st.grid(min(2, len(compared_runs)), min_column_width=330):
        for index, compared in enumerate(compared_runs):
            with st.container():
                st.markdown(f"**{escape_markdown(compared.name)}**")
                filter_grid = load_cached_artifacts(compared.run.directory).first_layer_filters
                if filter_grid is None:
                    st.caption("This method learns no filters.")
                else:
                    untitled_grid = replace(filter_grid, title="")
                    render_artifacts([untitled_grid], make_key(key, index), width=width)


def render_decision_graphs(compared_runs: Sequence[ComparedRun]) -> None:
    """Render each run's decision graph, with the center of each cluster in its color."""
    with st.grid(min(3, len(compared_runs)), min_column_width=280):
        for index, compared in enumerate(compared_runs):
            graph = compared.result.decision_graph
            center_indices = find_cluster_centers(graph, compared.result.cluster_labels)
            figure = plot_decision_graph(graph, center_indices, compared.sample_colors, height=300)
            with st.container(gap=None):
                st.markdown(f"**{escape_markdown(compared.name)}**")
                render_chart(
                    figure,
                    make_key("decision_graph", index),
                    aria_label=f"Decision graph of {compared.name}",
                )
    st.caption(
        "Each cluster's center has the cluster's color. "
        "The farther a center is from the gray samples, the stronger the evidence for its cluster."
    )


# The views that the `show` key of a lesson or study file selects.
VIEW_RENDERERS: dict[str, Callable[[Sequence[ComparedRun], str], None]] = {
    "maps": render_linked_embeddings,
    "curves": render_overlaid_curves,
    "filters": render_first_layer_filters,
}
