"""The Model internals tab: a method's artifacts and model views, apart from its filters."""

from clustering.artifacts.types import Artifact, GridType
from clustering.methods.model_views import ViewPage
from clustering.runs.run import Run
from clustering.ui.components.artifacts import render_artifacts
from clustering.ui.components.model_views import has_model_views, render_model_views
from clustering.ui.components.run_selector import load_cached_artifacts
from clustering.ui.components.thumbnails import Thumbnails


def has_model_internals(run: Run) -> bool:
    """Return whether the run has a network or a stored artifact to show. This imports no torch."""
    return bool(load_cached_artifacts(run.directory).weights or _list_artifacts(run))


def render_model_internals_tab(run: Run, thumbnails: Thumbnails) -> None:
    """Render the stored artifacts, then the model views.

    A network that declares no view for this page shows those of the Filters page.
    """
    render_artifacts(_list_artifacts(run), "model_internals")
    page = ViewPage.EXPLORE if has_model_views(run, ViewPage.EXPLORE) else ViewPage.FILTERS
    render_model_views(run, page, thumbnails)


def _list_artifacts(run: Run) -> list[Artifact]:
    """Return the stored artifacts, except filters and classifier plots."""
    artifacts = load_cached_artifacts(run.directory)
    image_grids = [grid for grid in artifacts.image_grids if grid.grid_type != GridType.FILTERS]
    plots = [plot for plot in artifacts.plots if not plot.is_classifier_plot]
    return [*image_grids, *plots]
