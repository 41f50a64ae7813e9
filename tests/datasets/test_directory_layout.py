"""Classes and splits from directory names."""

import pytest

from clustering.datasets.readers.directory_layout import infer_layout


@pytest.mark.parametrize(
    ("directories", "expected_labels", "expected_split"),
    [
        ("train/a train/b test/a", ["a", "b", "a"], [0, 0, 1]),
        ("set/Training/a set/Validation/b", ["a", "b"], [0, 1]),
        ("train/a val/b test/a", ["a", "b", "a"], [0, 0, 1]),
        ("train2017/images/a val2017/images/b", ["a", "b"], [0, 1]),
        ("trainset/a test_set/b", ["a", "b"], [0, 1]),
        ("x_train/x_train/a x_test/x_test/b x_pred/x_pred", ["a", "b", ""], [0, 1, 0]),
        ("a/train a/test b/train", ["a", "a", "b"], [0, 1, 0]),
        ("train/a train/b test .", ["a", "b", "", ""], [0, 0, 1, 0]),
        ("train/train train/car test/car", ["train", "car", "car"], [0, 0, 1]),
        ("train test", None, [0, 1]),
        ("train car", ["train", "car"], None),
        ("blood_test urine_test", ["blood_test", "urine_test"], None),
        ("strain contest", ["strain", "contest"], None),
        ("train test_tube car cup", ["train", "test_tube", "car", "cup"], None),
    ],
)
def test_layout_is_inferred(directories, expected_labels, expected_split):
    layout = infer_layout([f"{directory}/0.png" for directory in directories.split()])
    assert layout.labels == expected_labels
    assert (None if layout.split is None else layout.split.tolist()) == expected_split
