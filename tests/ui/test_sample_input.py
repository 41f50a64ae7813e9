"""Finding a sample by its identifier."""

import numpy as np
import pytest

from clustering import InputError
from clustering.datasets.image_set import ImageSet
from clustering.ui.components.sample_input import find_sample_index

NUMBERED = ImageSet(np.zeros((3, 2)), names=np.array([4, 10, 25]))
FILES = ImageSet(np.zeros((3, 2)), names=np.array(["a/1.png", "b/1.png", "b/2.png"]))


@pytest.mark.parametrize(
    ("dataset", "text", "expected_index"),
    [(NUMBERED, " 25 ", 2), (FILES, "b/1.png", 1), (FILES, "2.png", 2), (FILES, "1", 1)],
)
def test_identifier_gives_index_in_run(dataset, text, expected_index):
    assert find_sample_index(dataset, text) == expected_index


@pytest.mark.parametrize(
    ("dataset", "text", "suggestion"),
    [
        (NUMBERED, "1", "4"),
        (NUMBERED, "11", "10"),
        (NUMBERED, "9" * 30, "4"),
        (NUMBERED, "x", "4"),
        (FILES, "1.png", "a/1.png"),
        (FILES, "3", "a/1.png"),
    ],
)
def test_unknown_identifier_is_rejected_with_suggestion(dataset, text, suggestion):
    with pytest.raises(InputError, match=f"try {suggestion}\\.$"):
        find_sample_index(dataset, text)
