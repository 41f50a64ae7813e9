"""A study's result table with its plot, and the runs behind a selected cell."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import streamlit as st

from clustering.metrics.names import STUDY_METRICS
from clustering.runs.run import Run
from clustering.studies.conclusions import describe_conclusion
from clustering.studies.figures import plot_scores, plot_sweep_heatmap
from clustering.studies.reruns import build_rerun_table, find_trial_runs
from clustering.studies.result_tables import PUBLISHED_SUFFIX, ResultTable
from clustering.studies.schema import MAX_SWEPT_SETTINGS, Trial
from clustering.ui.compare.panels import VIEW_RENDERERS, load_compared_runs
from clustering.ui.components.chart import ChartEvent, render_chart
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.query_params import make_choice_parser, read_query_param, write_query_param
from clustering.ui.session import SessionVariable, get_workspace, make_key
from clustering.ui.studies.cell_runs import render_cell_runs

RERUN_SUFFIX = ", your reruns"  # Appended to a dataset's name in the header.

# The on-screen name of each value of a table's `show` key.
VIEW_LABELS = {"maps": "embeddings", "curves": "curves", "filters": "filters"}

SELECTED_CELL = SessionVariable[str | None]("selected_cell")  # As "ROW-DATASET", both from 0.
IS_TABLE_CLICKED = SessionVariable[bool]("is_table_clicked")  # Or else the plot.
DATAFRAME_STATE = SessionVariable[Any]("dataframe")


def render_result_table(table: ResultTable, key: str, *, show_run_views: bool) -> None:
    """Render the conclusion, plot and table of one selectable score, and the clicked cell's runs.

    Args:
        table: The results to display.
        key: Unique on the page. It is appended to the query parameters `score` and `cell`.
        show_run_views: Whether to offer the embeddings, curves and filters of the rows' runs.
    """
    spec = table.spec
    study = table.results.study
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.subheader(escape_markdown(spec.title), anchor=False, width="content")
        if table.origin:
            color: Literal["violet", "blue"] = "violet" if spec.has_additions else "blue"
            st.badge(escape_markdown(table.origin), color=color)
        score = table.scores[0]
        if len(table.scores) > 1:
            score = render_choice(
                f"score{key}",
                st.segmented_control,
                "Score",
                table.scores,
                required=True,
                format_func=lambda name: STUDY_METRICS[name].label,
                label_visibility="collapsed",
            )

    st.markdown(escape_markdown(describe_conclusion(table, score)))
    render_score_plot(table, score, key)
    trial_runs = find_trial_runs(table, get_workspace().list_user_runs(), load_dataset)
    render_selected_cell(table, score, trial_runs, key, is_below_table=False)
    render_score_table(table, score, trial_runs, key)
    render_selected_cell(table, score, trial_runs, key, is_below_table=True)
    if show_run_views and get_workspace().permissions.can_run_studies:
        _render_run_views(table, trial_runs, make_key(study.id, key))


def render_score_plot(
    table: ResultTable, score: str, key: str, datasets: Sequence[str] = ()
) -> None:
    """Plot the scores on `datasets`, by default all. A click selects a cell."""
    spec = table.spec
    study_id = table.results.study.id
    label = STUDY_METRICS[score].label

    def select_cell(row_index: int, dataset_index: int) -> None:
        SELECTED_CELL.with_scope(study_id, key).set(f"{row_index}-{dataset_index}")
        IS_TABLE_CLICKED.with_scope(study_id, key).clear()

    def select_point(event: ChartEvent) -> None:
        if event.clicked_index is not None:
            select_cell(*divmod(event.clicked_index, len(spec.datasets)))

    def select_heatmap_cell(dataset: str, event: ChartEvent) -> None:
        if event.cell is not None:
            _, column_values = spec.sweep.values()
            row_index = event.cell[0] * len(column_values) + event.cell[1]
            select_cell(row_index, spec.datasets.index(dataset))

    if not any(result.scores for result in table.trial_results):
        return
    if len(spec.sweep) < MAX_SWEPT_SETTINGS or not table.has_one_feature_space(score):
        render_chart(
            plot_scores(table, score, datasets),
            make_key("scores", study_id, key),
            aria_label=f"{label} of each row and seed",
            on_event=select_point,
        )
        return
    datasets = datasets or spec.datasets
    for dataset, column in zip(datasets, st.columns(len(datasets)), strict=True):
        with column:
            render_chart(
                plot_sweep_heatmap(table, score, dataset),
                make_key("heatmap", study_id, key, spec.datasets.index(dataset)),
                escape_markdown(f"Mean {label} on {dataset}; a stronger blue is higher."),
                on_event=partial(select_heatmap_cell, dataset),
            )


def render_selected_cell(
    table: ResultTable,
    score: str,
    trial_runs: Mapping[Trial, Run],
    key: str,
    *,
    is_below_table: bool,
) -> None:
    """Render the selected cell's runs, if it was clicked in the element just above.

    Call this below the plot and below the table, so that the clicked element does not move.
    """
    study = table.results.study
    cells_by_id = {
        f"{row_index}-{dataset_index}": cell
        for row_index, row in enumerate(table.build_grid(score))
        for dataset_index, cell in enumerate(row)
    }
    param_name = f"cell{key}"
    selected_cell = SELECTED_CELL.with_scope(study.id, key)
    read_query_param(param_name, selected_cell, make_choice_parser("cell", [*cells_by_id]), None)
    cell = cells_by_id.get(write_query_param(param_name, selected_cell.get()) or "")
    if IS_TABLE_CLICKED.with_scope(study.id, key).get(False) != is_below_table:
        cell = None
    # The container always exists, so that the elements after it keep their state.
    with st.container(border=cell is not None), display_errors():
        if cell is not None:
            render_cell_runs(cell, study, trial_runs, key)


def render_score_table(
    table: ResultTable, score: str, trial_runs: Mapping[Trial, Run], key: str
) -> None:
    """Render the cells as text, with the table's notes. A click selects a cell."""
    datasets = table.spec.datasets
    selected_cell = SELECTED_CELL.with_scope(table.results.study.id, key)
    dataframe_state = DATAFRAME_STATE.with_scope(table.results.study.id, key)

    def store_selection() -> None:
        IS_TABLE_CLICKED.with_scope(table.results.study.id, key).set(True)
        selected_cell.set(None)
        for row_index, title in dataframe_state.get_required()["selection"]["cells"]:
            # The first column holds the variant names. It selects the first dataset.
            dataset = title.removesuffix(PUBLISHED_SUFFIX).removesuffix(RERUN_SUFFIX)
            selected_cell.set(
                f"{row_index}-{datasets.index(dataset) if dataset in datasets else 0}"
            )

    st.dataframe(
        _build_columns(table, build_rerun_table(table, trial_runs), score),
        height="content",
        key=dataframe_state.key,
        on_select=store_selection,
        selection_mode="single-cell",
    )
    notes = escape_markdown(" ".join([*table.notes, table.hardware_note]))
    st.caption(f"{notes} **Click** a point or a cell to rerun its seeds and compare them.")


