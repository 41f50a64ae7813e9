"""The demo `half-window`: how the paper's sliding window selects the number of clusters."""

from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.cluster.decision_graph import DecisionGraph, Partition, SlidingWindow
from clustering.core.arrays import ArrayDict
from clustering.metrics.scores import compute_accuracy, compute_contingency_table
from clustering.playground.demo import (
    Content,
    Control,
    Demo,
    Lookup,
    Number,
    Option,
    Panel,
    make_number_options,
    make_readout,
)
from clustering.playground.experiments import DISPLAYED_SEED, HALF_WINDOW, SEED_COUNT
from clustering.playground.statistics import summarize_seeds
from clustering.playground.visualizations import MARGIN, quantize_positions
from clustering.plotting.decision_graph import (
    make_center_trace,
    plot_decision_graph,
    plot_sorted_gamma,
)
from clustering.plotting.style import PALETTE, make_axis

DATASET_LABELS = {
    "mnist-test": "Handwritten digits",
    "digits": "Tiny digits",
    "fashion-test": "Clothes",
    "blobs": "Five blobs",
    "spirals": "Three spirals",
}
FIGURE_HEIGHT = 200  # The browser replaces it by the panel's height.
MAX_RANK = 55
MAX_NARROW_HALF_WINDOW = 2

WINDOW = Control(
    "half_window", "Half window m", "slider", make_number_options([1, 2, 3, 4, 6, 8, 12, 16, 20]), 1
)
THRESHOLD = Control(
    "jump", "Threshold ε", "slider", make_number_options([0.002, 0.005, 0.01, 0.02, 0.05]), 0.02
)
DATASET = Control(
    "data",
    "Dataset",
    "menu",
    [Option(name, name, DATASET_LABELS[name]) for name in HALF_WINDOW.axes["data"]],
    default="digits",
)


class _DatasetGraphs(NamedTuple):
    """One dataset's decision graph and true classes for each seed, and the first seed's points."""

    graphs: list[DecisionGraph]
    labels: np.ndarray
    points: np.ndarray

    def select_centers(
        self, half_window: int, jump: float
    ) -> tuple[Partition, SlidingWindow | None]:
        graph = self.graphs[DISPLAYED_SEED]
        return graph.partition("window", half_window, jump), graph.find_window(half_window, jump)


type _Datasets = dict[str, _DatasetGraphs]


def build_half_window_demo() -> Demo:
    """Build the demo from the bundled decision graphs."""
    datasets = {
        name: _read_graphs(arrays) for (name,), arrays in HALF_WINDOW.load_results().items()
    }
    controls = [WINDOW, THRESHOLD, DATASET]
    return Demo(
        HALF_WINDOW.name,
        controls,
        panels=[
            Panel(
                "main",
                "Clusters: each point follows its denser neighbors to a center",
                "points",
                [
                    Lookup([DATASET], partial(_get_points, datasets)),
                    Lookup(controls, partial(_get_clusters, datasets)),
                ],
            ),
            Panel(
                "second",
                "Center score γ: the window slides right until γ bends; centers are above the line",
                "figure",
                [Lookup(controls, partial(_plot_gamma, datasets))],
            ),
            Panel(
                "third",
                "Decision graph: centers are dense and far from denser points",
                "figure",
                [
                    Lookup([DATASET], partial(_plot_samples, datasets)),
                    Lookup(controls, partial(_plot_centers, datasets)),
                ],
            ),
        ],
        readout=Lookup(controls, partial(_describe_selection, datasets)),
        provenance=(
            "The paper's window rule on precomputed densities (images: in a t-SNE embedding). "
            f"Pictures show seed 0; ± is the SD of {SEED_COUNT} seeds. "
            "Hover over a center to find its cluster."
        ),
    )


