"""Select the user's own embeddings of the images, by upload or by path."""

from pathlib import Path

import streamlit as st

from clustering.datasets.load_options import EMBEDDING_SUFFIXES, LoadOptions
from clustering.exceptions import InputError
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import display_errors
from clustering.ui.query_params import parse_local_path, read_query_param, write_query_param
from clustering.ui.session import SessionVariable, get_workspace, make_key
from clustering.workspaces.uploads import Upload

PATH_PARAM = "embeddings"
UPLOAD_PARAM = "embeddings_upload"
EMBEDDINGS_PARAMS = (PATH_PARAM, UPLOAD_PARAM)

FORMAT_HELP = (
    "Cluster vectors from your own model; the images are then only displayed. Provide an .npy "
    "with one row for each image in input order, or an .npz or CSV with the file names."
)

# Both are scoped by dataset, so that another dataset of equal size never gets these embeddings.
ENTERED_PATH = SessionVariable[str]("embeddings_path")
UPLOAD_ID = SessionVariable[str]("embeddings_upload_id")


def add_selected_embeddings(scope: str, options: LoadOptions) -> LoadOptions:
    """Render the embeddings selector of a dataset, and add its file to `options`.

    Args:
        scope: Identifies the dataset. It enters widget keys, so it must not contain a path.
        options: The dataset's other load options.
    """
    upload_id = UPLOAD_ID.with_scope(scope)
    entered_path = ENTERED_PATH.with_scope(scope)
    read_query_param(UPLOAD_PARAM, upload_id, _parse_upload_id, "")
    read_query_param(PATH_PARAM, entered_path, _parse_path, "")

    path = ""
    uploaded_path = _find_uploaded_file(upload_id.get(""))
    if uploaded_path is None:
        with st.expander("Your own embeddings", expanded=bool(entered_path.get())):
            st.caption(FORMAT_HELP)
            path = _render_file_inputs(scope, upload_id, entered_path)
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Embeddings: **{escape_markdown(uploaded_path.name)}**", width="content")
            st.button("Use the images instead", on_click=upload_id.clear)

    write_query_param(UPLOAD_PARAM, upload_id.get() if uploaded_path else None)
    write_query_param(PATH_PARAM, path)
    return options.replace_embeddings(uploaded_path or path)


def render_new_embeddings_uploader(run: Run, result: RunResult) -> Path | None:
    """If the run clustered embeddings, render an uploader for those of new images."""
    if result.dataset.embeddings is None:
        return None
    label = "Their embeddings, computed with the same model as this run's"
    upload = _render_uploader(label, make_key("new_embeddings", run.id))
    return None if upload is None else upload.files[0]


def _render_file_inputs(
    scope: str, upload_id: SessionVariable[str], entered_path: SessionVariable[str]
) -> str:
    """Return the entered path, if any. An upload sets `upload_id` and reruns the page."""
    with st.container(horizontal=True):
        upload = _render_uploader("Upload a file", make_key("embeddings_file", scope))
        if upload is not None:
            upload_id.set(upload.id)
            entered_path.clear()
            st.rerun()
        if not get_workspace().permissions.can_read_paths:
            return ""
        label = "Or a path on this computer"
        text = st.text_input(label, key=entered_path.key, persist_state="session")
    return text.strip().strip("\"'")


def _render_uploader(label: str, key: str) -> Upload | None:
    """Render an uploader for one file, and store the file. A quota error is displayed."""
    file = st.file_uploader(label, type=EMBEDDING_SUFFIXES, key=key)
    with display_errors():
        if file is not None:
            return get_workspace().save_upload([(file.name, file.getvalue())])
    return None


def _find_uploaded_file(upload_id: str) -> Path | None:
    upload = get_workspace().list_uploads().get(upload_id) if upload_id else None
    return None if upload is None else upload.files[0]


def _parse_upload_id(text: str) -> str:
    if _find_uploaded_file(text) is None:
        raise InputError("You have no such upload; upload the embeddings again.")
    return text


def _parse_path(text: str) -> str:
    if not get_workspace().permissions.can_read_paths:
        raise InputError("You cannot use files on this server; upload the embeddings.")
    return parse_local_path(text)
