"""Widgets whose value is stored in a query parameter."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import streamlit as st

from clustering.ui.query_params import (
    MAX_INTEGER,
    make_choice_parser,
    make_integer_parser,
    read_query_param,
    write_query_param,
)
from clustering.ui.session import SessionVariable


class Tab(NamedTuple):
    """A tab: its value in the URL, its label on screen, and the function that fills it."""

    id: str
    label: str
    render: Callable[[], object]


def render_choice[T: str](
    name: str,
    widget: Callable[..., Any],
    label: str,
    options: Sequence[T],
    *,
    always_in_url: bool = False,
    **widget_options: Any,
) -> T:
    """Render a single-choice widget and return the selected option.

    Args:
        name: The query parameter, which is also the widget's key.
        widget: The widget function, such as `st.selectbox` or `st.segmented_control`.
        label: The widget's label.
        options: The ids to select from. The first is the default.
        always_in_url: Whether to write the parameter even when it has the default value.
        **widget_options: Passed to `widget`. Use `format_func` to give each id a label.
    """
    variable = SessionVariable[T](name)
    default = options[0]
    read_query_param(name, variable, make_choice_parser(name, options), default)
    if variable.get() not in options:
        variable.set(default)
    selection = widget(label, options, key=variable.key, persist_state="session", **widget_options)
    return write_query_param(name, selection, default=None if always_in_url else default)


def render_integer_input(
    name: str,
    label: str,
    *,
    minimum: int,
    maximum: int = MAX_INTEGER,
    default: int | None = None,
    variable: SessionVariable[int | None] | None = None,
    **widget_options: Any,
) -> int | None:
    """Render an integer input and return its value, or None if it is empty.

    Args:
        name: The query parameter.
        label: The widget's label.
        minimum: The smallest valid value.
        maximum: The largest valid value.
        default: The initial value, which is not written to the URL.
        variable: Holds the widget's value. By default its key is `name`.
        **widget_options: Passed to `st.number_input`.
    """
    variable = variable or SessionVariable(name)
    read_query_param(name, variable, make_integer_parser(name, minimum, maximum), default)
    value = st.number_input(
        label,
        min_value=minimum,
        max_value=maximum,
        value=default,
        key=variable.key,
        persist_state="session",
        **widget_options,
    )
    return write_query_param(name, value, default)


def render_tabs(tabs: Sequence[Tab], key: str) -> None:
    """Render tabs that are bound to the parameter `tab`. Only the open tab's content is built."""
    labels_by_id = {tab.id: tab.label for tab in tabs}
    labels = list(labels_by_id.values())
    parse_tab_id = make_choice_parser("tab", list(labels_by_id))
    default_tab = tabs[0]

    open_label = SessionVariable[str](key)  # `st.tabs` identifies a tab by its label.
    read_query_param(
        "tab", open_label, lambda text: labels_by_id[parse_tab_id(text)], default_tab.label
    )
    if open_label.get() not in labels:
        open_label.set(default_tab.label)

    containers = st.tabs(labels, key=open_label.key, on_change="rerun")
    for tab, container in zip(tabs, containers, strict=True):
        if container.open:
            write_query_param("tab", tab.id, default_tab.id)
            with container:
                tab.render()
