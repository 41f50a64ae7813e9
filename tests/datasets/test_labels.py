"""Label encoding for datasets and for classifiers."""

import numpy as np
import pytest

from clustering import InputError
from clustering.datasets.labels import (
    NO_LABEL,
    encode_class_names,
    encode_dataset_labels,
    encode_targets,
)


@pytest.mark.parametrize(
    "y",
    [
        [10, -1, 2, 10],
        [10.0, -1.0, 2.0, 10.0],
        [10.5, np.nan, 2.5, 10.5],
        ["b", "", "a", "b"],
        ["b", None, "a", "b"],
    ],
)
def test_targets_keep_their_values_and_encode_missing_labels(y):
    classes, indices = encode_targets(y, n_samples=4)
    assert classes.tolist() == [y[2], y[0]]
    assert classes.dtype == np.asarray(y).dtype
    assert indices.tolist() == [1, NO_LABEL, 0, 1]


def test_absent_targets_have_no_classes():
    classes, indices = encode_targets(None, n_samples=2)
    assert len(classes) == 0
    assert indices.tolist() == [NO_LABEL, NO_LABEL]


def test_targets_of_wrong_shape_are_rejected():
    with pytest.raises(InputError, match=r"y has shape \(2,\).* 3 samples"):
        encode_targets([0, 1], n_samples=3)


@pytest.mark.parametrize(
    ("labels", "expected_indices", "expected_names"),
    [
        ([10, 2, 10], [1, 0, 1], ["2", "10"]),
        ([[10], [2]], [1, 0], ["2", "10"]),
        ([2.0, np.nan, 0.5], [1, NO_LABEL, 0], ["0.5", "2"]),
        (["b", "", None, "10", "a"], [1, NO_LABEL, NO_LABEL, 2, 0], ["a", "b", "10"]),
        ([1, -1], [1, 0], ["-1", "1"]),
        (["None", "Some"], [0, 1], ["None", "Some"]),
    ],
)
def test_class_names_are_strings_in_natural_order(labels, expected_indices, expected_names):
    indices, class_names = encode_class_names(labels)
    assert indices.tolist() == expected_indices
    assert class_names == expected_names


def test_all_missing_labels_give_no_classes():
    assert encode_class_names(["", None]) == (None, [])


@pytest.mark.parametrize(
    ("labels", "expected_indices"),
    [
        ([0, -1, 7], [0, NO_LABEL, 1]),
        ([0.0, -1.0, 1.0], [0, NO_LABEL, 1]),
        (["a", "-1", ""], [0, NO_LABEL, NO_LABEL]),
        ([1, -1, 1], [1, 0, 1]),
    ],
)
def test_minus_one_is_unlabeled_unless_the_labels_are_signs(labels, expected_indices):
    encoded = encode_dataset_labels(labels)
    assert encoded.indices.tolist() == expected_indices
    assert bool(encoded.notes) == (NO_LABEL in expected_indices)
