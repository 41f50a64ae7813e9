"""Unsaved edits of a run's clusters, as a log that can be stored as JSON and replayed."""

from collections import deque
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from clustering.exceptions import InputError
from clustering.runs.editing import EditState
from clustering.runs.refinement import assign_labels, refine_clusters
from clustering.runs.result import RunResult
from clustering.runs.run import Run

DRAFT_NAME = "cluster_edits"


class RenameEdit(BaseModel, frozen=True):
    """Assign a name to one cluster."""

    type: Literal["rename"] = "rename"
    cluster_id: int
    name: str


class MergeEdit(BaseModel, frozen=True):
    """The arguments of `EditState.merge_clusters`."""

    type: Literal["merge"] = "merge"
    cluster_ids: tuple[int, ...]


class SplitEdit(BaseModel, frozen=True):
    """The arguments of `EditState.split_cluster`."""

    type: Literal["split"] = "split"
    cluster_id: int
    part_count: int


class CutEdit(BaseModel, frozen=True):
    """Cut the run's hierarchy at another K."""

    type: Literal["cut"] = "cut"
    n_clusters: int


class MoveEdit(BaseModel, frozen=True):
    """Move samples to a cluster or, if `cluster_id` is None, to a new one named `name`."""

    type: Literal["move"] = "move"
    sample_indices: tuple[int, ...]
    cluster_id: int | None = None
    name: str = ""


class LabelEdit(BaseModel, frozen=True):
    """Label one sample with a cluster or, if `cluster_id` is None, with `name`.

    Unlike a move, this says nothing about the other samples of its cluster.
    """

    type: Literal["label"] = "label"
    sample_index: int
    cluster_id: int | None = None
    name: str = ""


class RefineEdit(BaseModel, frozen=True):
    """Spread the labels to the other samples."""

    type: Literal["refine"] = "refine"


type PartitionEdit = MergeEdit | SplitEdit | CutEdit | MoveEdit | LabelEdit | RefineEdit
type Edit = Annotated[
    RenameEdit | MergeEdit | SplitEdit | CutEdit | MoveEdit | LabelEdit | RefineEdit,
    Field(discriminator="type"),
]
type StateCache = deque[tuple[tuple[Edit, ...], EditState]]


class EditDraft(BaseModel, frozen=True):
    """The edits of one run, oldest first."""

    edits: tuple[Edit, ...] = ()

    @property
    def partition_edits(self) -> list[PartitionEdit]:
        """The edits that move samples between clusters."""
        return [edit for edit in self.edits if not isinstance(edit, RenameEdit)]

    def append_edit(self, edit: Edit) -> Self:
        """Return a draft that ends with `edit`.

        It replaces the last edit if both are cuts, or both rename the same cluster.
        """
        earlier_edits = self.edits
        match earlier_edits, edit:
            case (*_, RenameEdit(cluster_id=last_id)), RenameEdit() if edit.cluster_id == last_id:
                earlier_edits = earlier_edits[:-1]
            case (*_, CutEdit()), CutEdit():
                earlier_edits = earlier_edits[:-1]
        return type(self)(edits=(*earlier_edits, edit))

    def undo_partition_edit(self) -> Self:
        """Return a draft without the last partition edit. Later renames are kept."""
        edits = list(self.edits)
        for index in reversed(range(len(edits))):
            if not isinstance(edits[index], RenameEdit):
                del edits[index]
                break
        return type(self)(edits=tuple(edits))

    def replay_edits(
        self, run: Run, result: RunResult, cache: StateCache | None = None
    ) -> EditState:
        """Apply the edits to the clusters of `run`, whose result is `result`.

        Args:
            run: The stored run.
            result: Its arrays.
            cache: States of earlier drafts of `run`. The replay starts from the latest one that
                this draft continues, and appends its own.
        """
        cache = deque(maxlen=0) if cache is None else cache
        checkpoints = [entry for entry in list(cache) if entry[0] == self.edits[: len(entry[0])]]
        applied_edits, state = max(
            checkpoints,
            key=lambda entry: len(entry[0]),
            default=((), EditState.from_run(run, result)),
        )
        for index in range(len(applied_edits), len(self.edits)):
            state = apply_edit(state, self.edits[index], result)
            cache.append((self.edits[: index + 1], state))
        return state


def apply_edit(state: EditState, edit: Edit, result: RunResult) -> EditState:
    """Return the state after one edit of the run whose arrays are `result`."""
    match edit:
        case RenameEdit():
            # The cluster does not exist if the edit that created it was undone.
            exists = edit.cluster_id in state.cluster_ids
            return state.rename_cluster(edit.cluster_id, edit.name) if exists else state
        case MergeEdit():
            return state.merge_clusters(edit.cluster_ids)
        case SplitEdit():
            return state.split_cluster(edit.cluster_id, edit.part_count, result.embedding)
        case CutEdit():
            if result.hierarchy is None:
                raise InputError("This run has no hierarchy; train auto to get one.")
            return state.cut_hierarchy(result.hierarchy, edit.n_clusters)
        case MoveEdit():
            return _apply_move(state, edit)
        case LabelEdit():
            return _apply_label(state, edit)
        case RefineEdit():
            return refine_clusters(state, result)


def _apply_move(state: EditState, edit: MoveEdit) -> EditState:
    sample_indices = np.array(edit.sample_indices, dtype=np.int64)
    if edit.cluster_id is not None:
        return state.move_samples(sample_indices, edit.cluster_id)
    new_id = len(state.cluster_names)
    return state.add_cluster(edit.name).move_samples(sample_indices, new_id)


def _apply_label(state: EditState, edit: LabelEdit) -> EditState:
    if edit.cluster_id is None:
        return assign_labels(state, {edit.sample_index: " ".join(edit.name.split())})
    return state.label_samples(np.array([edit.sample_index]), edit.cluster_id)


def get_draft_key(run: Run) -> tuple[str, ...]:
    """Return the key under which a workspace stores the run's draft."""
    if run.is_example:  # It keeps its ID when an upgrade replaces it, but not its creation time.
        return DRAFT_NAME, run.id, run.info.created_at.isoformat()
    return DRAFT_NAME, run.id
