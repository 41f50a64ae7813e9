"""Forms that start a study: a predefined one, or a sweep over the settings of a run."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from clustering.core.formatting import format_duration
from clustering.core.presets import PRESETS
from clustering.core.settings import SettingInfo
from clustering.datasets.catalog import CATALOG, parse_source
from clustering.datasets.loading import needs_download
from clustering.methods.registry import get_method
from clustering.runs.naming import label_runs
from clustering.runs.run import Run
from clustering.studies.backends import count_usable_cores
from clustering.studies.planning import plan_study
from clustering.studies.runner import start_study_process
from clustering.studies.schema import MAX_SWEPT_SETTINGS, Study, build_sweep_study
from clustering.studies.store import StudyJob
from clustering.ui.components.action_buttons import render_action_button
from clustering.ui.components.dataset_selector import load_dataset
from clustering.ui.components.missing_dataset import render_dataset_requirement
from clustering.ui.components.run_selector import get_selected_run
from clustering.ui.components.url_widgets import render_choice, render_integer_input
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, render_page_link
from clustering.ui.query_params import make_choice_parser, read_query_param, write_query_param
from clustering.ui.session import SessionVariable, get_workspace, make_key

MAX_SEED_COUNT = 20
DEFAULT_SWEEP_SEED_COUNT = 3

FORM_VALUE = SessionVariable[Any]("study_form")


def render_study_form(study: Study) -> Study:
    """Render the options of a predefined study, and return the study with them applied."""
    installed_names = [name for name, dataset_info in CATALOG.items() if dataset_info.is_available]
    with st.container(horizontal=True):
        datasets = _render_multiselect(
            "datasets", "Datasets", installed_names, study.name, placeholder="Study default"
        )
        seed_count = _render_seed_count_input(study.seed_count, study.name)
        max_samples = render_integer_input(
            "limit",
            "Sample limit",
            minimum=2,
            variable=FORM_VALUE.with_scope(study.name, "limit"),
            placeholder="Study default",
            width=200,
        )
        preset = FORM_VALUE.with_scope(study.name, "preset")
        read_query_param("preset", preset, make_choice_parser("preset", PRESETS), study.preset)
        preset.setdefault(study.preset)
        st.selectbox("Preset", PRESETS, key=preset.key, persist_state="session", width=150)
    return study.with_overrides(
        datasets=datasets,
        seed_count=seed_count,
        preset=write_query_param("preset", preset.get_required(), default=study.preset),
        max_samples=max_samples,
    )


def render_sweep_form() -> Study | None:
    """Render the form of a settings sweep. Return its study, or None while it is incomplete."""
    base_run = _render_base_run_selector()
    if base_run is None:
        st.info("A sweep starts from a finished run, and varies one or two of its settings.")
        render_page_link(Page.TRAIN, "Train a run")
        return None
    config = base_run.config

    settings = get_method(config.method).settings_class.describe_fields()
    with st.container(horizontal=True):
        swept_names = _render_multiselect(
            "sweep",
            "Settings to sweep",
            [name for name, setting in settings.items() if not setting.is_path],
            config.method,
            format_func=lambda name: settings[name].label,
            max_selections=MAX_SWEPT_SETTINGS,
        )
        seed_count = _render_seed_count_input(DEFAULT_SWEEP_SEED_COUNT, "sweep")
    for name in settings.keys() - swept_names:
        write_query_param(name, None)
    if not swept_names:
        return None
    raw_values = {name: _render_values_input(settings[name], base_run) for name in swept_names}
    return build_sweep_study(config, raw_values, seed_count)


def _render_base_run_selector() -> Run | None:
    """The selection is kept by run id, so that the runs that a sweep adds do not change it."""
    finished_runs = get_workspace().list_finished_runs().values()
    runs = [run for run in finished_runs if not run.info.imported_at]
    if not runs:
        return None
    runs.sort(key=lambda run: run.info.study_name is not None)
    runs_by_id = {run.id: run for run in [get_selected_run(runs) or runs[0], *runs]}
    run_id = render_choice(
        "base",
        st.selectbox,
        "Base run",
        list(runs_by_id),
        always_in_url=True,
        format_func=label_runs(runs).__getitem__,
    )
    return runs_by_id[run_id]


def _render_values_input(setting: SettingInfo, base_run: Run) -> list[str]:
    current_value = base_run.config.settings.get(setting.name, setting.default)
    suggestion = ", ".join(map(str, suggest_sweep_values(setting, current_value)))
    variable = FORM_VALUE.with_scope(base_run.id, setting.name)
    read_query_param(setting.name, variable, str, suggestion)
    variable.setdefault(suggestion)
    text = st.text_input(
        f"Values of {setting.label}",
        key=variable.key,
        persist_state="session",
        help=f"Comma-separated. Each must be {setting.allowed_values}.",
    )
    return re.findall(r"[^,;\s]+", write_query_param(setting.name, text, default=suggestion))


def _render_multiselect(
    name: str,
    label: str,
    options: list[str],
    scope: str,
    max_selections: int | None = None,
    **widget_options: Any,
) -> list[str]:
    """Render a multiselect that is bound to the comma-separated query parameter `name`."""
    parse_option = make_choice_parser(name, options)

    def parse_options(text: str) -> list[str]:
        return list(dict.fromkeys(map(parse_option, text.split(","))))[:max_selections]

    variable = FORM_VALUE.with_scope(scope, name)
    read_query_param(name, variable, parse_options, [])
    selection = st.multiselect(
        label,
        options,
        key=variable.key,
        persist_state="session",
        max_selections=max_selections,
        **widget_options,
    )
    write_query_param(name, ",".join(selection))
    return selection


def suggest_sweep_values(setting: SettingInfo, current_value: Any) -> list[Any]:
    """Return distinct values to sweep. `current_value` is first, so it is the reference row."""
    alternatives: list[Any]
    if setting.choices:
        alternatives = list(setting.choices)
    elif setting.value_type == "boolean":
        alternatives = [False, True]
    else:
        if current_value == 0:
            alternatives = [setting.maximum / 4]
        else:
            alternatives = [current_value / 2, current_value * 2]
        alternatives = [min(max(value, setting.minimum), setting.maximum) for value in alternatives]
        if setting.value_type == "integer":
            alternatives = [round(value) for value in alternatives]
    return list(dict.fromkeys([current_value, *alternatives]))


def render_start_button(study: Study, on_start: Callable[[StudyJob], None]) -> None:
    """Render the start button, a time estimate, and how to get each missing dataset."""
    plan = plan_study(study, load_dataset)
    with st.container(horizontal=True, vertical_alignment="center"):
        render_action_button(
            "Run this study",
            partial(start_study_process, study),
            key=make_key("start_study", study.name),
            on_success=on_start,
            type="primary",
            icon=":material/play_arrow:",
            disabled=plan.run_count == 0,
        )
        if plan.run_count:
            core_count = count_usable_cores()
            duration = format_duration(plan.estimate_duration(core_count))
            st.caption(
                f"{plan.run_count:,} runs: {duration} on {core_count} CPU cores. "
                "Runs that are already stored are reused."
            )

    reasons = {parse_source(trial.dataset)[0]: text for trial, text in plan.failed_trials.items()}
    for source, reason in reasons.items():
        if needs_download(source):
            st.markdown(f"**{source}** is not installed, so its runs are skipped.")
            render_dataset_requirement(source, make_key("download_for_study", source))
        else:
            st.warning(escape_markdown(reason))


def _render_seed_count_input(default: int, study_name: str) -> int:
    seed_count = render_integer_input(
        "seeds",
        "Seeds",
        minimum=1,
        maximum=max(MAX_SEED_COUNT, default),
        default=default,
        variable=FORM_VALUE.with_scope(study_name, "seeds"),
        width=130,
    )
    return seed_count or default
