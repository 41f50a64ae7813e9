"""Center selection and cluster assignment on a decision graph."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.cluster.decision_graph import DecisionGraph, SlidingWindow
from clustering.cluster.density_peaks import build_decision_graph

# The mean of (0.03, 0.04, 0.1) is 0.017 from its middle value; that of (0.04, 0.1, 0.9) is 0.247.
GAMMA = [1, 0.9, 0.1, 0.04, 0.03, 0.02, 0.01]


def make_chain_graph(gamma):
    """Return a graph in which each point's parent is the preceding point."""
    n_samples = len(gamma)
    return DecisionGraph(
        density=np.ones(n_samples),
        delta=np.array(gamma),
        parent=np.maximum(np.arange(n_samples) - 1, 0),
        cutoff=1.0,
        candidate_cutoffs=np.ones(1),
        entropies=np.ones(1),
    )


def test_window_stops_at_first_jump():
    window = make_chain_graph(GAMMA).find_window(half_window=1, jump_threshold=0.01)
    assert window == SlidingWindow(first_rank=2, last_rank=4, threshold=0.1)


@pytest.mark.parametrize(
    ("half_window", "jump_threshold", "expected"),
    [
        pytest.param(1, 0.01, [0, 1, 2], id="small jump"),
        pytest.param(1, 0.02, [0, 1], id="large jump"),
        pytest.param(1, 0.3, [0], id="no jump"),
        pytest.param(4, 0.01, [0], id="window larger than dataset"),
    ],
)
def test_window_selects_centers_above_jump(half_window, jump_threshold, expected):
    graph = make_chain_graph(GAMMA)
    assert graph.select_centers_by_window(half_window, jump_threshold).tolist() == expected


def test_manual_centers_include_root_and_exclude_duplicates():
    graph = make_chain_graph([1, 0.9, 0.1, 0.04, 0.0])
    assert graph.select_centers_manually(np.array([4, 2])).tolist() == [0, 2]


def test_points_join_nearest_ancestor_center():
    graph = make_chain_graph([1, 0.9, 0.1, 0.04, 0.0])
    assert graph.assign_clusters(np.array([0, 2])).tolist() == [0, 0, 1, 1, 1]


@given(
    seed=st.integers(0, 999),
    n_samples=st.integers(3, 80),
    group_count=st.integers(1, 6),
    jump_threshold=st.sampled_from([1e-4, 0.01, 0.2]),
)
def test_merge_rule_separates_centers_and_never_splits_group(
    seed, n_samples, group_count, jump_threshold
):
    rng = np.random.default_rng(seed)
    _, peak_groups = np.unique(rng.integers(group_count, size=n_samples), return_inverse=True)
    graph = build_decision_graph(rng.normal(size=(n_samples, 2)), cutoff_percentile=5)
    graph = replace(graph, peak_groups=peak_groups)

    center_indices, labels = graph.partition("merge", half_window=1, jump_threshold=jump_threshold)

    np.testing.assert_array_equal(labels[center_indices], np.arange(len(center_indices)))
    assert len(set(zip(peak_groups, labels, strict=True))) == peak_groups.max() + 1
