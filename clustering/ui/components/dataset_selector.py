"""Select a dataset by name, by path or by upload. The selection persists across pages."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.typing import UploadedFile

from clustering.datasets.catalog import CATALOG, is_catalog_name
from clustering.datasets.image_set import ImageSet
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.loading import (
    compute_mtime_signature,
    download_if_missing,
    load_with_options,
    needs_download,
    resolve_source,
)
from clustering.exceptions import make_unknown_name_error
from clustering.ui.components.action_buttons import render_delete_button
from clustering.ui.components.embeddings_selector import (
    EMBEDDINGS_PARAMS,
    ENTERED_PATH,
    add_selected_embeddings,
)
from clustering.ui.components.uploader import ResettableUploader
from clustering.ui.components.url_widgets import render_choice, render_integer_input
from clustering.ui.escaping import escape_markdown
from clustering.ui.layout import render_notes
from clustering.ui.query_params import (
    inherit_widget_value,
    parse_local_path,
    read_query_param,
    write_query_param,
)
from clustering.ui.session import SessionVariable, get_workspace, make_key
from clustering.workspaces.uploads import Upload

# The menu's options besides catalog names. `data=dropped` in a URL selects the upload option.
PATH_OPTION = "path"
UPLOAD_OPTION = "dropped"
OPTION_LABELS = {PATH_OPTION: "Local directory or file…", UPLOAD_OPTION: "Upload files…"}

LOAD_OPTION_PARAMS = ("labels", "page", "channels")
DATASET_PARAMS = ("data", "upload", *LOAD_OPTION_PARAMS, *EMBEDDINGS_PARAMS)

FORMAT_HELP = (
    "Provide images, a .zip of images (with one subdirectory per class, if you have labels), "
    "a multi-page .tif, an .npy or .npz file, or a .csv of points. A labels.csv beside the images "
    "supplies their labels and other columns by file name."
)

SELECTED_OPTION = SessionVariable[str]("data")
DATASET_PATH = SessionVariable[str]("data_path")
LABELS_PATH = SessionVariable[str]("labels_path")
CHANNELS = SessionVariable[str]("channels")
PAGE_INDEX = SessionVariable[int | None]("page")
SAMPLE_LIMIT = SessionVariable[int | None]("limit")
SELECTED_UPLOAD_ID = SessionVariable[str]("upload")
SAVED_FILE_IDS = SessionVariable[list[str]]("saved_file_ids")
# For a link from a page that has no selector. A link whose query omits the dataset resets it.
LAST_DATASET_QUERY = SessionVariable[dict[str, str]]("last_dataset_query")


def save_uploaded_files(files: Sequence[UploadedFile]) -> Upload:
    """Store files from `st.file_uploader` in the user's workspace."""
    return get_workspace().save_upload([(file.name, file.getvalue()) for file in files])


def render_dataset_selector() -> tuple[str, LoadOptions]:
    """Render the dataset menu. The page stops here until a dataset is available.

    Returns:
        A catalog name or an absolute path, and the options to load it with.
    """
    source, load_options = _render_source_selector()
    scope = _make_scope(source)
    inherit_widget_value(ENTERED_PATH.with_scope(scope))
    load_options = add_selected_embeddings(scope, load_options)
    LAST_DATASET_QUERY.set(get_dataset_query())
    return source, load_options


def _make_scope(source: str) -> str:
    """Return a part of a widget key for `source`. The browser receives keys, so it has no path."""
    return str(hash(source))


