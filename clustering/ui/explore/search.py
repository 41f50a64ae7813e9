"""Find samples by their file names."""

import unicodedata

import streamlit as st

from clustering.datasets.image_set import ImageSet
from clustering.exceptions import InputError
from clustering.ui.components.sample_input import MAX_QUOTED_LENGTH, find_sample_index
from clustering.ui.embedding_view.selection import SelectionStore
from clustering.ui.escaping import escape_markdown
from clustering.ui.session import SessionVariable

SEARCH_TEXT = SessionVariable[str]("search_text")
SEARCH_ERROR = SessionVariable[str]("search_error")


def search_samples(dataset: ImageSet, text: str) -> list[int]:
    """Return the samples whose path contains `text`, ignoring case, or the one that it identifies.

    Raises:
        InputError: No sample matches.
    """
    if dataset.names.dtype.kind in "iu":
        return [find_sample_index(dataset, text)]
    query = _normalize_path(text.strip())
    names = dataset.names.tolist()
    indices = [index for index, name in enumerate(names) if query in _normalize_path(name)]
    if not indices:
        raise InputError(
            f"No file name contains {text[:MAX_QUOTED_LENGTH]!r}; one of them is {names[0]}."
        )
    return indices


def render_search_input(dataset: ImageSet, store: SelectionStore) -> None:
    """Render an input whose matches are listed in the grid. A single match is also opened."""
    text_variable = SEARCH_TEXT.with_scope(store.scope)

    def show_matches() -> None:
        text = text_variable.get_required().strip()
        try:
            indices = search_samples(dataset, text) if text else []
        except InputError as error:
            SEARCH_ERROR.set(str(error))
            indices = []
        store.show_samples(indices, f"matching “{text}”")
        if len(indices) == 1:
            store.opened_id.set(indices[0])

    has_numbers = dataset.names.dtype.kind in "iu"
    st.text_input(
        "Search",
        key=text_variable.key,
        on_change=show_matches,
        placeholder="Find a sample by its number" if has_numbers else "Search by file name",
        icon=":material/search:",
        label_visibility="collapsed",
    )
    if error_message := SEARCH_ERROR.get():
        st.warning(escape_markdown(error_message))
        SEARCH_ERROR.clear()


def _normalize_path(text: str) -> str:
    """Remove the differences in case, in separators, and in macOS's decomposed accents."""
    return unicodedata.normalize("NFC", text).casefold().replace("\\", "/")
