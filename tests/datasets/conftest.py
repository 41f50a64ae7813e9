"""Fixtures for the dataset tests."""

import pytest

from tests.helpers.images import write_class_directories


@pytest.fixture
def image_directory(tmp_path):
    """A directory of six PNG files in two classes."""
    return write_class_directories(tmp_path / "images")
