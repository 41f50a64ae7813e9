"""The centers that a given clustering has in a decision graph."""

import numpy as np

from clustering.cluster.decision_graph import DecisionGraph


def find_cluster_centers(graph: DecisionGraph, cluster_labels: np.ndarray) -> np.ndarray:
    """Return the sample index of each cluster's center, by descending γ, shape (n_clusters,).

    A candidate is the root, or a sample whose nearest denser sample is in another cluster. A
    cluster that was assigned from a center has exactly one candidate, which is that center. Of
    several candidates, as after a merge or k-means, the one with the largest γ is selected.
    """
    is_root = graph.parent == np.arange(len(cluster_labels))
    is_candidate = is_root | (cluster_labels[graph.parent] != cluster_labels)
    candidate_indices = graph.ranking[is_candidate[graph.ranking]]
    _, first_positions = np.unique(cluster_labels[candidate_indices], return_index=True)
    return candidate_indices[np.sort(first_positions)]
