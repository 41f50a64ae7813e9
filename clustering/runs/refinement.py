"""Correcting a run with a few labels: assigning them, spreading them, and asking for the next."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from clustering.cluster.active_learning import select_uncertain_samples
from clustering.cluster.label_spreading import (
    SampleGraph,
    SpreadResult,
    build_sample_graph,
    spread_labels,
)
from clustering.core.arrays import find_unique_rows
from clustering.exceptions import InputError
from clustering.metrics.diagnostics import sort_by_centroid_distance
from clustering.metrics.scores import compute_contingency_table
from clustering.runs.cluster_names import SET_ASIDE_NAME
from clustering.runs.editing import EditState
from clustering.runs.result import RunResult
from clustering.runs.run import Run

SUGGESTION_BATCH_SIZE = 8
# Spreading keeps a few arrays of n_samples × n_clusters floats.
MAX_CLUSTER_COUNT = 1000
MAX_CELL_COUNT = 20_000_000


def refine_run(
    parent: Run,
    result: RunResult,
    labels: Mapping[int, str],
    runs_directory: Path | None = None,
) -> Run:
    """Spread `labels`, a name for each of some sample indices, and store the derived run."""
    state = assign_labels(EditState.from_run(parent, result), labels)
    return refine_clusters(state, result).save_as_run(parent, result, runs_directory)


def assign_labels(state: EditState, labels: Mapping[int, str]) -> EditState:
    """Put each sample in `labels` into the cluster of that name, and mark it as labeled.

    A new name goes to the cluster that holds most of its samples, unless that cluster has a name
    or labels already. The name then starts a new cluster.
    """
    sample_indices = np.array(list(labels), dtype=np.int64)
    names, name_indices = np.unique(np.array(list(labels.values()), object), return_inverse=True)
    _validate_size(len(state.cluster_labels), len(names))
    current_ids = state.cluster_labels[sample_indices]
    cluster_names = list(state.cluster_names)

    counts = compute_contingency_table(name_indices, current_ids)  # (n_names, n_cluster_ids)
    is_taken = np.array(cluster_names, object) != ""
    is_taken[state.cluster_labels[state.labeled_indices]] = True
    counts[:, is_taken[: counts.shape[1]]] = 0
    counts[np.isin(names, [*cluster_names, SET_ASIDE_NAME])] = 0
    for name_index, cluster_id in zip(*linear_sum_assignment(counts, maximize=True), strict=True):
        if counts[name_index, cluster_id] > 0:
            cluster_names[cluster_id] = names[name_index]
    cluster_names += [name for name in names if name not in cluster_names]

    # Several clusters may have one name. A sample that is in one of them stays there.
    first_ids = np.array([cluster_names.index(name) for name in names])
    has_same_name = np.array(cluster_names, object)[current_ids] == names[name_indices]
    cluster_ids = np.where(has_same_name, current_ids, first_ids[name_indices])
    return state.rename_clusters(cluster_names).label_samples(sample_indices, cluster_ids)


def refine_clusters(state: EditState, result: RunResult) -> EditState:
    """Spread the labels of `state` to its other samples. This replaces the last refinement.

    Raises:
        InputError: No sample is labeled, or there are too many clusters.
    """
    if len(state.labeled_indices) == 0:
        raise InputError("No sample is labeled; label or move at least one, then refine.")
    graph = build_sample_graph(result.features, result.neighbor_indices)
    return state.apply_refinement(*_spread_state_labels(state, result, graph))


def suggest_samples(
    state: EditState,
    result: RunResult,
    count: int = SUGGESTION_BATCH_SIZE,
    skipped_indices: Collection[int] = (),
) -> list[int]:
    """Return at most `count` unlabeled samples whose labels would help most, best first.

    First comes the most typical sample of each cluster that the user has neither labeled nor
    confirmed, largest cluster first. Samples in uncertain regions follow. Once the user has
    confirmed a cluster, those come first, and fill at least half of the batch.
    """
    graph = build_sample_graph(result.features, result.neighbor_indices)
    if len(state.labeled_indices):
        cluster_labels, confidence = _spread_state_labels(state, result, graph)
    else:
        cluster_labels, confidence = (
            state.cluster_labels,
            state.edit_result(result).get_confidence(),
        )

    is_excluded = state.is_labeled.copy()
    is_excluded[list(skipped_indices)] = True
    known_ids = state.confirmed_ids.union(cluster_labels[state.labeled_indices].tolist())
    representatives: list[int] = []
    for cluster_id in np.argsort(-np.bincount(cluster_labels), kind="stable").tolist():
        if len(representatives) == (count // 2 if state.confirmed_ids else count):
            break
        member_indices = np.flatnonzero((cluster_labels == cluster_id) & ~is_excluded)
        if cluster_id not in known_ids and len(member_indices):
            index = sort_by_centroid_distance(graph.features, member_indices)[0]
            representatives.append(int(index))

    is_excluded[representatives] = True
    remaining_count = count - len(representatives)
    uncertain_indices = select_uncertain_samples(graph, confidence, is_excluded, remaining_count)
    if state.confirmed_ids:
        return uncertain_indices + representatives
    return representatives + uncertain_indices


def _spread_state_labels(state: EditState, result: RunResult, graph: SampleGraph) -> SpreadResult:
    cluster_labels = state.get_unrefined_labels().copy()
    _validate_size(len(cluster_labels), len(np.unique(cluster_labels)))

    # A duplicate of a labeled sample has the same label, but may not be its neighbor in the graph.
    unique_rows = find_unique_rows(result.features)
    labeled_by_row = np.full(len(unique_rows.indices), -1)
    labeled_by_row[unique_rows.inverse[state.labeled_indices]] = state.labeled_indices
    labeled_duplicates = labeled_by_row[unique_rows.inverse]
    is_duplicate = (labeled_duplicates >= 0) & ~state.is_labeled
    cluster_labels[is_duplicate] = cluster_labels[labeled_duplicates[is_duplicate]]

    # A name is never lost, even if it is from a run that recorded no confirmed clusters.
    named_ids = {cluster_id for cluster_id, name in enumerate(state.cluster_names) if name}
    labeled_ids = cluster_labels[state.labeled_indices].tolist()
    confirmed_ids = state.confirmed_ids | named_ids.difference(labeled_ids)
    closed_ids = [index for index, name in enumerate(state.cluster_names) if name == SET_ASIDE_NAME]
    is_labeled = state.is_labeled | is_duplicate
    return spread_labels(graph, cluster_labels, is_labeled, confirmed_ids, closed_ids)


def _validate_size(n_samples: int, n_clusters: int) -> None:
    max_count = min(MAX_CLUSTER_COUNT, MAX_CELL_COUNT // n_samples)
    if n_clusters > max_count:
        raise InputError(
            f"Refining {n_samples:,} samples allows at most {max_count:,} clusters and distinct "
            f"labels, got {n_clusters:,}; use fewer."
        )
