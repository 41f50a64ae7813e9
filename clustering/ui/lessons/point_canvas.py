"""A canvas for drawing 2-D points with the pointer or the keyboard."""

from typing import Any

import numpy as np
import streamlit as st

from clustering.core.arrays import sample_indices
from clustering.ui.drafts import Draft
from clustering.ui.layout import display_errors
from clustering.ui.media import read_package_text
from clustering.ui.session import SessionVariable

CANVAS_WIDTH = 640  # CSS pixels, which are also the unit of the returned coordinates
CANVAS_HEIGHT = 300
MAX_POINT_COUNT = 1500
MAX_INITIAL_POINT_COUNT = MAX_POINT_COUNT // 2
INITIAL_RADIUS_FRACTION = 0.4  # of the canvas height

type Points = list[list[float]]

DISPLAYED_POINTS = SessionVariable[Points]("displayed_points")
COMPONENT_STATE = SessionVariable[Any]("point_canvas")


def render_point_canvas(
    initial_points: np.ndarray, drawing: Draft[Points | None], key: str
) -> Points | None:
    """Render the canvas. Return all of its [x, y] points, or None if the user has not edited them.

    Args:
        initial_points: Shape (n_samples, 2). They are subsampled and scaled to fit the canvas.
        drawing: Stores the edited points.
        key: Identifies the canvas across reruns.
    """
    displayed_points = DISPLAYED_POINTS.with_scope(key)
    component_state = COMPONENT_STATE.with_scope(key)
    fitted_points = _fit_to_canvas(initial_points).round(1).tolist()

    @display_errors()
    def store_points() -> None:
        received_points = component_state.get_required()["edit"]["points"]
        if received_points is None:
            drawing.clear()
            return
        # The value comes from the browser, so limit its length and coerce its type.
        points = np.array(received_points[:MAX_POINT_COUNT], dtype=float).reshape(-1, 2).tolist()
        known_points = [*points, *displayed_points.get([])]
        drawing.update(lambda stored: merge_points(points, stored or [], known_points), None)
        displayed_points.set(points)

    stored_points = drawing.get(None)
    displayed_points.set(fitted_points if stored_points is None else stored_points)
    props = {
        "initialPoints": fitted_points,
        "storedPoints": stored_points,
        "width": CANVAS_WIDTH,
        "height": CANVAS_HEIGHT,
        "maxPointCount": MAX_POINT_COUNT,
    }
    component = st.components.v2.component(
        "point_canvas",
        js=read_package_text(__package__, "point_canvas.js"),
        css=read_package_text(__package__, "point_canvas.css"),
        isolate_styles=False,
    )
    component(
        key=component_state.key, data=props, default={"edit": None}, on_edit_change=store_points
    )
    st.caption(
        "**Drag** to add points. "
        "With the keyboard, the arrow keys move the brush and the space bar adds points."
    )
    return stored_points


def merge_points(points: Points, stored_points: Points, known_points: Points) -> Points:
    """Append the stored points that this browser tab does not know, since another tab drew them."""
    known_pairs = set(map(tuple, known_points))
    other_points = [point for point in stored_points if tuple(point) not in known_pairs]
    return [*points, *other_points][:MAX_POINT_COUNT]


def _fit_to_canvas(points: np.ndarray) -> np.ndarray:
    midpoint = (points.min(axis=0) + points.max(axis=0)) / 2
    centered = (points - midpoint)[sample_indices(len(points), MAX_INITIAL_POINT_COUNT)]
    scaled = centered * INITIAL_RADIUS_FRACTION * CANVAS_HEIGHT / np.abs(centered).max()
    return scaled + np.array([CANVAS_WIDTH / 2, CANVAS_HEIGHT / 2])
