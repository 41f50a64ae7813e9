"""Reading images or points from an .npz or .npy file, without unpickling."""

import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from clustering.core.memory import get_memory_limit
from clustering.datasets.image_set import ImageSet
from clustering.datasets.name_lists import format_names
from clustering.datasets.readers.file_sources import MAX_FILE_COUNT
from clustering.exceptions import InputError

_NPZ_KEYS = ("images", "labels", "class_names", "split", "object_id")
_LABEL_KEYS = ("labels", "label", "y", "targets", "target", "class")  # In order of precedence.


def read_npz(path: Path) -> ImageSet:
    """Read `images` and, if present, `labels`, `class_names`, `split` and `object_id`.

    If the file has a single array, that array is the images, whatever its key.
    """
    arrays, notes = _read_dataset_arrays(path)
    dataset = ImageSet.from_array(
        arrays["images"],
        arrays.get("labels"),
        split=arrays.get("split"),
        object_id=arrays.get("object_id"),
        notes=notes,
    )
    class_names = np.ravel(arrays.get("class_names", [])).astype(str).tolist()
    return _apply_class_names(dataset, class_names)


def read_npy(path: Path) -> ImageSet:
    """Read an array of images or points."""
    return ImageSet.from_array(read_npy_array(path))


def read_npz_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return all arrays of an .npz file, by key."""
    with _open_npz(path) as archive:
        return _read_entries(archive, archive.files, path.name)


def read_npy_array(path: Path) -> np.ndarray:
    """Return the array of an .npy file."""
    try:
        with path.open("rb") as file:
            _validate_array_size(file, path.name)
        return np.load(path, allow_pickle=False)
    except InputError:  # A subclass of ValueError.
        raise
    except (ValueError, EOFError):
        raise InputError(
            f"{path.name} is truncated or not an .npy file of numbers; "
            "save it again with numpy.save."
        ) from None


@contextmanager
def _open_npz(path: Path) -> Iterator[NpzFile]:
    """Open an .npz file, and convert the errors in reading it to `InputError`."""
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            yield archive
    except (BadZipFile, EOFError, zlib.error):
        raise InputError(
            f"{path.name} is empty, truncated or not an .npz file; save it again with numpy.savez."
        ) from None
    except InputError:  # A subclass of ValueError.
        raise
    except ValueError:
        raise InputError(
            f"{path.name} contains Python objects; save it again as arrays of numbers or strings."
        ) from None


def _read_entries(archive: NpzFile, keys: Iterable[str], file_name: str) -> dict[str, np.ndarray]:
    """Return the arrays of `keys`, after checking their sizes."""
    assert archive.zip
    selected_keys = dict.fromkeys(keys)
    for entry_name in archive.zip.namelist():
        if entry_name.removesuffix(".npy") in selected_keys:
            with archive.zip.open(entry_name) as entry:
                _validate_array_size(entry, file_name)
    return {key: archive[key] for key in selected_keys}


def _read_dataset_arrays(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Return the recognized arrays by their names in `_NPZ_KEYS`, and notes on the other keys."""
    with _open_npz(path) as archive:
        keys_by_name = _select_keys(archive.files, path.name)
        entries = _read_entries(archive, keys_by_name.values(), path.name)
        arrays = {name: entries[key] for name, key in keys_by_name.items()}
        unused_keys = [key for key in archive.files if key not in keys_by_name.values()]

    notes = []
    if keys_by_name.get("labels", "labels") != "labels":
        notes.append(f"The array '{keys_by_name['labels']}' gives the labels.")
    if unused_keys:
        notes.append(f"These arrays of {path.name} are not used: {format_names(unused_keys)}.")
    return arrays, notes


def _select_keys(keys: list[str], file_name: str) -> dict[str, str]:
    """Map names in `_NPZ_KEYS`, always including "images", to the file's keys in any case."""
    if len(keys) == 1:
        return {"images": keys[0]}
    # A lowercase key sorts last, and so takes precedence.
    keys_by_lowercase = {key.lower(): key for key in sorted(keys)}
    if "images" not in keys_by_lowercase:
        raise InputError(
            f"{file_name} contains {', '.join(keys) or 'no arrays'}; save the images as 'images'."
        )
    selected = {name: keys_by_lowercase[name] for name in _NPZ_KEYS if name in keys_by_lowercase}
    label_keys = [keys_by_lowercase[name] for name in _LABEL_KEYS if name in keys_by_lowercase]
    # Beside "x", "y" is a position.
    label_keys = [key for key in label_keys if key.lower() != "y" or "x" not in keys_by_lowercase]
    return selected | {"labels": label_keys[0]} if label_keys else selected


def _apply_class_names(dataset: ImageSet, class_names: list[str]) -> ImageSet:
    """Rename the classes, if every label is an index into `class_names` and no names collide."""
    are_indices = all(
        label.isdigit() and int(label) < len(class_names) for label in dataset.class_names
    )
    if not are_indices:
        return dataset
    new_names = [class_names[int(label)] for label in dataset.class_names]
    if len(set(new_names)) < len(new_names):
        return dataset
    return replace(dataset, class_names=new_names)


def _validate_array_size(file: IO[bytes], file_name: str) -> None:
    """Reject an oversized array from its .npy header, before any of its data is read."""
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)

    is_images = len(shape) > 2
    if is_images and shape[0] > MAX_FILE_COUNT:
        raise InputError(
            f"{file_name} contains more than {MAX_FILE_COUNT:,} images; save a smaller subset."
        )
    byte_count = math.prod(shape) * dtype.itemsize
    memory_limit = get_memory_limit()
    if byte_count > memory_limit / 2:
        raise InputError(
            f"{file_name} needs {byte_count / 1e9:,.1f} GB, over half of the "
            f"{memory_limit / 1e9:,.1f} GB of memory that this process may use; "
            "save a smaller subset."
        )
