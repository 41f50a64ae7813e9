"""The charts that a method declares as `Plot` artifacts: heatmaps, surfaces and lines."""

from typing import Any

import numpy as np

from clustering.artifacts.types import Plot, PlotType
from clustering.plotting.style import (
    BLUE_COLOR_SCALE,
    GRID_COLOR,
    SLIM_COLOR_BAR,
    TOP_LEGEND,
    WARNING_COLOR,
    Figure,
    Trace,
    add_narrow_layout,
    escape_html,
    get_color,
    make_axis,
    make_figure,
)

_MAX_ANNOTATED_CELL_COUNT = 80
_MAX_CATEGORY_COUNT = 60  # A heatmap with more columns gets a numeric x axis.
_SCENE_HEIGHT = 330  # In pixels, including the title.
_SCENE_TITLE_FRACTION = 0.12
_SCENE_FONT = {"size": 11}


def plot_artifact(plot: Plot) -> Figure:
    """Build the figure for the plot's type."""
    builders = {
        PlotType.HEATMAP: _plot_heatmap,
        PlotType.SURFACES: _plot_surfaces,
        PlotType.LINES: _plot_lines,
    }
    return builders[plot.plot_type](plot)


def _plot_heatmap(plot: Plot) -> Figure:
    x_title, y_title, value_title = plot.axis_titles
    is_annotated = plot.values.size <= _MAX_ANNOTATED_CELL_COUNT
    is_wide = len(plot.x) > _MAX_CATEGORY_COUNT
    heatmap = {
        "type": "heatmap",
        "x": plot.x if is_wide else _format_categories(plot.x),
        "y": _format_categories(plot.y),
        "z": plot.values,
        "colorscale": BLUE_COLOR_SCALE,
        "showscale": not (is_annotated or is_wide),
        "colorbar": {
            **SLIM_COLOR_BAR,
            "title": {"text": escape_html(value_title), "side": "right"},
        },
        "texttemplate": "%{z:.3~g}" if is_annotated else "",
        "hovertemplate": "%{x}, %{y}<br>%{z:.3g} " + escape_html(value_title) + "<extra></extra>",
        "hoverongaps": False,
        "xgap": 0 if is_wide else 1,
        "ygap": 1,
    }
    unique_values = np.unique(plot.values[np.isfinite(plot.values)])
    if len(unique_values) == 1:  # Use the lightest color, instead of the middle of the scale.
        heatmap["zmin"] = unique_values[0]
        heatmap["zmax"] = unique_values[0] + 1

    row_height = 12 if is_wide else 22
    return make_figure(
        [heatmap],
        height=int(np.clip(90 + row_height * len(plot.y), 280, 560)),
        xaxis=make_axis(x_title, type="linear" if is_wide else "category", showgrid=False),
        yaxis=make_axis(
            y_title, type="category", autorange="reversed", showgrid=False, ticksuffix=" "
        ),
        shapes=[_make_cell_outline(column, row) for column, row in plot.markers],
        dragmode=False,
    )


def _format_categories(values: list[Any]) -> list[str]:
    return [escape_html(str(value)) for value in values]


def _make_cell_outline(column: float, row: float) -> dict[str, Any]:
    return {
        "type": "rect",
        "x0": column - 0.5,
        "x1": column + 0.5,
        "y0": row - 0.5,
        "y1": row + 0.5,
        "line": {"color": WARNING_COLOR, "width": 3},
    }


def _plot_surfaces(plot: Plot) -> Figure:
    """Plot the surfaces side by side on a common scale, with the markers on the first."""
    marker_heights = [z for _, _, z in plot.markers]
    max_height = float(max(plot.values.max(), *marker_heights, 1e-9))
    traces = [
        _make_mesh(plot.x, plot.y, heights, max_height) | {"scene": _get_scene_name(index)}
        for index, heights in enumerate(plot.values)
    ]
    if plot.markers:
        traces.append(_make_3d_markers(plot.markers))

    # A constant uirevision preserves the camera position across redraws.
    layout = _make_scene_grid(plot, max_height, column_count=len(plot.names))
    figure = make_figure(traces, uirevision="constant", **layout)
    return add_narrow_layout(figure, **_make_scene_grid(plot, max_height, column_count=1))


