"""ImageSet: validation, stored keys, fingerprint and format conversion."""

import io
import json
from dataclasses import fields, replace

import numpy as np
import pytest

from clustering import ImageSet, InputError, load
from tests.helpers.images import GRAYSCALE_IMAGES


@pytest.fixture
def complete_dataset():
    """A dataset in which every field is set."""
    return ImageSet(
        values=np.arange(8, dtype=np.uint8).reshape(2, 2, 2),
        names=np.array(["a.png", "b.png"]),
        labels=np.array([0, -1]),
        class_names=["cat"],
        split=np.array([0, 1]),
        object_id=np.array([7, 7]),
        skipped=[{"item": "c.png", "reason": "empty"}],
        notes=["A note."],
        scale=(0, 1),
        columns=np.array([["x"], ["y"]]),
        column_names=["plate"],
        cache_keys=np.array([b"00", b"01"]),
        full_shape=[4, 4],
        depths={"integers": (0.0, 4095.0)},
        coordinate_names=["x"],
        content_hashes=np.array([b"aa", b"bb"]),
        warnings=["A note."],
    )


def save_to_arrays(dataset):
    buffer = io.BytesIO()
    dataset.save(buffer, compress=True)
    buffer.seek(0)
    return dict(np.load(buffer))


@pytest.mark.parametrize(
    "images",
    [
        pytest.param(GRAYSCALE_IMAGES / 255, id="unit interval"),
        pytest.param(GRAYSCALE_IMAGES.astype(int), id="int64"),
        pytest.param(GRAYSCALE_IMAGES / 127.5 - 1, id="signed"),
        pytest.param(GRAYSCALE_IMAGES[..., None], id="channels last"),
        pytest.param(GRAYSCALE_IMAGES[:, None], id="channels first"),
    ],
)
def test_from_array_normalizes_dtype_and_layout(images):
    np.testing.assert_array_equal(ImageSet.from_array(images).values, GRAYSCALE_IMAGES)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "is empty"),
        ([1, 2, 3], r"has shape \(3,\)"),
        ([[1, 2], [3]], "same shape"),
        ([[1j, 2], [3, 4]], "real numbers"),
        ([[1, 2], [3, np.inf]], "index 1 contains NaN or infinity"),
    ],
)
def test_from_array_rejects_invalid_values(values, message):
    with pytest.raises(InputError, match=message):
        ImageSet.from_array(values)


def test_stored_keys_are_unchanged(complete_dataset):
    dataset = replace(complete_dataset, embeddings=np.eye(2), is_image_embeddings=True)
    arrays = save_to_arrays(dataset)
    metadata = json.loads(str(arrays.pop("about")))
    assert list(arrays) == [
        "values",
        "labels",
        "names",
        "split",
        "object_id",
        "keys",
        "columns",
        "content_hashes",
        "embeddings",
    ]
    assert list(metadata) == [
        "class_names",
        "skipped",
        "notes",
        "scale",
        "column_names",
        "full_shape",
        "depths",
        "coordinate_names",
        "warnings",
        "image_embeddings",
    ]
    stored_fields = [field for field in fields(ImageSet) if field.name != "origin"]
    assert len(arrays) + len(metadata) == len(stored_fields)


def test_fingerprint_equals_that_of_version_0_1(complete_dataset):
    expected = "aeb0fc1d38c2da651a6736b7056356f276dd995657f5741c11400ffa2c279b1f"
    dataset = replace(complete_dataset, coordinate_names=[], content_hashes=None, warnings=[])
    assert dataset.fingerprint == expected


def test_saved_dataset_has_the_same_fingerprint(complete_dataset):
    restored = ImageSet.from_stored_arrays(save_to_arrays(complete_dataset))
    assert restored.fingerprint == complete_dataset.fingerprint


def test_take_subsets_every_per_sample_array(complete_dataset):
    arrays = save_to_arrays(complete_dataset.take(np.array([1])))
    del arrays["about"]
    assert {len(array) for array in arrays.values()} == {1}


def test_convert_to_format_applies_the_other_scale():
    dataset = ImageSet.from_array(np.array([[[0.0, 500.0], [500.0, 0.0]]]))
    converted = dataset.convert_to_format((2, 2), scale=(0, 2500), depths={})
    assert converted.values.tolist() == [[[0, 51], [51, 0]]]


def test_cleared_cache_is_reported(image_directory, home_directory):
    dataset = load(image_directory)
    (home_directory / "cache.sqlite").unlink()
    with pytest.raises(InputError, match="cache was cleared"):
        dataset.convert_to_format((20, 28), scale=None, depths={})
