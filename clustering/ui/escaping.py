"""Escape untrusted text, which Streamlit would otherwise render as Markdown."""

import re

from clustering.core.formatting import replace_surrogates

ASCII_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")


def escape_markdown(text: str) -> str:
    """Return `text` with a backslash before each ASCII punctuation character."""
    return ASCII_PUNCTUATION.sub(r"\\\1", replace_surrogates(text))


def escape_markdown_except_bold(text: str) -> str:
    """Escape all but `**bold**`. Use this for stored captions, since a run may be imported."""
    return escape_markdown(text).replace(r"\*\*", "**")
