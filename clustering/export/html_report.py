"""A run as one self-contained HTML file. The template escapes all text."""

import io
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from clustering.core.formatting import make_data_uri, replace_surrogates
from clustering.export.methods_text import build_methods_text
from clustering.export.static_figures import FIGURE_TITLES, render_figure
from clustering.metrics.diagnostics import (
    find_near_duplicates,
    find_outliers,
    sort_by_centroid_distance,
)
from clustering.metrics.names import RUN_METRICS
from clustering.plotting.style import get_color
from clustering.runs.cluster_names import get_cluster_name
from clustering.runs.result import RunResult
from clustering.runs.run import Run

if TYPE_CHECKING:
    from jinja2 import Template

MAX_CLUSTER_ROWS = 200
TYPICAL_SAMPLE_COUNT = 8
ATYPICAL_SAMPLE_COUNT = 4
MAX_LIST_LENGTH = 40  # For near-duplicate groups, and for outliers.
MAX_SAMPLES_PER_GROUP = 12
FIGURE_DPI = 130
THUMBNAIL_JPEG_QUALITY = 90


class ClusterRow(NamedTuple):
    """One row of the report's table of clusters."""

    cluster: int
    name: str
    color: str
    size: int
    stability: float | None
    typical_indices: np.ndarray
    atypical_indices: np.ndarray


def render_html_report(run: Run, result: RunResult) -> bytes:
    """Render the scores, figures, clusters, data quality and methods text of a finished run."""
    dataset = result.dataset
    metrics = [
        (RUN_METRICS[name], value)
        for name, value in run.summary.metrics.items()
        if value is not None
    ]
    listed_clusters = np.unique(result.cluster_labels)[:MAX_CLUSTER_ROWS].tolist()
    groups = find_near_duplicates(dataset.values, result.features, result.neighbor_indices)

    html = _load_template().render(
        title=run.name,
        summary=run.summary,
        dataset=dataset,
        n_labeled=run.info.n_labeled,
        has_classes=result.scoring_labels is not None,
        metrics=metrics,
        cluster_rows=[_build_cluster_row(run, result, cluster) for cluster in listed_clusters],
        duplicate_groups=[group[:MAX_SAMPLES_PER_GROUP] for group in groups],
        outlier_indices=find_outliers(result.features, result.neighbor_indices),
        methods_text=build_methods_text(run, result),
        max_list_length=MAX_LIST_LENGTH,
        figure_titles=FIGURE_TITLES,
        make_figure_uri=partial(_make_figure_uri, run, result),
        make_thumbnail_uri=_make_thumbnail_uri,
    )
    return replace_surrogates(html).encode()


@cache
def _load_template() -> "Template":
    # Deferred, because the app imports this module but seldom renders a report.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("clustering.export"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_count"] = "{:,}".format
    return environment.get_template("report.html.jinja")


def _build_cluster_row(run: Run, result: RunResult, cluster: int) -> ClusterRow:
    member_indices = np.flatnonzero(result.cluster_labels == cluster)
    sorted_indices = sort_by_centroid_distance(result.features, member_indices)
    remaining_indices = sorted_indices[TYPICAL_SAMPLE_COUNT:]
    return ClusterRow(
        cluster=cluster,
        name=get_cluster_name(run.summary.cluster_names, cluster),
        color=get_color(cluster),
        size=len(member_indices),
        stability=run.summary.stability[cluster] if run.summary.stability else None,
        typical_indices=sorted_indices[:TYPICAL_SAMPLE_COUNT],
        atypical_indices=remaining_indices[::-1][:ATYPICAL_SAMPLE_COUNT],
    )


def _make_figure_uri(run: Run, result: RunResult, figure_name: str) -> str:
    content = render_figure(run, result, figure_name, file_format="png", dpi=FIGURE_DPI)
    return make_data_uri(content, "image/png")


def _make_thumbnail_uri(image: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, format="JPEG", quality=THUMBNAIL_JPEG_QUALITY)
    return make_data_uri(buffer.getvalue(), "image/jpeg")
