"""The demo `overlap`: groups of hidden units that share units become ordered into a ring."""

from functools import partial

import numpy as np

from clustering.methods.osg_dbn.groups import list_group_members
from clustering.playground.demo import (
    Content,
    Control,
    Demo,
    Lookup,
    Panel,
    make_number_options,
    make_readout,
)
from clustering.playground.experiments import OVERLAP, SEED_COUNT, Results
from clustering.playground.statistics import compare_seeds, describe_test_error, summarize_seeds
from clustering.playground.visualizations import (
    MARGIN,
    SeedCurve,
    colorize_filters,
    encode_sprite_sheet,
    make_panel_figure,
    mark_position,
    plot_seed_curves,
)
from clustering.plotting.style import ACCENT_COLOR, SLIM_COLOR_BAR, get_color, make_axis

UNIT_COUNT = OVERLAP.template.settings["first_layer"]
GROUP_COUNT = OVERLAP.template.settings["groups"]
UNITS_PER_GROUP = UNIT_COUNT // GROUP_COUNT
FILTER_SATURATION = 70  # Of the stored ±127. Larger weights get the strongest color.
MAX_CORRELATION = 0.5  # The ends of the color scale.
CORRELATION_COLORS = [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]]

RATIO = Control(
    "overlap", "Overlap ratio", "slider", make_number_options(OVERLAP.axes["overlap"]), 0
)
GROUP_WEIGHT = Control(
    "group_weight", "Group weight λ", "slider", make_number_options(OVERLAP.axes["group_weight"]), 2
)


def build_overlap_demo() -> Demo:
    """Build the demo from the bundled results."""
    results = OVERLAP.load_results()
    controls = [RATIO, GROUP_WEIGHT]
    return Demo(
        OVERLAP.name,
        controls,
        panels=[
            Panel(
                "main",
                "Filters, one group in each row. Any boxes of one color mark shared units",
                "tiles",
                [
                    Lookup([RATIO], _arrange_groups),
                    Lookup(controls, partial(_draw_filters, results)),
                ],
            ),
            Panel(
                "second",
                "Correlation of the groups' own units",
                "figure",
                [Lookup(controls, partial(_plot_correlations, results))],
            ),
            Panel(
                "third",
                "Hoyer sparsity (dotted: the other λ)",
                "figure",
                [
                    Lookup([GROUP_WEIGHT], partial(_plot_sparsity, results)),
                    Lookup([RATIO], mark_position),
                ],
            ),
        ],
        readout=Lookup(controls, partial(_describe_run, results)),
        provenance=(
            f"Precomputed: an RBM on {OVERLAP.template.max_samples:,} digits; a shared unit counts "
            f"half in each group (our choice). Mean ± SD of {SEED_COUNT} seeds; filters "
            "show seed 0."
        ),
    )


def compute_neighbor_correlation(correlations: np.ndarray) -> np.ndarray:
    """Return the mean correlation of adjacent groups minus that of all other pairs.

    Args:
        correlations: Shape (n_seeds, n_groups, n_groups). The last group is adjacent to the first.
    """
    indices = np.arange(correlations.shape[-1])
    offsets = np.abs(indices[:, None] - indices)
    distances = np.minimum(offsets, len(indices) - offsets)
    adjacent = correlations[:, distances == 1].mean(axis=1)
    return adjacent - correlations[:, distances > 1].mean(axis=1)


def _arrange_groups(overlap: float) -> Content:
    groups = list_group_members(UNIT_COUNT, GROUP_COUNT, overlap)
    shared_count = len(groups[0]) - UNITS_PER_GROUP
    outlines = [
        {"row": row, "column": column, "count": shared_count, "color": get_color(index)}
        for index in range(GROUP_COUNT if shared_count else 0)
        for row, column in [(index, UNITS_PER_GROUP), ((index + 1) % GROUP_COUNT, 0)]
    ]
    return {
        "rows": [members.tolist() for members in groups],
        "rowLabels": [f"group {index}" for index in range(GROUP_COUNT)],
        "columnCount": 2 * UNITS_PER_GROUP,
        "outlines": outlines,
    }


def _draw_filters(results: Results, overlap: float, group_weight: float) -> Content:
    filters = results[overlap, group_weight]["filters"]
    tiles = colorize_filters(filters.clip(-FILTER_SATURATION, FILTER_SATURATION))
    return {"sheet": encode_sprite_sheet(tiles, is_lossy=True)}


def _plot_correlations(results: Results, overlap: float, group_weight: float) -> Content:
    matrix = results[overlap, group_weight]["correlations"].mean(axis=0)
    np.fill_diagonal(matrix, np.nan)
    heatmap = {
        "type": "heatmap",
        "z": matrix,
        "zmin": -MAX_CORRELATION,
        "zmax": MAX_CORRELATION,
        "colorscale": CORRELATION_COLORS,
        "colorbar": SLIM_COLOR_BAR,
    }
    axis = make_axis("Group", dtick=1, showgrid=False, constrain="domain")
    return make_panel_figure(
        [heatmap],
        xaxis=axis,
        yaxis=axis | {"autorange": "reversed", "scaleanchor": "x"},
        margin=MARGIN | {"r": 64},
    )


def _plot_sparsity(results: Results, group_weight: float) -> Content:
    overlaps = OVERLAP.axes["overlap"]
    curves = [
        SeedCurve(
            f"λ = {weight:g}",
            np.column_stack([results[overlap, weight]["hoyer"] for overlap in overlaps]),
            ACCENT_COLOR,
            is_current=weight == group_weight,
        )
        for weight in OVERLAP.axes["group_weight"]
    ]
    x_axis = make_axis(RATIO.label, range=[-0.02, 1.02], tickvals=overlaps)
    return plot_seed_curves(overlaps, curves, xaxis=x_axis, yaxis=make_axis())


def _describe_run(results: Results, overlap: float, group_weight: float) -> Content:
    arrays = results[overlap, group_weight]
    baseline = results[0, group_weight]
    correlation = compute_neighbor_correlation(arrays["correlations"])
    baseline_correlation = compute_neighbor_correlation(baseline["correlations"])
    shared_count = round(overlap * UNITS_PER_GROUP)

    if group_weight == 0:
        sentence = (
            "With λ = 0 there is no group penalty, so **the groups and their overlap do nothing**."
        )
    elif overlap == 0:
        sentence = (
            "The penalty λ makes the units of a group learn similar features, but without overlap "
            "**adjacent groups are unrelated**. Raise the overlap."
        )
    else:
        is_ordered = compare_seeds(correlation, baseline_correlation) == "higher"
        effect = (
            "so **adjacent groups respond to more similar digits** (red beside the diagonal)"
            if is_ordered
            else "which is **too little to make them alike** at this λ"
        )
        error = describe_test_error(
            arrays["test_error"], baseline["test_error"], len(RATIO.options) - 1
        )
        sentence = f"Each group shares {shared_count} units with the next, {effect}; {error}."

    numbers = [
        summarize_seeds("Neighbor similarity", correlation),
        summarize_seeds("Hoyer sparsity", arrays["hoyer"]),
        summarize_seeds("Test error", arrays["test_error"], ".1%"),
    ]
    return make_readout(sentence, numbers, OVERLAP.build_settings((overlap, group_weight)))
