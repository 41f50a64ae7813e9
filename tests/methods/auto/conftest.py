"""Fixtures for the tests of `auto`."""

import pytest

from clustering import load
from tests.helpers.synthetic_datasets import select_classes


@pytest.fixture(scope="session")
def digits():
    """120 images each of the digits 0, 3, 4 and 6."""
    return select_classes(load("mnist-test"), dict.fromkeys((0, 3, 4, 6), 120))
