"""The button that reruns one experiment of a paper, and the progress of that study."""

import streamlit as st

from clustering.papers.evidence import Evidence, build_table_study
from clustering.papers.schema import Experiment
from clustering.studies.store import StudyJob
from clustering.ui.components.job_progress import render_job_progress
from clustering.ui.layout import Page, render_page_link
from clustering.ui.papers.selection import select_local_results
from clustering.ui.session import get_workspace, make_key
from clustering.ui.studies.forms import render_start_button


def render_rerun_controls(experiment: Experiment, evidence: Evidence) -> None:
    """Render a link to the experiment's study and, if permitted, the controls that rerun it."""
    study = build_table_study(experiment)
    render_page_link(Page.ABLATIONS, "Open the study", {"study": study.name})
    if not get_workspace().permissions.can_run_studies:
        return

    job = StudyJob.from_study(study)
    if job.directory.exists():
        render_job_progress(job, show_curves=False)
        if job.get_status().is_active:
            return
    if not evidence.prefers_local and evidence.find_local_table(experiment) is not None:
        st.button("Show your rerun", type="primary", on_click=select_local_results)

    expander = st.expander(
        "Rerun", icon=":material/replay:", key=make_key("rerun", study.id), on_change="rerun"
    )
    if expander.open:  # Planning loads the datasets.
        with expander:
            render_start_button(study, on_start=lambda job: None)
