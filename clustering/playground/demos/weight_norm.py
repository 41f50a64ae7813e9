"""The demo `weight-norm`: what weight normalization (WN) and its initialization each change."""

from functools import partial
from typing import Any

import numpy as np
from plotly.colors import hex_to_rgb

from clustering.core.arrays import ArrayDict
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
    ACC_STEPS,
    EMBEDDING_STEPS,
    LOSS_STEPS,
    SEED_COUNT,
    WEIGHT_NORM,
    Results,
    Stop,
)
from clustering.playground.statistics import compare_seeds, compute_mean_and_std, summarize_seeds
from clustering.playground.visualizations import (
    MARGIN,
    SeedCurve,
    colorize_filters,
    colorize_signed_values,
    encode_sprite_sheet,
    make_panel_figure,
    mark_position,
    plot_seed_curves,
    quantize_positions,
)
from clustering.plotting.style import ACCENT_COLOR, TOP_LEGEND, WARNING_COLOR, get_color, make_axis
from clustering.runs.config import load_run_dataset

# WN as it was published, against a network with neither of its two parts.
PAIRED = "paired"
INITIALIZATION_NAMES = {"small": "small", "data": "data-dependent", "he": "He"}
CURVE_STYLES = {False: ("WN off", WARNING_COLOR), True: ("WN on", ACCENT_COLOR)}
DISPLAYED_FILTER_COUNT = 4
CHANGE_GAIN = 5  # Magnifies the change of a filter, relative to its initial weights.
STALLED_LOSS_FRACTION = 0.85  # A network that keeps more of its first loss "barely learns".
DIVERGED_MESSAGE = "Training diverged before this step."
LAST_STEP = EMBEDDING_STEPS[-1]

SWITCH = Control(
    "weight_norm",
    "Weight normalization (WN)",
    "switch",
    [Option(value=False, id="off", label="off"), Option(value=True, id="on", label="on")],
    default=False,
)
INITIALIZATION = Control(
    "initialization",
    "Initial weights",
    "menu",
    [
        Option(PAIRED, PAIRED, "Small; data-dependent with WN"),
        Option("small", "small", "Small (PyTorch's default)"),
        Option("data", "data", "Data-dependent"),
        Option("he", "he", "He"),
    ],
    default=PAIRED,
)
LEARNING_RATE = Control(
    "learning_rate",
    "Learning rate",
    "slider",
    make_number_options(WEIGHT_NORM.axes["learning_rate"]),
    default=0.01,
)
STEP = Control("step", "Training step", "scrubber", make_number_options(EMBEDDING_STEPS), LAST_STEP)


def build_weight_norm_demo() -> Demo:
    """Build the demo from the bundled results."""
    results = WEIGHT_NORM.load_results()
    run = [SWITCH, INITIALIZATION, LEARNING_RATE]
    step_marker = Lookup([STEP], mark_position)
    return Demo(
        WEIGHT_NORM.name,
        controls=[*run, STEP],
        panels=[
            Panel(
                "main",
                "t-SNE embedding of the last hidden layer, colored by true digit",
                "points",
                [Lookup([], _draw_digits), Lookup([*run, STEP], partial(_get_positions, results))],
            ),
            Panel(
                "second",
                "Loss on the pseudo-labels",
                "figure",
                [Lookup(run, partial(_plot_curves, results, "loss")), step_marker],
            ),
            Panel(
                "third",
                "Clustering accuracy (ACC)",
                "figure",
                [Lookup(run, partial(_plot_curves, results, "acc")), step_marker],
            ),
            Panel(
                "fourth",
                "First-layer filters, and their change",
                "tiles",
                [Lookup([*run, STEP], partial(_draw_filters, results))],
            ),
            Panel(
                "fifth",
                "Final ACC by initial weights",
                "figure",
                [Lookup(run, partial(_plot_final_accuracies, results))],
            ),
        ],
        readout=Lookup(run, partial(_describe_run, results)),
        provenance=(
            f"Precomputed: a narrow AlexNet, {LAST_STEP} steps of SGD on the pseudo-labels of "
            f"{WEIGHT_NORM.template.max_samples} digits. Mean ± SD of {SEED_COUNT} seeds; "
            "pictures show seed 0."
        ),
    )


