"""The demo `zeta`: the sparsity filter keeps fewer activations as ζ rises.

The browser computes the feature maps, in feature_maps.js, so that they follow a drawing.
"""

from functools import partial

import numpy as np
from plotly.colors import hex_to_rgb, sequential

from clustering.playground.demo import (
    Content,
    Control,
    Demo,
    Lookup,
    Option,
    Panel,
    make_number_options,
    make_readout,
)
from clustering.playground.experiments import (
    SEED_COUNT,
    SURFACE_MEANS,
    SURFACE_VARIANCES,
    ZETA,
    Results,
)
from clustering.playground.statistics import describe_test_error, summarize_seeds
from clustering.playground.visualizations import (
    MARGIN,
    SeedCurve,
    make_panel_figure,
    mark_position,
    plot_seed_curves,
)
from clustering.plotting.style import (
    ACCENT_COLOR,
    SLIM_COLOR_BAR,
    TOP_LEGEND,
    WARNING_COLOR,
    make_axis,
)
from clustering.runs.config import load_run_dataset

ZETAS = ZETA.axes["zeta"]
DIGITS = range(10)

STEEPNESS = Control("zeta", "Filter steepness ζ", "slider", make_number_options(ZETAS), default=2)
IMAGE = Control(
    "image", "Image", "drawing", [Option(digit, str(digit), str(digit)) for digit in DIGITS], 3
)


def build_zeta_demo() -> Demo:
    """Build the demo from the bundled results."""
    results = ZETA.load_results()
    images = _select_images()
    return Demo(
        ZETA.name,
        controls=[STEEPNESS, IMAGE],
        panels=[
            Panel(
                "main",
                "The most active feature maps. The filter keeps the k largest values of each",
                "featureMaps",
                [Lookup([], lambda: {"images": images, **_get_network(results)})],
            ),
            Panel(
                "second",
                "Activations kept, and test error",
                "figure",
                [
                    Lookup([], partial(_plot_tradeoff, results)),
                    Lookup([STEEPNESS], lambda zeta: mark_position(ZETAS.index(zeta))),
                ],
            ),
            Panel(
                "third",
                "k = ⌈w·h · √s · (1 − u)^ζ⌉ (our reconstruction)",
                "figure",
                [Lookup([STEEPNESS], partial(_plot_surface, results))],
            ),
            Panel(
                "fourth",
                "Draw, or choose a digit",
                "drawing",
                [Lookup([], lambda: {"images": images})],
            ),
        ],
        readout=Lookup([STEEPNESS], partial(_describe_run, results)),
        provenance=(
            f"Precomputed: the kernels (seed 0), and an SVM for each ζ on "
            f"{ZETA.template.max_samples:,} digits, as mean ± SD of {SEED_COUNT} seeds. "
            "The feature maps are computed live."
        ),
    )


def _select_images() -> dict[str, list[int]]:
    """Return the pixels of the first image of each digit."""
    dataset = load_run_dataset(ZETA.build_config(ZETA.list_stops()[0]))
    return {
        str(digit): dataset.values[dataset.labels == digit][0].ravel().tolist() for digit in DIGITS
    }


def _get_network(results: Results) -> Content:
    arrays = results[ZETAS[0],]
    return {
        "kernels": arrays["kernels"].reshape(len(arrays["kernels"]), -1).tolist(),
        "biases": arrays["biases"].tolist(),
        "colorMap": [hex_to_rgb(color) for color in sequential.Viridis],
    }


def _plot_tradeoff(results: Results) -> Content:
    curves = [
        SeedCurve(label, np.column_stack([results[zeta,][name] for zeta in ZETAS]), color)
        for name, label, color in [
            ("kept_fraction", "Kept", ACCENT_COLOR),
            ("test_error", "Test error", WARNING_COLOR),
        ]
    ]
    # ζ doubles at each stop, so equal spacing is a logarithmic axis that also has room for 0.
    positions = list(range(len(ZETAS)))
    tick_labels = [option.label for option in STEEPNESS.options]
    return plot_seed_curves(
        positions,
        curves,
        xaxis=make_axis(
            "ζ", tickvals=positions, ticktext=tick_labels, range=[-0.1, len(ZETAS) - 0.9]
        ),
        yaxis=make_axis(tickformat=".0%", rangemode="tozero"),
        showlegend=True,
        legend=TOP_LEGEND,
        margin=MARGIN | {"t": 24},
    )


def _plot_surface(results: Results, zeta: float) -> Content:
    heatmap = {
        "type": "heatmap",
        "x": SURFACE_MEANS,
        "y": SURFACE_VARIANCES,
        "z": results[zeta,]["surface"],
        "zmin": 0,
        "zmax": results[ZETAS[0],]["surface"].max(),
        "colorscale": "Viridis",
        "zsmooth": "best",
        "colorbar": SLIM_COLOR_BAR | {"title": {"text": "k"}},
    }
    return make_panel_figure(
        [heatmap],
        xaxis=make_axis("Mean u of a feature map"),
        yaxis=make_axis("Variance s"),
        margin=MARGIN | {"l": 60, "r": 56},
    )


def _describe_run(results: Results, zeta: float) -> Content:
    arrays = results[zeta,]
    baseline = results[0,]
    if zeta == 0:
        sentence = (
            "At ζ = 0, only a feature map's variance limits how many activations the filter "
            "keeps. **Raise ζ** to keep fewer."
        )
    else:
        reduction = 1 - arrays["kept_fraction"].mean() / baseline["kept_fraction"].mean()
        error = describe_test_error(arrays["test_error"], baseline["test_error"], len(ZETAS) - 1)
        sentence = (
            f"A larger ζ cuts more from feature maps with a high mean: the filter keeps "
            f"**{reduction:.0%} fewer activations** than at ζ = 0, and {error}."
        )
    numbers = [
        summarize_seeds("Activations kept", arrays["kept_fraction"], ".1%"),
        summarize_seeds("Test error", arrays["test_error"], ".1%"),
    ]
    return make_readout(sentence, numbers, ZETA.build_settings((zeta,)))
