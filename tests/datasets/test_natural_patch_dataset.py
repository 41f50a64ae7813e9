"""The dataset of natural image patches."""

import numpy as np

from clustering import load


def test_natural_patches_have_high_contrast():
    patches = load("natural-patches").values
    assert patches.shape == (10_000, 20, 20)
    assert patches.std(axis=(1, 2)).min() > 20


def test_natural_patches_are_deterministic():
    np.testing.assert_array_equal(load("natural-patches").values, load("natural-patches").values)
