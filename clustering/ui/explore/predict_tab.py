"""The New images tab: assign uploaded samples to the run's clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import streamlit as st
from streamlit.typing import UploadedFile

from clustering.datasets.image_set import ImageSet
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.loading import load_with_options
from clustering.execution.prediction import Prediction, predict_new_samples
from clustering.execution.run_queue import get_run_queue
from clustering.export.assignments import format_prediction_csv
from clustering.export.csv_writer import add_utf8_bom
from clustering.plotting.embedding import plot_clusters
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.components.chart import render_chart
from clustering.ui.components.dataset_selector import (
    render_load_notes,
    save_uploaded_files,
)
from clustering.ui.components.embeddings_selector import render_new_embeddings_uploader
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.components.uploader import ResettableUploader
from clustering.ui.explore.edit_session import EditSession
from clustering.ui.layout import display_errors
from clustering.ui.session import SessionVariable, get_workspace, make_key

MAX_HIGHLIGHTED_SAMPLES = 300
MAX_CACHED_PREDICTIONS = 64  # Across all users and runs.

# Identifies the uploader's files and the load options that this session last predicted.
PREDICTED_REQUEST = SessionVariable[tuple[str, ...]]("predicted_request")


@dataclass
class PredictionCache:
    """One user's latest new samples for one run, with their predicted clusters."""

    entry: tuple[ImageSet, Prediction] | None = None


def render_predict_tab(session: EditSession) -> None:
    """Render a file uploader, and the predicted clusters of the latest uploaded samples."""
    run = session.run
    result = session.result
    if session.draft.partition_edits:
        run = session.saved_run
        result = session.saved_result
        st.info("New samples are assigned to the saved clusters. Save your edits to use them here.")

    cache = _get_prediction_cache(get_workspace().directory, run.directory)
    uploader = ResettableUploader(make_key("new_samples", run.id))
    files = uploader.render("Assign new samples to these clusters, without retraining")
    options = run.config.load_options.for_new_samples(render_new_embeddings_uploader(run, result))
    request = (options.model_dump_json(), *(file.file_id for file in files))
    predicted_request = PREDICTED_REQUEST.with_scope(run.id)
    if files and request != predicted_request.get():
        cache.entry = None
        with display_errors(), st.spinner("Predicting clusters…", show_time=True):
            cache.entry = _predict_files(session.saved_run, result, files, options)
            predicted_request.set(request)
    if cache.entry is None:
        return

    def clear_prediction() -> None:
        cache.entry = None
        uploader.clear_files()

    dataset, prediction = cache.entry
    chart_column, detail_column = st.columns([5, 3], gap="medium")
    with chart_column:
        _render_combined_embedding(run, result, prediction)
    with detail_column:
        _render_new_samples(run, result, dataset, prediction)
        st.button("Clear", icon=":material/close:", on_click=clear_prediction)


@st.cache_resource(max_entries=MAX_CACHED_PREDICTIONS, show_spinner=False)
def _get_prediction_cache(workspace_directory: Path, run_directory: Path) -> PredictionCache:
    """Return the object that all of one user's sessions share. The arguments are its key."""
    return PredictionCache()


def _predict_files(
    run: Run, result: RunResult, files: Sequence[UploadedFile], options: LoadOptions
) -> tuple[ImageSet, Prediction]:
    """Load and predict uploaded files. They remain in the workspace only if they already were."""
    workspace = get_workspace()
    existing_upload_ids = workspace.list_uploads().keys()
    upload = save_uploaded_files(files)
    try:
        # If each of the run's samples is a file, a lone TIFF file is one sample too.
        is_one_sample = upload.is_stack and result.dataset.names.dtype.kind == "U"
        source = str(upload.dataset_path.parent if is_one_sample else upload.dataset_path)
        dataset = load_with_options(source, options)
        workspace.validate_run(run.config, dataset)
        return dataset, predict_new_samples(run, dataset, get_run_queue().run_interactive_job)
    finally:
        if upload.id not in existing_upload_ids:
            workspace.delete_upload(upload)


def _render_combined_embedding(run: Run, result: RunResult, prediction: Prediction) -> None:
    highlighted_count = min(len(prediction.cluster_labels), MAX_HIGHLIGHTED_SAMPLES)
    figure = plot_clusters(
        np.concatenate([result.embedding, prediction.embedding]),
        np.concatenate([result.cluster_labels, prediction.cluster_labels]),
        height=420,
        highlighted_indices=len(result.dataset) + np.arange(highlighted_count),
        cluster_names=run.summary.cluster_names,
    )
    caption = "The new samples are highlighted, each among its nearest neighbors in the run."
    render_chart(figure, "predictions", caption)


def _render_new_samples(
    run: Run, result: RunResult, dataset: ImageSet, prediction: Prediction
) -> None:
    render_load_notes(replace(dataset, notes=prediction.notes, warnings=prediction.warnings))
    Thumbnails(dataset).render_paginated(
        np.argsort(prediction.cluster_labels, kind="stable"),
        "predictions",
        get_caption=lambda index: str(prediction.cluster_labels[index]),
    )
    st.caption("Each caption is the predicted cluster.")
    csv_content = format_prediction_csv(
        dataset, prediction, result.dataset.class_names, run.summary.cluster_names
    )
    st.download_button("Predictions as CSV", add_utf8_bom(csv_content), file_name="predictions.csv")
