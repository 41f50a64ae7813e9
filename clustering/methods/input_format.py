"""The format of the fitted samples, and the conversion of new samples to it."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from clustering.core.arrays import ArrayDict
from clustering.core.settings import Settings
from clustering.datasets.image_ops import PixelRange
from clustering.datasets.image_set import ImageSet
from clustering.datasets.intensity import describe_scale_mismatch
from clustering.datasets.name_lists import format_names
from clustering.exceptions import InputError
from clustering.methods.registry import validate_sample_type

_FORMAT_KEY = "read"
_COORDINATE_NAMES_KEY = "coordinate_names"
_IMAGE_EMBEDDINGS_KEY = "image_embeddings"


@dataclass(frozen=True)
class InputFormat:
    """The shape, intensity scale and columns of the fitted samples; see `ImageSet`'s fields."""

    sample_shape: tuple[int, ...]
    scale: PixelRange | None
    depths: dict[str, PixelRange]
    coordinate_names: list[str]
    is_image_embeddings: bool = False

    @classmethod
    def from_dataset(cls, dataset: ImageSet) -> Self:
        """Return the format that `dataset` was read in."""
        return cls(
            dataset.sample_shape,
            dataset.scale,
            dataset.depths,
            dataset.coordinate_names,
            dataset.is_image_embeddings,
        )

    @classmethod
    def from_state(cls, arrays: ArrayDict) -> Self:
        """Rebuild the format from `get_state`'s arrays. Other keys are ignored."""
        sample_shape, scale, depths = json.loads(arrays[_FORMAT_KEY])
        coordinate_names = json.loads(arrays.get(_COORDINATE_NAMES_KEY, "[]"))
        is_image_embeddings = json.loads(arrays.get(_IMAGE_EMBEDDINGS_KEY, "false"))
        return cls(tuple(sample_shape), scale, depths, coordinate_names, is_image_embeddings)

    def get_state(self) -> ArrayDict:
        """Return the format as JSON strings, under their stored keys."""
        state = {_FORMAT_KEY: json.dumps([self.sample_shape, self.scale, self.depths])}
        if self.coordinate_names:
            state[_COORDINATE_NAMES_KEY] = json.dumps(self.coordinate_names)
        if self.is_image_embeddings:
            state[_IMAGE_EMBEDDINGS_KEY] = json.dumps(self.is_image_embeddings)
        return state

    def convert_samples(self, X: Any) -> ImageSet:
        """Return new samples in this format, without labels.

        The result's `notes` and `warnings` describe only this conversion.

        Raises:
            InputError: If the samples are points with other coordinates, or of the other type.
        """
        if isinstance(X, ImageSet):
            X = X if X.embeddings is None else to_unlabeled_dataset(X)
            X = X.select_coordinates(self.coordinate_names)
        dataset = to_unlabeled_dataset(X)
        self.validate_embeddings(dataset)
        if dataset.is_image_embeddings and dataset.sample_shape != self.sample_shape:
            raise InputError(
                f"The new embeddings have {dataset.sample_shape[0]:,} dimensions, and the fitted "
                f"ones have {self.sample_shape[0]:,}; compute both with one model."
            )
        if dataset.is_images and self._is_image_format:
            return self._convert_images(X, dataset)
        dataset = replace(dataset, is_image_embeddings=self.is_image_embeddings)
        if dataset.sample_shape != self.sample_shape:
            raise InputError(
                f"The samples must have the fitted shape {self.sample_shape}, "
                f"got {dataset.sample_shape}."
            )
        if not (self.coordinate_names and isinstance(X, ImageSet)):
            return dataset
        names = format_names(self.coordinate_names)
        if dataset.coordinate_names:
            return dataset.add_notes([f"Coordinates were matched by name: {names}."])
        warning = f"The new points have no header, so their columns were taken to be {names}."
        return dataset.add_notes(warnings=[warning])

    @property
    def _is_image_format(self) -> bool:
        return len(self.sample_shape) > 1

    def validate_embeddings(self, dataset: ImageSet) -> None:
        """Reject pixels if the model was fitted on embeddings, and the reverse.

        `dataset` is a result of `to_unlabeled_dataset`.
        """
        if self._is_image_format and dataset.is_image_embeddings:
            raise InputError("The model was fitted on pixels; omit the embeddings.")
        if self.is_image_embeddings and dataset.is_images:
            raise InputError(
                f"The model was fitted on embeddings of {self.sample_shape[0]:,} dimensions; "
                "provide those of the new images too (on the command line, with --embeddings)."
            )

    def _convert_images(self, X: Any, dataset: ImageSet) -> ImageSet:
        """Convert `dataset`, which is `X` at its own pixel scale, to the fitted shape and scale."""
        if dataset.scale is None and not dataset.depths:  # 8-bit images have no scale.
            return dataset.convert_to_format(self.sample_shape, self.scale, self.depths)
        at_own_scale = dataset.convert_to_format(self.sample_shape, dataset.scale, dataset.depths)
        if not isinstance(X, ImageSet):
            dataset = to_unlabeled_dataset(X, self.scale)  # Avoids rounding and clipping twice.
        converted = dataset.convert_to_format(self.sample_shape, self.scale, self.depths)
        mismatch = describe_scale_mismatch(at_own_scale.values, converted.values)
        warnings = [mismatch] if mismatch else []
        # Without a scale, the values are final, and a second conversion cannot rescale them.
        return replace(converted, scale=None, notes=warnings, warnings=warnings)


def to_unlabeled_dataset(X: Any, scale: PixelRange | None = None) -> ImageSet:
    """Return only the sample values of `X`, so that no method can read a label or a file name.

    Images that have embeddings become points, so that no method needs to handle embeddings.

    Args:
        X: An `ImageSet`, or an array of images or points.
        scale: The values of an array that correspond to black and white, if already fitted.
    """
    if not isinstance(X, ImageSet):
        return ImageSet.from_array(X, scale=scale)
    if X.embeddings is not None:
        return ImageSet.from_array(
            X.embeddings, coordinate_names=X.coordinate_names, is_image_embeddings=True
        )
    return ImageSet(
        X.values,
        names=np.arange(len(X)),
        cache_keys=X.cache_keys,
        full_shape=X.full_shape,
        depths=X.depths,
        scale=X.scale,
        coordinate_names=X.coordinate_names,
        is_image_embeddings=X.is_image_embeddings,
    )


def validate_method_input(name: str, settings_class: type[Settings], samples: ImageSet) -> None:
    """Raise `InputError` if the method `name` cannot fit `samples` from `to_unlabeled_dataset`."""
    if settings_class.requires_images and samples.is_image_embeddings:
        raise InputError(
            f"{name} learns from pixels, so it cannot use embeddings; omit them, or choose auto."
        )
    validate_sample_type(name, settings_class, samples)
