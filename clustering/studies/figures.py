"""Plotly figures of a result table: scores, a sweep's heatmap, curves, embeddings and filters."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clustering.artifacts.types import Plot, PlotType
from clustering.core.arrays import ArrayDict
from clustering.methods.registry import get_method
from clustering.metrics.names import STUDY_METRICS
from clustering.plotting.artifact_plots import plot_artifact
from clustering.plotting.style import (
    ACCENT_COLOR,
    TOP_LEGEND,
    WARNING_COLOR,
    Figure,
    Trace,
    escape_html,
    get_color,
    make_axis,
    make_figure,
)
from clustering.studies.result_tables import Cell, ResultTable

# Sizes in CSS pixels.
MIN_ROW_HEIGHT = 19
MAX_ROW_HEIGHT = 64
PREFERRED_PLOT_HEIGHT = 230
AXES_HEIGHT = 90
LINE_PLOT_HEIGHT = 320
PANEL_HEIGHT = 180

MAX_SUBPLOT_COUNT = 4
ROW_LABEL_WIDTH = 40  # In characters.
SEED_OFFSET = 0.22  # Seeds are drawn this fraction of a row below their mean.
PANEL_GAP = 0.05  # As a fraction of the figure.
MAX_PANEL_COLUMNS = 3
FILTER_PANEL_COLUMNS = 2
SEED_COLOR = "rgba(63,144,218,0.45)"
FILTER_COLOR_SCALE = [[0, "#000000"], [1, "#ffffff"]]


def plot_scores(table: ResultTable, score: str, datasets: Sequence[str] = ()) -> Figure:
    """Plot each cell's seeds, their mean with its interval, and the published score.

    Each of `datasets`, by default all, has a subplot; many datasets share one. A point's
    `customdata` is the flat index of its cell in `table.build_grid(score)`.
    """
    all_datasets = table.spec.datasets
    datasets = datasets or all_datasets
    grid = table.build_grid(score)
    cell_ids_by_dataset = {
        dataset: range(
            all_datasets.index(dataset), len(grid) * len(all_datasets), len(all_datasets)
        )
        for dataset in datasets
    }
    cells = [cell for row in grid for cell in row]
    label = STUDY_METRICS[score].label
    if len(datasets) > MAX_SUBPLOT_COUNT:
        cell_ids = [cell_id for ids in cell_ids_by_dataset.values() for cell_id in ids]
        subplots = {label: cell_ids}
        row_labels = [f"{cells[i].dataset}, {cells[i].variant}" for i in cell_ids]
    else:
        subplots = {f"{label} on {name}": list(ids) for name, ids in cell_ids_by_dataset.items()}
        row_labels = [row[0].variant for row in grid]

    traces = []
    layout: dict[str, Any] = {}
    for position, (title, cell_ids) in enumerate(subplots.items()):
        suffix = _get_axis_suffix(position)
        traces += [
            trace | {"xaxis": f"x{suffix}", "legendgroup": trace["name"]}
            for trace in _make_score_traces([cells[i] for i in cell_ids], cell_ids)
            if trace["x"]
        ]
        layout[f"xaxis{suffix}"] = make_axis(
            title, domain=_compute_domain(position, len(subplots)), nticks=12 // len(subplots)
        )

    legend_names = set()
    for trace in traces:
        trace["showlegend"] = trace["name"] not in legend_names
        legend_names.add(trace["name"])
    row_height = np.clip(PREFERRED_PLOT_HEIGHT / len(row_labels), MIN_ROW_HEIGHT, MAX_ROW_HEIGHT)
    return make_figure(
        traces,
        height=int(AXES_HEIGHT + row_height * len(row_labels)),
        yaxis=make_axis(
            tickvals=list(range(len(row_labels))),
            ticktext=[_format_label(text) + " " for text in row_labels],
            range=[len(row_labels) - 0.4, -0.6],
        ),
        margin={"l": 8, "r": 8, "t": 30, "b": 8},
        showlegend=True,
        legend=TOP_LEGEND,
        **layout,
    )


def _make_score_traces(cells: list[Cell], cell_ids: Sequence[int]) -> list[Trace]:
    repetition_name = "One fold" if cells[0].is_five_by_two else "One seed"
    seeds = _make_marker_trace(repetition_name, {"color": SEED_COLOR, "size": 6})
    mean_name = "Our mean" if cells[0].is_five_by_two else "Our mean, 95% CI"
    means = _make_marker_trace(mean_name, {"color": ACCENT_COLOR, "size": 10})
    published = _make_marker_trace(
        "The paper's value", {"color": WARNING_COLOR, "size": 10, "symbol": "diamond"}
    )
    margins = []
    for row_index, (cell, cell_id) in enumerate(zip(cells, cell_ids, strict=True)):
        for (seed, _), value in cell.values_by_repetition.items():
            text = f"Seed {seed}: {cell.format_value(value)}"
            _append_point(seeds, value, row_index + SEED_OFFSET, cell_id, text)
        if cell.mean is not None:
            _append_point(means, cell.mean, row_index, cell_id, str(cell))
            margins.append(cell.interval.high - cell.mean if cell.interval else 0)
        if cell.published is not None:
            text = f"Published: {cell.format_value(cell.published)}"
            _append_point(published, cell.published, row_index, cell_id, text)
    means["error_x"] = {"array": margins, "color": ACCENT_COLOR, "thickness": 2, "width": 4}
    return [seeds, means, published]


def _make_marker_trace(name: str, marker: dict[str, Any]) -> Trace:
    points: dict[str, list[Any]] = {"x": [], "y": [], "customdata": [], "text": []}
    style = {"type": "scatter", "mode": "markers", "hoverinfo": "text"}
    return {"name": name, "marker": marker, **style, **points}


def _append_point(trace: Trace, x: float, y: float, cell_id: int, text: str) -> None:
    for key, value in {"x": x, "y": y, "customdata": cell_id, "text": text}.items():
        trace[key].append(value)


def plot_sweep_heatmap(table: ResultTable, score: str, dataset: str) -> Figure:
    """Plot the mean scores of a two-setting sweep, with the reference cell outlined."""
    spec = table.spec
    (row_setting, row_values), (column_setting, column_values) = spec.sweep.items()
    means = [table.get_cell(variant.name, dataset, score).mean for variant in spec.rows]
    reference_index = [variant.name for variant in spec.rows].index(table.reference)
    reference_row, reference_column = divmod(reference_index, len(column_values))
    settings = get_method(spec.method).settings_class.describe_fields()
    plot = Plot(
        plot_type=PlotType.HEATMAP,
        title="",
        caption="",
        values=np.array(means, dtype=float).reshape(len(row_values), -1),
        x=column_values,
        y=row_values,
        axis_titles=[
            settings[column_setting].label,
            settings[row_setting].label,
            STUDY_METRICS[score].label,
        ],
        markers=[[reference_column, reference_row]],
    )
    return plot_artifact(plot)


def plot_score_curves(table: ResultTable, score: str, dataset: str) -> Figure:
    """Plot each row's score by round: a thin line for each seed, and a thick one for the mean."""
    traces = []
    for row_index, variant in enumerate(table.spec.rows):
        results = table.get_cell(variant.name, dataset, score).trial_results
        curves = [dict(result.curves.get(score, [])) for result in results if result.curves]
        # A run stops early if it finds one cluster, so average the rounds that all seeds have.
        rounds = sorted(set.intersection(*map(set, curves))) if curves else []
        mean_curve = {x: float(np.mean([curve[x] for curve in curves])) for x in rounds}
        for curve in [*curves, mean_curve]:
            is_mean = curve is mean_curve
            traces.append(
                {
                    "type": "scatter",
                    "mode": "lines+markers" if is_mean else "lines",
                    "x": list(curve),
                    "y": list(curve.values()),
                    "name": escape_html(variant.name),
                    "legendgroup": variant.name,
                    "showlegend": is_mean,
                    "opacity": 1 if is_mean else 0.3,
                    "line": {"color": get_color(row_index), "width": 3 if is_mean else 1},
                    "hovertemplate": "Round %{x}: %{y:.3f}",
                }
            )
    return make_figure(
        traces,
        height=LINE_PLOT_HEIGHT,
        xaxis=make_axis("Round of self-training", tickformat="d", dtick=1),
        yaxis=make_axis(f"{STUDY_METRICS[score].label} on {dataset}"),
        margin={"l": 8, "r": 8, "t": 30, "b": 8},
        showlegend=True,
        legend=TOP_LEGEND,
    )


