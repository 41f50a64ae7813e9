"""Buttons whose action is executed once, however many clicks request it.

double_click.js discards the second click of a double click. A click that is repeated while the
action is in progress does reach the server, where Streamlit starts a second script thread for it.
"""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable, make_key

# A click within this time after an action has finished is a repetition of the same request.
DEBOUNCE_SECONDS = 1.0
BUTTON_KEY_PREFIX = "action"  # double_click.js selects the buttons by this prefix.


@dataclass
class _ActionDebouncer:
    """The last execution of one button's action in one session."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    finished_at: float = -math.inf
    result: Any = None

    def execute[T](self, action: Callable[[], T]) -> T:
        """Return the result of `action`, or of an execution that is in progress or just ended."""
        with self.lock:
            if time.monotonic() - self.finished_at > DEBOUNCE_SECONDS:
                self.result = action()
                self.finished_at = time.monotonic()
            return self.result


DEBOUNCER = SessionVariable[_ActionDebouncer]("action_debouncer")


def render_action_button[T](
    label: str,
    action: Callable[[], T],
    *,
    key: str,
    on_success: Callable[[T], object] | None = None,
    **button_options: Any,
) -> None:
    """Render a button that calls `action` and then reruns the page, or shows the action's error.

    Args:
        label: The button's label.
        action: The side effect. It must not use Streamlit or the session state after it has changed
            anything, because a repeated click interrupts the script at such a call.
        key: Identifies the button and the object that it acts on, such as by a run id.
        on_success: Receives the action's result and updates the session. It may be called twice.
        **button_options: Passed to `st.button`.
    """
    debouncer = DEBOUNCER.with_scope(key).setdefault(_ActionDebouncer())
    if st.button(label, key=make_key(BUTTON_KEY_PREFIX, key), **button_options):
        with display_errors():
            result = debouncer.execute(action)
            if on_success is not None:
                on_success(result)
            st.rerun()


def render_delete_button[T](
    label: str,
    question: str,
    action: Callable[[], T],
    *,
    key: str,
    on_success: Callable[[T], object] | None = None,
    confirm_label: str = "Delete permanently",
    disabled: bool = False,
) -> None:
    """Render a button that shows `question`, as plain text, and calls `action` on confirmation.

    `key` must contain the id of the deleted object, so that a confirmation applies to no other.
    The other arguments are those of `render_action_button`.
    """
    # The popover is open until its key changes, which it must even if the object still exists.
    finished_at = DEBOUNCER.with_scope(key).setdefault(_ActionDebouncer()).finished_at
    popover_key = make_key("confirmation", key, finished_at)
    with st.popover(label, icon=":material/delete:", key=popover_key, disabled=disabled):
        st.write(escape_markdown(question))
        render_action_button(confirm_label, action, key=key, on_success=on_success, type="primary")
