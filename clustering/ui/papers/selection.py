"""The top of the Papers page: which paper is shown, and from whose results."""

import streamlit as st

from clustering.papers.evidence import Evidence
from clustering.papers.schema import PAPER_NAMES, Paper, load_paper
from clustering.studies.store import list_study_jobs
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.papers.text import render_small_text
from clustering.ui.query_params import clear_query_params
from clustering.ui.session import SessionVariable, get_workspace

SOURCE_LABELS = {"bundled": "Bundled results", "local": "Your reruns"}
SELECTED_SOURCE = SessionVariable[str]("source")  # The key is also the query parameter.


def render_paper_selector() -> Paper:
    """Render the title, the menu of papers, and the selected one's citation and idea."""
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.title("Papers", anchor=False, width="content")
        name = render_choice(
            "paper",
            st.segmented_control,
            "Paper",
            PAPER_NAMES,
            always_in_url=True,
            required=True,
            format_func=lambda name: load_paper(name).short_name,
            label_visibility="collapsed",
            on_change=clear_query_params,
        )
    paper = load_paper(name)
    render_small_text(paper.idea, heading=paper.citation)
    return paper


def select_local_results() -> None:
    """Select "Your reruns". Call this before `render_evidence_selector`, as a callback."""
    SELECTED_SOURCE.set("local")


def render_evidence_selector(paper: Paper) -> Evidence:
    """Return the results to show. If the user has rerun a figure, render a menu to select them."""
    if not get_workspace().permissions.can_run_studies:
        return Evidence()
    local_results = list(list_study_jobs().values())
    evidence = Evidence(local_results)
    experiments = [experiment for item in paper.items for experiment in item.experiments]
    # The container always exists, so that the tabs after it keep their state.
    with st.container():
        if not any(map(evidence.find_local_table, experiments)):
            return evidence
        source = render_choice(
            SELECTED_SOURCE.key,
            st.segmented_control,
            "Results",
            list(SOURCE_LABELS),
            required=True,
            format_func=SOURCE_LABELS.__getitem__,
            label_visibility="collapsed",
        )
    return Evidence(local_results, prefers_local=source == "local")
