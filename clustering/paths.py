"""Locations of the bundled assets and of the user's files."""

import os
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE_DIRECTORY = Path(__file__).parent
_WHEEL_APP_ROOT = _PACKAGE_DIRECTORY / "_app"

# A wheel has app.py, pages/ and assets/ inside the package; a checkout has them beside it.
APP_ROOT = _WHEEL_APP_ROOT if _WHEEL_APP_ROOT.is_dir() else _PACKAGE_DIRECTORY.parent
ASSETS_DIRECTORY = APP_ROOT / "assets"


def get_home_directory() -> Path:
    """Return the directory for runs, studies, uploads, weights and the cache."""
    return _resolve_directory("CLUSTERLAB_HOME", user_data_path("clusterlab", appauthor=False))


def get_data_directory() -> Path:
    """Return the directory for the catalog's datasets that are not bundled."""
    return _resolve_directory("CLUSTERLAB_DATA", get_home_directory() / "data")


def get_lessons_directory() -> Path:
    """Return the default directory for a lecturer's lessons."""
    return _resolve_directory("CLUSTERLAB_LESSONS", get_home_directory() / "lessons")


def _resolve_directory(environment_variable: str, default: Path) -> Path:
    return Path(os.environ.get(environment_variable) or default).expanduser().absolute()
