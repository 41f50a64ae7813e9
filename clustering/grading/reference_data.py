"""The lecturer's own copies of the datasets, whose labels score the submitted clusters.

A submission only selects among these copies. None of its paths is opened, and nothing is
downloaded.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from clustering.core.arrays import make_batch_slices
from clustering.datasets.catalog import CATALOG, is_catalog_name, parse_source
from clustering.datasets.image_ops import THUMBNAIL_SIZE
from clustering.datasets.image_set import ImageSet
from clustering.datasets.loading import load
from clustering.exceptions import InputError
from clustering.runs.config import RunConfig

# Image decoders and resampling filters differ slightly between platforms and versions.
MAX_MEAN_PIXEL_DIFFERENCE = 4
COMPARISON_BATCH_SIZE = 1000


class ReferenceSamples(NamedTuple):
    """The lecturer's copy of the samples of one run.

    Attributes:
        dataset: The lecturer's whole dataset.
        indices: The index in `dataset` of each of the run's samples, shape (n_samples,).
    """

    dataset: ImageSet
    indices: np.ndarray

    @property
    def labels(self) -> np.ndarray | None:
        """The lecturer's label of each of the run's samples."""
        return None if self.dataset.labels is None else self.dataset.labels[self.indices]

    def is_selected_by(self, config: RunConfig) -> bool:
        """Return whether these are the samples that the slice, limit and seed of `config` give."""
        _, index_range = parse_source(config.dataset_source)
        candidates = np.arange(len(self.dataset))[index_range or slice(None)]
        expected_indices = ImageSet(candidates, candidates).sample(config.max_samples, config.seed)
        if is_catalog_name(config.dataset_source):
            return np.array_equal(self.indices, expected_indices.values)
        # A copy with other file names has another order, and so gives another random subset.
        return len(self.indices) == len(expected_indices)


class ReferenceDatasets:
    """Finds a run's samples in the installed catalog datasets, or in the lecturer's own.

    Args:
        own_datasets: Datasets outside the catalog. They are matched by content, not by name.
    """

    def __init__(self, own_datasets: Sequence[ImageSet] = ()) -> None:
        self._own_copies = [_DatasetCopy(dataset) for dataset in own_datasets]
        self._catalog_copies: dict[str, _DatasetCopy | None] = {}

    def find_samples(self, config: RunConfig, samples: ImageSet) -> ReferenceSamples:
        """Return the lecturer's copy of `samples`, which a run with `config` has stored.

        Raises:
            InputError: No copy has them. The message says how to supply one.
        """
        # A student may have loaded a catalog dataset's file by its path.
        name = PureWindowsPath(parse_source(config.dataset_source)[0]).stem
        catalog_copy = self._get_catalog_copy(name)
        copies = [*self._own_copies, catalog_copy]
        if is_catalog_name(config.dataset_source):
            copies = [catalog_copy, *self._own_copies]
        for copy in filter(None, copies):
            indices = copy.find_indices(samples)
            if indices is not None:
                return ReferenceSamples(copy.dataset, indices)

        if not is_catalog_name(config.dataset_source):
            raise InputError(
                f"You have no dataset with the samples of {format_dataset_name(config)}, so it "
                "is not scored; supply your copy (--data)."
            )
        if catalog_copy is None:
            raise InputError(
                f"You do not have the dataset {name}, so it is not scored; get it on the Data page."
            )
        raise InputError(f"Its samples differ from those of your {name}, so it is not scored.")

    def _get_catalog_copy(self, name: str) -> "_DatasetCopy | None":
        if name not in self._catalog_copies:
            self._catalog_copies[name] = None
            if name in CATALOG and CATALOG[name].is_available:
                with suppress(InputError):
                    self._catalog_copies[name] = _DatasetCopy(load(name))
        return self._catalog_copies[name]


def format_dataset_name(config: RunConfig) -> str:
    """Return the catalog name, or the name of the dataset's file or directory."""
    # PureWindowsPath accepts both separators, so this handles paths from any platform.
    return PureWindowsPath(config.dataset_source).name


class _DatasetCopy:
    """One of the lecturer's datasets, indexed by sample name and by file content."""

    def __init__(self, dataset: ImageSet) -> None:
        self.dataset = dataset

    def find_indices(self, samples: ImageSet) -> np.ndarray | None:
        """Return the index of each of `samples`, or None unless the dataset has them all."""
        if samples.content_hashes is not None and self.dataset.content_hashes is not None:
            return self._find_files(samples.names, samples.content_hashes)
        indices = np.array([self._indices_by_name.get(name, -1) for name in samples.names.tolist()])
        if np.array_equal(samples.names, self.dataset.names):  # The names need not be unique.
            indices = np.arange(len(samples))
        if indices.min() < 0 or len(np.unique(indices)) < len(indices):
            return None
        return indices if self._has_values(indices, samples.values) else None

    @cached_property
    def _indices_by_name(self) -> dict[object, int]:
        return {name: index for index, name in enumerate(self.dataset.names.tolist())}

    @cached_property
    def _thumbnails(self) -> np.ndarray:
        return self.dataset.shrunk(THUMBNAIL_SIZE).values

    def _find_files(self, names: np.ndarray, content_hashes: np.ndarray) -> np.ndarray | None:
        """Match image files by content, since students may have them under other names."""
        assert self.dataset.content_hashes is not None
        unused_indices: dict[object, dict[int, None]] = {}
        for index, content_hash in enumerate(self.dataset.content_hashes.tolist()):
            unused_indices.setdefault(content_hash, {})[index] = None

        indices = []
        for name, content_hash in zip(names.tolist(), content_hashes.tolist(), strict=True):
            candidates = unused_indices.get(content_hash)
            if not candidates:
                return None
            # Equal files, and the pages of one file, are distinguished by name or else by order.
            index = self._indices_by_name.get(name, -1)
            if index not in candidates:
                index = next(iter(candidates))
            del candidates[index]
            indices.append(index)
        return np.array(indices)

    def _has_values(self, indices: np.ndarray, values: np.ndarray) -> bool:
        if (values.shape[1:], values.dtype) != (self._thumbnails.shape[1:], self._thumbnails.dtype):
            return False
        return all(
            _are_samples_close(values[batch], self._thumbnails[indices[batch]])
            for batch in make_batch_slices(len(indices), COMPARISON_BATCH_SIZE)
        )


def _are_samples_close(values: np.ndarray, expected_values: np.ndarray) -> bool:
    if np.array_equal(values, expected_values):
        return True
    if values.dtype != np.uint8:
        return np.allclose(values, expected_values)
    differences = np.abs(values.astype(np.int16) - expected_values).reshape(len(values), -1)
    return bool(differences.mean(axis=1).max() <= MAX_MEAN_PIXEL_DIFFERENCE)
