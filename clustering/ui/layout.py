"""The layout that every page shares: sidebar, session set-up and error messages."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

import streamlit as st

from clustering import paths
from clustering.exceptions import CorruptRunError, InputError
from clustering.execution.run_queue import get_run_queue
from clustering.server.auth import authenticate_user
from clustering.server.config import LOCAL_HOSTS, get_server_config
from clustering.ui.components.chart import register_chart_assets
from clustering.ui.escaping import escape_markdown
from clustering.ui.media import read_package_text
from clustering.ui.presentation import render_presentation_controls
from clustering.ui.query_params import capture_query_state
from clustering.ui.session import (
    WORKSPACE,
    deselect_run,
    get_deleted_run_name,
    get_lessons_directory,
    get_workspace,
)
from clustering.ui.sign_out import render_sign_out_button
from clustering.workspaces.base import Permissions, Workspace
from clustering.workspaces.classroom import ClassroomWorkspace, LecturerWorkspace
from clustering.workspaces.local import LocalWorkspace

SIDEBAR_WIDTH = 210
STYLESHEET_PATH = Path(__file__).with_name("style.css")
PAGE_SCRIPTS = ("history.js", "double_click.js", "autosave.js", "rejoin.js", "presentation.js")
LOGO_SVG = (paths.ASSETS_DIRECTORY / "logo.svg").read_text(encoding="utf-8")


class Page(Enum):
    """The app's pages, in sidebar order. A script's file name is its page's URL path."""

    PLAYGROUND = ("Playground", "pages/playground.py", ":material/instant_mix:")
    HOME = ("Home", "app.py", ":material/home:")
    LESSONS = ("Lessons", "pages/lessons.py", ":material/school:")
    PAPERS = ("Papers", "pages/papers.py", ":material/article:")
    DATA = ("Data", "pages/data.py", ":material/photo_library:")
    TRAIN = ("Train", "pages/train.py", ":material/tune:")
    EXPLORE = ("Explore", "pages/explore.py", ":material/scatter_plot:")
    DECISION_GRAPH = ("Decision graph", "pages/decision_graph.py", ":material/landscape:")
    FILTERS = ("Filters", "pages/filters.py", ":material/grid_view:")
    COMPARE = ("Compare", "pages/compare.py", ":material/compare:")
    ABLATIONS = ("Ablations", "pages/ablations.py", ":material/table_chart:")
    RUNS = ("Runs", "pages/runs.py", ":material/list:")
    MARKS = ("Marks", "pages/marks.py", ":material/grading:")
    CLASSROOM = ("Class", "pages/classroom.py", ":material/groups:")

    def __init__(self, title: str, script: str, icon: str) -> None:
        self.title = title
        self.script = script
        self.icon = icon


@contextmanager
def render_page(page: Page) -> Iterator[None]:
    """Set up the session and render the shared layout. Each page script runs inside this block."""
    st.set_page_config(
        page_title=f"{page.title} · ClusterLab",
        page_icon=LOGO_SVG,
        layout="wide",
        initial_sidebar_state=SIDEBAR_WIDTH,
    )
    st.html(STYLESHEET_PATH)
    if WORKSPACE.get() is None:
        WORKSPACE.set(_open_workspace())
    _render_sidebar()

    warnings = capture_query_state(page.script).warnings
    render_presentation_controls()
    deleted_run_name = get_deleted_run_name()
    if deleted_run_name is not None:
        deselect_run()
        warnings.append(f"The run “{deleted_run_name}” was deleted, so it is no longer selected.")
    if warnings:
        st.warning("\n\n".join(map(format_message, warnings)), icon=":material/link_off:")
    try:
        register_chart_assets()
    except InputError as error:
        st.error(format_message(str(error)))
        st.stop()
    with display_errors():
        yield


def _open_workspace() -> Workspace:
    """Return the session's workspace, or stop the page if the user is not authenticated."""
    address = st.get_option("server.address")  # None if there is no server, as under AppTest.
    join_code = get_server_config().join_code
    if join_code is None and (address is None or address in LOCAL_HOSTS):
        get_run_queue().resume_queued_runs()
        return LocalWorkspace()

    # `streamlit run` installs no middleware and has no join code, so it authenticates no one.
    port = st.get_option("server.port")
    if token := authenticate_user(st.context.cookies, get_server_config().lecturer_code, port):
        return LecturerWorkspace(token, lessons_directory=get_lessons_directory())
    token = authenticate_user(st.context.cookies, join_code, port)
    if token is None:
        st.error(
            "Other computers can reach this address, so the app needs a join code. "
            "Start it with: clusterlab --host"
        )
        st.stop()
    return ClassroomWorkspace(token, lessons_directory=get_lessons_directory())


def list_sidebar_pages(permissions: Permissions) -> list[Page]:
    """Return the pages that a user can use. Each omitted page also checks the permission itself."""
    is_permitted = {
        Page.MARKS: permissions.can_read_paths,
        Page.CLASSROOM: permissions.can_view_class,
    }
    return [page for page in Page if is_permitted.get(page, True)]


def _render_sidebar() -> None:
    st.logo(LOGO_SVG)
    with st.sidebar:
        for page in list_sidebar_pages(get_workspace().permissions):
            render_page_link(page)
        if isinstance(get_workspace(), ClassroomWorkspace):
            render_sign_out_button()
        script = read_package_text(__package__, *PAGE_SCRIPTS)
        # The element may be mounted again, but the scripts must install their listeners only once.
        st.html(
            f"<script>if (!window.hasPageScripts) {{ window.hasPageScripts = true;\n{script}}}"
            "</script>",
            unsafe_allow_javascript=True,
        )


def format_message(message: str) -> str:
    """Return an error message as Markdown, without paths that the user may not see."""
    return escape_markdown(get_workspace().redact_paths(message))


def render_notes(notes: Sequence[str], warnings: Sequence[str]) -> None:
    """Show `warnings` as a warning, and the other entries of `notes` as information."""
    information = " ".join(note for note in notes if note not in warnings)
    if information:
        st.markdown(f":small[:blue[:material/info:] {format_message(information)}]")
    if warnings:
        st.warning(format_message(" ".join(warnings)), icon=":material/warning:")


@contextmanager
def display_errors() -> Iterator[None]:
    """Show invalid input, a corrupt run or a deleted run as a message, not a traceback.

    Every page runs inside this block. A fragment's rerun and a widget's callback do not, so use
    `@display_errors()` on each one that reads or writes a run.
    """
    try:
        yield
    except InputError as error:
        st.error(format_message(str(error)))
    except (CorruptRunError, OSError) as error:
        if _is_caused_by_deletion(error):
            st.warning("This run was deleted, perhaps in another tab.", icon=":material/delete:")
        elif isinstance(error, CorruptRunError):
            st.error(format_message(f"This run cannot be opened. {error}"))
        else:
            raise
        render_page_link(Page.RUNS, "Go to the runs")


def _is_caused_by_deletion(error: CorruptRunError | OSError) -> bool:
    """Return whether the selected run, or the run whose file is unreadable, no longer exists."""
    path = error.path if isinstance(error, CorruptRunError) else None
    return get_deleted_run_name() is not None or (path is not None and not path.parent.is_dir())


def render_page_link(
    page: Page, label: str | None = None, query: Mapping[str, str] | None = None
) -> None:
    """Render a link to `page`. The default `label` is the page's title."""
    st.page_link(page.script, label=label or page.title, icon=page.icon, query_params=query)


def switch_page(page: Page) -> None:
    """Stop the current script and open `page`."""
    st.switch_page(page.script)
