"""A form that is generated from the fields of a `Settings` class."""

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clustering.core.settings import SettingInfo, Settings
from clustering.exceptions import InputError
from clustering.ui.query_params import parse_local_path, read_query_param, write_query_param
from clustering.ui.session import SessionVariable, get_workspace, make_key

MIN_LINEAR_STEP_COUNT = 50
MIN_LOG_SCALE_RATIO = 100  # A slider is logarithmic if maximum / minimum is at least this.
LOG_SCALE_MANTISSAS = (1, 1.5, 2, 3, 4, 5, 7)
STOP_DECIMALS = 10  # Rounding to these removes floating-point error.
SECONDARY_GROUP = "More settings"  # For the ungrouped settings that are not in `primary_fields`.

SETTING_VALUE = SessionVariable[Any]("setting")


def render_settings_form(
    defaults: Settings,
    key: str,
    *,
    column_count: int,
    on_change: Callable[[], None] | None = None,
    maxima: Mapping[str, int] | None = None,
    render_extra: Callable[[str], None] | None = None,
    only: Collection[str] = (),
    hidden: Collection[str] = (),
) -> dict[str, Any]:
    """Render one widget for each setting, bound to the query parameter of the same name.

    Args:
        defaults: The initial values. Only values that differ from these are written to the URL.
            If they change, as with another preset, the values that the user changed are kept.
        key: Identifies the form in the session.
        column_count: The number of widgets in a row.
        on_change: Called when the user changes any value.
        maxima: Replaces the maxima of some sliders, by setting name.
        render_extra: Called with each setting's name, to add content below its widget.
        only: If not empty, the settings to show. They are then shown without groups.
        hidden: The settings to omit.

    Returns:
        The value of each visible setting, by name.
    """
    groups = _group_settings(defaults, maxima or {}, only, hidden)
    # Read every value first, because one such as a variant can determine any of the others.
    values = {
        setting.name: _read_value(setting, defaults, SETTING_VALUE.with_scope(key, setting.name))
        for settings in groups.values()
        for setting in settings
    }
    fixed_values = defaults.model_copy(update=values).get_fixed_values()
    for group, settings in groups.items():
        with st.expander(group, key=make_key("group", key, group)) if group else nullcontext():
            cells = _create_cells(len(settings), column_count)
        for setting, cell in zip(settings, cells, strict=False):
            variable = SETTING_VALUE.with_scope(key, setting.name)
            with cell, st.container(gap=None):
                values[setting.name] = _render_setting(
                    setting, defaults, fixed_values, variable, on_change
                )
                if render_extra is not None:
                    render_extra(setting.name)
    return values


def reset_settings_form(defaults: Settings, key: str) -> None:
    """Set each widget of the form to its default. Call this before the form is rendered."""
    for name, value in defaults:
        SETTING_VALUE.with_scope(key, name).set(value)


def _group_settings(
    defaults: Settings, maxima: Mapping[str, int], only: Collection[str], hidden: Collection[str]
) -> dict[str, list[SettingInfo]]:
    """Return the visible settings by group title, with `maxima` applied. The primary are first."""
    can_read_paths = get_workspace().permissions.can_read_paths
    settings = defaults.describe_fields()
    primary_names = () if only else defaults.primary_fields
    groups: dict[str, list[SettingInfo]] = {"": [], SECONDARY_GROUP: []}
    for name in dict.fromkeys([*primary_names, *settings]):
        setting = settings[name]
        if name in hidden or (only and name not in only):
            continue
        if setting.is_path and not can_read_paths:
            continue
        if name in maxima:
            setting = replace(setting, maximum=max(1, maxima[name]))
        if only or name in primary_names:
            group = ""
        else:
            group = setting.group or (SECONDARY_GROUP if primary_names else "")
        groups.setdefault(group, []).append(setting)
    return {group: members for group, members in groups.items() if members}


def _create_cells(min_cell_count: int, column_count: int) -> list[DeltaGenerator]:
    """Create full rows of columns, and return their cells in row-major order."""
    row_count = math.ceil(min_cell_count / column_count)
    return [cell for _ in range(row_count) for cell in st.columns(column_count, gap="medium")]


def _render_setting(
    setting: SettingInfo,
    defaults: Settings,
    fixed_values: Mapping[str, Any],
    variable: SessionVariable[Any],
    on_change: Callable[[], None] | None,
) -> Any:
    """Render a setting's widget, write its value to the URL, and return that value."""
    default = getattr(defaults, setting.name)
    if setting.name in fixed_values:
        # A separate variable preserves the user's value for when the setting is enabled again.
        write_query_param(setting.name, None)
        fixed_value = fixed_values[setting.name]
        fixed_variable = variable.with_scope("fixed", fixed_value)
        return _render_widget(setting, fixed_value, fixed_variable, disabled=True)
    value = _render_widget(setting, default, variable, on_change=on_change)
    return write_query_param(setting.name, value, default)


