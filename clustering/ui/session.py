"""Typed access to the state of one browser session.

This is the only module that uses `st.session_state`. Variables that several pages use are declared
here; any other is declared in the module that uses it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import overload

import streamlit as st

from clustering import paths
from clustering.runs.run import Run
from clustering.server.config import get_server_config
from clustering.workspaces.base import Workspace


def make_key(*parts: object) -> str:
    """Join `parts` into a key for a widget, container or chart."""
    key = "-".join(str(part) for part in parts)
    while "__" in key:  # Streamlit reserves the double underscore in component keys.
        key = key.replace("__", "_")
    return key


@dataclass(frozen=True)
class SessionVariable[T]:
    """One entry of the session state, with the type of its value.

    Attributes:
        key: The entry's key. Pass it as a widget's `key` to bind the widget to this variable.
    """

    key: str

    def with_scope(self, *parts: object) -> "SessionVariable[T]":
        """Return a separate variable for each value of `parts`, such as one for each run id."""
        return SessionVariable(make_key(self.key, *parts))

    @overload
    def get(self) -> T | None: ...

    @overload
    def get(self, default: T) -> T: ...

    def get(self, default: T | None = None) -> T | None:
        """Return the value, or `default` if the variable is not set."""
        return st.session_state.get(self.key, default)

    def get_required(self) -> T:
        """Return the value. Raise `KeyError` if the variable is not set."""
        return st.session_state[self.key]

    def set(self, value: T) -> None:
        """Assign the value. For a widget's variable, call this before the widget is rendered."""
        st.session_state[self.key] = value

    def setdefault(self, value: T) -> T:
        """Assign `value` if the variable is not set, and return the current value."""
        return st.session_state.setdefault(self.key, value)

    def clear(self) -> None:
        """Unset the variable, if it is set."""
        st.session_state.pop(self.key, None)


WORKSPACE = SessionVariable[Workspace]("workspace")
SELECTED_RUN_ID = SessionVariable[str | None]("run")
# The run that `select_run` last received, with its name, which is unreadable after its deletion.
LAST_SELECTED_RUN = SessionVariable[tuple[Run, str]]("last_selected_run")
COMPARED_RUN_IDS = SessionVariable[list[str]]("runs")
REUSED_RUN_ID = SessionVariable[str | None]("reused_run")  # Set if the last submission was reused.


def get_workspace() -> Workspace:
    """Return the current user's runs, uploads and permissions."""
    return WORKSPACE.get_required()


def get_lessons_directory() -> Path:
    """Return the directory of the lecturer's lessons: `--lessons`, or else the default."""
    return get_server_config().lessons_directory or paths.get_lessons_directory()


def select_run(run: Run) -> None:
    """Make `run` the run that every page shows."""
    SELECTED_RUN_ID.set(run.id)
    LAST_SELECTED_RUN.set((run, run.name))


def deselect_run() -> None:
    """Select no run, so that each page shows its default."""
    SELECTED_RUN_ID.clear()
    LAST_SELECTED_RUN.clear()


def get_deleted_run_name() -> str | None:
    """Return the name of the selected run if it has been deleted, and otherwise None."""
    run, name = LAST_SELECTED_RUN.get() or (None, None)
    return name if run is not None and run.is_deleted else None


def select_compared_runs(run_ids: list[str]) -> None:
    """Set the runs that the Compare page shows."""
    COMPARED_RUN_IDS.set(run_ids)
