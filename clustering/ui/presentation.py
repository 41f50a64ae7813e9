"""Projector mode: `present=1` in a URL hides the navigation, and enlarges text and figures."""

from pathlib import Path

import streamlit as st

from clustering.ui.query_params import (
    PRESENT_PARAM,
    QUERY_STATE,
    make_integer_parser,
    read_query_param,
    write_query_param,
)
from clustering.ui.session import SessionVariable

STYLESHEET_PATH = Path(__file__).with_name("presentation.css")

PRESENT_FLAG = SessionVariable[int]("present_flag")


def render_presentation_controls() -> None:
    """Apply the mode, and render the button that enters or leaves it.

    A link within the app has no `present`, so the mode lasts until the user leaves it.
    """
    if PRESENT_PARAM in QUERY_STATE.get_required().initial_params:
        read_query_param(PRESENT_PARAM, PRESENT_FLAG, make_integer_parser(PRESENT_PARAM, 0, 1), 0)
    if write_query_param(PRESENT_PARAM, PRESENT_FLAG.get(0), default=0):
        st.html(STYLESHEET_PATH)
        st.html('<button class="cl-present cl-presenting">Exit presentation</button>')
    else:
        st.html('<button class="cl-present" title="Enlarge for a projector">Present</button>')
