"""A file uploader that the page can clear."""

from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from clustering.ui.session import SessionVariable, make_key

RESET_COUNT = SessionVariable[int]("uploader_reset_count")


@dataclass(frozen=True)
class ResettableUploader:
    """A multi-file uploader. Streamlit clears an uploader only when its widget key changes."""

    key: str

    def render(self, label: str, **widget_options: Any) -> list[UploadedFile]:
        """Render the uploader and return its files."""
        widget_key = make_key(self.key, RESET_COUNT.with_scope(self.key).get(0))
        return st.file_uploader(label, accept_multiple_files=True, key=widget_key, **widget_options)

    def clear_files(self) -> None:
        """Clear the uploader on the next rerun."""
        reset_count = RESET_COUNT.with_scope(self.key)
        reset_count.set(reset_count.get(0) + 1)
