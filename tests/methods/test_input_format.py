"""The conversion of new samples to the fitted columns and pixel scale."""

import numpy as np
import pytest

from clustering import ImageSet, InputError, KMeans
from clustering.methods.input_format import InputFormat

POINTS = np.random.default_rng(0).normal(size=(20, 3))
IMAGES = np.random.default_rng(0).integers(0, 256, size=(20, 8, 8))

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def make_table(names):
    """Return the columns `names` of `POINTS`, whose columns are named x, y and z."""
    columns = POINTS[:, ["xyz".index(name) for name in names]]
    return ImageSet.from_array(columns, coordinate_names=list(names))


def restore_format(dataset):
    return InputFormat.from_state(InputFormat.from_dataset(dataset).get_state())


@pytest.mark.parametrize("names", ["xy", "yx", "zyx"])
def test_stored_format_selects_columns_by_name(names):
    converted = restore_format(make_table("xy")).convert_samples(make_table(names))
    np.testing.assert_array_equal(converted.values, POINTS[:, :2])
    assert converted.warnings == []


def test_missing_column_is_named():
    with pytest.raises(InputError, match="no numeric column 'y'"):
        restore_format(make_table("xy")).convert_samples(make_table("xz"))


def test_table_without_header_is_matched_by_position_with_a_warning():
    model = KMeans(2).fit(make_table("xyz"))
    with pytest.warns(UserWarning, match="no header"):
        labels = model.predict(ImageSet.from_array(POINTS))
    np.testing.assert_array_equal(labels, model.labels_)


@pytest.mark.parametrize(
    ("fitted_images", "new_images"),
    [(IMAGES, IMAGES / 255), (IMAGES / 255, IMAGES), (IMAGES.astype(np.uint8), IMAGES / 255)],
)
def test_unit_and_8_bit_ranges_are_interchangeable(fitted_images, new_images):
    model = KMeans(2).fit(fitted_images)
    np.testing.assert_allclose(model.transform(new_images), model.features_, atol=1e-4)


@pytest.mark.parametrize("wrap", [np.asarray, ImageSet.from_array])
@pytest.mark.parametrize("factor", [12, 0.01])
def test_images_outside_the_fitted_scale_give_a_warning(wrap, factor):
    images = IMAGES * 15.0 + 100
    model = KMeans(2).fit(images)
    model.predict(wrap(images[:5]))
    with pytest.warns(UserWarning, match="5 of the 5 new images are mostly clipped"):
        model.predict(wrap(images[:5] * factor))


@pytest.mark.parametrize("new_images", [IMAGES * 7, IMAGES / 255])
def test_second_conversion_changes_nothing(new_images):
    input_format = restore_format(ImageSet.from_array(IMAGES * 15))
    converted = input_format.convert_samples(ImageSet.from_array(new_images))
    np.testing.assert_array_equal(input_format.convert_samples(converted).values, converted.values)
