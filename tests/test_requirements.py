"""requirements.txt covers the source's imports."""

import ast
import re
import sys
from importlib.metadata import packages_distributions

from tests.helpers.constants import PROJECT_ROOT

UNDECLARED_MODULES = {"clustering", "distributed"}  # Dask is an optional dependency.


def normalize_name(distribution_name):
    return distribution_name.lower().replace("_", "-")


def list_imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)


def test_every_imported_library_is_declared():
    requirements = (PROJECT_ROOT / "requirements.txt").read_text()
    declared = set(map(normalize_name, re.findall(r"(?m)^[\w-]+", requirements)))
    patterns = ("app.py", "pages/*.py", "clustering/**/*.py")
    paths = [path for pattern in patterns for path in PROJECT_ROOT.glob(pattern)]
    imported = {package for path in paths for package in list_imported_packages(path)}
    distributions = packages_distributions()
    for package in imported - set(sys.stdlib_module_names) - UNDECLARED_MODULES:
        assert declared & set(map(normalize_name, distributions[package])), package
