"""The syntax of a `diagram` block: on each line, boxes that arrows connect."""

import re

from clustering.lessons.errors import LineError
from clustering.lessons.schema import Diagram

# A label may contain hyphens, as in -k-means->. It can have spaces around it only between double
# hyphens, so that "A <- B -> C" has three boxes.
_LABEL = r"[^-<>\s](?:(?:[^-<>]|\b-\b)*[^-<>\s])?"
_LABELED_SHAFT = rf"(?:-+{_LABEL}-+|--+ {_LABEL} --+)"
ARROW_PATTERN = re.compile(
    rf"((?:<|(?<=\s)){_LABELED_SHAFT}>|<{_LABELED_SHAFT}(?=\s)|<?-+>|<-+)",
)


def parse_diagram(content: str) -> Diagram:
    """Parse the text between the fences. Raises `LineError` if an arrow lacks a box."""
    rows = []
    for line_offset, line in enumerate(content.split("\n"), start=1):
        if not line.strip():
            continue
        row = [part.strip() for part in ARROW_PATTERN.split(line)]
        if not all(row):
            raise LineError("An arrow needs a box on each side, as in A -label-> B.", line_offset)
        rows.append(row)
    return Diagram(rows)
