"""Errors in a TOML file that a user wrote: which key is invalid, and on which line it is."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ValidationError

from clustering.exceptions import InputError, make_unknown_name_error

type KeyPath = tuple[str | int, ...]


class InvalidKeyError(InputError):
    """An invalid key or value. `key_path` leads to it from the document's root."""

    def __init__(self, key_path: KeyPath, reason: str) -> None:
        dotted_key = ".".join(map(str, key_path))
        super().__init__(f"{dotted_key}: {reason}" if key_path else reason)
        self.key_path = key_path
        self.reason = reason

    def find_line_index(self, toml_text: str) -> int | None:
        """Return the zero-based line of the innermost key of `key_path` that the text has."""
        key_offset = None
        for key in self.key_path:
            key_pattern = rf"""(?:^|[{{,.\[])[ \t]*["']?({re.escape(str(key))})["']?[ \t]*[=.\]]"""
            match = re.compile(key_pattern, re.MULTILINE).search(toml_text, key_offset or 0)
            if match:
                key_offset = match.start(1)
        return None if key_offset is None else toml_text.count("\n", 0, key_offset)


@contextmanager
def attribute_errors(*key_path: str | int) -> Iterator[None]:
    """Raise an `InputError` from the block as an `InvalidKeyError` under `key_path`."""
    try:
        yield
    except InvalidKeyError as error:
        raise InvalidKeyError((*key_path, *error.key_path), error.reason) from None
    except InputError as error:
        raise InvalidKeyError(key_path, str(error)) from None


def validate_fields[M: BaseModel](model_class: type[M], fields: dict[str, Any]) -> M:
    """Build a model from its stored keys. A file may not use the attribute names.

    Raises:
        InvalidKeyError: For an unknown key or choice, it suggests the closest valid one.
    """
    try:
        return model_class.model_validate(fields, by_name=False)
    except ValidationError as error:
        # A misspelled key is also reported as missing, which is the less useful message.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")

    key_path = problem["loc"]
    reason: str | InputError
    match problem["type"]:
        case "extra_forbidden":
            valid_keys = _list_valid_keys(model_class, key_path[:-1])
            reason = make_unknown_name_error("key", str(key_path[-1]), valid_keys)
        case "literal_error":
            choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
            reason = make_unknown_name_error("choice", str(problem["input"]), choices)
        case "missing":
            reason = "This key is required; add it."
        case _:
            reason = problem["msg"].removeprefix("Value error, ")
    raise InvalidKeyError(key_path, str(reason))


def _list_valid_keys(model_class: type[BaseModel], table_path: KeyPath) -> list[str]:
    root_schema = schema = model_class.model_json_schema()
    for key in table_path:
        schema = schema["items"] if isinstance(key, int) else schema["properties"][key]
        if "$ref" in schema:
            schema = root_schema["$defs"][schema["$ref"].rpartition("/")[2]]
    return list(schema["properties"])
