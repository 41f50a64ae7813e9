"""An assignment: the permitted controls, the runs to submit, and which conditions they meet."""

import re
from contextlib import suppress
from pathlib import PurePath
from string import ascii_uppercase
from typing import Any

import streamlit as st

from clustering.core.presets import PRESETS
from clustering.exceptions import CorruptRunError, InputError
from clustering.lessons.assignments import Assignment
from clustering.lessons.progress import LessonProgress
from clustering.methods.registry import METHODS, get_method
from clustering.metrics.names import LESSON_METRICS
from clustering.runs.naming import label_runs
from clustering.runs.run import Run
from clustering.ui.components.missing_dataset import render_dataset_requirement
from clustering.ui.components.settings_form import render_settings_form
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.lessons.runs import (
    load_cached_measures,
    render_measure_table,
    render_unfinished_runs,
    start_lesson_run,
)
from clustering.ui.lessons.work import LessonWork
from clustering.ui.session import SessionVariable, get_workspace, make_key

OPERAND_PATTERN = re.compile(r"(?P<run>[A-Z])\.(?P<measure>\w+)")

SELECTED_RUN_ID = SessionVariable[str | None]("assignment_run")


def render_assignment(work: LessonWork, assignment: Assignment, key: str) -> None:
    """Render the task, its controls, a row for each run to submit, and the conditions."""
    source = assignment.build_config().dataset_source
    with st.container(border=True):
        st.markdown(f"**Assignment.** {assignment.task}", anchors=False)
        st.markdown(
            f"The dataset is **{escape_markdown(PurePath(source).name)}**. "
            "Only what has a control below may be changed."
        )
        if not render_dataset_requirement(source, make_key("download", key)):
            return
        changes = _render_controls(assignment, key)
        permitted_runs = _list_permitted_runs(assignment)
        runs = {}
        for letter, name in zip(ascii_uppercase, assignment.run_names, strict=False):
            with st.container(horizontal=True, vertical_alignment="bottom"), display_errors():
                button_key = make_key("train", key, letter)
                if st.button(f"Train {letter}", type="primary", key=button_key):
                    run = start_lesson_run(assignment.build_config(changes))
                    _select_run(work, name, run.id)
                    st.rerun()
                runs[letter] = _render_run_selector(work, name, letter, permitted_runs, key)
        _render_results(assignment, runs, key)


def find_assignment_runs(work: LessonWork, assignment: Assignment) -> dict[str, Run]:
    """Return the selected runs that exist and keep to the assignment, by run name."""
    permitted_runs = _list_permitted_runs(assignment)
    run_ids = work.read_progress().assignment_run_ids
    return {
        name: permitted_runs[run_ids[name]]
        for name in assignment.run_names
        if run_ids.get(name) in permitted_runs
    }


def _list_permitted_runs(assignment: Assignment) -> dict[str, Run]:
    """Return the user's unedited runs that change only what they may, by ID."""
    runs = {}
    for run in get_workspace().list_user_runs():
        with suppress(CorruptRunError, InputError):
            if run.info.parent_id is None and not assignment.find_forbidden_changes(run.config):
                runs[run.id] = run
    return runs


def _render_controls(assignment: Assignment, key: str) -> dict[str, Any]:
    """Render a widget for each key that may be changed, and return the changes."""
    changes = _render_template_controls(assignment, key)
    template = assignment.base_template
    method_name = changes.get("method", template.method)
    settings_class = get_method(method_name).settings_class
    defaults = settings_class.from_preset(
        changes.get("preset", template.preset),
        template.settings if method_name == template.method else {},
    )
    names = [name for name in assignment.changeable_keys if name in settings_class.model_fields]
    can_change_all = "settings" in assignment.changeable_keys
    if not (names or can_change_all):
        return changes
    values = render_settings_form(
        defaults, make_key(key, method_name), column_count=3, only=() if can_change_all else names
    )
    return changes | {
        name: value for name, value in values.items() if value != getattr(defaults, name)
    }


def _render_template_controls(assignment: Assignment, key: str) -> dict[str, Any]:
    template = assignment.base_template
    menus: dict[str, tuple[str, list[str], str]] = {
        "method": ("Method", list(METHODS), template.method),
        "preset": ("Preset", list(PRESETS), template.preset),
    }
    number_inputs = {  # Each has a label, a minimum and an initial value.
        "clusters": ("Clusters K", 1, template.n_clusters),
        "limit": ("Sample limit", 2, template.max_samples),
        "seed": ("Seed", 0, template.seed),
    }
    changes: dict[str, Any] = {}
    with st.container(horizontal=True):
        for name in assignment.changeable_keys:
            options: dict[str, Any] = {"key": make_key(key, name), "persist_state": "session"}
            if name in menus:
                label, choices, choice = menus[name]
                changes[name] = st.selectbox(label, choices, choices.index(choice), **options)
            elif name in number_inputs:
                label, minimum, value = number_inputs[name]
                changes[name] = st.number_input(label, minimum, value=value, step=1, **options)
    return changes


def _select_run(work: LessonWork, run_name: str, run_id: str | None) -> None:
    def replace_run_id(progress: LessonProgress) -> LessonProgress:
        run_ids = progress.assignment_run_ids | {run_name: run_id}
        selected_ids = {name: value for name, value in run_ids.items() if value is not None}
        return progress.model_copy(update={"assignment_run_ids": selected_ids})

    work.update_progress(replace_run_id)


def _render_run_selector(
    work: LessonWork, run_name: str, letter: str, runs: dict[str, Run], key: str
) -> Run | None:
    labels = label_runs(list(runs.values()))
    # Streamlit keeps the displayed label of a selection, so new labels need a new widget.
    variable = SELECTED_RUN_ID.with_scope(key, letter, len(runs))
    run_id = work.read_progress().assignment_run_ids.get(run_name, "")
    variable.set(run_id if run_id in runs else None)
    st.selectbox(
        f"{letter}: {escape_markdown(run_name)}",
        list(runs),
        index=None,
        format_func=labels.__getitem__,
        key=variable.key,
        placeholder="Train a run, or select an earlier one",
        on_change=display_errors()(lambda: _select_run(work, run_name, variable.get())),
    )
    return runs.get(run_id)


def _render_results(assignment: Assignment, runs: dict[str, Run | None], key: str) -> None:
    selected_runs = {letter: run for letter, run in runs.items() if run is not None}
    if render_unfinished_runs(selected_runs, key):
        return
    measures_by_run = [load_cached_measures(run.directory) if run else {} for run in runs.values()]
    lines = []
    for condition, is_met in assignment.evaluate_conditions(measures_by_run).items():
        status = ":green[:material/check: Met:]" if is_met else ":orange[:material/close: Not met:]"
        lines.append(f"{status} {escape_markdown(_describe_condition(condition))}")

    with st.container(horizontal=True, gap="large"):
        if lines:
            st.markdown("  \n".join(["**Conditions**", *lines]), width="content")
        if selected_runs:
            operands = OPERAND_PATTERN.finditer(" ".join(assignment.conditions))
            measure_names = ["k", "acc", *(operand["measure"] for operand in operands)]
            render_measure_table(selected_runs, list(dict.fromkeys(measure_names)))


def _describe_condition(condition: str) -> str:
    """Convert "A.acc > 0.9" to "ACC of A > 0.9"."""

    def describe_operand(operand: re.Match[str]) -> str:
        return f"{LESSON_METRICS[operand['measure']].label} of {operand['run']}"

    return OPERAND_PATTERN.sub(describe_operand, condition)
