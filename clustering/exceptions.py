"""Exceptions whose messages are shown to the user unchanged."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Self


class InputError(ValueError):
    """Invalid data or settings. The message is one sentence that says what to change."""


class DownloadError(InputError):
    """Pretrained weights could not be downloaded. The message names an offline alternative."""


class TrainingError(InputError):
    """Training diverged or collapsed. The message names the setting to change."""

    @classmethod
    def from_divergence(cls, symptom: str) -> Self:
        """Create the error for a loss, weight or feature that grew without bound."""
        return cls(f"Training diverged: {symptom}; lower the learning rate (learning_rate).")

    @classmethod
    def from_collapse(cls, other_fix: str = "") -> Self:
        """Create the error for a network that maps all images to the same features."""
        fix = "lower the learning rate (learning_rate)"
        if other_fix:
            fix = f"{other_fix} or {fix}"
        return cls(f"Training collapsed, so that all images have the same features; {fix}.")


class DeviceMemoryError(MemoryError):
    """The GPU ran out of memory. The message names the settings to change."""


class CorruptRunError(Exception):
    """A stored run cannot be read. The message names the file and the fix.

    Attributes:
        path: The file that is missing or unreadable, if one file is the cause.
    """

    path: Path | None = None

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Create the error for a missing or unreadable file of a run."""
        error = cls(
            f"Its file {path.name} is missing or corrupt; delete the run and train it again."
        )
        error.path = path
        return error


def make_unknown_name_error(category: str, name: str, valid_names: Iterable[str]) -> InputError:
    """Create the error for a `name` that is not in `valid_names`, suggesting the closest one."""
    candidates = list(valid_names)
    matches = get_close_matches(name.lower(), candidates, n=1)
    fix = f"did you mean '{matches[0]}'?" if matches else f"choose from {', '.join(candidates)}."
    return InputError(f"There is no {category} {name!r}; {fix}")
