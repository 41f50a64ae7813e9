"""Catalog names, subsets and load options."""

import numpy as np
import pytest
from PIL import Image

from clustering import InputError, load, paths
from clustering.datasets.catalog import CATALOG, Origin
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.loading import compute_mtime_signature
from tests.helpers.images import GRAYSCALE_IMAGES


@pytest.mark.parametrize(
    "name",
    [name for name, info in CATALOG.items() if info.origin in (Origin.BUNDLED, Origin.GENERATED)],
)
def test_offline_dataset_loads(name):
    assert len(load(name)) > 0


@pytest.mark.parametrize(
    ("name", "expected_size"),
    [("mnist-test", 10_000), ("fashion-test", 10_000), ("digits", 1797)],
)
def test_bundled_dataset_has_expected_size(name, expected_size):
    assert len(load(name)) == expected_size


def test_bundled_dataset_has_class_names():
    assert load("fashion-test").count_classes()["Trouser"] == 1000


def test_bundled_datasets_are_under_15_mb():
    file_sizes = [path.stat().st_size for path in (paths.ASSETS_DIRECTORY / "data").iterdir()]
    assert sum(file_sizes) < 15e6


def test_missing_manual_dataset_error_names_source_and_path():
    with pytest.raises(InputError, match=r"not bundled; get the Yale .*yale\.npz"):
        load("yale")


def test_every_manual_dataset_has_a_source_hint():
    assert all(info.source_hint for info in CATALOG.values() if info.origin == Origin.MANUAL)


@pytest.mark.parametrize(
    ("name", "file_name"),
    [("yale", "yale.npz"), ("usps", "usps.npz"), ("fashion", "fashion_mnist.npz")],
)
def test_dataset_is_read_from_data_directory(home_directory, name, file_name):
    (home_directory / "data").mkdir(parents=True)
    np.savez(home_directory / "data" / file_name, images=GRAYSCALE_IMAGES)
    assert CATALOG[name].is_available
    np.testing.assert_array_equal(load(name).values, GRAYSCALE_IMAGES)


def test_limit_keeps_original_indices_as_names():
    subset = load("digits", limit=50, seed=1)
    np.testing.assert_array_equal(load("digits").values[subset.names], subset.values)


def test_limit_depends_only_on_seed():
    fingerprint = load("digits", limit=50, seed=1).fingerprint
    assert load("digits", 50, 1).fingerprint == fingerprint
    assert load("digits", 50, 2).fingerprint != fingerprint


def test_slice_keeps_original_indices_as_names():
    assert load("digits[100:103]").names.tolist() == [100, 101, 102]


def test_empty_slice_is_rejected():
    with pytest.raises(InputError, match=r"selects no samples.* 1,797"):
        load("digits[5000:6000]")


@pytest.mark.parametrize("file_name", ["a.npz", "a.npy", "a.zip", "a.csv", "a.pdf"])
@pytest.mark.parametrize("content", [b"", b"\x89PNG\xff\x00 does not match its suffix"])
def test_invalid_file_error_names_the_file(tmp_path, file_name, content):
    (tmp_path / file_name).write_bytes(content)
    with pytest.raises(InputError, match=file_name):
        load(tmp_path / file_name)


@pytest.mark.parametrize(
    ("channels", "expected"), [("0,2", (0, 2)), ("1 0", (1, 0)), (3, (3,)), ([], ())]
)
def test_channels_option_accepts_strings_and_integers(channels, expected):
    assert LoadOptions.create(channels=channels).channels == expected


@pytest.mark.parametrize(
    ("name", "value"), [("channels", "0,1,2,3"), ("channels", "red"), ("page", -1)]
)
def test_invalid_option_error_names_parameter_and_value(name, value):
    with pytest.raises(InputError, match=f"{name} must be .* got {value!r}"):
        LoadOptions.create(**{name: value})


def test_mtime_signature_changes_only_with_the_files(image_directory):
    signature = compute_mtime_signature(str(image_directory))
    assert compute_mtime_signature(str(image_directory)) == signature
    Image.new("L", (3, 3)).save(image_directory / "wrapper/dog/5.png")
    assert compute_mtime_signature(str(image_directory)) != signature
