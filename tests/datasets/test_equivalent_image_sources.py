"""Property test: a directory of images gives the same samples in any ordinary form or order."""

import shutil

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from clustering import load

CLASS_NAMES = ("cat", "Käfer", "猫")
UINT8_FORMATS = ("png", "bmp", "webp", "ppm", "tif", "rgba.png", "lzw.tif")


def write_image(path, image, file_format):
    """Write a uint8 image without loss."""
    if file_format == "uint16.png":
        path.write_bytes(imagecodecs.png_encode(image.astype(np.uint16) * 257))
    elif file_format == "uint16.tif":
        tifffile.imwrite(path, image.astype(np.uint16) * 257, byteorder=">")
    elif file_format == "lzw.tif":
        tifffile.imwrite(path, image, compression="lzw", tile=(16, 16))
    elif file_format == "rgba.png":
        Image.fromarray(image).convert("RGBA").save(path)
    else:
        Image.fromarray(image).save(path, lossless=True)


def generate_images(rng):
    """Return images whose size, color mode and range of values depend on `rng`."""
    shape = (rng.integers(8, 30), rng.choice([12, 70, 250]), *[3] * rng.integers(2))
    low, high = rng.integers(100), rng.integers(120, 257)
    return rng.integers(low, high, size=(9, *shape), dtype=np.uint8)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "formats",
    [
        pytest.param(UINT8_FORMATS, id="8 bits"),
        pytest.param(("uint16.png", "uint16.tif"), id="16 bits"),
        pytest.param(("png", "uint16.png", "uint16.tif"), id="mixed"),
    ],
)
def test_rewritten_directory_gives_the_same_samples(tmp_path, seed, formats):
    rng = np.random.default_rng(seed)
    images = generate_images(rng)
    new_indices = rng.permutation(len(images))
    for index, image in enumerate(images):
        class_name = CLASS_NAMES[index % len(CLASS_NAMES)]
        file_format = rng.choice(formats)
        original_path = tmp_path / "original" / class_name / f"{index}.png"
        new_path = tmp_path / "new/my data" / class_name / f"{new_indices[index]} é.{file_format}"
        for path, path_format in ((original_path, "png"), (new_path, file_format)):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_image(path, image, path_format)

    def read_samples(source):
        dataset = load(source).shrunk(224)
        return sorted(
            (dataset.get_class_name(index), image.shape, image.tobytes())
            for index, image in enumerate(dataset.values)
        )

    expected = read_samples(tmp_path / "original")
    assert len(expected) == len(images)
    assert read_samples(tmp_path / "new") == expected
    archive_path = shutil.make_archive(str(tmp_path / "new"), "zip", tmp_path / "new")
    assert read_samples(archive_path) == expected
