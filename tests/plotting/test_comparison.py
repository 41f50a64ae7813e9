"""Figures that compare runs."""

import numpy as np

from clustering.plotting.comparison import (
    UNCHANGED_FLOW_COLOR,
    ComparisonPanel,
    plot_cluster_flows,
    plot_linked_embeddings,
)


def make_panel(cluster_labels):
    embedding = np.random.default_rng(0).normal(size=(len(cluster_labels), 2))
    color_indices = np.arange(max(cluster_labels) + 1)
    return ComparisonPanel("run", embedding, np.array(cluster_labels), color_indices)


def test_flow_links_encode_cluster_pairs_by_descending_size():
    figure = plot_cluster_flows(make_panel([0, 0, 0, 1, 1, 1]), make_panel([0, 0, 0, 1, 2, 2]))
    links = figure["data"][0]["link"]
    assert [divmod(pair_id, 3) for pair_id in links["customdata"]] == [(0, 0), (1, 2), (1, 1)]
    assert [color == UNCHANGED_FLOW_COLOR for color in links["color"]] == [True, True, False]


def test_narrow_layout_stacks_the_panels():
    layout = plot_linked_embeddings([make_panel([0, 1])] * 2)["layout"]
    narrow_layout = layout["meta"]["narrowLayout"]
    assert layout["yaxis"]["domain"] == layout["yaxis2"]["domain"]
    assert narrow_layout["xaxis"]["domain"] == narrow_layout["xaxis2"]["domain"]
    assert narrow_layout["yaxis2"]["domain"][1] < narrow_layout["yaxis"]["domain"][0]
