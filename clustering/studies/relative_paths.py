"""Resolution of the relative paths in a study file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clustering.datasets.catalog import is_catalog_name
from clustering.methods.registry import METHODS
from clustering.studies.schema import Study, TableSpec


def resolve_study_paths(study: Study, directory: Path) -> Study:
    """Return a copy whose datasets, labels and weights are looked up in `directory` first.

    A path that does not exist there stays relative to the working directory.
    """
    tables = [_resolve_table_paths(table, directory) for table in study.tables]
    return study.model_copy(update={"tables": tables})


def _resolve_table_paths(table: TableSpec, directory: Path) -> TableSpec:
    datasets = [
        source if is_catalog_name(source) else _resolve_path(source, directory)
        for source in table.datasets
    ]
    file_paths = {
        name: _resolve_path(path, directory) for name, path in table.load_options.file_paths.items()
    }
    variants = [
        variant.model_copy(update={"settings": _resolve_settings(variant.settings, directory)})
        for variant in table.variants
    ]
    return table.model_copy(
        update={
            "datasets": datasets,
            "load_options": table.load_options.model_copy(update=file_paths),
            "settings": _resolve_settings(table.settings, directory),
            "variants": variants,
            "sweep": _resolve_settings(table.sweep, directory),
        }
    )


def _resolve_settings(settings: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    path_setting_names = {
        name
        for method in METHODS.values()
        for name, info in method.settings_class.describe_fields().items()
        if info.is_path
    }
    return {
        name: _resolve_path(value, directory) if name in path_setting_names else value
        for name, value in settings.items()
    }


def _resolve_path(value: Any, directory: Path) -> Any:
    """Resolve a path, or each path in a list. Any other value is returned unchanged."""
    if isinstance(value, list):
        return [_resolve_path(element, directory) for element in value]
    if not value or not isinstance(value, str):
        return value
    # Unlike their os.path equivalents, Path.expanduser raises on an unknown "~user", and
    # Path.exists on an overlong name.
    path = directory / os.path.expanduser(value)  # noqa: PTH111
    is_elsewhere = os.path.exists(path) and path.resolve() != Path(value).resolve()  # noqa: PTH110
    return str(path) if is_elsewhere else value
