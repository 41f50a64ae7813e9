"""Stratified and predefined train/test splits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering import ImageSet, InputError
from clustering.datasets.splits import (
    compute_split_groups,
    encode_split,
    make_test_mask,
    read_predefined_split,
)


@pytest.fixture
def multiview_dataset():
    """40 objects with 3 views each, where a duplicate image connects objects 1 and 2."""
    images = np.random.default_rng(0).integers(0, 255, (120, 4, 4), np.uint8)
    images[6] = images[5]
    return ImageSet.from_array(images, np.arange(120) // 60, object_id=np.arange(120) // 3)


def split_dataset(dataset, seed):
    groups = compute_split_groups(dataset)
    return make_test_mask(dataset.labels, groups, test_fraction=0.3, seed=seed)


def read_split(split):
    """Parse the split of four points, of which the first and the last are identical."""
    dataset = ImageSet.from_array([[0], [1], [2], [0]], split=np.array(split))
    return read_predefined_split(dataset, compute_split_groups(dataset))


@given(
    class_sizes=st.lists(st.integers(1, 40), min_size=1, max_size=8),
    test_fraction=st.floats(0.05, 0.9),
    seed=st.integers(0, 99),
)
def test_split_is_stratified_and_trains_on_every_class(class_sizes, test_fraction, seed):
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    is_test = make_test_mask(labels, np.arange(len(labels)), test_fraction, seed)
    test_counts = np.bincount(labels, weights=is_test)
    assert (np.abs(test_counts - test_fraction * np.array(class_sizes)) <= 1).all()
    assert (test_counts < class_sizes).all()
    assert test_counts.any() == (max(class_sizes) > 1)


def test_split_never_separates_duplicates_or_views(multiview_dataset):
    for seed in range(20):
        is_test = split_dataset(multiview_dataset, seed)
        assert (is_test.reshape(40, 3) == is_test[::3, None]).all()
        assert is_test[3] == is_test[8]
        assert 30 <= is_test.sum() <= 42


def test_split_depends_only_on_seed(multiview_dataset):
    is_test = split_dataset(multiview_dataset, seed=0)
    assert (split_dataset(multiview_dataset, seed=0) == is_test).all()
    assert (split_dataset(multiview_dataset, seed=1) != is_test).any()


@pytest.mark.parametrize("split", [[0, 0, 1, 1], ["train", "Train", "test", "TEST"]])
def test_predefined_split_moves_duplicates_to_training(split):
    is_test, moved_count = read_split(split)
    assert is_test.tolist() == [False, False, True, False]
    assert moved_count == 1


def test_predefined_split_without_training_samples_is_ignored():
    assert not read_split([1, 1, 1, 1]).is_test.any()


def test_predefined_split_rejects_unknown_value():
    with pytest.raises(InputError, match="split contains '2'"):
        read_split([0, 1, 2, 0])


def test_validation_samples_are_the_test_set_only_if_there_is_no_other():
    assert encode_split(["train", "val", "test"]).tolist() == [0, 0, 1]
    assert encode_split(["train", "Valid", ""]).tolist() == [0, 1, 0]
