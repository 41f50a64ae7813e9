"""The refinement of a partition by linear discriminant analysis."""

import numpy as np

from clustering import score
from clustering.core.progress import NULL_PROGRESS
from clustering.methods.auto.partitioning import (
    reconsider_merged_peaks,
    refine_labels_by_lda,
    select_partition,
)
from clustering.methods.auto.representation import embed_features
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.methods.fit import FitContext


def test_lda_corrects_the_boundary_between_elongated_clusters():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    x = rng.normal(0, 2, size=400)
    y = 2 * labels + rng.normal(0, 0.2, size=400)
    oblique_labels = (y + 0.4 * x > 1).astype(int)
    assert score(labels, oblique_labels)["acc"] < 0.93

    refined_labels = refine_labels_by_lda(np.column_stack([x, y]), oblique_labels)
    assert score(labels, refined_labels)["acc"] > 0.99


def test_disconnected_groups_are_joined_by_their_features():
    """Each class has eight objects, whose views are nearer to each other than to any other's."""
    rng = np.random.default_rng(0)
    objects = np.repeat(np.arange(32), 20)
    classes = objects % 4
    class_centers = 0.7 * rng.normal(size=(4, 30))
    object_offsets = rng.normal(size=(32, 30))
    features = class_centers[classes] + object_offsets[objects] + rng.normal(0, 0.1, (640, 30))
    context = FitContext(
        settings=AutoClusterSettings(), n_clusters=4, seed=0, device="cpu", progress=NULL_PROGRESS
    )
    graph = embed_features(features, context)

    def compute_accuracy(labels):
        return score(classes, graph.expand_values(labels))["acc"]

    peak_partition = select_partition(graph, context)
    partition = reconsider_merged_peaks(graph, peak_partition, context)
    assert compute_accuracy(partition.labels) > compute_accuracy(peak_partition.labels) + 0.1
