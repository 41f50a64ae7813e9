"""The selected run with its unsaved edits, which every part of the Explore page displays."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from pydantic import TypeAdapter

from clustering.exceptions import InputError
from clustering.runs.cluster_names import format_cluster_name
from clustering.runs.edit_draft import (
    Edit,
    EditDraft,
    RefineEdit,
    RenameEdit,
    StateCache,
    get_draft_key,
)
from clustering.runs.editing import EditState
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.action_buttons import render_action_button
from clustering.ui.drafts import Draft
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import Page, render_page_link
from clustering.ui.session import get_workspace, make_key, select_run

DRAFT_ADAPTER = TypeAdapter(EditDraft)
MAX_DESCRIBED_MOVES = 3
MAX_CACHED_RUNS = 32  # Across all users.
MAX_CACHED_STATES = 16  # For each run. Undoing more edits than this replays the whole draft.


@dataclass
class _EditCache:
    """What one user's recent drafts of one run have computed."""

    states: StateCache = field(default_factory=lambda: deque(maxlen=MAX_CACHED_STATES))
    last_preview: tuple[Run, RunResult] | None = None


@dataclass(frozen=True, eq=False)
class EditSession:
    """A stored run, and the same run with the user's unsaved edits.

    Attributes:
        saved_run: The run as it is stored.
        saved_result: Its arrays.
        draft: The unsaved edits, which all of the user's browser tabs share.
        state: The clusters after those edits.
    """

    saved_run: Run
    saved_result: RunResult
    draft: EditDraft
    state: EditState

    @cached_property
    def has_unsaved_edits(self) -> bool:
        """Whether the displayed clusters, names or labels differ from the stored ones."""
        return bool(self.state.list_steps(self.saved_run, self.saved_result))

    @cached_property
    def run(self) -> Run:
        """The run to display and export, with its scores; `saved_run` if nothing was edited."""
        if not self.has_unsaved_edits:
            return self.saved_run
        cache = _get_cache(self.saved_run)
        preview = self.state.preview_run(self.saved_run, self.saved_result, cache.last_preview)
        cache.last_preview = preview
        return preview[0]

    @cached_property
    def result(self) -> RunResult:
        """The arrays of `run`."""
        if not self.has_unsaved_edits:
            return self.saved_result
        return self.state.edit_result(self.saved_result)

    @property
    def moved_indices(self) -> np.ndarray:
        """The samples that the last edit moved, if it was a refinement."""
        if self.state.previous_labels is None:
            return np.empty(0, dtype=np.int64)
        return np.flatnonzero(self.state.previous_labels != self.state.cluster_labels)

    def group_moved_samples(self) -> list[tuple[str, np.ndarray]]:
        """Return "SOURCE → TARGET" and its part of `moved_indices`, largest group first."""
        state = self.state
        if state.previous_labels is None:
            return []
        indices = self.moved_indices
        pairs = np.column_stack([state.previous_labels[indices], state.cluster_labels[indices]])
        moves, move_indices, counts = np.unique(
            pairs, axis=0, return_inverse=True, return_counts=True
        )
        format_name = partial(format_cluster_name, state.cluster_names)
        return [
            (" → ".join(map(format_name, moves[index])), indices[move_indices == index])
            for index in np.argsort(-counts, kind="stable")
        ]

    def describe_moves(self) -> str:
        """Return the largest groups of `moved_indices` as plain text: "cat → dog: 7; …"."""
        phrases = [f"{title}: {len(indices):,}" for title, indices in self.group_moved_samples()]
        if len(phrases) > MAX_DESCRIBED_MOVES:
            phrases[MAX_DESCRIBED_MOVES:] = ["…"]
        return "; ".join(phrases)

    def append_edit(self, edit: Edit) -> None:
        """Add `edit` to the stored draft, or raise `InputError` if it cannot be applied."""

        def append_valid_edit(draft: EditDraft) -> EditDraft:
            is_stale = draft.partition_edits != self.draft.partition_edits
            if is_stale and not isinstance(edit, RenameEdit):
                raise InputError("The clusters were edited in another tab; reload this page.")
            return draft.append_edit(edit)

        # A refinement takes too long to be validated under the lock of all users' drafts.
        _replay_draft(self.draft.append_edit(edit), self.saved_run, self.saved_result)
        _get_stored_draft(self.saved_run).update(append_valid_edit, EditDraft())

    def undo_edit(self) -> None:
        """Remove the last edit that is not a rename from the stored draft."""
        _get_stored_draft(self.saved_run).update(EditDraft.undo_partition_edit, EditDraft())

    def discard_edits(self) -> None:
        """Delete the stored draft."""
        _get_stored_draft(self.saved_run).clear()


def load_edit_session(run: Run, result: RunResult) -> EditSession:
    """Apply the user's stored draft to `run`."""
    draft = _get_stored_draft(run).get(EditDraft())
    return EditSession(run, result, draft, _replay_draft(draft, run, result))


def render_unsaved_edits_notice(run: Run, result: RunResult) -> None:
    """On a page that shows the stored `run`, link to its unsaved edits if there are any."""
    if load_edit_session(run, result).has_unsaved_edits:
        label = f"“{run.name}” has unsaved edits, which this page shows once you save them"
        render_page_link(Page.EXPLORE, escape_markdown(label), {"run": run.id})


def render_refine_button(session: EditSession, label: str, key: str, **options: Any) -> None:
    """Render a button that spreads the labels, and reports what moved."""

    def report_moves(_: None) -> None:
        moves = load_edit_session(session.saved_run, session.saved_result).describe_moves()
        message = f"Refine moved {moves}" if moves else "Refine moved no sample."
        st.toast(escape_markdown(message), duration="long")

    refine = partial(session.append_edit, RefineEdit())
    render_action_button(label, refine, key=key, on_success=report_moves, **options)


def render_save_button(session: EditSession, key: str = "save_edits", **options: Any) -> None:
    """Render a button that stores the edits as a derived run, and selects that run."""

    def save_run() -> Run:
        runs_directory = get_workspace().reserve_runs_directory()
        return session.state.save_as_run(session.saved_run, session.saved_result, runs_directory)

    def select_saved_run(run: Run) -> None:
        select_run(run)
        session.discard_edits()
        st.toast("Saved. The new run is now selected.")

    # The button is never disabled, because a click on it may be what commits a typed name.
    render_action_button(
        "Save as a new run",
        save_run,
        key=make_key(key, session.saved_run.id),
        on_success=select_saved_run,
        icon=":material/save:",
        **options,
    )


def _replay_draft(draft: EditDraft, run: Run, result: RunResult) -> EditState:
    return draft.replay_edits(run, result, _get_cache(run).states)


def _get_stored_draft(run: Run) -> Draft[EditDraft]:
    return Draft(get_draft_key(run), DRAFT_ADAPTER)


def _get_cache(run: Run) -> _EditCache:
    return _get_shared_cache(get_workspace().directory, run.directory, run.info.created_at)


@st.cache_resource(max_entries=MAX_CACHED_RUNS, show_spinner=False)
def _get_shared_cache(
    workspace_directory: Path, run_directory: Path, created_at: datetime
) -> _EditCache:
    """Return the object that all of one user's sessions share. The arguments are its key."""
    return _EditCache()
