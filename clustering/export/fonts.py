"""Installed fonts for the characters that Matplotlib's default font lacks, such as CJK."""

from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

DEFAULT_FAMILY = "DejaVu Sans"  # Bundled with Matplotlib.
PLACEHOLDER_FAMILY_PREFIX = "lastresort"  # These fonts map every character to a placeholder.
REGULAR_WEIGHT = 400


class FontSelection(NamedTuple):
    """The fonts for a text.

    Attributes:
        families: `DEFAULT_FAMILY`, followed by the fallback families that the text needs.
        missing_characters: The characters that no installed font contains, sorted.
    """

    families: tuple[str, ...]
    missing_characters: str


@lru_cache(maxsize=32)
def select_fonts(text: str) -> FontSelection:
    """Select installed font families that together contain the characters of `text`."""
    families = [DEFAULT_FAMILY]
    if text.isascii():
        return FontSelection(tuple(families), "")
    missing = {character for character in text if character.isprintable()}
    for family, code_points in _iterate_fonts():
        supported = {character for character in missing if ord(character) in code_points}
        if supported and family != DEFAULT_FAMILY:
            families.append(family)
        missing -= supported
        if not missing:
            break
    return FontSelection(tuple(families), "".join(sorted(missing)))


def _iterate_fonts() -> Iterator[tuple[str, Container[int]]]:
    """Yield each family with its code points: the default first, then sans-serif families."""
    # Importing Matplotlib takes about a second, so it is deferred.
    from matplotlib import font_manager

    entries = sorted(
        (entry for entry in font_manager.fontManager.ttflist if entry.style == "normal"),
        key=lambda entry: (
            entry.name != DEFAULT_FAMILY,
            "Sans" not in entry.name,
            "Mono" in entry.name,
            abs(
                int(font_manager.weight_dict.get(str(entry.weight), entry.weight)) - REGULAR_WEIGHT
            ),
            entry.name,
        ),
    )
    visited_families = set()
    for entry in entries:
        is_placeholder = (
            entry.name.lower().replace(" ", "").lstrip(".").startswith(PLACEHOLDER_FAMILY_PREFIX)
        )
        if entry.name in visited_families or is_placeholder or not Path(entry.fname).is_file():
            continue
        visited_families.add(entry.name)
        with suppress(OSError, RuntimeError):  # FreeType cannot load some bitmap fonts.
            font = font_manager.get_font(entry.fname)
            if font.scalable:
                yield entry.name, font.get_charmap()
