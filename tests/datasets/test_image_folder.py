"""Directories and zips of images: classes, skipped files and the cache."""

import hashlib
import os
import shutil
import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
import tifffile
from PIL import Image

from clustering import InputError, load
from clustering.datasets.readers import image_folder
from tests.helpers.images import GRAYSCALE_IMAGES


@pytest.fixture
def decoder_spy(monkeypatch):
    spy = Mock(wraps=image_folder.decode_image)
    monkeypatch.setattr(image_folder, "decode_image", spy)
    return spy


@pytest.fixture
def large_images(tmp_path):
    """Images larger than thumbnails, which are also written to tmp_path/large."""
    images = np.random.default_rng(0).integers(256, size=(20, 200, 224, 3), dtype=np.uint8)
    (tmp_path / "large").mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / "large" / f"{index:02}.bmp")
    return images


@pytest.mark.parametrize("is_zipped", [False, True])
def test_images_are_read_and_unreadable_files_listed(image_directory, is_zipped):
    class_directory = image_directory / "wrapper/dog"
    (class_directory / "truncated.png").write_bytes((class_directory / "5.png").read_bytes()[:90])
    (class_directory / "empty.jpg").touch()
    (class_directory / ".DS_Store").write_bytes(b"x")
    (class_directory / "Thumbs.db").write_bytes(b"x")
    source = image_directory
    if is_zipped:
        source = shutil.make_archive(str(image_directory), "zip", image_directory)

    dataset = load(source)

    np.testing.assert_array_equal(dataset.values, GRAYSCALE_IMAGES)
    assert dataset.names[0] == "wrapper/café/0.png"
    assert dataset.count_classes() == {"café": 4, "dog": 2}
    skipped_names = [entry["item"] for entry in dataset.skipped]
    assert skipped_names == ["wrapper/dog/empty.jpg", "wrapper/dog/truncated.png"]


def test_single_directory_has_no_labels(image_directory):
    assert load(image_directory / "wrapper/dog").labels is None


def test_16_bit_files_have_one_range_that_new_files_can_adopt(tmp_path):
    maximums = {"train/dim.tif": 1000, "train/bright.tif": 4000, "new/dim.tif": 1000}
    for name, maximum in maximums.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(tmp_path / name, np.array([[0, maximum]] * 2, np.uint16))
    train_dataset = load(tmp_path / "train")
    new_dataset = load(tmp_path / "new")
    assert train_dataset.values.max(axis=(1, 2)).tolist() == [255, 64]
    assert new_dataset.values.max() == 255

    converted = new_dataset.convert_to_format(
        train_dataset.sample_shape, train_dataset.scale, train_dataset.depths
    )
    np.testing.assert_array_equal(converted.values, train_dataset.values[1:])


def test_content_hash_is_that_of_the_file(image_directory):
    content = (image_directory / "wrapper/café/0.png").read_bytes()
    expected = hashlib.sha256(content).hexdigest()[:32]
    assert load(image_directory).content_hashes[0].decode() == expected


def test_cache_entries_of_another_decoder_version_are_not_used(
    image_directory, decoder_spy, monkeypatch
):
    load(image_directory)
    monkeypatch.setattr(image_folder, "DECODER_VERSION", image_folder.DECODER_VERSION + 1)
    load(image_directory)
    assert decoder_spy.call_count == 2 * len(GRAYSCALE_IMAGES)


def test_color_file_among_grayscale_files_is_converted_and_named(image_directory):
    Image.new("RGB", (14, 10), "red").save(image_directory / "wrapper/logo.png")
    dataset = load(image_directory)
    np.testing.assert_array_equal(dataset.values[:6], GRAYSCALE_IMAGES)
    assert "1 in color: 'wrapper/logo.png'" in dataset.warnings[0]


def test_black_frames_do_not_make_color_files_grayscale(tmp_path):
    for name, color in {"a": "red", "b": "black", "c": "black"}.items():
        Image.new("RGB", (4, 4), color).save(tmp_path / f"{name}.png")
    assert load(tmp_path).values[0, 0, 0].tolist() == [255, 0, 0]


def test_split_directories_give_the_split(tmp_path):
    names = ["test/cat/0.png", "test/dog/1.png", "train/cat/2.png", "train/dog/3.png"]
    for name, image in zip(names, GRAYSCALE_IMAGES, strict=False):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.fromarray(image).save(tmp_path / name)
    dataset = load(tmp_path)
    assert dataset.count_classes() == {"cat": 2, "dog": 2}
    assert dataset.split.tolist() == [1, 1, 0, 0]
    assert "the 2 images in 'test' are the test set" in dataset.notes[0]


def test_memory_error_is_named_as_the_reason(image_directory, decoder_spy):
    decoder_spy.side_effect = MemoryError
    with pytest.raises(InputError, match="too large to decode in the available memory"):
        load(image_directory)


@pytest.mark.parametrize("write_options", [{}, {"imagej": True, "truncate": True}])
def test_each_page_of_a_single_tiff_is_a_sample(tmp_path, write_options):
    tifffile.imwrite(tmp_path / "cells.TIF", GRAYSCALE_IMAGES, **write_options)
    dataset = load(tmp_path / "cells.TIF")
    np.testing.assert_array_equal(dataset.values, GRAYSCALE_IMAGES)
    assert dataset.names.tolist() == list(range(6))
    assert load(tmp_path / "cells.TIF").fingerprint == dataset.fingerprint


@pytest.mark.parametrize(("byte_count", "message"), [(None, "page count of 1"), (6, "unreadable")])
def test_single_tiff_without_several_pages_is_rejected(tmp_path, byte_count, message):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, GRAYSCALE_IMAGES[0])
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(InputError, match=message):
        load(path)


def test_unchanged_files_are_decoded_once(image_directory, decoder_spy):
    fingerprint = load(image_directory).fingerprint
    decoder_spy.reset_mock()
    assert load(image_directory).fingerprint == fingerprint
    decoder_spy.assert_not_called()


def test_changed_file_is_decoded_despite_equal_timestamp(image_directory, decoder_spy):
    load(image_directory)
    decoder_spy.reset_mock()
    path = image_directory / "wrapper/dog/5.png"
    status = path.stat()
    inverted = 255 - GRAYSCALE_IMAGES[5]
    Image.fromarray(inverted).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    np.testing.assert_array_equal(load(image_directory).values[5], inverted)
    decoder_spy.assert_called_once()


def test_only_thumbnails_stay_in_memory(tmp_path, large_images):
    load(tmp_path / "large")  # Imports the codecs before memory is traced.
    tracemalloc.start()
    dataset = load(tmp_path / "large")
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert retained_bytes < large_images.nbytes / 5
    assert dataset.values.shape == (20, 57, 64, 3)


def test_full_size_images_come_from_the_cache(tmp_path, large_images):
    dataset = load(tmp_path / "large")
    shutil.rmtree(tmp_path / "large")
    indices = np.array([3, 1])
    np.testing.assert_array_equal(dataset.take(indices).shrunk(224).values, large_images[indices])
