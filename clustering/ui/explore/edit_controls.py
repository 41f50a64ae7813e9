"""The controls that correct a run: move, refine, merge, split, undo and save."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import streamlit as st

from clustering.exceptions import InputError
from clustering.runs.cluster_names import MAX_NAME_LENGTH, SET_ASIDE_NAME, format_cluster_name
from clustering.runs.edit_draft import MergeEdit, MoveEdit, SplitEdit
from clustering.runs.editing import EditState
from clustering.ui.components.action_buttons import render_action_button, render_delete_button
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.escaping import escape_markdown
from clustering.ui.explore.edit_session import EditSession, render_refine_button, render_save_button
from clustering.ui.explore.label_dialog import open_label_dialog
from clustering.ui.layout import display_errors
from clustering.ui.session import make_key

MAX_SUBCLUSTER_COUNT = 20
MAX_LISTED_MOVES = 12  # Pairs of a source and a target cluster.
THUMBNAILS_PER_MOVE = 28
NEW_CLUSTER_TITLE = "A new cluster"


def render_edit_toolbar(session: EditSession, thumbnails: Thumbnails) -> None:
    """Render one row of buttons. Those that act on unsaved edits appear with the first edit."""
    key = _make_state_key(session)
    state = session.state
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if st.button(
            "Label next",
            icon=":material/label:",
            help="Label the samples that teach the most, with the keyboard.",
        ):
            open_label_dialog(session, thumbnails)
        _render_toolbar_refine_button(session, key)
        if state.previous_labels is not None:
            moved_count = len(session.moved_indices)
            if st.button(
                f"{moved_count:,} moved", icon=":material/visibility:", disabled=moved_count == 0
            ):
                _open_moves_dialog(session, thumbnails)
        with st.popover("Merge or split", key=make_key("merge_or_split", key)):
            _render_merge_and_split(session, key)

        if session.draft.partition_edits:
            render_action_button(
                "Undo", session.undo_edit, key=make_key("undo", key), icon=":material/undo:"
            )
        if session.has_unsaved_edits:
            render_delete_button(
                "Discard",
                "Discard all unsaved edits of this run, including the names and labels?",
                session.discard_edits,
                key=make_key("discard_edits", session.saved_run.id),
                confirm_label="Discard the edits",
            )
            render_save_button(session, key="save_edits_toolbar")


def render_move_controls(
    session: EditSession,
    selected_indices: Sequence[int] | np.ndarray,
    on_moved: Callable[[], object] | None = None,
    key: str = "move",
) -> None:
    """Render a menu of clusters, and a button that moves the selected samples to the chosen one."""
    state = session.state
    key = make_key(key, _make_state_key(session))
    # The menu returns any typed text as it is, so its options are text too.
    ids_by_title: dict[str, int | None] = {NEW_CLUSTER_TITLE: None, **_index_titles(state)}

    def move_samples() -> str:
        title = " ".join((target or "").split())
        if not title:
            raise InputError("Choose a cluster first, or type the name of a new one.")
        session.append_edit(
            MoveEdit(
                sample_indices=tuple(np.asarray(selected_indices).tolist()),
                cluster_id=ids_by_title.get(title),
                name="" if title in ids_by_title else title[:MAX_NAME_LENGTH],
            )
        )
        if title == NEW_CLUSTER_TITLE:
            return f"the new cluster {len(state.cluster_names)}"
        return title if title in ids_by_title else f"the new cluster “{title}”"

    def report_move(title: str) -> None:
        st.toast(escape_markdown(f"Moved {len(selected_indices):,} to {title}."))
        if on_moved is not None:
            on_moved()

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        target = st.selectbox(
            "Move to",
            list(dict.fromkeys([*ids_by_title, SET_ASIDE_NAME])),
            index=None,
            placeholder="To a cluster or new name",
            accept_new_options=True,
            label_visibility="collapsed",
            key=make_key("target", key),
        )
        # The menu takes a prefix of an existing name as a new name, which the button reveals.
        is_new_name = target not in (None, SET_ASIDE_NAME, *ids_by_title)
        render_action_button(
            f"{'Create and move' if is_new_name else 'Move'} {len(selected_indices):,}",
            move_samples,
            key=key,
            on_success=report_move,
            disabled=target is None or len(selected_indices) == 0,
            type="primary",
        )


def _index_titles(state: EditState) -> dict[str, int]:
    """Return each cluster's ID by its name, to which the ID is appended if the name is taken."""
    ids_by_title: dict[str, int] = {}
    for cluster_id in state.cluster_ids:
        title = format_cluster_name(state.cluster_names, cluster_id)
        while title in ids_by_title or title == NEW_CLUSTER_TITLE:
            title += f" ({cluster_id})"
        ids_by_title[title] = cluster_id
    return ids_by_title


