"""Loading a dataset from a catalog name or a path.

The modules that need pandas, SciPy, the image codecs or pooch are imported on first use, since
those libraries are slow to import.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from clustering.datasets.catalog import CATALOG, Origin, find_dataset_info, parse_source
from clustering.datasets.image_set import DatasetOrigin, ImageSet
from clustering.datasets.load_options import TABLE_SUFFIXES, LoadOptions
from clustering.datasets.natural_patches import generate_natural_patches
from clustering.datasets.readers.file_sources import list_files, open_file_source
from clustering.datasets.readers.npz import read_npy, read_npz
from clustering.datasets.readers.read_errors import report_read_error
from clustering.datasets.synthetic import generate_points
from clustering.exceptions import InputError, make_unknown_name_error

type Source = str | os.PathLike[str]
type FractionCallback = Callable[[float], object]

# A file with one of these names supplies the labels and metadata of the images in its directory.
METADATA_FILE_NAMES = ("labels.csv", "metadata.csv")


def _ignore_progress(fraction: float) -> None:
    pass


def load(
    source: Source,
    limit: int | None = None,
    seed: int = 0,
    *,
    labels: Source | None = None,
    page: int = 0,
    channels: Sequence[int] = (),
    embeddings: Any = None,
    progress: FractionCallback = _ignore_progress,
) -> ImageSet:
    """Load a dataset, downloading it first if necessary.

    Args:
        source: A catalog name, optionally with a slice as in "mnist[0:12000]", or the path of a
            directory or zip of images, a multi-page TIFF, an .npz, an .npy or a CSV file.
        limit: The size of a random subset to return. By default, all samples are returned.
        seed: Seed of that subset.
        labels: Path of a CSV file with labels and metadata columns, by file name.
        page: The page to read from multi-page image files.
        channels: The channels to read from multi-channel image files.
        embeddings: A vector for each image before `limit` applies, to cluster instead of its
            pixels: a path, an array, a mapping or a data frame; see `attach_embeddings`.
        progress: Called with the completed fraction of the download, and of the decoding.

    Raises:
        InputError: The source does not exist or cannot be read.
    """
    is_path = isinstance(embeddings, str | os.PathLike)
    options = LoadOptions.create(labels, page, channels, embeddings if is_path else None)
    dataset = _load_samples(
        source, options, options.embeddings if is_path else embeddings, progress
    )
    return dataset.sample(limit, seed)


def load_with_options(
    source: Source, options: LoadOptions, progress: FractionCallback = _ignore_progress
) -> ImageSet:
    """Load all samples of `source`; see `load`."""
    # Options that come from a file have not been validated.
    options = LoadOptions.create(**options.model_dump())
    return _load_samples(source, options, options.embeddings, progress)


def _load_samples(
    source: Source, options: LoadOptions, embeddings: Any, progress: FractionCallback
) -> ImageSet:
    download_if_missing(source, progress)
    origin = DatasetOrigin(resolve_source(source), options)
    name_or_path, index_range = parse_source(origin.source)
    with report_read_error(source):
        dataset = _read_dataset(name_or_path, options, progress)
        dataset = _attach_catalog_object_ids(dataset, name_or_path)
        if options.labels:
            dataset = _attach_labels_file(dataset, Path(options.labels))

    selection = dataset
    if index_range is not None:
        selection = dataset.take(np.arange(len(dataset))[index_range])
    if len(selection) == 0:
        raise InputError(f"{source} selects no samples; use indices from 0 to {len(dataset):,}.")
    if embeddings is not None:
        from clustering.datasets.embeddings import attach_embeddings

        selection = attach_embeddings(selection, embeddings, parent=dataset)
    return replace(selection, origin=origin)


def needs_download(source: Source) -> bool:
    """Return whether `source` names a downloadable dataset that is not on disk."""
    dataset_info = find_dataset_info(source)
    if dataset_info is None or dataset_info.origin != Origin.DOWNLOAD:
        return False
    return not dataset_info.is_available and not Path(source).exists()


def download_if_missing(source: Source, progress: FractionCallback) -> None:
    """Download the dataset into the data directory, if `needs_download` is true of it."""
    if not needs_download(source):
        return
    from clustering.datasets.download import DOWNLOADS, download_dataset

    name, _ = parse_source(str(source))
    download_dataset(DOWNLOADS[name], CATALOG[name].path, progress)


def resolve_source(source: Source) -> str:
    """Return `source` if it names an available dataset, or else its absolute path.

    Raises:
        InputError: It is neither an available dataset nor an existing path.
    """
    dataset_info = find_dataset_info(source)
    if dataset_info and dataset_info.is_available:
        return str(source)

    # Unlike their os.path equivalents, Path.expanduser raises on an unknown "~user", and
    # Path.exists on an overlong name.
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if source and os.path.exists(path):  # noqa: PTH110
        return str(path.resolve())

    if dataset_info and dataset_info.origin == Origin.DOWNLOAD:
        raise InputError(f"'{dataset_info.name}' is not bundled; download it on the Data page.")
    if dataset_info:
        raise InputError(
            f"'{dataset_info.name}' is not bundled; get {dataset_info.source_hint}, and put it at "
            f"{dataset_info.path.with_suffix('')} with a subdirectory for each class, or save it "
            f"as {dataset_info.path.name} there."
        )
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no file or directory at {path}; check the path.")
    raise make_unknown_name_error("dataset or directory", str(source), CATALOG)


def get_source_path(source: str) -> Path:
    """Return the file or directory of a source that `resolve_source` returned."""
    dataset_info = find_dataset_info(source)
    return dataset_info.path if dataset_info else Path(source)


def compute_mtime_signature(source: str) -> int:
    """Hash the paths, timestamps and sizes of a resolved source's files, without reading them.

    The value is comparable only within one process.
    """
    path = get_source_path(source)
    signatures = []
    with suppress(OSError):  # `load` reports the error.
        file_paths = [path / name for name in list_files(path)] if path.is_dir() else [path]
        for file_path in file_paths:
            signatures.append((file_path, _read_file_signature(file_path)))
    return hash(tuple(signatures))


def _read_file_signature(path: Path) -> tuple[int, int, int] | None:
    if not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _read_dataset(source: str, options: LoadOptions, progress: FractionCallback) -> ImageSet:
    if source == "natural-patches":
        return generate_natural_patches()
    if source in CATALOG and CATALOG[source].origin == Origin.GENERATED:
        return generate_points(source)

    path = get_source_path(source)
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip":
        return _read_image_files(path, options, progress)
    if suffix in (".tif", ".tiff"):
        from clustering.datasets.readers.image_folder import read_image_stack

        return read_image_stack(path, options, progress)
    if suffix == ".npz":
        return read_npz(path)
    if suffix == ".npy":
        return read_npy(path)
    if suffix in TABLE_SUFFIXES:
        from clustering.datasets.readers.tables.csv_points import read_csv_points

        return read_csv_points(path)
    raise InputError(
        f"{path.name} has an unsupported format; "
        "provide a directory of images, or a .zip, .npz, .npy, .csv or multi-page .tif file."
    )


def _read_image_files(path: Path, options: LoadOptions, progress: FractionCallback) -> ImageSet:
    """Read a directory or zip, with its metadata files unless `options.labels` replaces them."""
    from clustering.datasets.readers.image_folder import read_images

    with open_file_source(path) as file_source:
        metadata_names = [name for name in file_source.names if _is_metadata_file(name)]
        option_paths = {Path(file_path).resolve() for file_path in options.file_paths.values()}
        image_names = [
            name
            for name in file_source.names
            if not _is_metadata_file(name) and path / name not in option_paths
        ]
        dataset = read_images(file_source._replace(names=image_names), options, progress)
        if options.labels or not metadata_names:
            return dataset

        from clustering.datasets.readers.tables.metadata import MetadataFile, attach_metadata

        metadata_files = []
        for name in metadata_names:
            with file_source.open(name) as file:
                directory = name.removesuffix(PurePosixPath(name).name)
                metadata_files.append(MetadataFile(file.read(), name, directory))
        return attach_metadata(dataset, metadata_files)


def _is_metadata_file(name: str) -> bool:
    return name.rpartition("/")[2].lower() in METADATA_FILE_NAMES


def _attach_catalog_object_ids(dataset: ImageSet, source: str) -> ImageSet:
    """Take the object IDs from the file names, if the catalog has a pattern for them."""
    dataset_info = find_dataset_info(source)
    if dataset_info is None or not dataset_info.object_id_pattern or dataset.object_id is not None:
        return dataset
    matches = [re.search(dataset_info.object_id_pattern, str(name)) for name in dataset.names]
    if not any(matches):
        return dataset.add_notes(warnings=["No object IDs were found, so a split is by sample."])

    from clustering.datasets.splits import encode_object_ids

    object_ids = encode_object_ids([match[0] if match else "" for match in matches])
    note = f"Object IDs: from the file names ({object_ids.max() + 1:,} objects)."
    return replace(dataset, object_id=object_ids).add_notes([note])


def _attach_labels_file(dataset: ImageSet, path: Path) -> ImageSet:
    from clustering.datasets.readers.tables.metadata import MetadataFile, attach_metadata

    return attach_metadata(dataset, [MetadataFile(path.read_bytes(), path.name)])
