"""Label next: a dialog that offers one sample at a time, with a key for each cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import streamlit as st

from clustering.core.arrays import compute_centroids
from clustering.core.formatting import replace_surrogates
from clustering.exceptions import InputError
from clustering.metrics.diagnostics import sort_by_centroid_distance
from clustering.runs.cluster_names import (
    MAX_NAME_LENGTH,
    SET_ASIDE_NAME,
    format_cluster_name,
    format_label_count,
)
from clustering.runs.edit_draft import LabelEdit
from clustering.runs.refinement import suggest_samples
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.embedding_view.originals import load_original
from clustering.ui.escaping import escape_markdown
from clustering.ui.explore.edit_session import EditSession, load_edit_session, render_refine_button
from clustering.ui.layout import display_errors
from clustering.ui.media import serve_bytes
from clustering.ui.session import SessionVariable, make_key

# The keys of the clusters from ID 10. Streamlit reserves C and R; we use N, X and Y.
LETTER_SHORTCUTS = "ABDEFGHIJKLMOPQSTUVW"
MAX_OFFERED_CLUSTERS = len(LETTER_SHORTCUTS)  # Of more clusters, the nearest are offered.
COLUMN_COUNT = 4
SAMPLE_SIZE = 220  # In CSS pixels.
EXAMPLE_SIZE = 44
EXAMPLES_PER_CLUSTER = 4
NEIGHBOR_COUNT = 8
NAME_INPUT_KEY = "new_label"

# A shortcut can only click a button, so this one is a script.
FOCUS_SCRIPT = f"""<script>
window.focusNameInput ??= (event) => {{
  const input = document.querySelector('[class*="st-key-{NAME_INPUT_KEY}"] input');
  if (!input || event.key !== "n" || event.ctrlKey || event.metaKey) return;
  if (event.target.matches("input")) return;
  event.preventDefault();
  input.focus();
}};
window.addEventListener("keydown", window.focusNameInput);
</script>"""


@dataclass
class _LabelQueue:
    """The samples that the dialog is to offer, and the callbacks of its keys.

    A key can be pressed again before the dialog has been redrawn. Each callback therefore reads the
    current draft, and ignores a request that has already been executed.

    Attributes:
        run: The stored run.
        result: Its arrays.
        skipped_indices: The samples that the user has skipped, which are not offered again.
        pending_indices: The current sample, followed by the rest of its batch.
        error: Why the last callback failed. A fragment's callback cannot display it.
    """

    run: Run
    result: RunResult
    skipped_indices: list[int]
    pending_indices: list[int] = field(default_factory=list)
    error: InputError | None = None

    def label_sample(self, edit: LabelEdit) -> None:
        """Store `edit`, unless its sample is labeled."""
        session = load_edit_session(self.run, self.result)
        if not session.state.is_labeled[edit.sample_index]:
            with self._record_error():
                session.append_edit(edit)

    def undo_label(self, edit: LabelEdit) -> None:
        """Remove `edit` if it is the last one, and offer its sample again."""
        session = load_edit_session(self.run, self.result)
        if session.draft.partition_edits[-1:] == [edit]:
            with self._record_error():
                session.undo_edit()
                self.pending_indices.insert(0, edit.sample_index)

    def skip_sample(self, sample_index: int) -> None:
        """Remove a sample from the queue."""
        if sample_index in self.pending_indices:
            self.pending_indices.remove(sample_index)
            self.skipped_indices.append(sample_index)

    @contextmanager
    def _record_error(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.error = error


SKIPPED_INDICES = SessionVariable[list[int]]("skipped_indices")
TYPED_NAME = SessionVariable[str](NAME_INPUT_KEY)


def open_label_dialog(session: EditSession, thumbnails: Thumbnails) -> None:
    """Open the dialog, with suggestions for the current clusters."""
    skipped_indices = SKIPPED_INDICES.with_scope(session.saved_run.id).setdefault([])
    queue = _LabelQueue(session.saved_run, session.saved_result, skipped_indices)
    _render_dialog(queue, thumbnails)


@st.dialog("Label next", width="large", on_dismiss="rerun")
@display_errors()
def _render_dialog(queue: _LabelQueue, thumbnails: Thumbnails) -> None:
    session = load_edit_session(queue.run, queue.result)
    state = session.state
    pending_indices = [index for index in queue.pending_indices if not state.is_labeled[index]]
    queue.pending_indices = pending_indices or suggest_samples(
        state, queue.result, skipped_indices=queue.skipped_indices
    )
    sample_index = next(iter(queue.pending_indices), None)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if sample_index is None:
            st.markdown("Every sample is labeled or skipped.", width="stretch")
        else:
            _render_question(session, queue, sample_index)
        _render_navigation(session, queue)
    if sample_index is not None:
        with st.container(horizontal=True, gap="medium"):
            with st.container(width=SAMPLE_SIZE, gap="xsmall"):
                _render_sample(session, queue, thumbnails, sample_index)
            with st.container():
                _render_cluster_buttons(session, queue, thumbnails, sample_index)
                st.caption(
                    "Offered are a typical sample of each cluster that has no name or label, "
                    "and the samples whose cluster is least certain."
                )
        st.html(FOCUS_SCRIPT, unsafe_allow_javascript=True)
    error, queue.error = queue.error, None
    if error is not None:
        raise error


def _render_question(session: EditSession, queue: _LabelQueue, sample_index: int) -> None:
    state = session.state
    cluster_id = int(state.cluster_labels[sample_index])
    name = escape_markdown(format_cluster_name(state.cluster_names, cluster_id))
    if state.cluster_names[cluster_id] or cluster_id in state.cluster_labels[state.labeled_indices]:
        question = f"Is this **{name}**? If not, press the key of its cluster."
    else:
        question = f"Is this **{name}**? Press **N** to name it, or another cluster's key."
    match session.draft.partition_edits:
        case [*_, LabelEdit(sample_index=last_index)]:
            last_name = format_cluster_name(state.cluster_names, state.cluster_labels[last_index])
            question += f"  \nYour last answer: **{escape_markdown(last_name)}**"
        case _:
            question += "  \nYou can stop when nearly every answer is Yes."
    st.markdown(question, width="stretch")
    # Each key has the sample, so that a late keystroke cannot label the next one.
    st.button(
        "Yes",
        key=make_key("confirm_label", sample_index),
        shortcut="Y",
        on_click=queue.label_sample,
        args=(LabelEdit(sample_index=sample_index, cluster_id=cluster_id),),
    )
    st.button(
        "Set aside",
        key=make_key("set_aside", sample_index),
        shortcut="X",
        on_click=queue.label_sample,
        args=(LabelEdit(sample_index=sample_index, name=SET_ASIDE_NAME),),
    )
    st.button("Skip", shortcut="Right", on_click=queue.skip_sample, args=(sample_index,))


def _render_navigation(session: EditSession, queue: _LabelQueue) -> None:
    last_edit = next(reversed(session.draft.partition_edits), None)
    label_count = len(session.state.labeled_indices)
    st.button(
        "Back",
        shortcut="Left",
        on_click=queue.undo_label,
        args=(last_edit,),
        disabled=not isinstance(last_edit, LabelEdit),
    )
    render_refine_button(
        session,
        f"Refine with {format_label_count(label_count)}",
        key=make_key("refine_and_close", session.saved_run.id, label_count),
        type="primary",
        disabled=label_count == 0 or session.state.confidence is not None,
    )


def _render_sample(
    session: EditSession, queue: _LabelQueue, thumbnails: Thumbnails, sample_index: int
) -> None:
    result = session.saved_result
    typed_name = TYPED_NAME.with_scope(session.saved_run.id, len(session.draft.edits), sample_index)

    def label_with_name() -> None:
        if name := typed_name.get("").strip():
            queue.label_sample(LabelEdit(sample_index=sample_index, name=name))

    original = load_original(session.saved_run, result.dataset, sample_index)
    if original is None:
        thumbnails.render([sample_index], size=SAMPLE_SIZE)
    else:
        url = serve_bytes(original.content, original.media_type, "labeled_sample")
        style = f"width:{SAMPLE_SIZE}px;height:{SAMPLE_SIZE}px;object-fit:contain"
        st.html(f'<img src="{url}" style="{style}" alt="The sample to label">')
    st.caption(escape_markdown(replace_surrogates(str(result.dataset.names[sample_index]))))
    st.text_input(
        "Or type a name (key N)",
        key=typed_name.key,
        max_chars=MAX_NAME_LENGTH,
        autocomplete="off",
        on_change=label_with_name,
    )
    st.caption("Its nearest neighbors")
    thumbnails.render(result.neighbor_indices[sample_index, :NEIGHBOR_COUNT], size=52)


def _render_cluster_buttons(
    session: EditSession, queue: _LabelQueue, thumbnails: Thumbnails, sample_index: int
) -> None:
    """Render a button and typical samples for each cluster, and highlight the sample's own."""
    state = session.state
    features = session.saved_result.features

    cluster_ids = _list_offered_clusters(session, sample_index)
    letters = iter(LETTER_SHORTCUTS)
    for position, cluster_id in enumerate(cluster_ids):
        if position % COLUMN_COUNT == 0:
            columns = st.columns(COLUMN_COUNT, gap="xsmall")
        member_indices = np.flatnonzero(state.cluster_labels == cluster_id)
        examples = sort_by_centroid_distance(features, member_indices)[:EXAMPLES_PER_CLUSTER]
        with columns[position % COLUMN_COUNT].container(gap="xxsmall"):
            thumbnails.render(examples, size=EXAMPLE_SIZE)
            st.button(
                escape_markdown(format_cluster_name(state.cluster_names, cluster_id)),
                key=make_key("label", sample_index, cluster_id),
                shortcut=str(cluster_id) if cluster_id < 10 else next(letters),
                on_click=queue.label_sample,
                args=(LabelEdit(sample_index=sample_index, cluster_id=cluster_id),),
                type="primary" if cluster_id == state.cluster_labels[sample_index] else "secondary",
                width="stretch",
                wrap=False,
            )


def _list_offered_clusters(session: EditSession, sample_index: int) -> list[int]:
    state = session.state
    if len(state.cluster_ids) <= MAX_OFFERED_CLUSTERS:
        return state.cluster_ids
    features = session.saved_result.features
    cluster_ids, clusters = np.unique(state.cluster_labels, return_inverse=True)
    centroids = compute_centroids(features, clusters, len(cluster_ids))
    distances = np.linalg.norm(centroids - features[sample_index], axis=1)
    distances[clusters[sample_index]] = 0
    return np.sort(cluster_ids[np.argsort(distances)[:MAX_OFFERED_CLUSTERS]]).tolist()
