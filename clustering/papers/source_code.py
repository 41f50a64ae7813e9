"""Read a function's source code without importing its module, which may import torch."""

import ast
import textwrap
from functools import cache
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]


@cache
def read_source(reference: str) -> str:
    """Return the code of "PATH:NAME", where NAME is a function, a class or "Class.method".

    Raises:
        KeyError: The file does not define NAME.
    """
    relative_path, _, qualified_name = reference.partition(":")
    module_source = (PACKAGE_DIRECTORY / relative_path).read_text(encoding="utf-8")
    node: ast.Module | ast.FunctionDef | ast.ClassDef = ast.parse(module_source)
    for name in qualified_name.split("."):
        definitions = {
            child.name: child
            for child in node.body
            if isinstance(child, ast.FunctionDef | ast.ClassDef)
        }
        node = definitions[name]
    return textwrap.dedent(ast.get_source_segment(module_source, node, padded=True) or "")