def _render_source_selector() -> tuple[str, LoadOptions]:
    for variable in (SELECTED_OPTION, DATASET_PATH, SELECTED_UPLOAD_ID, LABELS_PATH, CHANNELS):
        inherit_widget_value(variable)
    inherit_widget_value(PAGE_INDEX)
    options = _list_options()
    read_query_param("data", SELECTED_OPTION, partial(_parse_data_param, options), options[0])
    option = st.selectbox(
        "Dataset",
        options,
        format_func=_format_option,
        key=SELECTED_OPTION.key,
        persist_state="session",
    )
    if option != UPLOAD_OPTION:
        write_query_param("upload", None)

    if option == PATH_OPTION:
        path = write_query_param("data", _render_path_input("Path on this computer", DATASET_PATH))
        if not path:
            _stop_with_format_help()
        return resolve_source(path), _render_load_options(uploaded_labels_path=None)

    write_query_param("data", option)
    if option == UPLOAD_OPTION:
        upload = _render_upload_selector()
        if upload is None:
            _stop_with_format_help()
        return resolve_source(upload.dataset_path), _render_load_options(upload.labels_path)

    for name in LOAD_OPTION_PARAMS:
        write_query_param(name, None)
    if needs_download(option):
        render_download_offer(option, key="download_dataset")
        st.stop()
    return resolve_source(option), LoadOptions()


def get_dataset_query() -> dict[str, str]:
    """Return the query with which a link opens the dataset that the selector has returned."""
    return {name: value for name, value in st.query_params.items() if name in DATASET_PARAMS}


def render_sample_limit_input(source: str, n_samples: int) -> int | None:
    """Render the sample limit of the dataset `source`. Each dataset has its own value."""
    return render_integer_input(
        "limit",
        "Sample limit",
        minimum=2,
        variable=SAMPLE_LIMIT.with_scope(_make_scope(source)),
        placeholder=f"all {n_samples:,}",
    )


def describe_subset(subset: ImageSet, n_samples: int) -> str:
    """Describe a subset of a dataset with `n_samples`, as in "1,500 of 1,797 images"."""
    if len(subset) == n_samples:
        return subset.describe()
    _, _, sample_description = subset.describe().partition(" ")
    return f"{len(subset):,} of {n_samples:,} {sample_description}"


def _list_options() -> list[str]:
    """Return the menu's options that the user may select, with installed datasets first."""
    permissions = get_workspace().permissions
    options = [name for name, dataset_info in CATALOG.items() if dataset_info.is_available]
    if permissions.can_read_paths:
        options.append(PATH_OPTION)
    options.append(UPLOAD_OPTION)
    if permissions.can_download_datasets:
        options += [name for name in CATALOG if name not in options]
    return options


def _format_option(option: str) -> str:
    if option in OPTION_LABELS:
        return OPTION_LABELS[option]
    dataset_info = CATALOG[option]
    suffix = "" if dataset_info.is_available else " (not installed)"
    return f"{option}: {dataset_info.summary}{suffix}"


def _parse_data_param(options: list[str], text: str) -> str:
    """Return the menu option for `text`. A path or `NAME[a:b]` also fills in the path input."""
    if text in options:
        return text
    is_source = is_catalog_name(text) or Path(text).is_absolute()
    if not is_source or PATH_OPTION not in options:
        raise make_unknown_name_error(
            "dataset", text, [name for name in options if name in CATALOG]
        )
    DATASET_PATH.set(resolve_source(parse_local_path(text)))
    return PATH_OPTION


def _render_path_input(label: str, variable: SessionVariable[str]) -> str:
    """Return the entered path, without the quotes that a file manager may add when copying."""
    text = st.text_input(label, key=variable.key, persist_state="session")
    return text.strip().strip("\"'")


def _render_upload_selector() -> Upload | None:
    """Render the uploader and the menu of saved uploads, which persist until they are deleted."""
    uploader = ResettableUploader("dataset_uploader")
    files = uploader.render("Files", label_visibility="collapsed")
    file_ids = [file.file_id for file in files]
    if files and file_ids != SAVED_FILE_IDS.get():
        SELECTED_UPLOAD_ID.set(save_uploaded_files(files).id)
        SAVED_FILE_IDS.set(file_ids)

    uploads = get_workspace().list_uploads()
    if not uploads:
        return None

    with st.container(horizontal=True, vertical_alignment="bottom"):
        selected_id = render_choice(
            SELECTED_UPLOAD_ID.key,
            st.selectbox,
            "Uploaded files",
            list(uploads),
            always_in_url=True,
            format_func=lambda upload_id: uploads[upload_id].title,
        )
        upload = uploads[selected_id]
        render_delete_button(
            "Delete upload",
            _build_deletion_question(upload),
            partial(get_workspace().delete_upload, upload),
            key=make_key("delete_upload", upload.id),
            on_success=lambda _: uploader.clear_files(),
        )
    return upload


