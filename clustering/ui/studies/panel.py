"""The body of the Ablations page: select a study, start it, and display its results."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath

import streamlit as st

from clustering.export.csv_writer import add_utf8_bom
from clustering.export.study_tables import STUDY_FORMATTERS
from clustering.runs.job import JobState, JobStatus
from clustering.studies.result_tables import build_result_tables
from clustering.studies.runner import start_study_process
from clustering.studies.schema import Study, StudyResults
from clustering.studies.store import (
    StudyJob,
    list_study_jobs,
    load_bundled_results,
    load_bundled_studies,
)
from clustering.ui.components.action_buttons import render_action_button
from clustering.ui.components.job_progress import render_job_progress
from clustering.ui.components.url_widgets import render_choice
from clustering.ui.layout import display_errors, format_message
from clustering.ui.query_params import clear_query_params, write_query_param
from clustering.ui.session import SessionVariable, get_workspace, make_key
from clustering.ui.studies.forms import render_start_button, render_study_form, render_sweep_form
from clustering.ui.studies.tables import render_result_table

DEFAULT_STUDY_NAME = "dual-ae-ablation"
SWEEP_STUDY_NAME = "sweep"
DOWNLOAD_LABELS = {".csv": "CSV", ".md": "Markdown", ".tex": "LaTeX"}
REFRESH_INTERVAL_SECONDS = 2

# Results are identified by their job's directory name, or by this id for the bundled ones.
BUNDLED_SOURCE_ID = "bundled"
SELECTED_SOURCE_ID = SessionVariable[str]("results")  # The key is also the query parameter.

type StudyJobs = Mapping[StudyJob, StudyResults]


def render_study_selector() -> tuple[str, StudyJobs]:
    """Render the study menu. Return the study's name, and its local jobs with the latest first."""
    can_run_studies = get_workspace().permissions.can_run_studies
    jobs = list_study_jobs() if can_run_studies else {}

    descriptions = {results.study.name: results.study.description for results in jobs.values()}
    for name, study in load_bundled_studies().items():
        descriptions[name] = study.description
    if can_run_studies:
        descriptions[SWEEP_STUDY_NAME] = "Sweep the settings of one of your runs."

    study_name = render_choice(
        "study",
        st.selectbox,
        "Study",
        sorted(descriptions, key=lambda name: (name != DEFAULT_STUDY_NAME, name)),
        format_func=lambda name: f"{name}: {descriptions[name]}",
        on_change=clear_query_params,
    )
    study_jobs = {job: results for job, results in jobs.items() if results.study.name == study_name}
    return study_name, study_jobs


def render_study_launcher(study_name: str, jobs: StudyJobs) -> None:
    """Render the form that starts the study, if the user is permitted to run studies."""
    if not get_workspace().permissions.can_run_studies:
        return
    has_results = bool(jobs or load_bundled_results(study_name))
    with st.expander("Run it on this computer", expanded=not has_results), display_errors():
        if study_name == SWEEP_STUDY_NAME:
            study = render_sweep_form()
        else:
            # A study that was started from a TOML file is defined only by its stored results.
            definition = load_bundled_studies().get(study_name) or next(iter(jobs.values())).study
            study = render_study_form(definition)
        if study is not None:
            render_start_button(study, on_start=_select_job)


def render_study_results(study_name: str, jobs: StudyJobs) -> None:
    """Render the results of a local job, or the bundled results, with a menu to select them."""
    bundled_results = load_bundled_results(study_name)
    jobs_by_id = {job.directory.name: job for job in jobs}
    source_labels = _label_jobs(jobs)
    if bundled_results:
        source_labels[BUNDLED_SOURCE_ID] = "Bundled with ClusterLab"
    if not source_labels:
        return

    source_id = _render_source_menu(source_labels)
    if bundled_results and source_id == BUNDLED_SOURCE_ID:
        st.caption(f"Bundled results. To reproduce them: `clusterlab study {study_name}`")
        _render_tables(bundled_results, show_run_views=True)
        return

    job = jobs_by_id[source_id]
    status = job.get_status()
    if status.is_active:
        render_job_progress(job, show_curves=False)
        _render_live_tables(job)
    else:
        results = job.read_results()
        _render_resume_offer(results, status)
        _render_tables(results, show_run_views=True)