def _read_graphs(arrays: ArrayDict) -> _DatasetGraphs:
    no_cutoffs = np.zeros(0)
    graphs = [
        DecisionGraph(density, delta, parent.astype(int), np.nan, no_cutoffs, no_cutoffs)
        for density, delta, parent in zip(
            arrays["density"], arrays["delta"], arrays["parent"], strict=True
        )
    ]
    return _DatasetGraphs(graphs, arrays["labels"], arrays["points"])


def _get_points(datasets: _Datasets, name: str) -> Content:
    return {"positions": quantize_positions(datasets[name].points), "palette": PALETTE}


def _get_clusters(datasets: _Datasets, half_window: int, jump: float, name: str) -> Content:
    partition, _ = datasets[name].select_centers(half_window, jump)
    return {"centerIndices": partition.center_indices.tolist(), "labels": partition.labels.tolist()}


def _plot_gamma(datasets: _Datasets, half_window: int, jump: float, name: str) -> Content:
    """Plot γ on fixed axes, so that only the window and the threshold move."""
    partition, window = datasets[name].select_centers(half_window, jump)
    graph = datasets[name].graphs[DISPLAYED_SEED]
    figure = plot_sorted_gamma(graph, *partition, window, FIGURE_HEIGHT, min_rank_count=MAX_RANK)
    figure["layout"]["xaxis"] = make_axis("Rank (1 is the largest γ)", range=[MAX_RANK, 0])
    figure["layout"]["yaxis"] = make_axis("γ = ρ · δ", range=[-0.04, 1.06])
    figure["layout"]["margin"] = MARGIN | {"l": 64}
    return figure


def _plot_samples(datasets: _Datasets, name: str) -> Content:
    graph = datasets[name].graphs[DISPLAYED_SEED]
    no_indices = np.zeros(0, dtype=int)
    figure = plot_decision_graph(graph, no_indices, no_indices, FIGURE_HEIGHT)
    figure["layout"]["yaxis"]["title"]["text"] = "Distance δ"
    figure["layout"]["margin"] = MARGIN | {"l": 64}
    return {"data": figure["data"][:1], "layout": figure["layout"]}


def _plot_centers(datasets: _Datasets, half_window: int, jump: float, name: str) -> Content:
    partition, _ = datasets[name].select_centers(half_window, jump)
    return {"extraTraces": [make_center_trace(datasets[name].graphs[DISPLAYED_SEED], *partition)]}


def _describe_selection(datasets: _Datasets, half_window: int, jump: float, name: str) -> Content:
    dataset = datasets[name]
    partitions = [graph.partition("window", half_window, jump) for graph in dataset.graphs]
    cluster_counts = np.array([len(partition.center_indices) for partition in partitions])
    accuracies = [
        compute_accuracy(compute_contingency_table(labels, partition.labels))
        for labels, partition in zip(dataset.labels, partitions, strict=True)
    ]
    n_clusters = cluster_counts[DISPLAYED_SEED]
    n_classes = len(np.unique(dataset.labels))

    _, window = dataset.select_centers(half_window, jump)
    subject = f"The window of 2m + 1 = {2 * half_window + 1} sorted γ values"
    if window is None:
        sentence = f"{subject} finds no bend larger than ε, so **there is one cluster**. Lower ε."
    else:
        reason = (
            "a narrow window stops only at an abrupt jump, and misses weaker centers"
            if half_window <= MAX_NARROW_HALF_WINDOW
            else "a wide window also stops at a gradual bend, but can skip centers. No m fits all"
        )
        sentence = f"{subject} gives **K = {n_clusters}**: {reason}."

    numbers = [
        Number("Clusters K", str(n_clusters), f"true: {n_classes}"),
        summarize_seeds("Mean K", cluster_counts, ".1f"),
        summarize_seeds("Mean ACC", np.array(accuracies)),
    ]
    settings = {"half_window": half_window, "jump": jump}
    return make_readout(sentence, numbers, HALF_WINDOW.build_settings((name,)) | settings)
