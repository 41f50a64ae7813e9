"""Show a long sequence one page at a time."""

import math
from typing import Protocol, Self

import streamlit as st

MAX_VISIBLE_PAGES = 5


class Sliceable(Protocol):
    """A list, range or array: any sequence whose slices have its own type."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: slice, /) -> Self: ...


def render_pagination[S: Sliceable](elements: S, page_size: int, key: str) -> S:
    """Render page buttons, unless there is only one page, and return the current page's slice."""
    page_count = math.ceil(len(elements) / page_size)
    if page_count <= 1:
        return elements
    page_number = st.pagination(page_count, key=key, max_visible_pages=MAX_VISIBLE_PAGES)
    start = (page_number - 1) * page_size
    return elements[start : start + page_size]
