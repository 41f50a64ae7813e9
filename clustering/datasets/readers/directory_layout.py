"""Inferring classes and a train/test split from the directories of image files."""

import re
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from clustering.datasets.name_lists import format_names
from clustering.datasets.splits import encode_split, is_split_name

type _Directory = tuple[str, ...]  # Path components.

# The words of "seg_train", "Test Set", "trainset" and "val2017", with each split name separate.
_WORD_PATTERN = re.compile(r"[a-z]+?(?=(?:set|data|images)?(?:[^a-z]|$))")


class DirectoryLayout(NamedTuple):
    """What the directories say about each file.

    Attributes:
        labels: Each file's class or "", or None if there are fewer than two classes.
        split: 0 for a training file and 1 for a test file, or None.
        notes: The directories that gave the split, as sentences for the user.
    """

    labels: list[str] | None
    split: np.ndarray | None
    notes: list[str]


def infer_layout(names: list[str]) -> DirectoryLayout:
    """Infer the layout from relative POSIX paths, such as "train/cat/1.png"."""
    directories = _remove_common_parents([PurePosixPath(name).parent.parts for name in names])
    split = None
    notes = []
    level = _find_split_level(set(directories))
    if level is not None:
        part_names = ["".join(directory[level : level + 1]) for directory in directories]
        split_names = {name: _parse_split_name(name) for name in set(part_names)}
        split = encode_split([split_names[name] for name in part_names])
        test_names = sorted({part_names[index] for index in np.flatnonzero(split)})
        notes.append(
            f"The directories give the split: the {split.sum():,} images in "
            f"{format_names(test_names)} are the test set."
        )
        directories = _remove_common_parents(_remove_split_level(directories, level))

    labels = ["/".join(directory) for directory in directories]
    class_count = len(set(labels) - {""})
    if class_count < 2:
        return DirectoryLayout(None, split, notes)
    notes.append(f"The directories give the labels: {class_count:,} classes.")
    return DirectoryLayout(labels, split, notes)


def _remove_common_parents(directories: list[_Directory]) -> list[_Directory]:
    """Remove the leading components that all directories but the root have in common."""
    levels = zip(*filter(None, directories), strict=False)
    common_depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [parts[common_depth:] for parts in directories]


def _parse_split_name(directory_name: str) -> str:
    """Return the split name in a directory's name, such as "val" in "val2017", or else ""."""
    matches = [
        word for word in _WORD_PATTERN.findall(directory_name.lower()) if is_split_name(word)
    ]
    return matches[0] if len(matches) == 1 else ""


def _find_split_level(directories: set[_Directory]) -> int | None:
    """Return the index of the path component that names the parts of a split, if any does.

    That takes a training part and a test part, so a class named "train" stays a class.
    """
    for level in range(max(map(len, directories))):
        names = {directory[level] for directory in directories if len(directory) > level}
        split_names = [name for name in map(_parse_split_name, names) if name]
        if len(split_names) > len(names) / 2 and len(set(encode_split(split_names))) == 2:
            return level
    return None


def _remove_split_level(directories: list[_Directory], level: int) -> list[_Directory]:
    """Remove the component at `level`, and its repetition in train/train/, as unzipping leaves."""
    not_repeated = {
        directory[: level + 1]
        for directory in directories
        if directory[level : level + 1] != directory[level + 1 : level + 2]
    }
    return [
        directory[:level]
        + directory[level + (1 if directory[: level + 1] in not_repeated else 2) :]
        for directory in directories
    ]