def _get_scene_name(index: int) -> str:
    return f"scene{index + 1}" if index else "scene"


def _make_scene_grid(plot: Plot, max_height: float, column_count: int) -> dict[str, Any]:
    """Return the height, scenes and titles that arrange the surfaces in `column_count` columns."""
    x_title, y_title, z_title = plot.axis_titles
    row_count = len(plot.names) // column_count
    layout: dict[str, Any] = {"height": row_count * _SCENE_HEIGHT, "annotations": []}
    for index, name in enumerate(plot.names):
        row, column = divmod(index, column_count)
        top = (row_count - row) / row_count
        domain = {
            "x": [column / column_count, (column + 1) / column_count],
            "y": [(row_count - row - 1) / row_count, top - _SCENE_TITLE_FRACTION / row_count],
        }
        layout[_get_scene_name(index)] = _make_scene(x_title, y_title, domain, max_height)
        # A title on the z axis would be clipped by the edge of the scene.
        title = f"{escape_html(name)}<br>(height: {escape_html(z_title)})"
        layout["annotations"].append(_make_scene_title(title, (column + 0.5) / column_count, top))
    return layout


def _make_mesh(x: list[float], y: list[float], heights: np.ndarray, max_height: float) -> Trace:
    """Build a surface from two triangles for each grid cell.

    Plotly's surface trace would resample the grid on every redraw.
    """
    grid_x, grid_y = np.meshgrid(x, y)
    z = heights.ravel().astype(np.float32)

    vertex_indices = np.arange(heights.size, dtype=np.int32).reshape(heights.shape)
    top_left = vertex_indices[:-1, :-1].ravel()
    top_right = top_left + 1
    bottom_left = top_left + len(x)
    bottom_right = bottom_left + 1
    return {
        "type": "mesh3d",
        "x": grid_x.ravel().astype(np.float32),
        "y": grid_y.ravel().astype(np.float32),
        "z": z,
        "i": np.concatenate([top_left, top_right]),
        "j": np.concatenate([top_right, bottom_right]),
        "k": np.concatenate([bottom_left, bottom_left]),
        "intensity": z,
        "colorscale": "Viridis",
        "cmin": 0,
        "cmax": max_height,
        "showscale": False,
        "hoverinfo": "skip",
    }


def _make_scene(
    x_title: str, y_title: str, domain: dict[str, list[float]], max_height: float
) -> dict[str, Any]:
    return {
        "xaxis": _make_scene_axis(x_title),
        "yaxis": _make_scene_axis(y_title),
        "zaxis": _make_scene_axis("") | {"range": [0, max_height]},
        "domain": domain,
        "aspectratio": {"x": 1, "y": 1, "z": 0.6},
        "camera": {"eye": {"x": 1.6, "y": -1.7, "z": 1.1}, "center": {"z": -0.15}},
        "dragmode": "turntable",
        "hovermode": False,
    }


def _make_scene_axis(title: str) -> dict[str, Any]:
    return {
        "title": {"text": escape_html(title), "font": _SCENE_FONT},
        "tickfont": _SCENE_FONT,
        "gridcolor": GRID_COLOR,
        "nticks": 4,
        "showspikes": False,
    }


def _make_scene_title(html: str, x: float, y: float) -> dict[str, Any]:
    return {
        "text": html,
        "x": x,
        "y": y,
        "yanchor": "top",
        "xref": "paper",
        "yref": "paper",
        "xanchor": "center",
        "showarrow": False,
    }


def _make_3d_markers(points: list[list[float]]) -> Trace:
    x, y, z = np.array(points).T
    return {
        "type": "scatter3d",
        "mode": "markers",
        "x": x,
        "y": y,
        "z": z,
        "marker": {"color": WARNING_COLOR, "size": 3},
        "hoverinfo": "skip",
    }


def _plot_lines(plot: Plot) -> Figure:
    x_title, _, value_title = plot.axis_titles
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": escape_html(name),
            "x": plot.x,
            "y": values,
            "line": {"color": get_color(index)},
        }
        for index, (name, values) in enumerate(zip(plot.y, plot.values, strict=True))
    ]
    return make_figure(
        traces,
        height=260,
        xaxis=make_axis(x_title),
        yaxis=make_axis(value_title),
        showlegend=True,
        legend=TOP_LEGEND,
        dragmode=False,
    )