def _resolve_stop(has_weight_norm: bool, initialization: str, learning_rate: float) -> Stop:
    if initialization == PAIRED:
        initialization = "data" if has_weight_norm else "small"
    return has_weight_norm, initialization, learning_rate


def _draw_digits() -> Content:
    """Draw each digit in the color of its class, on a transparent background."""
    dataset = load_run_dataset(WEIGHT_NORM.build_config(WEIGHT_NORM.list_stops()[0]))
    assert dataset.labels is not None
    intensity = dataset.values.reshape(*dataset.values.shape[:3], 1)
    colors = np.array([hex_to_rgb(get_color(label)) for label in dataset.labels], dtype=np.uint8)
    rgb = np.broadcast_to(colors[:, None, None], (*intensity.shape[:3], 3))
    return {"sheet": encode_sprite_sheet(np.concatenate([rgb, intensity], axis=-1))}


def _get_positions(results: Results, *values: object) -> Content:
    embedding = _get_snapshot(results, "embeddings", *values)
    if embedding is None:
        return {"message": DIVERGED_MESSAGE}
    return {"positions": quantize_positions(embedding)}


def _get_snapshot(results: Results, name: str, *values: Any) -> np.ndarray | None:
    """Return a picture at the values of all four controls, or None if training had diverged."""
    *run, step = values
    snapshots = results[_resolve_stop(*run)][name]
    index = EMBEDDING_STEPS.index(step)
    return snapshots[index].astype(float) if index < len(snapshots) else None


def _draw_filters(results: Results, *values: object) -> Content:
    filters = _get_snapshot(results, "filters", *values)
    initial_filters = _get_snapshot(results, "filters", *values[:-1], 0)
    if filters is None or initial_filters is None:
        return {"message": DIVERGED_MESSAGE}
    count = DISPLAYED_FILTER_COUNT
    filters, initial_filters = filters[:count], initial_filters[:count]
    scales = np.abs(initial_filters).max(axis=(1, 2), keepdims=True)
    changes = np.clip(CHANGE_GAIN * (filters - initial_filters) / scales, -1, 1)
    tiles = np.concatenate([colorize_filters(filters), colorize_signed_values(changes)])
    return {
        "sheet": encode_sprite_sheet(tiles),
        "rows": [list(range(count)), list(range(count, 2 * count))],
        "rowLabels": ["now", f"Δ × {CHANGE_GAIN}"],
        "columnCount": count,
    }


def _plot_curves(
    results: Results, name: str, has_weight_norm: bool, initialization: str, learning_rate: float
) -> Content:
    curves = [
        SeedCurve(
            label,
            results[_resolve_stop(is_on, initialization, learning_rate)][name],
            color,
            is_current=is_on == has_weight_norm,
        )
        for is_on, (label, color) in CURVE_STYLES.items()
    ]
    steps, y_range = (LOSS_STEPS, [0, 2.6]) if name == "loss" else (ACC_STEPS, [0.2, 0.9])
    return plot_seed_curves(
        steps,
        curves,
        xaxis=make_axis("Training step", range=[-2, LAST_STEP + 2], dtick=40),
        yaxis=make_axis(range=y_range),
        showlegend=True,
        legend=TOP_LEGEND,
        margin=MARGIN | {"t": 24},
    )


