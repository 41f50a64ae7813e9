"""The Export tab: downloads, and a methods paragraph for a paper."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from clustering.export.assignments import format_details_csv
from clustering.export.bundle import export_file, export_zip
from clustering.export.csv_writer import add_utf8_bom
from clustering.export.methods_text import build_methods_text
from clustering.export.static_figures import (
    FIGURE_FORMATS,
    FIGURE_TITLES,
    list_figure_names,
    select_figure_fonts,
)
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.ui.escaping import escape_markdown
from clustering.ui.explore.edit_session import EditSession, render_save_button
from clustering.ui.layout import Page, display_errors, render_page_link
from clustering.ui.session import get_workspace

MAX_LISTED_CHARACTERS = 10


@st.fragment
@display_errors()
def render_export_tab(session: EditSession) -> None:
    """Render the download buttons. Each file is built only when its button is clicked."""
    run = session.run
    result = session.result
    if session.has_unsaved_edits:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(
                "These downloads include your unsaved edits. "
                "**Export run** and the command line include them only after you save."
            )
            render_save_button(session)
    _render_font_warning(run, result)
    export_as = partial(export_file, run, result)
    with st.container(horizontal=True):
        _render_download(
            "Everything as ZIP",
            partial(_build_zip, run, result),
            "clusters.zip",
            type="primary",
            help="The report, the tables, and a directory of images for each cluster.",
        )
        _render_download("Report", partial(export_as, ".html"), "report.html")
        _render_download(
            "Clusters as CSV", partial(_build_csv, run, result), "clusters.csv", mime="text/csv"
        )
        _render_download(
            "Details as CSV",
            lambda: add_utf8_bom(format_details_csv(result, run.summary.cluster_names)),
            "details.csv",
            mime="text/csv",
        )
        _render_download("Features as .npy", partial(export_as, ".npy"), "features.npy")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        figure_name = st.selectbox(
            "Figure for print",
            list_figure_names(run, result),
            format_func=FIGURE_TITLES.__getitem__,
            width=240,
        )
        for file_format in FIGURE_FORMATS:
            build_figure = partial(export_as, f".{file_format}", figure_name)
            _render_download(file_format.upper(), build_figure, f"{figure_name}.{file_format}")

    render_page_link(
        Page.RUNS, "Export run: one file with all results and your notes", {"run": run.id}
    )
    if get_workspace().permissions.can_read_paths:
        st.caption(
            "For a large dataset, this needs less memory: "
            f"`clusterlab export {run.id} --out DIRECTORY`"
        )

    methods_text = build_methods_text(run, result)
    st.subheader("Methods", anchor=False)
    st.code(methods_text.paragraph, language=None, wrap_lines=True)
    st.expander("BibTeX").code(methods_text.bibtex, language=None)


def render_clusters_download(run: Run, result: RunResult) -> None:
    """Render one button that downloads the clusters as they are displayed."""
    if not result.dataset.is_images:
        build_csv = partial(_build_csv, run, result)
        _render_download("Download CSV", build_csv, "clusters.csv", mime="text/csv")
        return
    _render_download(
        "Download directories and CSV",
        partial(_build_zip, run, result, only_clusters=True),
        "clusters.zip",
        help="A directory of images for each cluster, and a table of them, with all your edits.",
    )


def _render_font_warning(run: Run, result: RunResult) -> None:
    characters = select_figure_fonts(run, result).missing_characters[:MAX_LISTED_CHARACTERS]
    if characters:
        st.warning(
            f"No installed font contains {escape_markdown(characters)}, so the figures show boxes "
            "there. Install a font such as Noto Sans CJK, or download SVG, which uses the "
            "viewer's fonts."
        )


def _render_download(
    label: str, build_content: Callable[[], bytes], file_name: str, **button_options: Any
) -> None:
    st.download_button(
        label,
        build_content,
        file_name=file_name,
        icon=":material/download:",
        on_click="ignore",
        **button_options,
    )


def _build_csv(run: Run, result: RunResult) -> bytes:
    return add_utf8_bom(export_file(run, result, ".csv"))


def _build_zip(run: Run, result: RunResult, *, only_clusters: bool = False) -> bytes:
    buffer = io.BytesIO()
    # Warnings are redundant here: a thumbnail that replaces an original says so in its file name.
    export_zip(
        run, result, buffer, warn=lambda message: None, use_bom=True, only_clusters=only_clusters
    )
    return buffer.getvalue()