def _make_state_key(session: EditSession) -> str:
    """Return a key that each partition edit changes, which resets the widgets that contain it."""
    return make_key(session.saved_run.id, hash(tuple(session.draft.partition_edits)))


def _render_toolbar_refine_button(session: EditSession, key: str) -> None:
    label_count = len(session.state.labeled_indices)
    is_refined = session.state.confidence is not None
    if label_count == 0:
        description = "Move or label a few samples first. Refine then corrects those like them."
    elif is_refined:
        description = "The labels have been spread. Move or label more samples to refine again."
    else:
        description = f"Spread your labels ({label_count:,}) to the samples that are like them."
    can_refine = label_count > 0 and not is_refined
    render_refine_button(
        session,
        "Refine",
        key=make_key("refine", key),
        icon=":material/auto_fix_high:",
        type="primary" if can_refine else "secondary",
        disabled=not can_refine,
        help=description,
    )


@st.fragment
@display_errors()
def _render_merge_and_split(session: EditSession, key: str) -> None:
    state = session.state
    titles = {cluster_id: title for title, cluster_id in _index_titles(state).items()}
    with st.container(horizontal=True, vertical_alignment="bottom", width=460):
        merged_ids = st.multiselect(
            "Clusters to merge",
            state.cluster_ids,
            format_func=titles.__getitem__,
            key=make_key("merge", key),
        )
        render_action_button(
            "Merge",
            partial(session.append_edit, MergeEdit(cluster_ids=tuple(merged_ids))),
            key=make_key("merge", key),
            disabled=len(merged_ids) < 2,
            width=90,
        )

    with st.container(horizontal=True, vertical_alignment="bottom", width=460):
        split_id = st.selectbox(
            "Cluster to split",
            state.cluster_ids,
            format_func=titles.__getitem__,
            key=make_key("split", key),
        )
        part_count = st.number_input(
            "Subclusters", min_value=2, max_value=MAX_SUBCLUSTER_COUNT, width=130
        )
        render_action_button(
            "Split",
            partial(session.append_edit, SplitEdit(cluster_id=split_id, part_count=part_count)),
            key=make_key("split", key),
            width=90,
        )


@st.dialog("What Refine moved", width="large")
@display_errors()
def _open_moves_dialog(session: EditSession, thumbnails: Thumbnails) -> None:
    """List the moved samples by source and target cluster, least confident first."""
    groups = session.group_moved_samples()
    confidence = session.result.get_confidence()
    st.write("Each row starts with the least confident samples. **Undo** moves them all back.")
    for title, indices in groups[:MAX_LISTED_MOVES]:
        st.markdown(f"**{escape_markdown(title)}**: {len(indices):,}")
        order = np.argsort(confidence[indices], kind="stable")
        thumbnails.render(indices[order[:THUMBNAILS_PER_MOVE]], size=64)
    if other_count := sum(len(indices) for _, indices in groups[MAX_LISTED_MOVES:]):
        st.write(f"And {other_count:,} between other clusters.")