def _build_columns(
    table: ResultTable, rerun_table: ResultTable, score: str
) -> dict[str, list[str]]:
    """Return the cells' text by column title. A dataset's reruns follow it, if there are any."""
    rerun_grid = rerun_table.build_grid(score)
    columns = {}
    for title, *texts in zip(*table.format_rows(score), strict=True):
        columns[title] = texts
        if title in table.spec.datasets:
            rerun_texts = [str(row[table.spec.datasets.index(title)]) for row in rerun_grid]
            if any(rerun_texts):
                columns[title + RERUN_SUFFIX] = rerun_texts
    return columns


def _render_run_views(table: ResultTable, trial_runs: Mapping[Trial, Run], key: str) -> None:
    """Compare the first run of each row.

    A view is built only while its expander is open, because a page holds few WebGL charts.
    """
    spec = table.spec
    runs_by_variant = {}
    for variant in spec.rows:
        run = trial_runs.get(Trial(table.index, variant.name, spec.datasets[0], seed=0, fold=0))
        if run is not None and run.read_status().is_done:
            runs_by_variant[variant.name] = run

    for view in spec.views:
        label = VIEW_LABELS[view]
        if not runs_by_variant:
            st.caption(f":material/info: Run this study to also see the {label} of each row.")
            continue
        expander = st.expander(
            f"The {label} of each row", key=make_key("expander", view, key), on_change="rerun"
        )
        if expander.open:
            with expander, display_errors():
                runs = list(runs_by_variant.values())
                compared_runs = load_compared_runs(runs, names=list(runs_by_variant))
                VIEW_RENDERERS[view](compared_runs, make_key("view", view, key))
