"""The pixel scale of files and arrays that are not uint8."""

import numpy as np
import pytest
import tifffile

from clustering import ImageSet, InputError, load
from clustering.datasets.intensity import describe_scale_mismatch

DIGITS = load("mnist-test[0:24]").values
NOISE = np.random.default_rng(0).integers(5, size=DIGITS.shape, dtype=np.uint16)
DIM_IMAGES = NOISE + DIGITS // 2 + 1000
GDAL_NODATA_TAG = 42113


def write_tiffs(directory, images, **write_options):
    directory.mkdir()
    for index, image in enumerate(images):
        tifffile.imwrite(directory / f"{index:02}.tif", image, **write_options)
    return directory


@pytest.fixture(params=["files", "array"])
def read_dataset(request, tmp_path):
    """A function that reads images as TIFF files, or as an array."""

    def read(images, name="images"):
        if request.param == "array":
            return ImageSet.from_array(images)
        photometric = "rgb" if images.ndim == 4 else None
        return load(write_tiffs(tmp_path / name, images, photometric=photometric))

    return read


def stretch_contrast(images):
    return (images - images.min()) * (255 / np.ptp(images))


def convert_like(dataset, fitted):
    return dataset.convert_to_format(fitted.sample_shape, fitted.scale, fitted.depths)


def test_images_without_outliers_span_their_minimum_to_their_maximum(read_dataset):
    dataset = read_dataset(DIM_IMAGES)
    np.testing.assert_allclose(dataset.values, stretch_contrast(DIM_IMAGES), atol=0.51)
    (note,) = dataset.notes
    assert note.endswith("scaled from 1000 to 1131 (black to white).")


@pytest.mark.parametrize(
    ("region", "value"),
    [
        pytest.param(np.s_[5, 3, 3], 65535, id="hot pixel"),
        pytest.param(np.s_[:, 3, 3], 65535, id="hot pixel in every image"),
        pytest.param(np.s_[:, 3, 3], 0, id="dead pixel in every image"),
        pytest.param(np.s_[5, :9, :9], 4095, id="speck"),
        pytest.param(np.s_[5], 65535, id="saturated image"),
    ],
)
def test_outliers_do_not_change_the_other_pixels(read_dataset, region, value):
    images = DIM_IMAGES.copy()
    images[region] = value
    dataset = read_dataset(images)
    is_unchanged = images == DIM_IMAGES
    expected = stretch_contrast(DIM_IMAGES)[is_unchanged]
    np.testing.assert_allclose(dataset.values[is_unchanged], expected, atol=2)
    assert "Outlier values are clipped" in dataset.notes[0]


def test_sparse_spots_are_not_clipped(read_dataset):
    rows, columns = np.mgrid[:64, :64]
    spot = 3000 * np.exp(-((rows - 30) ** 2 + (columns - 20) ** 2) / (2 * 1.5**2))
    images = (spot + np.random.default_rng(0).normal(300, 3, (8, 64, 64))).astype(np.uint16)
    np.testing.assert_allclose(read_dataset(images).values, stretch_contrast(images), atol=0.51)


def test_dim_channel_has_its_own_range(read_dataset):
    bright = DIGITS.astype(np.uint16) * 200
    dataset = read_dataset(np.stack([bright, DIM_IMAGES, bright // 2], axis=3))
    np.testing.assert_array_equal(dataset.values[..., 0], DIGITS)
    np.testing.assert_allclose(dataset.values[..., 1], stretch_contrast(DIM_IMAGES), atol=0.51)
    np.testing.assert_allclose(dataset.values[..., 2], DIGITS / 2, atol=0.51)


@pytest.mark.parametrize("value", [np.nan, -np.inf, np.finfo(np.float32).min, -9999])
def test_missing_pixels_are_filled_with_the_median(read_dataset, value):
    images = 4 * DIGITS.astype(np.float32) + 100
    images[::4, :2, :2] = value
    dataset = read_dataset(images)
    np.testing.assert_array_equal(dataset.values, DIGITS)
    assert "in 6 of the images are filled" in dataset.warnings[0]


@pytest.mark.parametrize(("dtype", "value"), [("int16", -500), ("float32", -0.1), ("uint16", 0)])
def test_gdal_nodata_pixels_are_filled_with_the_median(tmp_path, dtype, value):
    images = 4 * DIGITS.astype(dtype) + 100
    images[:, :2] = value
    tags = [(GDAL_NODATA_TAG, "s", 0, str(value))]
    dataset = load(write_tiffs(tmp_path / "tiles", images, extratags=tags))
    np.testing.assert_array_equal(dataset.values[:, 2:], DIGITS[:, 2:])
    assert not dataset.values[:, :2].any()


def test_conventional_nodata_value_within_the_data_is_kept(read_dataset):
    images = DIGITS.astype(np.int16) * 4 - 9999
    np.testing.assert_array_equal(read_dataset(images).values, DIGITS)


def test_image_without_a_finite_pixel_is_skipped_or_rejected(tmp_path):
    images = DIM_IMAGES.astype(np.float32)
    images[3] = np.nan
    (entry,) = load(write_tiffs(tmp_path / "tiles", images)).skipped
    assert entry["item"] == "03.tif"
    with pytest.raises(InputError, match="index 3 contains NaN"):
        ImageSet.from_array(images)


def test_nearly_blank_images_get_a_warning(read_dataset):
    assert "24 of the 24 images are nearly blank" in read_dataset(DIGITS // 255).warnings[0]
    assert not read_dataset(DIGITS, "digits").warnings


@pytest.mark.parametrize("is_color", [False, True])
@pytest.mark.parametrize("fitted_source", ["files", "array"])
def test_new_images_get_the_fitted_scale(read_dataset, tmp_path, is_color, fitted_source):
    images = DIM_IMAGES.copy()
    images[12:] += 100
    if is_color:
        images = np.stack([images, images * 20, images * 20], axis=3)
    if fitted_source == "files":
        fitted = load(write_tiffs(tmp_path / "fitted", images))
    else:
        fitted = ImageSet.from_array(images)
    converted = convert_like(read_dataset(images[:12]), fitted)
    np.testing.assert_allclose(converted.values, fitted.values[:12], atol=1)


@pytest.mark.parametrize(("offset", "is_mismatch"), [(0, False), (400, True), (-400, True)])
def test_images_outside_the_fitted_range_get_a_warning(read_dataset, offset, is_mismatch):
    dataset = read_dataset(DIM_IMAGES.astype(np.int16) + offset, "new")
    converted = convert_like(dataset, read_dataset(DIM_IMAGES))
    assert (describe_scale_mismatch(dataset.values, converted.values) is not None) == is_mismatch


def test_stored_scale_applies_although_the_reader_would_now_choose_another(tmp_path):
    dataset = load(write_tiffs(tmp_path / "new", DIGITS.astype(np.uint16) * 257))
    converted = dataset.convert_to_format((28, 28), None, {"integers": [0.0, 3.0 * 65535]})
    np.testing.assert_array_equal(converted.values, np.rint(DIGITS / 3))


@pytest.mark.parametrize("fitted_images", [DIGITS.astype(int), DIGITS / 255])
@pytest.mark.parametrize("new_images", [DIGITS.astype(int), DIGITS / 255])
def test_unit_and_byte_ranges_are_interchangeable(fitted_images, new_images):
    fitted = ImageSet.from_array(fitted_images)
    dataset = ImageSet.from_array(new_images, scale=fitted.scale)
    np.testing.assert_array_equal(convert_like(dataset, fitted).values, DIGITS)
