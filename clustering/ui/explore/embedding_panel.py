"""The run's embedding: t-SNE with any settings, PCA, or the playback of training."""

import numpy as np
import streamlit as st

from clustering.artifacts.types import Playback
from clustering.core.formatting import format_duration
from clustering.execution.run_queue import get_run_queue
from clustering.manifold.settings import TSNESettings
from clustering.plotting.embedding import prepare_playback
from clustering.runs.job import JobState
from clustering.runs.result import RunResult, load_embedding
from clustering.runs.run import Run
from clustering.ui.components.chart import PLAYER_HEIGHT, render_chart
from clustering.ui.components.job_progress import render_job_progress
from clustering.ui.components.run_selector import load_cached_artifacts
from clustering.ui.components.thumbnails import Thumbnails
from clustering.ui.embedding_view.panel import ViewPanel
from clustering.ui.embedding_view.plot import render_embedding_plot
from clustering.ui.embedding_view.selection import SelectionStore
from clustering.ui.explore.colorings import Coloring, describe_coloring, plot_colored_embedding
from clustering.ui.explore.edit_session import EditSession
from clustering.ui.explore.k_slider import serve_cut_preview
from clustering.ui.explore.views import View, ViewOptions
from clustering.ui.layout import display_errors
from clustering.ui.session import get_workspace

VIEW_CAPTIONS = {
    View.POINTS: "Each point is a sample, at its original coordinates.",
    View.TSNE: (
        "Each point is a sample. t-SNE keeps similar samples close; "
        "the sizes of clusters and the distances between them mean little."
    ),
    View.PCA: (
        "Each point is a sample, projected onto the first two principal components: "
        "the directions in which the features vary most."
    ),
}


def render_embedding_panel(
    session: EditSession, options: ViewOptions, store: SelectionStore
) -> None:
    """Render the embedding that `options` selects, and its caption."""
    run = session.run
    result = session.result
    playback = load_cached_artifacts(run.directory).playback
    if playback and options.view == View.PLAYBACK:
        _render_playback(playback, options.coloring, result)
        return

    embedding = result.pca_embedding if options.view == View.PCA else result.embedding
    # The container is always present, so that the chart keeps its position in the element tree.
    with st.container(), display_errors():
        if options.tsne_settings and options.tsne_settings != run.summary.tsne_settings:
            custom_embedding = _render_embedding_job(run, options.tsne_settings)
            if custom_embedding is not None:
                embedding = custom_embedding

    caption = f"{VIEW_CAPTIONS[options.view]} {describe_coloring(options.coloring, result)}"
    render_embedding_plot(
        plot_colored_embedding(
            embedding, options.coloring, result, cluster_names=run.summary.cluster_names
        ),
        [ViewPanel.from_run(run, result)],
        store,
        "embedding",
        aria_label=caption,
        cut_preview=serve_cut_preview(session) if options.coloring == Coloring.CLUSTER else None,
    )
    st.caption(caption)


def _render_playback(playback: Playback, coloring: str, result: RunResult) -> None:
    first_frame = plot_colored_embedding(
        playback.frames[0], coloring, result, sample_indices=playback.indices
    )
    first_frame["layout"]["height"] -= PLAYER_HEIGHT
    render_chart(
        prepare_playback(first_frame, playback.indices, playback.frames),
        "playback",
        f"The same {len(playback.indices):,} samples, embedded from the network's features at "
        f"{len(playback.frames)} snapshots of training and interpolated in between. "
        "The colors are those of the finished run.",
        thumbnails=Thumbnails(result.dataset),
        cluster_labels=result.cluster_labels,
        playback=playback,
    )


def _render_embedding_job(run: Run, tsne_settings: TSNESettings) -> np.ndarray | None:
    """Return the embedding for `tsne_settings`, or render its progress or its start button."""
    run_queue = get_run_queue()
    job = run.get_embedding_job(tsne_settings)
    if job.directory.exists():
        status = job.get_status()
        if status.is_done:
            return load_embedding(job)
        if status.state == JobState.QUEUED:  # It may have been queued before a server restart.
            run_queue.start_embedding_job(run, tsne_settings)
        can_stop = get_workspace().permissions.can_stop_shared_jobs
        render_job_progress(job, show_curves=False, can_stop=can_stop)
        if status.is_active:
            return None

    duration = format_duration(tsne_settings.estimate_duration(run.info.n_samples))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Compute this embedding",
            type="primary",
            on_click=run_queue.start_embedding_job,
            args=(run, tsne_settings),
        )
        st.caption(
            f"This takes {duration} and does not change the clusters. "
            "Until then, the run's original embedding is shown."
        )
    return None
