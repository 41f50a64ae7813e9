"""The blocks of a lesson step: Markdown, images, diagrams, live figures and prompts."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import streamlit as st

from clustering.lessons.assignments import Assignment
from clustering.lessons.exercises import Exercise
from clustering.lessons.references import load_figure_runs, validate_image
from clustering.lessons.schema import Block, Diagram, Figure, Prompt, Question
from clustering.methods.registry import get_method
from clustering.metrics.scores import score
from clustering.runs.run import Run
from clustering.studies.result_tables import build_result_tables
from clustering.studies.store import load_bundled_results
from clustering.ui.compare.panels import VIEW_RENDERERS, load_compared_runs
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.job_progress import render_curves
from clustering.ui.components.model_views import render_model_view
from clustering.ui.components.run_selector import load_cached_result
from clustering.ui.components.run_summary import render_scores
from clustering.ui.components.settings_form import render_settings_form
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.decision_graph.center_selection import render_center_controls
from clustering.ui.decision_graph.charts import render_graph_and_assignments
from clustering.ui.layout import display_errors
from clustering.ui.lessons.assignment import render_assignment
from clustering.ui.lessons.exercise import render_exercise
from clustering.ui.lessons.gamma_figure import render_gamma_figure
from clustering.ui.lessons.prompt import render_explanation, render_response_input
from clustering.ui.lessons.work import LessonWork
from clustering.ui.playground.component import render_embedded_demo
from clustering.ui.session import make_key
from clustering.ui.studies.tables import render_result_table


def render_block(work: LessonWork, block: Block, key: str) -> None:
    """Render one block. If it is invalid, show its error and let the other blocks render."""
    with display_errors():
        match block:
            case str():
                st.markdown(block, anchors=False)
            case Path():
                validate_image(block)
                st.image(block)
            case Diagram():
                st.html(build_diagram_html(block))
            case Exercise():
                render_exercise(work, _find_prompt(work, block), block, key)
            case Question():
                _render_question(work, block, key)
            case Assignment():
                render_assignment(work, block, key)
            case Figure():
                _render_figure(block, key)


def build_diagram_html(diagram: Diagram) -> str:
    """Return the diagram as an HTML table. In each row, boxes alternate with arrows.

    Streamlit's Mermaid support would load 2 MB of JavaScript, and shrink the text to fit.
    """
    rows = []
    for row in diagram.rows:
        cells = [
            _build_arrow_cell(text) if index % 2 else f"<td>{escape(text)}</td>"
            for index, text in enumerate(row)
        ]
        rows.append(f"<tr>{''.join(cells)}</tr>")
    return f'<div class="cl-diagram-frame"><table class="cl-diagram">{"".join(rows)}</table></div>'


def _build_arrow_cell(arrow: str) -> str:
    """Convert an arrow such as "->", "<-" or "<-label->" to a table cell."""
    if not arrow.startswith("<"):
        symbol = "⟶"
    elif arrow.endswith(">"):
        symbol = "⟷"
    else:
        symbol = "⟵"
    label = escape(arrow.strip("<-> "))
    return f'<td class="cl-arrow"><small>{label}</small><span>{symbol}</span></td>'


def _find_prompt(work: LessonWork, block: Exercise | Question) -> Prompt:
    return next(prompt for prompt in work.lesson.prompts if prompt.block is block)


def _render_question(work: LessonWork, question: Question, key: str) -> None:
    """Render a prediction or a written answer, the figure to try it on, and the explanation."""
    prompt = _find_prompt(work, question)
    heading = "Predict." if question.choices else "Explain."
    with st.container(border=True, key=make_key("question", key)):
        if question.figure is None and not question.instructions:
            render_response_input(work, prompt, heading, key)
            render_explanation(
                work, prompt, "See why" if question.choices else "A sample answer", key
            )
        else:
            render_response_input(work, prompt, f"1. {heading}", key)
            st.markdown(f"**2. Try.** {question.instructions}")
            if question.figure is not None:
                with st.container(key=make_key("question_figure", key)):  # See lesson.css.
                    render_block(work, question.figure, key)
            render_explanation(work, prompt, "3. See why", key)
        if work.read_response(prompt).is_final:
            st.button(
                "Start over",
                type="tertiary",
                icon=":material/undo:",
                key=make_key("clear", key),
                on_click=display_errors()(lambda: work.write_response(prompt, "")),
            )


def _render_figure(figure: Figure, key: str) -> None:
    runs = load_figure_runs(figure)
    match figure.figure_type:
        case "settings":
            _render_settings_preview(figure.name, figure.only, key)
        case "playground":
            render_embedded_demo(figure.name, figure.settings, figure.only, make_key("demo", key))
        case "study":
            _render_study_tables(figure.name, figure.only, key)
        case "maps" | "filters":
            compared_runs = load_compared_runs(runs, [run.config.method for run in runs])
            VIEW_RENDERERS[figure.figure_type](compared_runs, key)
        case "curves":
            render_curves(runs[0], only=figure.only)
        case "probe":
            render_model_view(runs[0], figure.name, _load_thumbnails(runs[0]))
        case "gamma":
            result = load_cached_result(runs[0].directory)
            render_gamma_figure(result, runs[0].config.settings | figure.settings, key)
        case "decision":
            _render_decision_graph(runs[0], _load_thumbnails(runs[0]), key)


def _load_thumbnails(run: Run) -> Thumbnails:
    return Thumbnails(load_cached_result(run.directory).dataset)


def _render_study_tables(study_name: str, table_titles: Sequence[str], key: str) -> None:
    """Render the bundled tables with `table_titles`, or all of them if it is empty."""
    results = load_bundled_results(study_name)
    if results is None:
        return
    for table in build_result_tables(results):
        if not table_titles or table.spec.title in table_titles:
            render_result_table(table, make_key("", key, table.index), show_run_views=False)


@st.fragment
def _render_settings_preview(method_name: str, setting_names: Sequence[str], key: str) -> None:
    method = get_method(method_name)
    settings_class = method.settings_class
    values = render_settings_form(settings_class(), key, column_count=3, only=setting_names)
    render_artifacts(method.build_previews(settings_class.from_preset(overrides=values)), key)


@st.fragment
def _render_decision_graph(run: Run, thumbnails: Thumbnails, key: str) -> None:
    controls_column, metrics_column = st.columns([3, 2], gap="large")
    with controls_column:
        result, selection = render_center_controls(run, load_cached_result(run.directory))
    with metrics_column:
        labels = result.dataset.labels
        scores = {} if labels is None else score(labels, selection.cluster_labels)
        render_scores(selection.n_clusters, {"acc": scores.get("acc")})
    render_graph_and_assignments(result, selection, thumbnails, height=320, key_parts=(key,))
