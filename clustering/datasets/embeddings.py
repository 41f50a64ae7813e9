"""Joining the user's own embeddings to images. A join is exact or refused."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clustering.datasets.image_set import ImageSet
from clustering.datasets.readers.embedding_files import (
    EmbeddingTable,
    convert_embeddings,
    read_embedding_file,
)
from clustering.datasets.readers.read_errors import report_read_error
from clustering.datasets.readers.tables.join_keys import SampleIndex
from clustering.exceptions import InputError


def attach_embeddings(
    dataset: ImageSet, embeddings: Any, *, parent: ImageSet | None = None
) -> ImageSet:
    """Return the images with embeddings, which an estimator then clusters instead of the pixels.

    Args:
        dataset: The images.
        embeddings: An array of shape (n_images, n_dimensions) in the order of `dataset.names`; a
            mapping from file name to vector; a data frame indexed by file name; or the path of an
            .npy, .npz or CSV file.
        parent: The dataset that `dataset` is a slice of. `embeddings` may cover either.

    Raises:
        InputError: The embeddings are invalid, or their count or names do not match the images.
    """
    if not isinstance(dataset, ImageSet):
        raise InputError(
            f"dataset must be an ImageSet, got {type(dataset).__name__}; "
            "create one with load or ImageSet.from_array."
        )
    if not dataset.is_images:
        raise InputError(
            f"Embeddings require a dataset of images, got {dataset.describe()}; "
            "to cluster the embeddings without images, pass them as the dataset."
        )
    if dataset.embeddings is not None:
        raise InputError("The dataset already has embeddings; start from the images without them.")
    parent = dataset if parent is None else parent
    # A skipped file may have a row, since the user's software may have been able to read it.
    names = [*map(str, parent.names), *(file["item"] for file in parent.skipped)]
    sample_index = SampleIndex(names, is_positional=parent.names.dtype.kind in "iu")
    if isinstance(embeddings, str | os.PathLike):
        with report_read_error(embeddings):
            table = read_embedding_file(Path(embeddings), sample_index)
    else:
        table = convert_embeddings(embeddings)

    if table.keys is None:
        row_indices = _match_rows_by_position(table, dataset, parent)
    else:
        row_indices = _match_rows_by_key(table, table.keys, dataset, sample_index)
    vectors = table.vectors[row_indices]
    _validate_finite(vectors, dataset, table.title)

    notes = [_describe_join(table, dataset), *table.notes]
    dataset = replace(dataset, embeddings=vectors, coordinate_names=table.coordinate_names)
    return dataset.add_notes(notes, table.warnings)


def _match_rows_by_position(
    table: EmbeddingTable, dataset: ImageSet, parent: ImageSet
) -> np.ndarray:
    """Return the row index of each image, shape (n_images,)."""
    row_count = len(table.vectors)
    if row_count == len(dataset):
        return np.arange(row_count)
    if row_count == len(parent):
        return np.flatnonzero(np.isin(parent.names, dataset.names))

    advice = "provide one row for each image, in input order and before any sample limit"
    if dataset.skipped:
        advice = (
            f"skipped files must have no row ({len(dataset.skipped):,}, such as "
            f"{dataset.skipped[0]['item']!r}), unless the rows are keyed by file name"
        )
    raise InputError(
        f"There are {row_count:,} rows in {table.title} and {len(dataset):,} images; {advice}."
    )


def _match_rows_by_key(
    table: EmbeddingTable, keys: list[str], dataset: ImageSet, sample_index: SampleIndex
) -> np.ndarray:
    """Return the row index of each image, shape (n_images,)."""
    skipped_names = {file["item"] for file in dataset.skipped}
    row_indices_by_name: dict[str, int] = {}
    unmatched_keys = []
    for row_index, key in enumerate(keys):
        matches = [sample_index.names[index] for index in sample_index.find_samples(key)]
        # A name without an extension also matches a skipped sidecar file, such as NAME.txt.
        matches = [name for name in matches if name not in skipped_names] or matches[:1]
        if not matches:
            unmatched_keys.append(key)
            continue
        if len(matches) > 1:
            raise InputError(
                f"{key!r} in {table.title} matches both {matches[0]!r} and {matches[1]!r}; "
                "use the path inside the dataset."
            )
        first_index = row_indices_by_name.setdefault(matches[0], row_index)
        is_repeated = first_index != row_index
        if is_repeated and not np.array_equal(table.vectors[first_index], table.vectors[row_index]):
            raise InputError(
                f"There are two different embeddings of {matches[0]!r} in {table.title}, named "
                f"{keys[first_index]!r} and {key!r}; remove one."
            )

    names = [str(name) for name in dataset.names]
    missing_names = [name for name in names if name not in row_indices_by_name]
    if unmatched_keys or missing_names:
        examples = {"Rows without an image": unmatched_keys, "Images without a row": missing_names}
        problems = [
            f"{problem}: {len(values):,}, such as {values[0]!r}."
            for problem, values in examples.items()
            if values
        ]
        raise InputError(
            f"The {len(keys):,} names in {table.title} do not match the {len(names):,} images. "
            f"{' '.join(problems)} Provide one row for each image."
        )
    return np.array([row_indices_by_name[name] for name in names])


def _validate_finite(vectors: np.ndarray, dataset: ImageSet, title: str) -> None:
    is_finite = np.isfinite(vectors).all(axis=1)
    if not is_finite.all():
        raise InputError(
            f"The embedding of image {str(dataset.names[is_finite.argmin()])!r} in {title} "
            "contains NaN or infinity; compute it again, or remove the image."
        )


def _describe_join(table: EmbeddingTable, dataset: ImageSet) -> str:
    # Notes enter the dataset's fingerprint, so rewording this prevents the reuse of runs.
    if table.keys is not None:
        matching = "by name"
    else:
        first_name, last_name = map(str, dataset.names[[0, -1]])
        matching = f"in input order, from {first_name!r} to {last_name!r}"
    return (
        f"Precomputed embeddings of {table.vectors.shape[1]:,} dimensions, from {table.title}, are "
        f"clustered, and the images are only displayed. Rows are matched {matching}."
    )
