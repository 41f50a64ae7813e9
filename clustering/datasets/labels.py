"""Encoding class labels as integer indices."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustering.datasets.name_lists import format_names
from clustering.exceptions import InputError

NO_LABEL = -1

# In a dataset, an empty cell or NaN is a missing label.
MISSING_DATASET_LABELS = ("", "nan")
# In a classifier's `y`, -1 also marks an unlabeled sample, as in scikit-learn.
MISSING_CLASSIFIER_LABELS = (*MISSING_DATASET_LABELS, "None", "-1", "-1.0")

_MINUS_ONE_PATTERN = re.compile(r"-1([.,]0+)?(e\+0+)?")
_PLUS_ONE_PATTERN = re.compile(r"\+?1([.,]0+)?(e\+0+)?")


class EncodedLabels(NamedTuple):
    """Labels as indices into an array of classes.

    Attributes:
        classes: The unique labels in ascending order, with their original dtype.
        indices: Each sample's index in `classes`, or `NO_LABEL`.
    """

    classes: np.ndarray
    indices: np.ndarray


class DatasetLabels(NamedTuple):
    """The values of `ImageSet.labels` and `class_names`, and notes on how they were read."""

    indices: np.ndarray | None
    class_names: list[str]
    notes: list[str]
    warnings: list[str]


def encode_labels(
    values: ArrayLike, missing_values: Sequence[str] = MISSING_CLASSIFIER_LABELS
) -> EncodedLabels:
    """Encode labels of any type as indices into their unique values.

    Args:
        values: One label for each sample.
        missing_values: String forms of the values that mark a sample as unlabeled.
    """
    labels = np.asarray(values)
    is_labeled = ~np.isin(labels.astype(str), missing_values)
    classes, class_indices = np.unique(labels[is_labeled], return_inverse=True)
    indices = np.full(labels.shape, NO_LABEL)
    indices[is_labeled] = class_indices
    return EncodedLabels(classes, indices)


def encode_targets(y: ArrayLike | None, n_samples: int) -> EncodedLabels:
    """Validate and encode a classifier's targets. With `y=None`, every sample is unlabeled."""
    targets = np.full(n_samples, NO_LABEL) if y is None else np.asarray(y)
    if targets.shape != (n_samples,):
        raise InputError(
            f"y has shape {targets.shape}; pass one label for each of the {n_samples:,} samples."
        )
    return encode_labels(targets)


def encode_dataset_labels(values: ArrayLike) -> DatasetLabels:
    """Encode a dataset's labels as `encode_class_names` does, with -1 as unlabeled too.

    If the only labels are -1 and 1, both are classes.
    """
    indices, class_names = encode_class_names(values)
    notes = []
    marker_names = [name for name in class_names if _MINUS_ONE_PATTERN.fullmatch(name)]
    other_names = [name for name in class_names if name not in marker_names]
    is_binary = len(other_names) == 1 and _PLUS_ONE_PATTERN.fullmatch(other_names[0])
    if indices is not None and marker_names and not is_binary:
        is_marked = np.isin(indices, [class_names.index(name) for name in marker_names])
        notes.append(f"The label -1 means unlabeled ({is_marked.sum():,} samples).")
        labels = np.array([*class_names, ""], dtype=object)[indices]
        indices, class_names = encode_class_names(np.where(is_marked, "", labels))
    return DatasetLabels(indices, class_names, notes, _describe_similar_names(class_names))


def encode_class_names(values: ArrayLike) -> tuple[np.ndarray | None, list[str]]:
    """Encode labels or a metadata column as indices into a list of names.

    Args:
        values: Numbers or strings, shape (n_samples,) or (n_samples, 1). None, NaN and "" mark a
            sample as unlabeled.

    Returns:
        The indices, or None if no sample is labeled, and the class names. Names that consist of
        digits come last, in numeric order: "2" precedes "10".
    """
    labels = np.asarray(values)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    names = _format_labels(labels.ravel())
    class_names = sorted(set(names).difference(MISSING_DATASET_LABELS), key=_make_sort_key)
    if not class_names:
        return None, []
    name_to_index = {name: index for index, name in enumerate(class_names)}
    indices = np.array([name_to_index.get(name, NO_LABEL) for name in names])
    return indices.reshape(labels.shape), class_names


def _format_labels(labels: np.ndarray) -> list[str]:
    """Convert labels to strings, with 2.0 as "2" and None as ""."""
    if labels.dtype.kind == "f":
        return [f"{label:.15g}" for label in labels.tolist()]
    if labels.dtype.kind in "OT":  # A fixed-width dtype would pad each label to the longest.
        return ["" if label is None else str(label) for label in labels.tolist()]
    return labels.astype(str).tolist()


def _make_sort_key(class_name: str) -> tuple[int, str]:
    digit_count = len(class_name) if class_name.isdigit() else 0
    return digit_count, class_name


def _describe_similar_names(class_names: list[str]) -> list[str]:
    """Return a note on the classes that may be spellings of one class, if there are any."""
    names_by_key: dict[str | float, list[str]] = defaultdict(list)
    for name in class_names:
        names_by_key[_make_similarity_key(name)].append(name)
    similar_names = [name for names in names_by_key.values() if len(names) > 1 for name in names]
    if not similar_names:
        return []
    return [
        "Separate classes whose names differ only in case, spacing or number format: "
        f"{format_names(similar_names)}."
    ]


def _make_similarity_key(class_name: str) -> str | float:
    try:
        return float(class_name)
    except ValueError:
        return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", class_name).casefold()).strip()
