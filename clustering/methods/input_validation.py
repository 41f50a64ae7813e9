"""scikit-learn's conventions for an estimator's `X`, with its errors raised as `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from clustering.datasets.image_set import ImageSet
from clustering.exceptions import InputError


class InputTypeError(InputError, TypeError):
    """Invalid data for which scikit-learn raises `TypeError`, such as a sparse matrix."""


def validate_samples(X: Any) -> ImageSet | np.ndarray:
    """Return an `ImageSet` unchanged, and anything else as a dense array of real numbers."""
    if isinstance(X, ImageSet):
        return X
    with _raise_as_input_error("X must be an array of real numbers. "):
        # `ImageSet` validates the rest, and names the sample that is not finite.
        values = check_array(
            X, ensure_2d=False, allow_nd=True, ensure_all_finite=False, ensure_min_samples=0
        )
    if values.ndim == 1:
        raise InputError(
            f"X has shape {values.shape}. Reshape your data to points (n, d), or to images "
            "(n, h, w) or (n, h, w, 3)."
        )
    return values


def convert_to_dataset(X: Any) -> ImageSet:
    """Return an `ImageSet` unchanged, or build one from an array or a data frame."""
    samples = validate_samples(X)
    if isinstance(samples, ImageSet):
        return samples
    dataset = ImageSet.from_array(samples)
    if dataset.is_images:
        return dataset
    return replace(dataset, coordinate_names=_read_feature_names(X))


def _read_feature_names(X: Any) -> list[str]:
    """Return the column names of a data frame; empty if it has none, or they are not strings."""
    recorder = BaseEstimator()
    with _raise_as_input_error():
        validate_data(recorder, X, skip_check_array=True)
    return list(getattr(recorder, "feature_names_in_", []))


def validate_features(estimator: BaseEstimator, X: Any) -> None:
    """Raise `InputError` unless the columns of `X` have the fitted count, names and order."""
    with _raise_as_input_error():
        validate_data(estimator, X, reset=False, skip_check_array=True)


@contextmanager
def _raise_as_input_error(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise InputTypeError(f"{prefix}{error}") from None
    except ValueError as error:
        raise InputError(f"{prefix}{error}") from None
