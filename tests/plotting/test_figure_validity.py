"""Every figure builder's output, checked against Plotly's schema."""

import importlib
import pkgutil

import numpy as np
import pytest

from clustering import plotting
from clustering.artifacts.types import Plot, PlotType
from clustering.cluster.decision_graph import DecisionGraph, SlidingWindow
from clustering.core.progress import Curve, MetricPoint
from clustering.plotting.artifact_plots import plot_artifact
from clustering.plotting.class_charts import plot_class_counts, plot_confusion_matrix
from clustering.plotting.comparison import (
    ComparisonPanel,
    plot_cluster_flows,
    plot_linked_embeddings,
)
from clustering.plotting.curves import plot_curve, plot_overlaid_curves
from clustering.plotting.decision_graph import (
    plot_decision_graph,
    plot_entropy_curve,
    plot_sorted_gamma,
)
from clustering.plotting.embedding import (
    plot_assignments,
    plot_classes,
    plot_clustering_errors,
    plot_clusters,
    plot_values,
    prepare_playback,
)
from clustering.plotting.style import make_figure
from tests.helpers.figures import validate_figure

HEIGHT = 300
RNG = np.random.default_rng(0)
EMBEDDING = RNG.normal(size=(100, 2))
WEBGL_EMBEDDING = RNG.normal(size=(3100, 2))
CLUSTER_LABELS = np.arange(100) % 3
CLASS_LABELS = np.arange(100) % 4 - 1  # Includes NO_LABEL.
VALUES = np.where(CLASS_LABELS < 0, np.nan, EMBEDDING[:, 0])
INDICES = np.array([0, 1, 2])
NO_INDICES = np.zeros(0, dtype=int)
GRAPH = DecisionGraph(
    density=RNG.random(100),
    delta=RNG.random(100),
    parent=np.zeros(100, dtype=int),
    cutoff=0.5,
    candidate_cutoffs=np.linspace(0.1, 1, 10),
    entropies=RNG.random(10),
)
CENTERS = GRAPH.ranking[:3]
POINTS = [
    MetricPoint(Curve("loss", "Loss"), "step", x, y, phase)
    for x, y, phase in [(0, 1.0, "pretrain"), (1, np.nan, "pretrain"), (2, 0.5, "joint")]
]
PANEL = ComparisonPanel("first", EMBEDDING, CLUSTER_LABELS, np.arange(3))
SPLIT_PANEL = ComparisonPanel("second", EMBEDDING, np.arange(100) % 4, np.arange(4))
WEBGL_PANEL = ComparisonPanel("third", WEBGL_EMBEDDING, np.arange(3100) % 2, np.arange(2))


def make_plot(plot_type, values, y, **fields):
    x = list(range(values.shape[-1]))
    return Plot(plot_type, "Title", "Caption", values, x, y, ["x", "y", "value"], **fields)


# Each case is (builder, arguments, keyword arguments).
CASES = [
    (plot_clusters, [EMBEDDING, CLUSTER_LABELS, HEIGHT], {"highlighted_indices": INDICES}),
    (plot_clusters, [EMBEDDING, CLUSTER_LABELS, HEIGHT], {"cluster_names": ["a", "", "c"]}),
    (plot_assignments, [WEBGL_EMBEDDING, np.arange(3100) % 45, INDICES, HEIGHT], {}),
    (plot_classes, [EMBEDDING, CLASS_LABELS, ["a", "b", "c"], HEIGHT], {"pass_count": 2}),
    (plot_classes, [EMBEDDING, np.arange(100) % 30, list(map(str, range(30))), HEIGHT], {}),
    (plot_values, [EMBEDDING, VALUES, HEIGHT], {}),
    (plot_values, [WEBGL_EMBEDDING, WEBGL_EMBEDDING[:, 0], HEIGHT], {}),
    (plot_clustering_errors, [EMBEDDING, CLASS_LABELS, CLASS_LABELS == 2, HEIGHT], {}),
    (
        prepare_playback,
        [plot_clusters(EMBEDDING, CLUSTER_LABELS, HEIGHT), np.arange(100), EMBEDDING[None]],
        {},
    ),
    (plot_decision_graph, [GRAPH, CENTERS, CLUSTER_LABELS, HEIGHT], {}),
    (plot_sorted_gamma, [GRAPH, CENTERS, CLUSTER_LABELS, SlidingWindow(2, 4, 0.5), HEIGHT], {}),
    (plot_sorted_gamma, [GRAPH, NO_INDICES, CLUSTER_LABELS, None, HEIGHT], {}),
    (plot_entropy_curve, [GRAPH, HEIGHT], {}),
    (plot_curve, [POINTS], {}),
    (plot_overlaid_curves, [{"first": POINTS, "empty": [], "third": POINTS}], {}),
    (plot_class_counts, [{"a": 2, "b": 1}], {}),
    (plot_confusion_matrix, [np.eye(2, dtype=int), ["a", "b"], ["0", "1"]], {}),
    (plot_linked_embeddings, [[PANEL, SPLIT_PANEL]], {}),
    (plot_linked_embeddings, [[PANEL, SPLIT_PANEL, WEBGL_PANEL, PANEL]], {}),
    (plot_cluster_flows, [PANEL, SPLIT_PANEL], {}),
    (plot_artifact, [make_plot(PlotType.HEATMAP, np.eye(2), ["a", "b"], markers=[[0, 1]])], {}),
    (plot_artifact, [make_plot(PlotType.HEATMAP, np.ones((2, 70)), [0, 1])], {}),
    (plot_artifact, [make_plot(PlotType.LINES, np.eye(2), ["a", "b"])], {}),
    (
        plot_artifact,
        [
            make_plot(
                PlotType.SURFACES, np.ones((2, 2, 3)), [0, 1], names=["a", "b"], markers=[[0, 1, 2]]
            )
        ],
        {},
    ),
]


@pytest.mark.parametrize(
    ("builder", "arguments", "keywords"), CASES, ids=[case[0].__name__ for case in CASES]
)
def test_figure_is_valid(builder, arguments, keywords):
    validate_figure(builder(*arguments, **keywords))


def test_every_builder_has_a_case():
    builder_names = set()
    for module_info in pkgutil.iter_modules(plotting.__path__, prefix="clustering.plotting."):
        module = importlib.import_module(module_info.name)
        builder_names |= {name for name in vars(module) if name.startswith("plot_")}
    assert builder_names | {"prepare_playback"} == {case[0].__name__ for case in CASES}


def test_validation_rejects_unknown_property():
    with pytest.raises(ValueError, match="Invalid property"):
        validate_figure(make_figure([{"type": "scatter", "colour": "red"}], HEIGHT))
