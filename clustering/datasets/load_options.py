"""The options that control how a dataset is read."""

import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from clustering.exceptions import InputError

MAX_CHANNEL_COUNT = 3
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
EMBEDDING_SUFFIXES = (".npy", ".npz", *TABLE_SUFFIXES)


class LoadOptions(BaseModel):
    """Options for `load`. The field names are also keys in run.json and in study files.

    Attributes:
        labels: Absolute path of a CSV file with labels and metadata columns, by file name.
        page: The page to read from a multi-page file.
        channels: The channels to read from a multi-channel file: one as grayscale, or two or
            three as red, green and blue.
        embeddings: Absolute path of a file with a vector for each image, to cluster instead of it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    labels: str | None = None
    page: int = 0
    channels: tuple[int, ...] = ()
    # Omitted if None, since a study's directory name is a hash of its serialized options.
    embeddings: str | None = Field(default=None, exclude_if=lambda path: path is None)

    @classmethod
    def create(
        cls, labels: object = None, page: int = 0, channels: object = (), embeddings: object = None
    ) -> Self:
        """Validate user input, in which `channels` may also be an integer or a string: "0,2"."""
        channel_indices = _parse_channels(channels)
        if not str(page).isdecimal():
            raise InputError(f"page must be an integer >= 0, got {page!r}.")
        options = cls(labels=_make_absolute(labels), page=page, channels=channel_indices)
        return options.replace_embeddings(embeddings)

    @property
    def file_paths(self) -> dict[str, str]:
        """The files that are read besides the dataset, by field name."""
        paths = {"labels": self.labels, "embeddings": self.embeddings}
        return {name: path for name, path in paths.items() if path}

    def replace_embeddings(self, path: object) -> Self:
        """Return a copy with another embeddings file, or with none if `path` is None or ""."""
        return self.model_copy(update={"embeddings": _make_absolute(path)})

    def for_new_samples(self, embeddings: object = None) -> Self:
        """Return a run's options without its files, which describe only its training samples."""
        return self.model_copy(update={"labels": None}).replace_embeddings(embeddings)


def _make_absolute(path: object) -> str | None:
    # Unlike os.path.expanduser, Path.expanduser raises on an unknown "~user".
    return str(Path(os.path.expanduser(str(path))).absolute()) if path else None  # noqa: PTH111


def _parse_channels(channels: object) -> tuple[int, ...]:
    if isinstance(channels, str):
        tokens = channels.replace(",", " ").split()
    elif isinstance(channels, list | tuple):
        tokens = [str(channel) for channel in channels]
    else:
        tokens = [str(channels)]
    if len(tokens) > MAX_CHANNEL_COUNT or not all(token.isdecimal() for token in tokens):
        raise InputError(
            f"channels must be one to three integers >= 0, such as 0,2, got {channels!r}."
        )
    return tuple(int(token) for token in tokens)
