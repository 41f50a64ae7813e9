"""Compare: two to six runs side by side."""

import streamlit as st

from clustering.runs.naming import name_runs
from clustering.ui.compare.panels import load_compared_runs, render_linked_embeddings
from clustering.ui.compare.score_table import render_single_seed_warning
from clustering.ui.compare.selector import render_compared_runs_selector
from clustering.ui.compare.tabs import render_compare_tabs
from clustering.ui.explore.edit_session import render_unsaved_edits_notice
from clustering.ui.layout import Page, render_page

with render_page(Page.COMPARE):
    st.title("Compare", anchor=False)
    runs = render_compared_runs_selector()
    compared_runs = load_compared_runs(runs, name_runs(runs))
    for compared in compared_runs:
        render_unsaved_edits_notice(compared.run, compared.result)
    render_single_seed_warning(runs)
    render_linked_embeddings(compared_runs, "embeddings", is_main_view=True)
    render_compare_tabs(compared_runs)
