"""Reading a directory or zip of image files, or the pages of one file.

Each file is decoded once, into the cache, and only its thumbnail stays in memory.

The notes and the reasons for skipping a file enter the dataset's fingerprint. Rewording them
prevents the reuse of finished runs.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from clustering.core.arrays import make_batch_slices
from clustering.datasets import cache
from clustering.datasets.image_set import ImageSet
from clustering.datasets.intensity import describe_blank_images
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.readers.common_format import (
    ImageInfo,
    describe_decoding,
    select_common_format,
)
from clustering.datasets.readers.directory_layout import infer_layout
from clustering.datasets.readers.file_sources import MAX_FILE_COUNT, FileSource
from clustering.datasets.readers.image_decoding import (
    DECODER_VERSION,
    DecodedImage,
    ImageProperties,
    decode_image,
    decode_page,
    open_image,
)
from clustering.datasets.readers.image_pages import PageReader
from clustering.exceptions import InputError

_BATCH_SIZE = 128  # Files whose decoded images are in memory at once.
_MAX_THREAD_COUNT = 8
_HASH_LENGTH = 32  # Hexadecimal digits.
# With this suffix, a cache key holds the `ImageProperties`, unless they are the defaults.
_PROPERTIES_KEY_SUFFIX = "+"


class _ReadFailure(NamedTuple):
    reason: str


type _ReadResult = ImageInfo | _ReadFailure


def read_images(
    file_source: FileSource, options: LoadOptions, progress: Callable[[float], object]
) -> ImageSet:
    """Read every image in a common format, with subdirectories as classes and as the split.

    Unreadable files are listed in `skipped`.

    Args:
        file_source: The files to read.
        options: The page and channels to read from each file.
        progress: Called with the completed fraction.
    """
    results: dict[str, _ReadResult] = {}
    content_hashes: dict[str, str | _ReadFailure] = {}
    file_count = len(file_source.names)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREAD_COUNT)) as executor:
        for batch in make_batch_slices(file_count, _BATCH_SIZE):
            progress(batch.start / file_count)
            batch_hashes = _map_files(_hash_file, file_source, file_source.names[batch], executor)
            results |= _read_batch(file_source, batch_hashes, options, executor)
            content_hashes |= batch_hashes

    dataset = _build_dataset(results, options, file_source.title)
    names = dataset.names.tolist()
    layout = infer_layout(names)
    hashes = np.array([content_hashes[name] for name in names], dtype="S")
    dataset = replace(dataset, split=layout.split, content_hashes=hashes).add_notes(layout.notes)
    return dataset.replace_labels(layout.labels) if layout.labels else dataset


def read_image_stack(
    path: Path, options: LoadOptions, progress: Callable[[float], object]
) -> ImageSet:
    """Read each page of one file as a sample, whose name is the page's index."""
    with path.open("rb") as file, ExitStack() as stack:
        content_hash = _hash_file(file)
        file.seek(0)
        reader = _try_read(lambda: stack.enter_context(open_image(file, options, is_stack=True)))
        if isinstance(reader, _ReadFailure):
            raise InputError(f"{path.name} is {reader.reason}; provide a multi-page TIFF.")
        _validate_stack(reader, options, path.name)
        results = _read_pages(reader, content_hash, options, progress)
    dataset = _build_dataset(results, options, path.name)
    note = f"Each page of {path.name} is a sample, named by its index (counting from 0)."
    return replace(dataset, notes=[note, *dataset.notes])


def _validate_stack(reader: PageReader, options: LoadOptions, file_name: str) -> None:
    if not 2 <= reader.page_count <= MAX_FILE_COUNT:
        raise InputError(
            f"{file_name} has a page count of {reader.page_count:,}; provide a directory of "
            f"images, or a TIFF with 2 to {MAX_FILE_COUNT:,} pages."
        )
    if options.page:
        raise InputError(f"Each page of {file_name} is a sample; omit page={options.page}.")


def _read_pages(
    reader: PageReader, content_hash: str, options: LoadOptions, progress: Callable[[float], object]
) -> dict[int, _ReadResult]:
    results: dict[int, _ReadResult] = {}
    for batch in make_batch_slices(reader.page_count, _BATCH_SIZE):
        progress(batch.start / reader.page_count)
        indices = range(batch.start, batch.stop)
        # The prefix separates these keys from those of the same file in a directory.
        keys = {
            index: _make_cache_key(f"stack {content_hash}", index, options.channels)
            for index in indices
        }
        images = _load_cached_images(keys.values())
        new_images = {
            key: _try_read(partial(decode_page, reader, index, options))
            for index, key in keys.items()
            if key not in images
        }
        _store_images(new_images)
        for index, key in keys.items():
            result = _summarize_image(key, images.get(key) or new_images[key])
            if isinstance(result, ImageInfo):  # No note says that only one page is read.
                result = result._replace(properties=result.properties._replace(page_count=1))
            results[index] = result
    return results


