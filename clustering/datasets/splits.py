"""Stratified train/test splits that never separate duplicates or views of one object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from clustering.datasets.image_set import ImageSet
from clustering.datasets.labels import NO_LABEL
from clustering.exceptions import InputError

DEFAULT_TEST_FRACTION = 0.2

# The accepted values of `ImageSet.split`, as lowercase strings.
_TRAIN_NAMES = ("train", "training")
_VALIDATION_NAMES = ("val", "valid", "validation", "dev")
_TEST_NAMES = ("test", "testing", "eval")
_TRAIN_VALUES = (*_TRAIN_NAMES, "0", "0.0", "false", "")
_TEST_VALUES = (*_TEST_NAMES, "1", "1.0", "true")


class PredefinedSplit(NamedTuple):
    """The split that a dataset comes with.

    Attributes:
        is_test: Test set mask, shape (n_samples,).
        moved_count: The number of test samples that were moved to the training set because their
            group has a training sample.
    """

    is_test: np.ndarray
    moved_count: int


def compute_split_groups(dataset: ImageSet) -> np.ndarray:
    """Return each sample's group index, shape (n_samples,). A split never divides a group.

    Samples are in one group if they are identical or have the same `object_id`, transitively.
    """
    unique_indices = dataset.unique_rows.inverse
    if dataset.object_id is None:
        return unique_indices
    _, object_indices = np.unique(dataset.object_id, return_inverse=True)

    # A bipartite graph of unique samples and objects, in which each sample is an edge.
    unique_count = unique_indices.max() + 1
    node_count = unique_count + object_indices.max() + 1
    edges = (unique_indices, unique_count + object_indices)
    adjacency = sparse.csr_array((np.ones(len(dataset)), edges), shape=(node_count, node_count))
    _, components = connected_components(adjacency, directed=False)
    return components[unique_indices]


def compute_stratified_quantiles(labels: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Shuffle the groups of each class, and return each sample's quantile in that order.

    The samples whose quantiles lie in any interval of [0, 1] form a stratified subset.

    Args:
        labels: Class index of each sample, or `NO_LABEL`, shape (n_samples,).
        groups: Group index of each sample, shape (n_samples,). A group has one quantile, which is
            1 if none of its samples is labeled.
        seed: Seed of the shuffle.
    """
    labeled_indices = np.flatnonzero(labels != NO_LABEL)
    group_ids, first_indices, group_sizes = np.unique(
        groups[labeled_indices], return_index=True, return_counts=True
    )
    group_classes = labels[labeled_indices][first_indices]

    shuffled = np.random.default_rng(seed).permutation(len(group_ids))
    sorted_by_class = shuffled[np.argsort(group_classes[shuffled], kind="stable")]
    class_boundaries = np.bincount(group_classes).cumsum()

    group_quantiles = np.ones(groups.max() + 1)
    for class_groups in np.split(sorted_by_class, class_boundaries):
        sizes = group_sizes[class_groups]
        midpoints = sizes.cumsum() - sizes / 2
        group_quantiles[group_ids[class_groups]] = midpoints / max(1, int(sizes.sum()))
    return group_quantiles[groups]


def make_test_mask(
    labels: np.ndarray, groups: np.ndarray, test_fraction: float, seed: int
) -> np.ndarray:
    """Select about `test_fraction` of each class, and return a mask of shape (n_samples,).

    The last group of each class stays in the training set. At least one group is selected, unless
    every class has only one.
    """
    quantiles = compute_stratified_quantiles(labels, groups, seed)
    # One element for each class, and a last one that the index NO_LABEL (-1) selects.
    max_class_quantiles = np.zeros(labels.max() + 2)
    np.maximum.at(max_class_quantiles, labels, quantiles)

    is_eligible = (quantiles < max_class_quantiles[labels]) & (labels != NO_LABEL)
    threshold = max(test_fraction, quantiles[is_eligible].min(initial=1))
    is_selected = is_eligible & (quantiles <= threshold)
    return np.isin(groups, groups[is_selected])


def is_split_name(text: str) -> bool:
    """Return whether `text` names a part of a split, as "train", "Val" and "test" do."""
    return text.lower() in (*_TRAIN_NAMES, *_VALIDATION_NAMES, *_TEST_NAMES)


def encode_split(values: ArrayLike) -> np.ndarray:
    """Return 0 for each training sample and 1 for each test sample.

    Validation samples are the test set if there is no other, and training samples otherwise.
    An empty string is a training sample.

    Raises:
        InputError: A value is not 0, 1, a boolean or the name of a part.
    """
    split_values = np.strings.lower(np.asarray(values).astype(str))
    is_test = np.isin(split_values, _TEST_VALUES)
    is_validation = np.isin(split_values, _VALIDATION_NAMES)
    is_invalid = ~(is_test | is_validation | np.isin(split_values, _TRAIN_VALUES))
    if is_invalid.any():
        raise InputError(
            f"The dataset's split contains '{split_values[is_invalid][0]}'; "
            "use 0 for training and 1 for test, or set test_fraction."
        )
    return (is_test if is_test.any() else is_validation).astype(np.int8)


def encode_object_ids(names: Sequence[str]) -> np.ndarray:
    """Number the objects in order of appearance. Each empty name is an object of its own."""
    object_ids: dict[str | int, int] = {}
    keys = [name or index for index, name in enumerate(names)]
    return np.array([object_ids.setdefault(key, len(object_ids)) for key in keys])


def read_predefined_split(dataset: ImageSet, groups: np.ndarray) -> PredefinedSplit:
    """Parse `dataset.split`, moving test samples that would leak into the training set.

    The test set is empty if the dataset has no split, or no training sample.
    """
    empty_split = PredefinedSplit(np.zeros(len(dataset), dtype=bool), moved_count=0)
    if dataset.split is None:
        return empty_split

    is_test = encode_split(dataset.split).astype(bool)
    if is_test.all():
        return empty_split

    is_leaking = is_test & np.isin(groups, groups[~is_test])
    return PredefinedSplit(is_test & ~is_leaking, moved_count=int(is_leaking.sum()))
