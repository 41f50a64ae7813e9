"""Parse the TOML of a `figure` or `exercise` block, and locate its errors."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from clustering.core.toml_errors import InvalidKeyError
from clustering.lessons.errors import LineError

BACKSLASH_ADVICE = "double each backslash, or put the text in single quotes."
ERROR_POSITION_PATTERN = re.compile(r" \(at (?:line (?P<line>\d+), column \d+|end of document)\)")
INLINE_MATH_PATTERN = re.compile(r"\$[^$]+\$")
# A LaTeX command that starts like a TOML escape sequence, such as \beta, \frac or \nu.
AMBIGUOUS_COMMAND_PATTERN = re.compile(r"(?<!\\)\\(?P<escape>[befnrt])(?P<rest>[a-z]+)")
CONTROL_CHARACTERS = dict(zip("befnrt", "\b\x1b\f\n\r\t", strict=True))


def parse_toml_block[T](content: str, build: Callable[[dict[str, Any]], T]) -> T:
    """Return `build(fields)` for the text between the fences.

    Raises:
        LineError: The TOML is invalid, or `build` raised an `InvalidKeyError`.
    """
    fields = _decode_toml(content)
    _validate_latex_commands(content, fields)
    try:
        return build(fields)
    except InvalidKeyError as error:
        line_index = error.find_line_index(content)
        raise LineError(str(error), 0 if line_index is None else line_index + 1) from None


def _decode_toml(content: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        message = str(error)
    position = ERROR_POSITION_PATTERN.search(message)
    line_offset = int(position["line"] or 0) if position else 0
    cause = ERROR_POSITION_PATTERN.sub("", message)
    is_escape_error = "Unescaped" in cause or "hex value" in cause
    advice = BACKSLASH_ADVICE if is_escape_error else "check the quotes and brackets."
    raise LineError(f"This is not valid TOML ({cause}); {advice}", line_offset)


def _validate_latex_commands(content: str, fields: dict[str, Any]) -> None:
    """Reject a command in a formula whose first letter TOML decoded as a control character."""
    decoded_text = json.dumps(fields, default=str).replace("\\\\", "")
    for formula in INLINE_MATH_PATTERN.finditer(content):
        for command in AMBIGUOUS_COMMAND_PATTERN.finditer(content, *formula.span()):
            corrupted_command = CONTROL_CHARACTERS[command["escape"]] + command["rest"]
            if json.dumps(corrupted_command).strip('"') in decoded_text:
                raise LineError(
                    f"TOML reads {command[0]} as a control character and {command['rest']!r}; "
                    + BACKSLASH_ADVICE,
                    line_offset=content.count("\n", 0, command.start()) + 1,
                )
