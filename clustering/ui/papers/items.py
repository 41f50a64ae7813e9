"""One figure or table of a paper, redrawn from our results, beside the verdicts on its claims."""

from collections.abc import Callable, Sequence

import streamlit as st

from clustering.metrics.names import STUDY_METRICS
from clustering.papers.evidence import Evidence, get_bundled_table
from clustering.papers.schema import Claim, Experiment, Item, Paper
from clustering.runs.config import RunConfig
from clustering.runs.examples import load_example_configs
from clustering.studies.conclusions import describe_conclusion
from clustering.studies.figures import plot_embeddings, plot_filters, plot_score_curves
from clustering.studies.reruns import find_trial_runs
from clustering.studies.result_tables import ADDITIONS_LABELS, ResultTable
from clustering.studies.trial_arrays import load_cell_arrays
from clustering.ui.components.chart import render_chart
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, render_page_link
from clustering.ui.papers.claims import describe_protocol, render_verdicts
from clustering.ui.papers.example_outputs import render_example_output
from clustering.ui.papers.reruns import render_rerun_controls
from clustering.ui.papers.text import render_small_text
from clustering.ui.query_params import build_train_query, clear_query_params, write_query_param
from clustering.ui.session import get_workspace, make_key
from clustering.ui.studies.tables import (
    render_score_plot,
    render_score_table,
    render_selected_cell,
)

FIGURE_AND_VERDICT_WIDTHS = [3, 2]


def render_items(paper: Paper, evidence: Evidence) -> None:
    """Render the menu of a paper's figures and tables, and the selected one."""
    items_by_id = {item.id: item for item in paper.items}
    header = st.container(horizontal=True, vertical_alignment="center", gap="medium")
    item_id = render_choice(
        "item",
        header.pills,
        "Figure or table",
        list(items_by_id),
        required=True,
        format_func=lambda item_id: items_by_id[item_id].name,
        label_visibility="collapsed",
        on_change=lambda: clear_query_params(keep=["paper", "source"]),
    )
    item = items_by_id[item_id]
    header.markdown(f"**{escape_markdown(item.title)}**", width="content")
    claims = [claim for claim in paper.claims if claim.item == item.name]
    if item.output is None:
        _render_experiments(paper, item, claims, evidence)
    else:
        st.markdown(escape_markdown(item.description))
        render_verdicts(paper, claims, evidence, has_additions=False)
        render_example_output(paper.method, item.output, make_key("item", paper.method, item.id))
        if item.output.type != "preview":
            _render_train_link(paper.method)
    st.caption(escape_markdown(paper.omissions))


def _render_train_link(method_name: str) -> None:
    example = load_example_configs()[method_name]
    config = RunConfig.create(
        method_name, example.dataset_source, preset="paper", max_samples=example.max_samples
    )
    render_page_link(Page.TRAIN, "Rerun it as published", build_train_query(config))


def _render_experiments(paper: Paper, item: Item, claims: list[Claim], evidence: Evidence) -> None:
    experiments_by_label = {_label_experiment(entry): entry for entry in item.experiments}
    if claims:
        figure_column, verdict_column = st.columns(FIGURE_AND_VERDICT_WIDTHS, gap="medium")
    else:
        figure_column, verdict_column = st.container(), st.container()

    with figure_column:
        with st.container(horizontal=True):
            label = _render_switch("experiment", "Experiment", list(experiments_by_label))
            experiment = experiments_by_label[label]
            table = evidence.get_table(experiment)
            datasets = experiment.datasets or table.spec.datasets
            if item.plot != "scores":
                datasets = [_render_switch("data", "Dataset", datasets)]
            scores = (item.scores or table.scores) if item.plot in ("scores", "curves") else []
            score = _render_switch(
                "score", "Score", scores or table.scores[:1], lambda name: STUDY_METRICS[name].label
            )
        has_results = any(result.scores for result in table.trial_results)
        if has_results and evidence.prefers_local and not evidence.find_local_table(experiment):
            st.info("You have not rerun this experiment, so these are the bundled results.")
        if has_results:
            _render_plot(item, experiment, table, evidence, datasets=datasets, score=score)
        else:
            requirement = escape_markdown(experiment.requirement or "training")
            st.info(f"This experiment needs {requirement}, so no results are bundled.")
        if item.plot != "curves" or _has_curves(table):
            render_small_text(item.description)
    with verdict_column:
        render_verdicts(paper, claims, evidence, has_additions=bool(table.spec.has_additions))
        if not claims or not _has_verdicts(claims, table):
            _render_conclusion(item, table, score)

    trial_runs = find_trial_runs(table, get_workspace().list_user_runs(), load_dataset)
    render_selected_cell(table, score, trial_runs, key="", is_below_table=False)
    protocol = describe_protocol(table, paper.method)
    render_small_text(protocol, heading=f"Protocol, {_get_terms(table)}.")
    render_rerun_controls(experiment, evidence)
    if has_results:
        with st.expander("The numbers"):
            render_score_table(table, score, trial_runs, key="")
            render_selected_cell(table, score, trial_runs, key="", is_below_table=True)


def _has_curves(table: ResultTable) -> bool:
    return any(result.curves for result in table.trial_results)


def _has_verdicts(claims: list[Claim], table: ResultTable) -> bool:
    return not table.spec.has_additions or any(claim.with_additions for claim in claims)


def _render_conclusion(item: Item, table: ResultTable, score: str) -> None:
    if item.plot == "scores":
        st.markdown(escape_markdown(describe_conclusion(table, score)))


def _get_terms(table: ResultTable) -> str:
    return ADDITIONS_LABELS[bool(table.spec.has_additions)]


def _label_experiment(experiment: Experiment) -> str:
    return experiment.label or _get_terms(get_bundled_table(experiment)).capitalize()


def _render_switch(
    name: str, label: str, options: Sequence[str], format_option: Callable[[str], str] = str
) -> str:
    """Return the selected option. The control is rendered only if there are several."""
    if len(options) == 1:
        write_query_param(name, None)
        return options[0]
    return render_choice(
        name,
        st.segmented_control,
        label,
        options,
        required=True,
        format_func=lambda option: escape_markdown(format_option(option)),
        label_visibility="collapsed",
    )


def _render_plot(
    item: Item,
    experiment: Experiment,
    table: ResultTable,
    evidence: Evidence,
    *,
    datasets: list[str],
    score: str,
) -> None:
    dataset = datasets[0]
    if item.plot == "curves" and _has_curves(table):
        figure = plot_score_curves(table, score, dataset)
    elif item.plot in ("scores", "curves"):
        render_score_plot(table, score, key="", datasets=datasets)
        return
    else:
        variants = experiment.variants or [row.name for row in table.spec.rows]
        cells = [(table, variant) for variant in variants]
        if experiment.baseline is not None:
            baseline_table = evidence.get_table(experiment.baseline)
            cells.insert(0, (baseline_table, baseline_table.reference))
        array_name = "embedding" if item.plot == "embeddings" else "filters"
        arrays_by_variant = {
            variant: arrays
            for cell_table, variant in cells
            if array_name in (arrays := load_cell_arrays(cell_table, variant, dataset))
        }
        if not arrays_by_variant:
            st.info("The runs of seed 0 are unfinished or were deleted. Rerun this experiment.")
            return
        plot = plot_embeddings if item.plot == "embeddings" else plot_filters
        figure = plot(arrays_by_variant)
    render_chart(figure, make_key("item_plot", item.plot), aria_label=item.title)
