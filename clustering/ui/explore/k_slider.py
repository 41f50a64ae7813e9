"""The slider that cuts a run's stored hierarchy into K clusters."""

from typing import Any

import numpy as np
import streamlit as st

from clustering.cluster.hierarchy import ClusterHierarchy
from clustering.runs.cluster_names import format_cluster_title
from clustering.runs.edit_draft import CutEdit
from clustering.runs.editing import EditState
from clustering.ui.escaping import escape_markdown
from clustering.ui.explore.edit_session import EditSession, load_edit_session
from clustering.ui.layout import display_errors
from clustering.ui.media import serve_int32_array
from clustering.ui.session import SessionVariable

MIN_CLUSTER_COUNT = 2
MAX_DESCRIBED_CHANGES = 3
CONTAINER_KEY = "k_slider"

SLIDER_VALUE = SessionVariable[int]("cut_cluster_count")


def render_k_slider(session: EditSession) -> None:
    """Render the slider, whose cut is an unsaved edit, or say why K cannot be changed."""
    hierarchy = _get_hierarchy(session)
    if hierarchy is None:
        help_text = (
            "A run of **auto** stores a hierarchy of clusters, and has a K slider here. For this "
            "run, use **Merge or split** or **Decision graph**, or train with another K."
        )
        st.caption("This run has no K slider.", help=help_text, width="content")
        return
    variable = SLIDER_VALUE.with_scope(session.run.id)

    @display_errors()
    def cut_hierarchy() -> None:
        # A quick series of steps interrupts the reruns that would have replaced `session`.
        current_session = load_edit_session(session.saved_run, session.saved_result)
        state = current_session.state
        if _is_cut(state, hierarchy):  # Another tab may have corrected the clusters.
            cluster_count = variable.get_required()
            current_session.append_edit(CutEdit(n_clusters=cluster_count))
            if description := describe_cut(state, hierarchy.get_cluster_ids(cluster_count)):
                st.toast(escape_markdown(description))

    # An assignment would interrupt a drag, so do that only after another edit has changed K.
    cluster_count = _get_slider_value(session.state, hierarchy)
    if variable.get() != cluster_count:
        variable.set(cluster_count)
    is_enabled = _is_cut(session.state, hierarchy)
    st.container(key=CONTAINER_KEY).slider(
        "Clusters K" if is_enabled else "Clusters K (locked by your corrections)",
        min_value=MIN_CLUSTER_COUNT,
        max_value=hierarchy.max_clusters,
        key=variable.key,
        on_change=cut_hierarchy,
        disabled=not is_enabled,
        help="Each step splits one cluster or merges two, without training. Set K before you "
        "correct the clusters. Afterward, use **Merge or split**, or undo the corrections.",
    )


def describe_cut(state: EditState, new_labels: np.ndarray) -> str:
    """Return sentences that say which clusters of `state` are merged or split in `new_labels`."""
    has_changed = state.cluster_labels != new_labels
    pairs = np.column_stack([state.cluster_labels[has_changed], new_labels[has_changed]])
    sentences = []
    for old_id, new_id in np.unique(pairs, axis=0).tolist():
        old_title = format_cluster_title(state.cluster_names, old_id)
        if new_id in state.cluster_ids:
            new_title = format_cluster_title(state.cluster_names, new_id)
            sentences.append(f"Merged cluster {old_title} into cluster {new_title}.")
        else:
            sentences.append(f"Split cluster {new_id} off cluster {old_title}.")
    omitted_count = len(sentences) - MAX_DESCRIBED_CHANGES
    if omitted_count > 0:
        sentences[MAX_DESCRIBED_CHANGES:] = [f"And {omitted_count} more."]
    return " ".join(sentences)


def serve_cut_preview(session: EditSession) -> dict[str, Any] | None:
    """Return the props with which embedding_view/plot.js recolors while the slider moves."""
    hierarchy = _get_hierarchy(session)
    if hierarchy is None:
        return None
    return {
        "sliderSelector": f".st-key-{CONTAINER_KEY} input",
        "clusterCount": _get_slider_value(session.state, hierarchy),
        "leavesUrl": serve_int32_array(hierarchy.leaves, "hierarchy_leaves"),
        "parents": hierarchy.parents.tolist(),
        "clusterIds": hierarchy.cluster_ids.tolist(),
    }


def _get_hierarchy(session: EditSession) -> ClusterHierarchy | None:
    """Return the run's hierarchy, if it has more than one level to select from."""
    hierarchy = session.saved_result.hierarchy
    return hierarchy if hierarchy and hierarchy.max_clusters > MIN_CLUSTER_COUNT else None


def _get_slider_value(state: EditState, hierarchy: ClusterHierarchy) -> int:
    return min(max(len(state.cluster_ids), MIN_CLUSTER_COUNT), hierarchy.max_clusters)


def _is_cut(state: EditState, hierarchy: ClusterHierarchy) -> bool:
    """Return whether the clusters are a level of `hierarchy`, so that a cut loses no correction."""
    cut_labels = hierarchy.get_cluster_ids(min(len(state.cluster_ids), hierarchy.max_clusters))
    return len(state.labeled_indices) == 0 and np.array_equal(state.cluster_labels, cut_labels)
