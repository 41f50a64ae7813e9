"""Datasets in .npz and .npy files."""

from zipfile import ZipFile

import numpy as np
import pytest

from clustering import InputError, load
from clustering.datasets.readers import npz
from tests.helpers.images import GRAYSCALE_IMAGES

COLOR_IMAGES = np.stack([GRAYSCALE_IMAGES, 255 - GRAYSCALE_IMAGES, GRAYSCALE_IMAGES // 2], axis=3)


def test_npz_provides_labels_split_and_object_ids(tmp_path):
    split = [0, 0, 0, 1, 1, 1]
    np.savez(
        tmp_path / "a.npz",
        images=GRAYSCALE_IMAGES,
        labels=[2, 10, 2, 0, np.nan, 0],
        class_names=list("abcdefghijk"),
        split=split,
        object_id=range(6),
    )
    dataset = load(tmp_path / "a.npz")
    assert [dataset.get_class_name(index) for index in range(6)] == ["c", "k", "c", "a", None, "a"]
    assert dataset.split.tolist() == split
    assert dataset.object_id.tolist() == list(range(6))


def test_single_array_is_read_as_images(tmp_path):
    np.savez(tmp_path / "a.npz", any_key=GRAYSCALE_IMAGES)
    np.testing.assert_array_equal(load(tmp_path / "a.npz").values, GRAYSCALE_IMAGES)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": GRAYSCALE_IMAGES, "y": [1]}, "contains x, y; save the images as 'images'"),
        ({"images": GRAYSCALE_IMAGES, "labels": [1, 2]}, "'labels' has shape"),
        ({"images": np.array([{}, {}])}, "Python objects"),
    ],
)
def test_invalid_npz_is_rejected_without_unpickling(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "a.npz")


@pytest.mark.parametrize(
    "images",
    [
        pytest.param(COLOR_IMAGES, id="channels last"),
        pytest.param(np.moveaxis(COLOR_IMAGES, 3, 1).astype(np.float32) / 255, id="channels first"),
    ],
)
def test_npy_accepts_either_channel_order(tmp_path, images):
    np.save(tmp_path / "a.npy", images)
    np.testing.assert_array_equal(load(tmp_path / "a.npy").values, COLOR_IMAGES)


@pytest.mark.parametrize("file_name", ["a.npy", "a.npz"])
@pytest.mark.parametrize(
    ("shape", "message"), [((1_000_001, 8, 8), "1,000,000 images"), ((10**9, 10**6), "memory")]
)
def test_oversized_array_is_rejected_by_its_header(tmp_path, file_name, shape, message):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "images.npy")
    with pytest.raises(InputError, match=message):
        load(tmp_path / file_name)


def test_array_over_the_process_memory_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "get_memory_limit", lambda: GRAYSCALE_IMAGES.nbytes)
    np.save(tmp_path / "a.npy", GRAYSCALE_IMAGES)
    with pytest.raises(InputError, match="memory that this process may use"):
        load(tmp_path / "a.npy")


@pytest.mark.parametrize("key", ["label", "Labels", "y", "target"])
def test_labels_are_read_from_other_keys_and_unused_keys_are_listed(tmp_path, key):
    np.savez(tmp_path / "a.npz", images=GRAYSCALE_IMAGES, ages=range(6), **{key: list("aabbbb")})
    dataset = load(tmp_path / "a.npz")
    assert dataset.count_classes() == {"a": 2, "b": 4}
    assert f"The array '{key}' gives the labels." in dataset.notes
    assert "These arrays of a.npz are not used: 'ages'." in dataset.notes


@pytest.mark.parametrize("shape", [(5, 12, 1, 1), (5, 1, 12), (5, 12, 1), (5, 1, 1, 1, 12)])
def test_samples_with_one_long_axis_are_points(tmp_path, shape):
    embeddings = np.random.default_rng(0).normal(size=(5, 12))
    np.save(tmp_path / "a.npy", embeddings.reshape(shape))
    dataset = load(tmp_path / "a.npy")
    np.testing.assert_array_equal(dataset.values, embeddings)
    assert "read as points of shape (5, 12)" in dataset.notes[0]