def _build_deletion_question(upload: Upload) -> str:
    question = f"Delete {upload.title}?"
    run_count = len(get_workspace().list_runs_on_upload(upload))
    if run_count == 0:
        return question
    usage = "1 run uses" if run_count == 1 else f"{run_count:,} runs use"
    return f"{question} {usage} it. A run still opens without its files, but cannot be rerun."


def _render_load_options(uploaded_labels_path: Path | None) -> LoadOptions:
    """Render the load options. An entered labels path overrides `uploaded_labels_path`."""
    with st.expander("Labels, pages and channels"), st.container(horizontal=True):
        labels_path = ""
        if get_workspace().permissions.can_read_paths:
            read_query_param("labels", LABELS_PATH, parse_local_path, "")
            label = "CSV of labels and other columns, by file name"
            labels_path = write_query_param("labels", _render_path_input(label, LABELS_PATH))
        page_index = render_integer_input(
            "page",
            "Page",
            minimum=0,
            default=0,
            help="The zero-based page index in multi-page files.",
            variable=PAGE_INDEX,
            width=140,
        )
        read_query_param("channels", CHANNELS, str, "")
        channels = st.text_input(
            "Channels",
            placeholder="such as 0,2",
            key=CHANNELS.key,
            persist_state="session",
            width=140,
        )
        write_query_param("channels", channels)
    return LoadOptions.create(
        labels=labels_path or uploaded_labels_path, page=page_index or 0, channels=channels
    )


def _stop_with_format_help() -> NoReturn:
    st.info(FORMAT_HELP)
    st.stop()


def render_download_offer(dataset_name: str, key: str) -> None:
    """Explain that a catalog dataset is not installed, and offer its download if permitted."""
    if not get_workspace().permissions.can_download_datasets:
        st.info(f"This server does not have {dataset_name}. Ask your lecturer to install it.")
        return
    credit = CATALOG[dataset_name].credit
    st.info(
        escape_markdown(
            f"This dataset is not bundled. It is downloaded once from its authors: {credit}."
        )
    )
    if st.button("Download", type="primary", icon=":material/download:", key=key):
        progress_text = f"Downloading {dataset_name}"
        progress_bar = st.progress(0.0, progress_text)
        download_if_missing(
            dataset_name, lambda fraction: progress_bar.progress(fraction, progress_text)
        )
        st.rerun()


@st.cache_resource(max_entries=12, show_spinner="Loading the dataset…", show_time=True)
def _load_cached_dataset(
    source: str, options_json: str, mtime_signatures: tuple[int, ...]
) -> ImageSet:
    """Load a dataset. `mtime_signatures` serves only as a part of the cache key."""
    return load_with_options(source, LoadOptions.model_validate_json(options_json))


def load_dataset(source: str, options: LoadOptions | None = None) -> ImageSet:
    """Load a dataset, or return it from the cache if none of its files has changed."""
    options = options or LoadOptions()
    input_sources = [source, *options.file_paths.values()]
    mtime_signatures = tuple(map(compute_mtime_signature, input_sources))
    return _load_cached_dataset(source, options.model_dump_json(), mtime_signatures)


def render_load_notes(dataset: ImageSet) -> None:
    """Show the loader's notes, and the files that it skipped."""
    render_notes(dataset.notes, dataset.warnings)
    if dataset.skipped:
        with st.expander(f"Skipped files: {len(dataset.skipped):,}", icon=":material/warning:"):
            st.dataframe(dataset.skipped)
