"""Fixtures for the export tests."""

import numpy as np
import pytest
from PIL import Image

from clustering import load


@pytest.fixture
def image_directory(tmp_path):
    """Create 40 digit images, a resized copy of one, an unrelated image and a corrupt file."""
    digits = load("mnist-test")
    directory = tmp_path / "images"
    directory.mkdir()
    for index in np.flatnonzero(digits.labels < 2)[:40]:
        image = Image.fromarray(digits.values[index]).resize((84, 84))
        image.save(directory / f"{digits.labels[index]} {index:03}.png")

    with Image.open(directory / "0 003.png") as original:
        original.resize((150, 150)).save(directory / "=copy.jpg", quality=80)

    squares = np.indices((6, 6)).sum(axis=0) % 2 * 255
    checkerboard = np.kron(squares, np.ones((14, 14))).astype(np.uint8)
    Image.fromarray(checkerboard).save(directory / "checkerboard.png")

    (directory / "corrupt & empty.png").write_bytes(b"")
    return directory
