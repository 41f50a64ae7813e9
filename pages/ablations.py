"""Ablations: the papers' experiments and the user's sweeps, as tables."""

import streamlit as st

from clustering.ui.layout import Page, render_page
from clustering.ui.studies.panel import (
    render_study_launcher,
    render_study_results,
    render_study_selector,
)

with render_page(Page.ABLATIONS):
    st.title("Ablations", anchor=False)
    st.write("An ablation removes or changes one part of a method, to measure what that part adds.")
    study_name, study_jobs = render_study_selector()
    render_study_launcher(study_name, study_jobs)
    render_study_results(study_name, study_jobs)
