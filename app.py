"""The Home page: the Playground's previews, a one-click first run, and the example runs."""

import streamlit as st

from clustering.execution.run_queue import get_run_queue
from clustering.runs.config import RunConfig
from clustering.ui.components.dataset_selector import PATH_OPTION, UPLOAD_OPTION
from clustering.ui.components.example_gallery import render_example_gallery
from clustering.ui.components.run_actions import start_run
from clustering.ui.layout import Page, render_page, render_page_link, switch_page
from clustering.ui.playground.component import render_previews
from clustering.ui.session import get_workspace

with render_page(Page.HOME):
    st.title("ClusterLab", anchor=False)
    st.write(
        "**See how a computer groups unlabeled images.** "
        "Move a control below, and see what it does to a real network."
    )
    render_previews()
    with st.container(horizontal=True, vertical_alignment="center"):
        is_start_clicked = st.button(
            "Cluster 10,000 handwritten digits", type="primary", icon=":material/play_arrow:"
        )
        render_page_link(Page.LESSONS, "Take a lesson")
        data_option = PATH_OPTION if get_workspace().permissions.can_read_paths else UPLOAD_OPTION
        render_page_link(Page.DATA, "Use your own images", {"data": data_option})
    if is_start_clicked:
        start_run(RunConfig.create("auto", "mnist-test"))
        switch_page(Page.EXPLORE)

    st.subheader("Example runs", anchor=False)
    render_example_gallery()
    st.caption(
        "Each point is a sample, colored by its cluster. ACC (clustering accuracy) is the fraction "
        "of samples in the correct cluster; class labels are used to compute it. These are small, "
        "single runs. The Ablations page has means over several seeds."
    )
    get_run_queue().ensure_started()  # Preload the worker while the user reads.
