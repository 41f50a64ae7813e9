"""Copies of a run's images, in one directory per cluster."""

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from PIL import Image

from clustering.core.formatting import replace_surrogates
from clustering.datasets.image_ops import convert_image
from clustering.datasets.image_set import ImageSet
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.loading import get_source_path
from clustering.datasets.readers.file_sources import FileSource, make_unique_path, open_file_source
from clustering.exceptions import InputError
from clustering.runs.cluster_names import get_cluster_name
from clustering.runs.result import RunResult
from clustering.runs.run import Run

CLUSTERS_DIRECTORY = "clusters"
# These keep an exported path within Windows' limit of 260 characters.
MAX_CLUSTER_NAME_LENGTH = 60
MAX_FILE_NAME_LENGTH = 100
MAX_THUMBNAIL_DIFFERENCE = 4  # In 8-bit levels, for rounding in other versions of the codecs.


def iterate_cluster_images(
    run: Run, result: RunResult, warn: Callable[[str], object]
) -> Iterator[tuple[Path, bytes]]:
    """Yield the relative path under clusters/ and the content of each sample's image.

    An original file is copied unchanged, if it is the one that the run was trained on. Otherwise,
    and for an image from an array, the run's thumbnail is written. `warn` is called at the end for
    the files that are missing, and for those that have changed.
    """
    dataset = result.dataset
    directory_names = _make_directory_names(result.cluster_labels, run.summary.cluster_names)
    is_from_files = dataset.names.dtype.kind == "U"  # The samples of an array have integer names.
    used_paths: set[str] = set()
    missing_names = []
    changed_names = []

    with _open_originals(run, is_from_files=is_from_files) as originals:
        for index, cluster in enumerate(result.cluster_labels):
            sample_name = replace_surrogates(str(dataset.names[index]))
            file_name = sample_name.replace("\\", "/").rpartition("/")[2]
            content = _read_original(originals, sample_name)
            if content is None:
                missing_names.append(sample_name)
            elif not _is_trained_file(content, dataset, index, run.config.load_options):
                changed_names.append(sample_name)
                content = None
            if content is None:
                content = _encode_png(dataset.values[index])
                file_name += ".thumbnail.png" if is_from_files else ".png"
            path = f"{CLUSTERS_DIRECTORY}/{directory_names[cluster]}/{file_name}"
            yield make_unique_path(path, used_paths, MAX_FILE_NAME_LENGTH), content

    source = replace_surrogates(run.config.dataset_source)
    for names, problem in [(missing_names, "are no longer"), (changed_names, "have changed")]:
        if names and is_from_files:
            warn(
                f"{len(names):,} files {problem} in {source}, such as {names[0]}, so the run's "
                "thumbnails were written instead."
            )


def read_original_file(run: Run, dataset: ImageSet, index: int) -> bytes | None:
    """Return the file of the sample at `index`, or None if it is missing or has changed."""
    sample_name = replace_surrogates(str(dataset.names[index]))
    is_from_files = dataset.names.dtype.kind == "U"
    # Only a name that is not valid Unicode needs the directory's listing to find its file.
    needs_listing = "\N{REPLACEMENT CHARACTER}" in sample_name
    with _open_originals(
        run, is_from_files=is_from_files, needs_listing=needs_listing
    ) as originals:
        content = _read_original(originals, sample_name)
    if content is None or not _is_trained_file(content, dataset, index, run.config.load_options):
        return None
    return content


def _make_directory_names(
    cluster_labels: np.ndarray, cluster_names: Sequence[str]
) -> dict[int, str]:
    """Return names such as "07 cats" by cluster ID, with no path separators."""
    digit_count = len(str(cluster_labels.max()))
    directory_names = {}
    for cluster in np.unique(cluster_labels).tolist():
        cluster_name = get_cluster_name(cluster_names, cluster)[:MAX_CLUSTER_NAME_LENGTH]
        name = f"{cluster:0{digit_count}} {cluster_name}".strip()
        directory_names[cluster] = name.replace("/", "_").replace("\\", "_")
    return directory_names


@contextmanager
def _open_originals(
    run: Run, *, is_from_files: bool, needs_listing: bool = True
) -> Iterator[FileSource | None]:
    """Open the directory or archive that the run was trained on, or yield None if unavailable."""
    with ExitStack() as stack:
        originals = None
        # The path in an imported run is untrusted, so it is never read.
        if is_from_files and run.info.imported_at is None:
            with suppress(OSError, InputError):
                source_path = get_source_path(run.config.dataset_source)
                if source_path.is_absolute():
                    originals = stack.enter_context(
                        open_file_source(source_path, needs_listing=needs_listing)
                    )
        yield originals


def _read_original(originals: FileSource | None, sample_name: str) -> bytes | None:
    if originals is None:
        return None
    try:
        with originals.open(sample_name) as file:
            return file.read()
    except (OSError, KeyError, ValueError, BadZipFile):
        return None


def _is_trained_file(content: bytes, dataset: ImageSet, index: int, options: LoadOptions) -> bool:
    """Return whether `content` is the file from which the sample at `index` was loaded."""
    if dataset.content_hashes is not None:
        stored_prefix = dataset.content_hashes[index].decode()
        return hashlib.sha256(content).hexdigest().startswith(stored_prefix)

    # A run without hashes still has the thumbnail. The codecs are slow to import.
    from clustering.datasets.readers.image_decoding import decode_image

    stored_thumbnail = dataset.values[index]
    try:
        pixels = decode_image(io.BytesIO(content), options).pixels
        thumbnail = convert_image(pixels, stored_thumbnail.shape, dataset.depths)
    except Exception:  # Each codec has its own exception types.
        return False
    return np.allclose(thumbnail, stored_thumbnail, rtol=0, atol=MAX_THUMBNAIL_DIFFERENCE)


def _encode_png(image: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, format="PNG")
    return buffer.getvalue()