def _plot_final_accuracies(
    results: Results, has_weight_norm: bool, initialization: str, learning_rate: float
) -> Content:
    """Plot WN on beside WN off for each initialization. The current run's bar is opaque."""
    current_stop = _resolve_stop(has_weight_norm, initialization, learning_rate)
    traces = []
    for is_on, (label, color) in CURVE_STYLES.items():
        stops = [(is_on, name, learning_rate) for name in INITIALIZATION_NAMES]
        accuracies = np.column_stack([results[stop]["acc"][:, -1] for stop in stops])
        mean, std = compute_mean_and_std(accuracies)
        opacities = [1 if stop == current_stop else 0.45 for stop in stops]
        traces.append(
            {
                "type": "bar",
                "name": label,
                "x": ["Small", "Data-<br>dependent", "He"],
                "y": np.nan_to_num(mean),
                "error_y": {"array": std, "color": "#888", "thickness": 1.5, "width": 3},
                "text": ["diverged" if np.isnan(value) else "" for value in mean],
                "textposition": "outside",
                "textangle": -90,
                "constraintext": "none",
                "marker": {"color": color, "opacity": opacities},
            }
        )
    return make_panel_figure(traces, xaxis=make_axis(tickangle=0), yaxis=make_axis(range=[0, 0.9]))


def _describe_run(
    results: Results, has_weight_norm: bool, initialization: str, learning_rate: float
) -> Content:
    stop = _resolve_stop(has_weight_norm, initialization, learning_rate)
    arrays = results[stop]
    numbers = [
        summarize_seeds("Final ACC", arrays["acc"][:, -1]),
        summarize_seeds("Final loss", arrays["loss"][:, -1]),
    ]
    if _has_diverged(arrays):
        sentence = (
            f"Training diverges: a learning rate of {learning_rate:g} is too high for "
            f"{INITIALIZATION_NAMES[stop[1]]} initial weights."
        )
    elif has_weight_norm:
        sentence = _describe_weight_norm(results, initialization, learning_rate)
    else:
        sentence = _describe_baseline(arrays, stop[1])
    return make_readout(sentence, numbers, WEIGHT_NORM.build_settings(stop))


def _has_diverged(arrays: ArrayDict) -> bool:
    return bool(np.isnan(arrays["acc"][:, -1]).any())


def _describe_baseline(arrays: ArrayDict, initialization: str) -> str:
    first_loss, *_, last_loss = arrays["loss"].mean(axis=0)
    start = f"Without WN, from {INITIALIZATION_NAMES[initialization]} initial weights,"
    change = f"the loss goes from {first_loss:.2f} to {last_loss:.2f}"
    if initialization == "small" and last_loss > STALLED_LOSS_FRACTION * first_loss:
        return (
            f"{start} the signal shrinks in every layer, so the network barely learns: "
            f"{change}. **Switch WN on.**"
        )
    return f"{start} {change} in {LAST_STEP} steps. **Switch WN on** to compare."


def _describe_weight_norm(results: Results, initialization: str, learning_rate: float) -> str:
    """Compare WN on with WN off, and with a network that shares only its initialization."""
    stop = _resolve_stop(
        has_weight_norm=True, initialization=initialization, learning_rate=learning_rate
    )
    off_stop = _resolve_stop(
        has_weight_norm=False, initialization=initialization, learning_rate=learning_rate
    )
    on, off, same_start = (
        results[key]["acc"][:, -1] for key in (stop, off_stop, (False, *stop[1:]))
    )
    if initialization != PAIRED:
        return (
            "WN learns each filter's length separately from its direction. From the same initial "
            f"weights, that **{_describe_accuracy_change(on, off)}**."
        )
    sentence = (
        "WN, with the initialization that rescales each layer on a batch of data, "
        f"**{_describe_accuracy_change(on, off)}**"
    )
    if compare_seeds(on, off) != "higher" or np.isnan(same_start).any():
        return f"{sentence} at this learning rate."
    source = (
        "WN itself adds to it"
        if compare_seeds(on, same_start) == "higher"
        else "the gain comes from the initialization"
    )
    return (
        f"{sentence}; that initialization alone reaches {same_start.mean():.2f}, so **{source}**."
    )


def _describe_accuracy_change(accuracies: np.ndarray, baseline: np.ndarray) -> str:
    if np.isnan(baseline).any():
        return "trains at a learning rate at which the plain network diverges"
    values = f"from {baseline.mean():.2f} to {accuracies.mean():.2f}"
    direction = compare_seeds(accuracies, baseline)
    if direction is None:
        return f"does not change ACC beyond the noise between seeds ({values})"
    return f"{'raises' if direction == 'higher' else 'lowers'} ACC {values}"