def plot_embeddings(arrays_by_title: Mapping[str, ArrayDict]) -> Figure:
    """Plot one embedding in each subplot, colored by class."""
    traces = []
    for arrays in arrays_by_title.values():
        x, y = arrays["embedding"].astype(np.float32).T
        class_count = max(2, int(arrays["classes"].max()) + 1)
        color_scale = [[i / (class_count - 1), get_color(i)] for i in range(class_count)]
        marker = {"color": arrays["classes"], "colorscale": color_scale, "size": 3}
        traces.append(
            {
                "type": "scattergl",
                "mode": "markers",
                "x": x,
                "y": y,
                "marker": marker | {"cmin": 0, "cmax": class_count - 1},
                "hovertemplate": "Class %{marker.color}<extra></extra>",
            }
        )
    return _arrange_panels(traces, list(arrays_by_title), MAX_PANEL_COLUMNS, PANEL_HEIGHT)


def plot_filters(arrays_by_title: Mapping[str, ArrayDict]) -> Figure:
    """Plot one mosaic of filters in each subplot. White is a positive weight."""
    traces = []
    for arrays in arrays_by_title.values():
        filters = arrays["filters"].astype(np.float32)  # (n_rows, n_columns, height, width)
        framed = np.pad(filters, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan)
        mosaic = np.block([list(row) for row in framed])
        limit = float(np.abs(filters).max()) or 1.0
        traces.append(
            {
                "type": "heatmap",
                "z": mosaic[::-1].copy(),  # The y axis points up.
                "zmin": -limit,
                "zmax": limit,
                "colorscale": FILTER_COLOR_SCALE,
                "showscale": False,
                "hoverinfo": "skip",
            }
        )
    titles = list(arrays_by_title) if len(traces) > 1 else [""]
    figure = _arrange_panels(traces, titles, FILTER_PANEL_COLUMNS, PANEL_HEIGHT)
    for index in range(len(traces)):
        suffix = _get_axis_suffix(index)
        figure["layout"][f"yaxis{suffix}"]["scaleanchor"] = f"x{suffix}"
    return figure