def _select_job(job: StudyJob) -> None:
    SELECTED_SOURCE_ID.set(job.directory.name)


def _label_jobs(jobs: StudyJobs) -> dict[str, str]:
    """Return a unique label for each job id, because a menu identifies an option by its label."""
    labels = {job.directory.name: _describe_study(results.study) for job, results in jobs.items()}
    label_counts = Counter(labels.values())
    return {
        job_id: label if label_counts[label] == 1 else f"{label} ({job_id})"
        for job_id, label in labels.items()
    }


def _describe_study(study: Study) -> str:
    first_table = study.tables[0]
    parts = []
    if study.name == SWEEP_STUDY_NAME:
        swept_values = {
            name: ", ".join(map(str, values)) for name, values in first_table.sweep.items()
        }
        settings = swept_values | first_table.settings
        parts += [first_table.method, *(f"{name} = {value}" for name, value in settings.items())]
    datasets = dict.fromkeys(
        PurePath(name).name for table in study.tables for name in table.datasets
    )
    parts.append(", ".join(datasets))
    if first_table.max_samples:
        parts.append(f"at most {first_table.max_samples:,} samples")
    parts += [study.preset, f"seeds: {study.seed_count}"]
    return f"Local: {' · '.join(parts)}"


def _render_source_menu(source_labels: Mapping[str, str]) -> str:
    """Return the selected source's id. The menu is rendered only if there are several sources."""
    if len(source_labels) == 1:
        write_query_param(SELECTED_SOURCE_ID.key, None)
        return next(iter(source_labels))
    return render_choice(
        SELECTED_SOURCE_ID.key,
        st.selectbox,
        "Results",
        list(source_labels),
        always_in_url=True,
        format_func=source_labels.__getitem__,
    )


def _render_resume_offer(results: StudyResults, status: JobStatus) -> None:
    """Offer to train the runs that an inactive study lacks, if there are any."""
    trial_count = len(results.study.list_trials())
    finished_count = sum(not result.failure for result in results.trial_results)
    if finished_count == trial_count:
        return
    if status.is_done:
        message = f"{trial_count - finished_count:,} of {trial_count:,} runs failed."
    else:
        message = f"Stopped after {finished_count:,} of {trial_count:,} runs."
        if status.state != JobState.STOPPED:
            message += f" {status.reason}"
    with st.container(horizontal=True, vertical_alignment="center"):
        render_action_button(
            "Retry" if status.is_done else "Resume",
            partial(start_study_process, results.study),
            key=make_key("resume", results.study.id),
            type="primary",
            icon=":material/play_arrow:",
        )
        st.write(format_message(f"{message} Finished runs are not trained again."))


@st.fragment(run_every=REFRESH_INTERVAL_SECONDS)
@display_errors()
def _render_live_tables(job: StudyJob) -> None:
    _render_tables(job.read_results(), show_run_views=False)


def _render_tables(results: StudyResults, *, show_run_views: bool) -> None:
    for table in build_result_tables(results):
        render_result_table(table, str(table.index + 1), show_run_views=show_run_views)
    with st.container(horizontal=True):
        for suffix, label in DOWNLOAD_LABELS.items():
            st.download_button(
                label,
                partial(_build_download, results, suffix),
                file_name=results.study.name + suffix,
                icon=":material/download:",
            )


def _build_download(results: StudyResults, suffix: str) -> bytes:
    content = STUDY_FORMATTERS[suffix](results)
    return add_utf8_bom(content) if suffix == ".csv" else content
