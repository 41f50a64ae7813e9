"""Explore: a run's clusters as a contact sheet or an embedding, and the tools that correct them."""

import streamlit as st

from clustering.ui.components.run_selector import render_run_selector
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.explore.edit_session import load_edit_session
from clustering.ui.explore.main_view import STYLESHEET_PATH, render_main_view
from clustering.ui.explore.run_details import render_run_footer, render_run_header
from clustering.ui.explore.tabs import render_explore_tabs
from clustering.ui.explore.views import render_view_controls
from clustering.ui.layout import Page, render_page

with render_page(Page.EXPLORE):
    st.html(STYLESHEET_PATH)
    session = load_edit_session(*render_run_selector(Page.EXPLORE))
    thumbnails = Thumbnails(session.result.dataset)
    # A container keeps the later elements in their positions when its own content changes.
    with st.container(gap="xsmall"):
        render_run_header(session, thumbnails)
    render_main_view(session, render_view_controls(session))
    with st.container():
        render_run_footer(session.run)
    render_explore_tabs(session, thumbnails)