def _read_value(setting: SettingInfo, defaults: Settings, variable: SessionVariable[Any]) -> Any:
    """Update `variable` from the URL and the defaults, and return what its widget will show."""
    default = getattr(defaults, setting.name)
    _follow_default(variable, default)
    read_query_param(setting.name, variable, partial(_parse_value, setting, defaults), default)
    return variable.get(default)


def _follow_default(variable: SessionVariable[Any], default: Any) -> None:
    """If the default has changed since the last rerun, replace a value that was the old default."""
    default_variable = variable.with_scope("default")
    old_default = default_variable.get(default)
    if old_default != default and variable.get(old_default) == old_default:
        variable.set(default)
    default_variable.set(default)


def _parse_value(setting: SettingInfo, defaults: Settings, text: str) -> Any:
    """Validate a query parameter. `setting.maximum` may be lower than the class's maximum."""
    parsed_settings = defaults.from_preset(overrides={setting.name: parse_local_path(text)})
    value = getattr(parsed_settings, setting.name)
    if setting.maximum is not None and value > setting.maximum:
        raise InputError(f"{setting.name} must be {setting.allowed_values} here, got {text!r}.")
    return value


def _render_widget(
    setting: SettingInfo, default: Any, variable: SessionVariable[Any], **options: Any
) -> Any:
    """Render the type of widget that suits `setting`. `options` are passed to the widget."""
    options |= {"key": variable.key, "help": setting.description, "persist_state": "session"}
    label = setting.label
    minimum = setting.minimum
    maximum = setting.maximum
    if setting.choices:
        return st.selectbox(label, setting.choices, index=setting.choices.index(default), **options)
    if setting.is_path:
        return st.text_input(label, value=default, **options)
    if setting.value_type == "boolean":
        return st.toggle(label, value=default, **options)

    if _has_listed_stops(setting):
        stops = list_slider_stops(setting, default, variable.get(default))
        return st.select_slider(
            label, stops, value=default, format_func=setting.format_value, **options
        )
    if setting.value_type == "integer":
        return st.slider(label, min_value=minimum, max_value=maximum, value=default, **options)
    return st.slider(
        label,
        min_value=float(minimum),
        max_value=float(maximum),
        value=float(default),
        step=10.0 ** _compute_step_exponent(setting),
        format="%g",
        **options,
    )


def list_slider_stops(setting: SettingInfo, default: Any, value: Any) -> list[float]:
    """Return the values that the setting's slider can take, or none if it has another widget."""
    if setting.choices or setting.is_path or setting.value_type == "boolean":
        return []
    minimum = setting.minimum
    maximum = setting.maximum
    if _has_listed_stops(setting):
        if setting.zero_label:
            steps = _list_linear_steps(setting)
        else:
            steps = _list_log_scale_steps(minimum, maximum)
        # The default and a value from the URL may lie between the regular steps.
        return sorted({*steps, default, value})
    if setting.value_type == "integer":
        return list(range(minimum, maximum + 1))
    step = 10.0 ** _compute_step_exponent(setting)
    step_count = math.floor(round((maximum - minimum) / step, STOP_DECIMALS))
    return [round(minimum + index * step, STOP_DECIMALS) for index in range(step_count + 1)]


def _has_listed_stops(setting: SettingInfo) -> bool:
    """Return whether the slider labels one value, or is logarithmic. `st.slider` can do neither."""
    if setting.zero_label:
        return True
    is_positive_float = setting.value_type != "integer" and setting.minimum > 0
    return is_positive_float and setting.maximum / setting.minimum >= MIN_LOG_SCALE_RATIO


def _compute_step_exponent(setting: SettingInfo) -> int:
    """Return the exponent of the largest power of ten that gives a linear slider enough steps."""
    return math.floor(math.log10((setting.maximum - setting.minimum) / MIN_LINEAR_STEP_COUNT))


def _list_linear_steps(setting: SettingInfo) -> list[float]:
    exponent = _compute_step_exponent(setting)
    if setting.value_type == "integer":
        return list(range(setting.minimum, setting.maximum + 1, 10 ** max(0, exponent)))
    step = 10.0**exponent
    indices = range(round(setting.minimum / step), round(setting.maximum / step) + 1)
    return [round(index * step, -exponent) for index in indices]


def _list_log_scale_steps(minimum: float, maximum: float) -> list[float]:
    exponents = range(math.floor(math.log10(minimum)), math.ceil(math.log10(maximum)) + 1)
    # Parsing gives the nearest float to each decimal; multiplication would not.
    steps = [
        float(f"{mantissa}e{exponent}")
        for exponent in exponents
        for mantissa in LOG_SCALE_MANTISSAS
    ]
    return [step for step in steps if minimum <= step <= maximum]