def _build_dataset(
    results: Mapping[Any, _ReadResult], options: LoadOptions, title: str
) -> ImageSet:
    """Build an unlabeled dataset from the results by sample name."""
    names = [name for name, result in results.items() if isinstance(result, ImageInfo)]
    infos = [result for result in results.values() if isinstance(result, ImageInfo)]
    skipped = [
        {"item": str(name), "reason": result.reason}
        for name, result in results.items()
        if isinstance(result, _ReadFailure)
    ]
    if not infos:
        example = f" ({skipped[0]['item']} is {skipped[0]['reason']})" if skipped else ""
        raise InputError(
            f"{title} contains no readable images{example}; provide JPEG, PNG or TIFF files."
        )

    common_format = select_common_format([str(name) for name in names], infos)
    # `convert_to_format` replaces the placeholder values with thumbnails from the cache.
    placeholder = ImageSet(
        np.zeros((len(names), 1, 1), dtype=np.uint8),
        names=np.array(names),
        cache_keys=np.array([info.cache_key for info in infos], dtype="S"),
        skipped=skipped,
    )
    dataset = placeholder.convert_to_format(
        common_format.shape, scale=None, depths=common_format.depths
    )
    return dataset.add_notes(
        notes=[*common_format.notes, *describe_decoding(infos, options)],
        warnings=[*common_format.warnings, *describe_blank_images(dataset.values)],
    )


def _read_batch(
    file_source: FileSource,
    content_hashes: dict[str, str | _ReadFailure],
    options: LoadOptions,
    executor: Executor,
) -> dict[str, _ReadResult]:
    """Summarize the hashed files, decoding and caching those whose content is not in the cache."""
    keys_by_name = {
        name: _make_cache_key(content_hash, options.page, options.channels)
        for name, content_hash in content_hashes.items()
        if isinstance(content_hash, str)
    }
    names_by_key = {key: name for name, key in keys_by_name.items()}
    cached_images = _load_cached_images(names_by_key)

    uncached_names = [name for key, name in names_by_key.items() if key not in cached_images]
    decoded = _map_files(
        lambda file: decode_image(file, options), file_source, uncached_names, executor
    )
    new_images = {keys_by_name[name]: image for name, image in decoded.items()}
    _store_images(new_images)

    images = {**cached_images, **new_images}
    results = {key: _summarize_image(key, image) for key, image in images.items()}
    return {
        name: results[keys_by_name[name]] if isinstance(content_hash, str) else content_hash
        for name, content_hash in content_hashes.items()
    }


def _map_files[T](
    read: Callable[[IO[bytes]], T], file_source: FileSource, names: list[str], executor: Executor
) -> dict[str, T | _ReadFailure]:
    def read_file(name: str) -> T:
        with file_source.open(name) as file:
            return read(file)

    results = executor.map(lambda name: _try_read(partial(read_file, name)), names)
    return dict(zip(names, results, strict=True))


def _try_read[T](read: Callable[[], T]) -> T | _ReadFailure:
    try:
        return read()
    except Exception as error:  # Each codec has its own exception types.
        return _describe_failure(error)


def _describe_failure(error: Exception) -> _ReadFailure:
    if isinstance(error, UnidentifiedImageError):
        return _ReadFailure("empty, or not an image in a known format")
    if isinstance(error, Image.DecompressionBombError):
        return _ReadFailure("larger than 250 megapixels")
    if isinstance(error, MemoryError):
        return _ReadFailure("too large to decode in the available memory")
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return _ReadFailure(f"unreadable: {cause}")


def _hash_file(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()[:_HASH_LENGTH]


def _make_cache_key(content_hash: str, page: int, channels: tuple[int, ...]) -> str:
    """Hash a file's content with everything else that determines its decoded pixels."""
    description = repr((DECODER_VERSION, page, channels, content_hash))
    return hashlib.sha256(description.encode()).hexdigest()[:_HASH_LENGTH]


def _load_cached_images(keys: Iterable[str]) -> dict[str, DecodedImage]:
    keys = list(keys)
    arrays = cache.get_many([*keys, *(key + _PROPERTIES_KEY_SUFFIX for key in keys)])
    images = {}
    for key in keys:
        if key in arrays:
            properties = np.asarray(arrays.get(key + _PROPERTIES_KEY_SUFFIX, [])).tolist()
            images[key] = DecodedImage(arrays[key], ImageProperties(*properties))
    return images


def _store_images(images: Mapping[str, DecodedImage | _ReadFailure]) -> None:
    arrays = {}
    for key, image in images.items():
        if isinstance(image, _ReadFailure):
            continue
        arrays[key] = image.pixels
        if image.properties != ImageProperties():
            arrays[key + _PROPERTIES_KEY_SUFFIX] = np.array(image.properties)
    cache.put_many(arrays)


def _summarize_image(key: str, image: DecodedImage | _ReadFailure) -> _ReadResult:
    return image if isinstance(image, _ReadFailure) else ImageInfo.from_image(key, image)