def _arrange_panels(
    traces: list[Trace], titles: list[str], max_column_count: int, panel_height: int
) -> Figure:
    """Give each trace a titled subplot without axes."""
    column_count = min(max_column_count, len(traces))
    row_count = -(-len(traces) // column_count)
    height = max(LINE_PLOT_HEIGHT, panel_height * row_count)
    title_height = 22 / height
    layout: dict[str, Any] = {"annotations": []}
    for index, (trace, title) in enumerate(zip(traces, titles, strict=True)):
        row_index, column_index = divmod(index, column_count)
        suffix = _get_axis_suffix(index)
        trace |= {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        left, right = _compute_domain(column_index, column_count)
        bottom, top = _compute_domain(row_count - 1 - row_index, row_count)
        layout[f"xaxis{suffix}"] = {"visible": False, "domain": [left, right]}
        layout[f"yaxis{suffix}"] = {"visible": False, "domain": [bottom, top - title_height]}
        position = {"x": (left + right) / 2, "y": top, "xanchor": "center", "yanchor": "top"}
        layout["annotations"].append(
            {"text": escape_html(title), "xref": "paper", "yref": "paper", "showarrow": False}
            | position
        )
    return make_figure(traces, height=height, **layout)


def _get_axis_suffix(index: int) -> str:
    """Plotly numbers its axes "", "2", "3" and so on."""
    return str(index + 1) if index else ""


def _compute_domain(index: int, count: int) -> list[float]:
    """Return the extent of one of `count` equal subplots, as fractions of the figure."""
    gap = min(PANEL_GAP, 0.5 / count)
    extent = (1 - gap * (count - 1)) / count
    start = index * (extent + gap)
    return [start, min(1.0, start + extent)]


def _format_label(text: str) -> str:
    return "<br>".join(map(escape_html, textwrap.wrap(text, ROW_LABEL_WIDTH, max_lines=2)))
