"""The bundled example runs. `execution.build_examples` trains them."""

import hashlib
import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from clustering.core.atomic_io import create_directory_atomic
from clustering.paths import ASSETS_DIRECTORY, get_home_directory
from clustering.runs.archive import extract_archive
from clustering.runs.config import RunTemplate
from clustering.runs.run import Run
from clustering.runs.serialization import ARCHIVE_SUFFIX, TEMPLATE_KEYS, make_model_config

BUNDLED_DIRECTORY = ASSETS_DIRECTORY / "examples"

EXAMPLE_KEYS = TEMPLATE_KEYS | {
    "title": "title",
    "description": "about",
    "question": "question",
    "suggested_change": "change",
}


class ExampleConfig(RunTemplate):
    """One table of examples.toml.

    Attributes:
        question: The question that a run with `suggested_change` answers.
        suggested_change: The argument for `apply_changes`.
    """

    model_config = make_model_config(EXAMPLE_KEYS)

    title: str
    description: str
    question: str
    suggested_change: dict[str, Any]

    @property
    def run_name(self) -> str:
        """The name of the example's run."""
        return f"Example: {self.title}"


@cache
def load_example_configs() -> dict[str, ExampleConfig]:
    """Return the configuration of each example, by name."""
    tables = tomllib.loads((BUNDLED_DIRECTORY / "examples.toml").read_text(encoding="utf-8"))
    return {name: ExampleConfig.model_validate(table) for name, table in tables.items()}


def get_archive_path(name: str) -> Path:
    """Return the path of an example's bundled archive."""
    return BUNDLED_DIRECTORY / f"{name}{ARCHIVE_SUFFIX}"


def load_examples() -> dict[str, Run]:
    """Return the example runs by name, without any that cannot be extracted.

    Each is extracted to the home directory on first use, so that embeddings can be added to it.
    """
    examples = {}
    for name in load_example_configs():
        # Another process may extract the same example first, or the disk may be full.
        with suppress(OSError):
            directory = get_home_directory() / "examples" / _hash_example(name) / f"example-{name}"
            examples[name] = Run(directory, is_example=True)
            if not directory.exists():
                _extract_example(name, directory)
    return {name: run for name, run in examples.items() if run.directory.exists()}


def _extract_example(name: str, directory: Path) -> None:
    with create_directory_atomic(directory) as staging_directory:
        staged_run = extract_archive(get_archive_path(name), staging_directory)
        staged_run.rename(load_example_configs()[name].run_name)


@cache
def _hash_example(name: str) -> str:
    """Return a digest of the archive and the title, so that a change to either is extracted."""
    digest = hashlib.sha256(get_archive_path(name).read_bytes())
    digest.update(load_example_configs()[name].title.encode())
    return digest.hexdigest()[:12]
