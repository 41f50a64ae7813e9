"""The markers that the embedding view draws itself, and the samples that represent a cluster."""

import numpy as np
import pytest
from plotly.colors import sequential

from clustering.plotting.embedding import plot_classes, plot_clusters, plot_values
from clustering.plotting.marker_layer import extract_marker_layer, select_representatives
from clustering.plotting.style import MUTED_COLOR, get_color
from tests.helpers.figures import validate_figure

HEIGHT = 400
EMBEDDING = np.random.default_rng(0).normal(size=(90, 2))


def get_sample_colors(layer):
    return np.array(layer.colors)[layer.color_indices[np.argsort(layer.sample_indices)]].tolist()


def test_each_marker_keeps_its_position_and_color():
    cluster_labels = np.arange(90) % 25
    figure, layer = extract_marker_layer(plot_clusters(EMBEDDING, cluster_labels, HEIGHT))
    validate_figure(figure)
    np.testing.assert_allclose(layer.positions, EMBEDDING[layer.sample_indices], rtol=1e-6)
    assert get_sample_colors(layer) == list(map(get_color, cluster_labels))
    assert len(layer.trace_lengths) == len(figure["data"])


def test_emptied_figure_keeps_its_legend():
    figure, _ = extract_marker_layer(plot_classes(EMBEDDING, np.arange(90) % 2, ["a", "b"], HEIGHT))
    assert [trace["name"] for trace in figure["data"] if trace["showlegend"]] == ["a", "b"]


def test_values_span_the_color_bar_and_nan_is_gray():
    values = np.r_[np.nan, np.linspace(2, 5, 89)]
    figure, layer = extract_marker_layer(plot_values(EMBEDDING, values, HEIGHT))
    colors = get_sample_colors(layer)
    assert [colors[0], colors[1], colors[-1]] == [
        MUTED_COLOR,
        sequential.Viridis[0],
        sequential.Viridis[-1],
    ]
    assert figure["data"][-1]["marker"]["color"] == [2, 5]


def test_constant_values_have_one_color():
    _, layer = extract_marker_layer(plot_values(EMBEDDING, np.ones(90), HEIGHT))
    assert len(set(get_sample_colors(layer))) == 1


@pytest.mark.parametrize("seed", range(5))
def test_every_cluster_is_represented_before_any_is_repeated(seed):
    cluster_labels = np.r_[99, 2 * np.random.default_rng(seed).integers(6, size=89)]
    cluster_ids = np.unique(cluster_labels)
    represented_ids = cluster_labels[select_representatives(EMBEDDING, cluster_labels)]
    assert sorted(represented_ids[: len(cluster_ids)]) == cluster_ids.tolist()
    assert np.bincount(represented_ids).max() == 3
