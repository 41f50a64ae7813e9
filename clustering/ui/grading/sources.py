"""Select what to grade: uploaded files, or a path on this computer."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import streamlit as st
from streamlit.typing import UploadedFile

from clustering.datasets.readers.file_sources import make_unique_path
from clustering.exceptions import InputError
from clustering.ui.components.uploader import ResettableUploader
from clustering.ui.escaping import escape_markdown
from clustering.ui.query_params import parse_local_path, read_query_param, write_query_param
from clustering.ui.session import SessionVariable

MAX_FILE_NAME_LENGTH = 120


class UploadedSubmissions(NamedTuple):
    """Uploaded files, which are deleted when the session ends or replaces them.

    Attributes:
        directory: Holds the files.
        source: The only file, or else the directory.
        label: Describes the files.
    """

    directory: TemporaryDirectory[str]
    source: Path
    label: str


# A file uploader loses its files on a visit to Compare, so the session holds them.
UPLOADED_SUBMISSIONS = SessionVariable[UploadedSubmissions]("uploaded_submissions")


def render_path_input(name: str, label: str, help_text: str | None = None) -> str:
    """Render a text input that is bound to the query parameter `name`, and return its path."""
    variable = SessionVariable[str](f"marks_{name}")
    read_query_param(name, variable, parse_local_path, "")
    text = st.text_input(label, key=variable.key, persist_state="session", help=help_text)
    # A file manager may add quotes to a copied path.
    return write_query_param(name, text.strip().strip("\"'"))


def render_source_selector() -> Path | None:
    """Return the directory or file to grade, or None if there is none yet."""
    uploader = ResettableUploader("submissions_uploader")
    upload_column, path_column = st.columns(2, vertical_alignment="center")
    upload = UPLOADED_SUBMISSIONS.get()
    with upload_column:
        files = uploader.render("Submissions", label_visibility="collapsed")
    if files:
        UPLOADED_SUBMISSIONS.set(_save_files(files))
        uploader.clear_files()
        st.rerun()

    with path_column:
        if upload is not None:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.write(f"Showing {escape_markdown(upload.label)}")
                st.button("Close", icon=":material/close:", on_click=UPLOADED_SUBMISSIONS.clear)
            return upload.source
        path = render_path_input("path", "Or a directory or .zip on this computer")
    if not path:
        return None
    source = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~unknown")
    if not os.path.exists(source):  # noqa: PTH110 (Path.exists raises on an overlong name)
        raise InputError(f"There is no file or directory at {source}; check the path.")
    return source.absolute()


def _save_files(files: list[UploadedFile]) -> UploadedSubmissions:
    directory = TemporaryDirectory(prefix="clusterlab-")
    used_paths: set[str] = set()
    paths = []
    for file in files:
        path = directory.name / make_unique_path(file.name, used_paths, MAX_FILE_NAME_LENGTH)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.getbuffer())
        paths.append(path)
    if len(files) == 1:
        return UploadedSubmissions(directory, paths[0], files[0].name)
    return UploadedSubmissions(directory, Path(directory.name), f"{len(files):,} uploaded files")
