"""Scatter plots of an embedding."""

import numpy as np
import pytest

from clustering.plotting.embedding import (
    make_cluster_annotations,
    plot_classes,
    plot_clustering_errors,
    plot_clusters,
    plot_values,
    prepare_playback,
)

HEIGHT = 300
EMBEDDING = np.random.default_rng(0).normal(size=(100, 2))
CLASS_LABELS = np.arange(100) % 4 - 1  # Includes NO_LABEL.
CLASS_NAMES = ["a", "b", "<b>c</b>"]


def concatenate_traces(figure, key):
    return np.concatenate([trace[key] for trace in figure["data"]])


@pytest.mark.parametrize(
    "figure",
    [
        plot_clusters(EMBEDDING, np.arange(100) % 45, HEIGHT),
        plot_classes(EMBEDDING, CLASS_LABELS, CLASS_NAMES, HEIGHT),
        plot_classes(EMBEDDING, CLASS_LABELS, CLASS_NAMES, HEIGHT, pass_count=3),
        plot_clustering_errors(EMBEDDING, CLASS_LABELS, CLASS_LABELS == 2, HEIGHT),
        plot_values(EMBEDDING, np.where(CLASS_LABELS < 0, np.nan, 1), HEIGHT),
    ],
)
def test_each_sample_is_drawn_once_at_its_coordinates(figure):
    indices = concatenate_traces(figure, "customdata")
    assert sorted(indices) == list(range(100))
    np.testing.assert_allclose(concatenate_traces(figure, "x"), EMBEDDING[indices, 0], rtol=1e-6)


def test_legend_lists_each_class_once_with_html_escaped():
    figure = plot_classes(EMBEDDING, CLASS_LABELS, CLASS_NAMES, HEIGHT, pass_count=3)
    legend_names = [trace["name"] for trace in figure["data"] if trace["showlegend"]]
    assert sorted(legend_names) == ["&lt;b&gt;c&lt;/b&gt;", "a", "b", "no label"]


def test_points_far_from_the_origin_stay_distinct():
    figure = plot_clusters(EMBEDDING + 1e9, np.zeros(100, dtype=int), HEIGHT)
    assert len(np.unique(concatenate_traces(figure, "x"))) == 100


def test_annotation_of_a_ring_lies_on_the_ring():
    angles = np.linspace(0, 2 * np.pi, 50)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    (annotation,) = make_cluster_annotations(ring, np.zeros(50, dtype=int))
    assert np.hypot(annotation["x"], annotation["y"]) == pytest.approx(1)


def test_playback_maps_indices_and_covers_every_frame():
    figure = plot_clusters(EMBEDDING, np.arange(100) % 3, HEIGHT)
    frames = np.stack([EMBEDDING, 10 * EMBEDDING])

    playback = prepare_playback(figure, sample_indices=2 * np.arange(100), frames=frames)

    frame_indices = concatenate_traces(playback, "meta")
    np.testing.assert_array_equal(frame_indices, concatenate_traces(figure, "customdata"))
    np.testing.assert_array_equal(concatenate_traces(playback, "customdata"), 2 * frame_indices)
    assert playback["layout"]["xaxis"]["range"][1] > frames[..., 0].max()
    assert playback["layout"]["annotations"] == []
