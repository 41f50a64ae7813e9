"""The dataset container: images or points, with their labels and metadata."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import ArrayLike

from clustering.core.arrays import UniqueRows, find_unique_rows, make_batch_slices, sample_indices
from clustering.datasets import cache
from clustering.datasets.array_conversion import convert_samples
from clustering.datasets.image_ops import THUMBNAIL_SIZE, PixelRange, convert_image, fit_size
from clustering.datasets.intensity import rescale_images, select_file_ranges
from clustering.datasets.labels import NO_LABEL, encode_dataset_labels
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.name_lists import format_names
from clustering.exceptions import InputError

_BATCH_SIZE = 512

# The file format, as {attribute: stored key}. The stored keys and their order also enter the
# fingerprint, and through it the key by which finished runs are reused. Do not change them.
_ARRAY_KEYS = {
    "values": "values",
    "labels": "labels",
    "names": "names",
    "split": "split",
    "object_id": "object_id",
    "cache_keys": "keys",
    "columns": "columns",
    "content_hashes": "content_hashes",
    "embeddings": "embeddings",
}
_METADATA_KEYS = {
    "class_names": "class_names",
    "skipped": "skipped",
    "notes": "notes",
    "scale": "scale",
    "column_names": "column_names",
    "full_shape": "full_shape",
    "depths": "depths",
    "coordinate_names": "coordinate_names",
    "warnings": "warnings",
    "is_image_embeddings": "image_embeddings",
}
_METADATA_ARRAY_KEY = "about"  # The stored array that holds the metadata, as JSON.
# NumPy would pickle an array of variable-width strings, so it is stored as UTF-8 JSON instead.
_JSON_KEY_SUFFIX = "_json"

# The fields of shape (n_samples,).
_VECTOR_FIELDS = ("labels", "names", "split", "object_id", "cache_keys", "content_hashes")


class DatasetOrigin(NamedTuple):
    """The catalog name or absolute path that a dataset was loaded from, and the options."""

    source: str
    options: LoadOptions


@dataclass(frozen=True, eq=False)
class ImageSet:
    """An immutable dataset of images or points.

    For image files, `values` holds thumbnails, and `iter_batches` and `shrunk` read larger
    versions from the cache.

    Attributes:
        values: uint8 images, shape (n, h, w) or (n, h, w, 3), or float64 points, shape (n, d).
        names: Each sample's path in its directory or zip, or else its index in the input.
        labels: Each sample's index in `class_names`, or `NO_LABEL`.
        class_names: The name of each class.
        split: 0 for a training sample and 1 for a test sample.
        object_id: An ID that all views of one object have in common.
        skipped: The unreadable files, each with the keys "item" and "reason".
        notes: The decisions that the reader made, as sentences for the user.
        scale: The input values that were mapped to 0 and 255, if the input was not uint8.
        columns: Metadata as strings, such as a plate or a date, shape (n, len(column_names)).
        column_names: The name of each metadata column.
        cache_keys: For image files, the key of each decoded image in the cache.
        full_shape: The shape of one image, where `values` may hold a smaller version.
        depths: For image files of more than 8 bits, the (black, white) values by pixel depth.
        coordinate_names: For points or embeddings from a table, the name of each coordinate.
        content_hashes: For image files, the first 32 hexadecimal digits of each file's SHA-256.
        warnings: The entries of `notes` that report a probable problem.
        embeddings: The user's vector for each image, shape (n, d). Methods cluster these instead
            of the pixels; see `attach_embeddings`.
        is_image_embeddings: Whether the points are the `embeddings` of images.
        origin: Set by `load`. It is neither stored nor part of the fingerprint.
    """

    values: np.ndarray
    names: np.ndarray
    labels: np.ndarray | None = None
    class_names: list[str] = field(default_factory=list)
    split: np.ndarray | None = None
    object_id: np.ndarray | None = None
    skipped: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scale: PixelRange | None = None
    columns: np.ndarray | None = None
    column_names: list[str] = field(default_factory=list)
    cache_keys: np.ndarray | None = None
    full_shape: Sequence[int] | None = None
    depths: dict[str, PixelRange] = field(default_factory=dict)
    coordinate_names: list[str] = field(default_factory=list)
    content_hashes: np.ndarray | None = None
    warnings: list[str] = field(default_factory=list)
    embeddings: np.ndarray | None = None
    is_image_embeddings: bool = False
    origin: DatasetOrigin | None = None

    @classmethod
    def from_array(
        cls,
        values: ArrayLike,
        labels: ArrayLike | None = None,
        scale: PixelRange | None = None,
        **fields: Any,
    ) -> Self:
        """Validate an array of images or points, and build a dataset from it.

        Args:
            values: Points, shape (n, d), or images with their channels first or last.
            labels: Numbers or strings, shape (n,); see `encode_dataset_labels`.
            scale: The values that represent black and white. Inferred by default.
            **fields: Other attributes of the dataset.
        """
        samples, scale, notes, warnings = convert_samples(values, scale)
        fields["notes"] = [*fields.get("notes", []), *notes]
        fields["warnings"] = [*fields.get("warnings", []), *warnings]
        n_samples = len(samples)
        fields.setdefault("names", np.arange(n_samples))
        dataset = cls(samples, scale=scale, **fields)
        if labels is not None:
            dataset = dataset.replace_labels(labels)
        for name in _VECTOR_FIELDS:
            vector = getattr(dataset, name)
            if vector is not None and vector.shape != (n_samples,):
                raise InputError(
                    f"'{name}' has shape {vector.shape}; "
                    f"provide one value for each of the {n_samples} samples."
                )
        return dataset

    @classmethod
    def from_stored_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """Rebuild a dataset from the arrays of the .npz file that `save` wrote."""
        metadata = json.loads(str(arrays[_METADATA_ARRAY_KEY]))
        array_fields = {name: arrays[key] for name, key in _ARRAY_KEYS.items() if key in arrays}
        for name, key in _ARRAY_KEYS.items():
            if key + _JSON_KEY_SUFFIX in arrays:
                strings = json.loads(arrays[key + _JSON_KEY_SUFFIX].tobytes())
                array_fields[name] = np.array(strings, dtype=StringDType())
        metadata_fields = {
            name: metadata[key] for name, key in _METADATA_KEYS.items() if key in metadata
        }
        return cls(**array_fields, **metadata_fields)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_images(self) -> bool:
        """Whether the samples are images rather than points."""
        return self.values.ndim > 2

    @property
    def is_low_dimensional(self) -> bool:
        """Whether the samples are 1-D or 2-D points, which are plotted without an embedding."""
        return not self.is_images and self.values.shape[1] <= 2

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """The shape of one sample at full size."""
        return tuple(self.full_shape or self.values.shape[1:])

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one sample as a method receives it, which is its embedding if it has one."""
        return self.sample_shape if self.embeddings is None else self.embeddings.shape[1:]

    @cached_property
    def unique_rows(self) -> UniqueRows:
        """The mapping between all samples and those with unique values."""
        return find_unique_rows(self.values)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of all arrays and metadata."""
        digest = hashlib.sha256(self._serialize_metadata().encode())
        for key, array in self._get_stored_arrays().items():
            digest.update(f"{key}{array.shape}{array.dtype}".encode())
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
        return digest.hexdigest()

    def describe(self) -> str:
        """Return a summary such as "10,000 grayscale images of 28 × 28 pixels"."""
        if not self.is_images:
            return f"{len(self):,} points in {self.values.shape[1]}-D"
        height, width = self.sample_shape[:2]
        color_mode = "color" if self.values.ndim == 4 else "grayscale"
        return f"{len(self):,} {color_mode} images of {width} × {height} pixels"

    def get_class_name(self, index: int) -> str | None:
        """Return the class of the sample at `index`, or None if it is unlabeled."""
        if self.labels is None or self.labels[index] == NO_LABEL:
            return None
        return self.class_names[self.labels[index]]

    def count_classes(self) -> dict[str, int]:
        """Return the sample count of each class that has at least one sample."""
        if self.labels is None:
            return {}
        labels, counts = np.unique(self.labels[self.labels != NO_LABEL], return_counts=True)
        return {
            self.class_names[label]: int(count) for label, count in zip(labels, counts, strict=True)
        }

    def get_columns(self) -> dict[str, np.ndarray]:
        """Return the metadata columns by name, each of shape (n_samples,)."""
        if self.columns is None:
            return {}
        return dict(zip(self.column_names, self.columns.T, strict=True))

    def add_notes(self, notes: Sequence[str] = (), warnings: Sequence[str] = ()) -> Self:
        """Return the dataset with further notes. Each warning is a note too."""
        return replace(
            self, notes=[*self.notes, *notes, *warnings], warnings=[*self.warnings, *warnings]
        )

    def replace_labels(self, values: ArrayLike) -> Self:
        """Return the dataset with other labels; see `encode_dataset_labels`."""
        labels = encode_dataset_labels(values)
        dataset = replace(self, labels=labels.indices, class_names=labels.class_names)
        return dataset.add_notes(labels.notes, labels.warnings)

    def take(self, indices: np.ndarray) -> Self:
        """Return the subset at `indices`, in that order."""
        subsets: dict[str, Any] = {
            name: array[indices] for name, array in self._get_sample_arrays().items()
        }
        return replace(self, **subsets)

    def select_coordinates(self, names: Sequence[str]) -> Self:
        """Return the points with exactly the coordinates `names`, in that order.

        A name may also be that of a numeric metadata column: a coordinate can resemble a counter
        or a label in one table and not in another. If either side has no names, the dataset is
        returned unchanged.

        Raises:
            InputError: A name is not that of a numeric column.
        """
        if not names or not self.coordinate_names or list(names) == self.coordinate_names:
            return self
        columns = self.get_columns() | dict(zip(self.coordinate_names, self.values.T, strict=True))
        missing_names = [name for name in names if not _is_finite_column(columns.get(name))]
        if missing_names:
            raise InputError(
                f"The points have no numeric column {format_names(missing_names)}; expected the "
                f"coordinates {format_names(names)}, got {format_names(self.coordinate_names)}."
            )
        return replace(
            self,
            values=np.column_stack([columns[name].astype(np.float64) for name in names]),
            coordinate_names=list(names),
            notes=[*self.notes, f"Coordinates selected by name: {format_names(names)}."],
        )

    def sample(self, limit: int | None, seed: int) -> Self:
        """Return a random subset of at most `limit` samples, in input order."""
        if limit is None or limit >= len(self):
            return self
        return self.take(sample_indices(len(self), limit, seed))

    def iter_batches(self, max_size: int, batch_size: int = _BATCH_SIZE) -> Iterator[np.ndarray]:
        """Yield the images in order, downscaled so that neither edge exceeds `max_size`."""
        shape = self._fit_shape(max_size)
        exceeds_thumbnails = max(shape[:2]) > max(self.values.shape[1:3])
        if self.cache_keys is not None and exceeds_thumbnails:
            yield from self._iter_cached_batches(shape, batch_size)
            return
        for batch in make_batch_slices(len(self), batch_size):
            yield _reshape_images(self.values[batch], shape)

    def shrunk(self, max_size: int) -> Self:
        """Return the dataset with images of at most `max_size` pixels an edge in `values`.

        The result does not depend on the cache. Points are returned unchanged.
        """
        if not self.is_images:
            return self
        values = self.values
        if self._fit_shape(max_size) != values.shape[1:]:
            values = np.concatenate(list(self.iter_batches(max_size)))
        return replace(self, values=values, cache_keys=None, full_shape=None)

    def convert_to_format(
        self, shape: Sequence[int], scale: PixelRange | None, depths: Mapping[str, PixelRange]
    ) -> Self:
        """Return the images as they would have been read as part of another dataset.

        Args:
            shape: The other dataset's `sample_shape`.
            scale: Its `scale`.
            depths: Its `depths`.
        """
        if self.cache_keys is not None:
            file_ranges = select_file_ranges(self.depths, scale, depths)
            converted = replace(self, full_shape=shape, depths=file_ranges)
            thumbnail_shape = converted._fit_shape(THUMBNAIL_SIZE)
            batches = converted._iter_cached_batches(thumbnail_shape, _BATCH_SIZE)
            return replace(converted, values=np.concatenate(list(batches)))

        values = rescale_images(self.values, self.scale, scale, depths)
        return replace(self, values=_reshape_images(values, shape), full_shape=None)

    def save(self, file: IO[bytes], *, compress: bool) -> None:
        """Write the dataset in .npz format; see `from_stored_arrays`."""
        arrays: dict[str, Any] = self._get_stored_arrays()
        arrays[_METADATA_ARRAY_KEY] = self._serialize_metadata()
        save_arrays = np.savez_compressed if compress else np.savez
        save_arrays(file, **arrays)

    def _fit_shape(self, max_size: int) -> tuple[int, ...]:
        """Return `sample_shape`, reduced until neither edge exceeds `max_size`."""
        height, width, *channels = self.sample_shape
        width, height = fit_size(width, height, max_size)
        return height, width, *channels

    def _iter_cached_batches(self, shape: Sequence[int], batch_size: int) -> Iterator[np.ndarray]:
        assert self.cache_keys is not None
        for batch in make_batch_slices(len(self), batch_size):
            keys = self.cache_keys[batch].astype(str).tolist()
            images = cache.get_many(keys)
            if len(images) < len(set(keys)):
                raise InputError(
                    "The cache was cleared after these images were loaded; load them again."
                )
            yield np.array([convert_image(images[key], shape, self.depths) for key in keys])

    def _get_sample_arrays(self) -> dict[str, np.ndarray]:
        """Return the per-sample arrays that are not None, by attribute name."""
        arrays = {name: getattr(self, name) for name in _ARRAY_KEYS}
        return {name: array for name, array in arrays.items() if array is not None}

    def _get_stored_arrays(self) -> dict[str, np.ndarray]:
        arrays = {}
        for name, array in self._get_sample_arrays().items():
            if isinstance(array.dtype, StringDType):
                content = json.dumps(array.tolist()).encode()
                arrays[_ARRAY_KEYS[name] + _JSON_KEY_SUFFIX] = np.frombuffer(content, np.uint8)
            else:
                arrays[_ARRAY_KEYS[name]] = array
        return arrays

    def _serialize_metadata(self) -> str:
        metadata = {key: getattr(self, name) for name, key in _METADATA_KEYS.items()}
        return json.dumps({key: value for key, value in metadata.items() if value})


def _is_finite_column(column: np.ndarray | None) -> bool:
    try:
        return column is not None and bool(np.isfinite(column.astype(np.float64)).all())
    except ValueError:
        return False


def _reshape_images(images: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Convert uint8 images to `shape`, without a copy if they already have it."""
    if images.shape[1:] == tuple(shape):
        return images
    return np.array([convert_image(image, shape, depths={}) for image in images])
