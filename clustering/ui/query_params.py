"""Keep a page's state in its URL, so that a link restores the page.

Streamlit can bind a widget to a query parameter, but it discards an invalid value silently. Here
an invalid value produces a warning. Each parameter is read only once, when the page is opened
or restored by Back or Forward, because the browser may later send a URL that is older than the last
widget change.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from clustering.core.settings import validate_integer
from clustering.exceptions import InputError, make_unknown_name_error
from clustering.runs.config import RunConfig
from clustering.ui.session import SessionVariable

PRESENT_PARAM = "present"  # Valid on every page; see ui/presentation.py.

MAX_INTEGER = 2**32 - 1
MAX_INTEGER_DIGITS = 19  # Longer text is rejected without being converted.

# Limits on how much of a URL's text a warning repeats.
MAX_QUOTED_NAME_LENGTH = 40
MAX_QUOTED_VALUE_LENGTH = 30
MAX_ERROR_LENGTH = 400


@dataclass
class QueryState:
    """The query that the current page was opened with.

    Attributes:
        page_id: Identifies the page.
        initial_params: The values of each parameter when the page was opened.
        is_restored: Whether Back or Forward restored the URL within the page.
        consumed_names: The parameters that have been read or rejected.
        inherited_keys: The variables that `inherit_widget_value` has assigned.
        warnings: One message for each rejected parameter.
    """

    page_id: str
    initial_params: dict[str, list[str]]
    is_restored: bool = False
    consumed_names: set[str] = field(default_factory=set)
    inherited_keys: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


QUERY_STATE = SessionVariable[QueryState]("query_state")


def capture_query_state(page_id: str) -> QueryState:
    """Record the query if the page was just opened or restored, and return the recorded state."""
    state = QUERY_STATE.get()
    is_same_page = state is not None and state.page_id == page_id
    # Streamlit has no public API for this flag. tests/e2e/test_url_state.py checks it.
    is_restored = is_same_page and getattr(get_script_run_ctx(), "is_history_navigation", False)
    if state is None or not is_same_page or is_restored:
        params = {name: st.query_params.get_all(name) for name in st.query_params}
        state = QueryState(page_id, params, is_restored)
        QUERY_STATE.set(state)
    return state


def inherit_widget_value[T](variable: SessionVariable[T]) -> None:
    """Give a widget the value that it had on the previous page. Call this before rendering it.

    Streamlit persists a widget's value separately for each page, unless the script assigns it.
    """
    inherited_keys = QUERY_STATE.get_required().inherited_keys
    value = variable.get()
    if variable.key not in inherited_keys and value is not None:
        variable.set(value)
    inherited_keys.add(variable.key)


def read_query_param[T](
    name: str, variable: SessionVariable[T], parse: Callable[[str], T], default: T
) -> None:
    """Copy the parameter `name` into `variable`, once after the page is opened.

    A URL without any query leaves `variable` unchanged. A query without `name` resets it to
    `default`, so that a link gives the same page in every session.

    Args:
        name: The query parameter. Repeated values are joined by commas.
        variable: Receives the value.
        parse: Converts the text. If it raises `InputError`, the page reruns with a warning.
        default: The value if the parameter is missing or invalid.
    """
    state = QUERY_STATE.get_required()
    if not (state.initial_params or state.is_restored) or name in state.consumed_names:
        return
    state.consumed_names.add(name)
    variable.set(default)
    if name in state.initial_params:
        try:
            variable.set(parse(",".join(state.initial_params[name])))
        except InputError as error:
            _reject_param(name, error)


def write_query_param[T](name: str, value: T, default: object = None) -> T:
    """Write `value` to the URL and return it. None, "" and `default` remove the parameter."""
    if value in (default, None, ""):
        if name in st.query_params:
            del st.query_params[name]
    elif st.query_params.get(name) != str(value):
        st.query_params[name] = str(value)
    return value


def clear_query_params(keep: Collection[str] = ()) -> None:
    """Remove from the URL every parameter that is not named in `keep`, except `present`."""
    for name in list(st.query_params):
        if name not in keep and name != PRESENT_PARAM:
            del st.query_params[name]


def reject_unknown_params(valid_names: Sequence[str]) -> None:
    """Warn about parameters that were not read and are not in `valid_names`."""
    state = QUERY_STATE.get_required()
    for name in state.initial_params:
        if name not in state.consumed_names and name not in valid_names:
            state.consumed_names.add(name)
            _reject_param(name, make_unknown_name_error("setting", name, valid_names))


def _reject_param(name: str, error: InputError) -> None:
    """Remove the parameter and rerun the page, which then shows the warning at its top."""
    quoted_name = name[:MAX_QUOTED_NAME_LENGTH]
    reason = str(error)[:MAX_ERROR_LENGTH]
    QUERY_STATE.get_required().warnings.append(
        f"The URL parameter “{quoted_name}” was ignored. {reason}"
    )
    st.query_params.pop(name, None)
    st.rerun()


def make_choice_parser[T: str](name: str, options: Sequence[T]) -> Callable[[str], T]:
    """Return a parser that finds the text in `options`: exactly, or else ignoring case."""

    def parse_choice(text: str) -> T:
        if text in options:
            return options[options.index(text)]
        for option in options:
            if option.casefold() == text.casefold():
                return option
        raise make_unknown_name_error(name, text, options)

    return parse_choice


def make_integer_parser(
    name: str, minimum: int, maximum: int = MAX_INTEGER
) -> Callable[[str], int]:
    """Return a parser for non-negative integers from `minimum` to `maximum`, inclusive."""

    def parse_integer(text: str) -> int:
        is_integer = text.isdecimal() and len(text) <= MAX_INTEGER_DIGITS
        value = int(text) if is_integer else text[:MAX_QUOTED_VALUE_LENGTH]
        return validate_integer(name, value, minimum, maximum)

    return parse_integer


def parse_local_path(text: str) -> str:
    """Return `text` unless it is a UNC path.

    To open a UNC path, Windows sends the user's password hash to the host that the path names.
    """
    if text.strip(" \"'").replace("\\", "/").startswith("//"):
        raise InputError("A URL cannot contain a network path; enter the path on the page instead.")
    return text


def build_train_query(config: RunConfig) -> dict[str, str]:
    """Return the query that fills in the Train page with `config`."""
    load_options = config.load_options
    params: dict[str, Any] = {
        "method": config.method,
        "data": config.dataset_source,
        "preset": config.preset,
        "clusters": config.n_clusters,
        "seed": config.seed,
        "limit": config.max_samples,
        "labels": load_options.labels,
        "embeddings": load_options.embeddings,
        "page": load_options.page or None,
        "channels": ",".join(str(channel) for channel in load_options.channels) or None,
        **config.get_overrides(config.preset),
    }
    return {name: str(value) for name, value in params.items() if value is not None}
