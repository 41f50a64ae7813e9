"""Manual edits of a run's clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy.cluster.vq import kmeans, vq

from clustering.cluster.hierarchy import ClusterHierarchy
from clustering.exceptions import InputError
from clustering.metrics.matching import match_color_indices
from clustering.runs.cluster_names import format_label_count, get_cluster_name
from clustering.runs.derivation import (
    UnsavedRun,
    derive_info,
    derive_summary,
    has_same_clusters,
    store_derived_run,
)
from clustering.runs.k_source import MANUAL_K
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.runs.schema import RunInfo

PREVIEW_SILHOUETTE_SAMPLE_SIZE = 2000  # Its time is quadratic, and each edit computes it.
REFINEMENT_PREFIX = "Refine spread "  # Starts the entry of a refinement in a history.


@dataclass(frozen=True, eq=False)
class EditState:
    """The clusters after a sequence of edits. Each edit returns a new state.

    A cluster keeps its ID, and so its color. A merge leaves a gap in the IDs, and a new cluster
    gets an ID above all earlier ones. No edit separates the labeled samples of a cluster.

    Attributes:
        cluster_labels: Cluster ID of each sample, shape (n_samples,).
        cluster_names: Indexed by cluster ID; "" for an unnamed cluster or an unused ID.
        history: One sentence for each merge, split or cut.
        labeled_indices: The samples whose cluster the user has given, in ascending order.
        confirmed_ids: The clusters that the user has inspected and kept, by naming them or by
            moving samples into or out of them.
        unrefined_labels: `cluster_labels` without the effect of the last refinement, if the next
            one is to replace it.
        previous_labels: `cluster_labels` before the last edit, if that was a refinement.
        confidence: The confidence that the last refinement had in each sample's cluster. None if
            samples have been labeled or moved since.
    """

    cluster_labels: np.ndarray
    cluster_names: tuple[str, ...]
    history: tuple[str, ...] = ()
    labeled_indices: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    confirmed_ids: frozenset[int] = frozenset()
    unrefined_labels: np.ndarray | None = None
    previous_labels: np.ndarray | None = None
    confidence: np.ndarray | None = None

    @classmethod
    def from_run(cls, run: Run, result: RunResult) -> Self:
        """Return the state before any edit."""
        id_count = max(int(result.cluster_labels.max()) + 1, len(run.summary.cluster_names))
        names = (get_cluster_name(run.summary.cluster_names, index) for index in range(id_count))
        return cls(
            result.cluster_labels,
            tuple(names),
            labeled_indices=np.flatnonzero([] if result.is_labeled is None else result.is_labeled),
            confirmed_ids=frozenset(run.info.confirmed_ids),
            confidence=result.confidence,
        )

    @cached_property
    def cluster_ids(self) -> list[int]:
        """The IDs of the current clusters, in ascending order."""
        return np.flatnonzero(np.bincount(self.cluster_labels)).tolist()

    @cached_property
    def is_labeled(self) -> np.ndarray:
        """The mask of `labeled_indices`, shape (n_samples,)."""
        mask = np.zeros(len(self.cluster_labels), dtype=bool)
        mask[self.labeled_indices] = True
        return mask

    def rename_cluster(self, cluster_id: int, name: str) -> Self:
        """Replace the name of one cluster, which confirms it."""
        names = list(self.cluster_names)
        names[cluster_id] = name
        confirmed_ids = self.confirmed_ids | {cluster_id} if name.strip() else self.confirmed_ids
        return replace(self, confirmed_ids=confirmed_ids).rename_clusters(names)

    def rename_clusters(self, names: Sequence[str]) -> Self:
        """Replace all cluster names, with whitespace collapsed."""
        return replace(self, cluster_names=tuple(" ".join(name.split()) for name in names))

    def merge_clusters(self, cluster_ids: Sequence[int]) -> Self:
        """Merge clusters into the one with the lowest ID, which takes the first non-empty name."""
        sorted_ids = sorted(cluster_ids)
        target_id = sorted_ids[0]
        is_merged = np.isin(self.cluster_labels, sorted_ids)
        cluster_labels = np.where(is_merged, target_id, self.cluster_labels)

        names = list(self.cluster_names)
        merged_names = [names[cluster_id] for cluster_id in sorted_ids if names[cluster_id]]
        names[target_id] = merged_names[0] if merged_names else ""

        description = (
            f"Clusters {_format_ids(sorted_ids)} were merged manually into cluster {target_id}."
        )
        state = self._replace_partition(cluster_labels, names, description)
        return replace(state, confirmed_ids=self.confirmed_ids - {*sorted_ids} | {target_id})

    def split_cluster(self, cluster_id: int, part_count: int, embedding: np.ndarray) -> Self:
        """Split a cluster by k-means in the embedding. The largest subcluster keeps the ID.

        It also keeps the labeled samples.

        Args:
            cluster_id: The cluster to split.
            part_count: The number of subclusters.
            embedding: Coordinates of all samples, shape (n_samples, 2).
        """
        member_indices = np.flatnonzero(self.cluster_labels == cluster_id)
        points = embedding[member_indices] - embedding[member_indices].mean(axis=0)
        if len(np.unique(points, axis=0)) < part_count:
            raise InputError(
                f"Cluster {cluster_id} has fewer than {part_count} distinct samples; "
                "choose fewer subclusters."
            )
        points /= points.std()
        centroids, _ = kmeans(points, part_count, seed=0)
        subcluster_labels, _ = vq(points, centroids)

        # Rank 0 is the largest subcluster. The other ranks get new cluster IDs.
        subclusters_by_size = np.argsort(-np.bincount(subcluster_labels), kind="stable")
        size_ranks = np.argsort(subclusters_by_size)[subcluster_labels]
        new_cluster_count = int(size_ranks.max())
        cluster_labels = self.cluster_labels.copy()
        next_id = len(self.cluster_names)
        subcluster_ids = [cluster_id, *range(next_id, next_id + new_cluster_count)]
        cluster_labels[member_indices] = np.array(subcluster_ids)[size_ranks]
        cluster_labels[self.labeled_indices] = self.cluster_labels[self.labeled_indices]

        names = [*self.cluster_names, *[""] * new_cluster_count]
        description = (
            f"Cluster {cluster_id} was split manually into clusters "
            f"{_format_ids(subcluster_ids)}, by k-means in the embedding."
        )
        state = self._replace_partition(cluster_labels, names, description)
        return replace(state, confirmed_ids=self.confirmed_ids | {*subcluster_ids})

    def cut_hierarchy(self, hierarchy: ClusterHierarchy, n_clusters: int) -> Self:
        """Replace the clusters by the hierarchy's partition into `n_clusters`.

        A cluster passes its name and its labeled samples to the new cluster that it matches. If it
        matches none, its labeled samples form a cluster of their own.
        """
        cluster_labels = hierarchy.get_cluster_ids(n_clusters)
        if np.array_equal(cluster_labels, self.cluster_labels):
            return self

        # The IDs above the hierarchy's are those of the clusters without a match.
        new_ids = match_color_indices(self.cluster_labels, cluster_labels)
        cluster_labels = np.where(self.is_labeled, new_ids[self.cluster_labels], cluster_labels)
        names = [""] * (max(cluster_labels.max(), new_ids.max()) + 1)
        for cluster_id in self.cluster_ids:
            names[new_ids[cluster_id]] = self.cluster_names[cluster_id]
        confirmed_ids = new_ids[sorted(self.confirmed_ids.intersection(self.cluster_ids))]

        description = f"The hierarchy was cut manually at K = {n_clusters}."
        state = self._replace_partition(cluster_labels, names, description)
        return replace(state, confirmed_ids=frozenset(confirmed_ids.tolist()))

    def add_cluster(self, name: str = "") -> Self:
        """Append a cluster without samples, whose ID is the last index of `cluster_names`."""
        return self.rename_clusters([*self.cluster_names, name])

    def label_samples(self, sample_indices: np.ndarray, cluster_ids: np.ndarray | int) -> Self:
        """Put samples into the given clusters, and mark them as labeled."""

        def assign_values(array: np.ndarray, values: np.ndarray | int) -> np.ndarray:
            array = array.copy()
            array[sample_indices] = values
            return array

        state = replace(
            self._replace_labels(assign_values(self.cluster_labels, cluster_ids)),
            labeled_indices=np.union1d(self.labeled_indices, sample_indices),
            confidence=None,
        )
        if self.unrefined_labels is not None:
            state = replace(
                state, unrefined_labels=assign_values(self.unrefined_labels, cluster_ids)
            )
        return state

    def move_samples(self, sample_indices: np.ndarray, cluster_id: int) -> Self:
        """Label samples as a correction, which confirms the clusters that they leave and join."""
        affected_ids = {*self.cluster_labels[sample_indices].tolist(), cluster_id}
        state = self.label_samples(sample_indices, cluster_id)
        return replace(state, confirmed_ids=self.confirmed_ids | affected_ids)

    def get_unrefined_labels(self) -> np.ndarray:
        """Return the clusters that a refinement starts from, shape (n_samples,)."""
        return self.cluster_labels if self.unrefined_labels is None else self.unrefined_labels

    def apply_refinement(self, cluster_labels: np.ndarray, confidence: np.ndarray) -> Self:
        """Replace the clusters by those that spreading the labels gave."""
        history = [step for step in self.history if not step.startswith(REFINEMENT_PREFIX)]
        return replace(
            self._replace_labels(cluster_labels),
            history=(*history, self._describe_refinement()),
            unrefined_labels=self.get_unrefined_labels(),
            previous_labels=self.cluster_labels,
            confidence=confidence,
        )

    def list_steps(self, parent: Run, result: RunResult) -> list[str]:
        """Return one sentence for each difference from `parent`; empty if nothing was edited."""
        steps = list(self.history)
        parent_state = self.from_run(parent, result)
        is_relabeled = not np.array_equal(self.labeled_indices, parent_state.labeled_indices) or (
            not steps and not np.array_equal(self.cluster_labels, result.cluster_labels)
        )
        if is_relabeled:
            count = len(self.labeled_indices) - parent.info.n_labeled
            subject = f"{count:,} more" if parent.info.n_labeled else f"{count:,}"
            subject += " sample was" if count == 1 else " samples were"
            step = f"{subject} labeled manually." if count else "Labels were changed manually."
            refinement_step = self._describe_refinement()
            position = steps.index(refinement_step) if refinement_step in steps else len(steps)
            steps.insert(position, step)

        names = [self.cluster_names[cluster_id] for cluster_id in self.cluster_ids]
        parent_names = [get_cluster_name(parent.summary.cluster_names, i) for i in self.cluster_ids]
        if names != parent_names:
            steps.append(
                "Clusters were named manually." if any(names) else "Cluster names were removed."
            )
        return steps

    def preview_run(
        self, parent: Run, result: RunResult, last_preview: tuple[Run, RunResult] | None = None
    ) -> tuple[UnsavedRun, RunResult]:
        """Return the run and result that `save_as_run` would store, without writing a file.

        Only the silhouette score may differ, because it uses a smaller sample.
        The scores of `last_preview`, an earlier return value, are reused if they still apply.
        """
        edited_result = self.edit_result(result)
        scored_run, scored_result = parent, result
        if last_preview is not None and has_same_clusters(last_preview[1], edited_result):
            scored_run, scored_result = last_preview
        run = UnsavedRun(
            parent.directory,
            is_example=parent.is_example,
            parent=parent,
            edited_info=self._edit_info(parent, result),
            edited_summary=derive_summary(
                scored_run.summary,
                scored_result,
                edited_result,
                self.cluster_names,
                PREVIEW_SILHOUETTE_SAMPLE_SIZE,
            ),
        )
        return run, edited_result

    def save_as_run(
        self, parent: Run, result: RunResult, runs_directory: Path | None = None
    ) -> Run:
        """Store this state as a run derived from `parent`, whose result is `result`.

        Raises:
            InputError: The state equals that of `parent`.
        """
        if not self.list_steps(parent, result):
            raise InputError("There are no edits to save; name a cluster or move a sample first.")
        info = self._edit_info(parent, result)
        edited_result = self.edit_result(result)
        summary = derive_summary(parent.summary, result, edited_result, self.cluster_names)
        return store_derived_run(parent, info, summary, edited_result, runs_directory)

    def edit_result(self, result: RunResult) -> RunResult:
        """Return `result` with the clusters, labeled samples and confidence of this state."""
        return replace(
            result,
            cluster_labels=self.cluster_labels,
            is_labeled=self.is_labeled if len(self.labeled_indices) else None,
            confidence=self.confidence,
        )

    def _describe_refinement(self) -> str:
        labels = format_label_count(len(self.labeled_indices))
        return f"{REFINEMENT_PREFIX}{labels} to the other samples."

    def _edit_info(self, parent: Run, result: RunResult) -> RunInfo:
        steps = self.list_steps(parent, result)
        has_same_ids = self.cluster_ids == np.unique(result.cluster_labels).tolist()
        k_source = parent.info.k_source if has_same_ids else MANUAL_K
        return derive_info(parent, k_source, {"steps": steps}, steps).model_copy(
            update={
                "n_labeled": len(self.labeled_indices),
                "confirmed_ids": sorted(self.confirmed_ids.intersection(self.cluster_ids)),
            }
        )

    def _replace_partition(
        self, cluster_labels: np.ndarray, names: list[str], description: str
    ) -> Self:
        """Return the state after a merge, split or cut, from which the next refinement starts."""
        return replace(
            self,
            cluster_names=tuple(names),
            history=(*self.history, description),
            unrefined_labels=None,
            confidence=None,
        )._replace_labels(cluster_labels)

    def _replace_labels(self, cluster_labels: np.ndarray) -> Self:
        """Replace `cluster_labels`, and remove the names of the clusters that became empty."""
        sizes = np.bincount(cluster_labels, minlength=len(self.cluster_names))
        names = (name if size else "" for name, size in zip(self.cluster_names, sizes, strict=True))
        return replace(
            self, cluster_labels=cluster_labels, cluster_names=tuple(names), previous_labels=None
        )


def _format_ids(cluster_ids: Sequence[int]) -> str:
    """Return a phrase such as "1, 2 and 5"."""
    *other_ids, last_id = map(str, cluster_ids)
    return f"{', '.join(other_ids)} and {last_id}" if other_ids else last_id
