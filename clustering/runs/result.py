"""The arrays that every finished run has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from clustering.cluster.decision_graph import DecisionGraph
from clustering.cluster.hierarchy import ClusterHierarchy
from clustering.core.arrays import ArrayDict
from clustering.core.atomic_io import open_atomic
from clustering.datasets.image_set import ImageSet
from clustering.datasets.labels import NO_LABEL
from clustering.metrics.diagnostics import compute_confidence
from clustering.runs.array_io import (
    decode_decision_graph,
    encode_decision_graph,
    read_arrays,
    write_arrays,
)
from clustering.runs.migrations import migrate_result
from clustering.runs.run import EmbeddingJob, Run
from clustering.runs.serialization import (
    DATASET_FILE,
    DECISION_GRAPH_FILE,
    EMBEDDING_FILE,
    EMBEDDING_KEY,
    HIERARCHY_KEYS,
    RESULT_FILE,
    RESULT_KEYS,
    decode_fields,
    encode_fields,
)


@dataclass(frozen=True, eq=False)
class RunResult:
    """The samples of a run and the arrays computed for them.

    Attributes:
        dataset: The samples, with images reduced to thumbnails.
        cluster_labels: Cluster number, shape (n_samples,). From 0 to K - 1, except in a derived
            run, where edits leave gaps.
        features: The representation that was clustered, shape (n_samples, n_features).
        embedding: t-SNE coordinates, or the points themselves, shape (n_samples, 2).
        pca_embedding: First two principal components of `features`, shape (n_samples, 2).
        neighbor_indices: Each sample's nearest non-duplicate samples, shape (n_samples, k).
        is_test: For a method with a classifier, the test set mask, shape (n_samples,).
        predicted_classes: For a classifier trained on labels, indices into
            `dataset.class_names`, shape (n_samples,).
        hierarchy: The method's partitions for other values of K, if it computed them.
        is_labeled: For a semi-supervised run, the samples whose cluster the user has given,
            shape (n_samples,).
        confidence: After labels were spread, the confidence in each sample's cluster, from 0
            to 1, shape (n_samples,).
    """

    dataset: ImageSet
    cluster_labels: np.ndarray
    features: np.ndarray
    embedding: np.ndarray
    pca_embedding: np.ndarray
    decision_graph: DecisionGraph
    neighbor_indices: np.ndarray
    is_test: np.ndarray | None = None
    predicted_classes: np.ndarray | None = None
    hierarchy: ClusterHierarchy | None = None
    is_labeled: np.ndarray | None = None
    confidence: np.ndarray | None = None

    @property
    def scoring_labels(self) -> np.ndarray | None:
        """The classes to score against, with `NO_LABEL` for each sample that the user labeled.

        None if no sample can be scored.
        """
        if self.dataset.labels is None or self.is_labeled is None:
            return self.dataset.labels
        labels = np.where(self.is_labeled, NO_LABEL, self.dataset.labels)
        return labels if (labels != NO_LABEL).any() else None

    def get_confidence(self) -> np.ndarray:
        """Return `confidence`, or else how well each sample agrees with its nearest neighbors."""
        if self.confidence is not None:
            return self.confidence
        confidence = compute_confidence(self.cluster_labels, self.neighbor_indices)
        return confidence if self.is_labeled is None else np.where(self.is_labeled, 1, confidence)

    def get_label_sources(self, cluster_names: Sequence[str]) -> np.ndarray:
        """Return "given" or "inferred" for each sample; "" if its cluster has no name or label."""
        is_labeled = (
            np.zeros(len(self.dataset), bool) if self.is_labeled is None else self.is_labeled
        )
        named_ids = [cluster_id for cluster_id, name in enumerate(cluster_names) if name]
        class_ids = np.union1d(self.cluster_labels[is_labeled], named_ids)
        is_in_class = np.isin(self.cluster_labels, class_ids)
        return np.select([is_labeled, is_in_class], ["given", "inferred"], "")


def save_result(run: Run, result: RunResult) -> None:
    """Write the three array files that every run has."""
    with open_atomic(run.directory / DATASET_FILE) as file:
        result.dataset.save(file, compress=True)
    arrays = encode_fields(result, RESULT_KEYS)
    if result.hierarchy is not None:
        arrays |= encode_fields(result.hierarchy, HIERARCHY_KEYS)
    write_arrays(run.directory / RESULT_FILE, arrays)
    write_arrays(run.directory / DECISION_GRAPH_FILE, encode_decision_graph(result.decision_graph))


def load_result(run: Run) -> RunResult:
    """Read the result of a finished run. An unreadable file raises `CorruptRunError`."""
    dataset = read_arrays(run.directory / DATASET_FILE, ImageSet.from_stored_arrays)
    decision_graph = read_arrays(run.directory / DECISION_GRAPH_FILE, decode_decision_graph)
    decode = partial(
        _decode_result, run.info.n_samples, dataset=dataset, decision_graph=decision_graph
    )
    return read_arrays(run.directory / RESULT_FILE, decode)


def save_embedding(job: EmbeddingJob, embedding: np.ndarray) -> None:
    """Write an additional embedding, shape (n_samples, 2)."""
    write_arrays(job.directory / EMBEDDING_FILE, {EMBEDDING_KEY: embedding})


def load_embedding(job: EmbeddingJob) -> np.ndarray:
    """Read an additional embedding, shape (n_samples, 2)."""
    return read_arrays(job.directory / EMBEDDING_FILE, lambda arrays: arrays[EMBEDDING_KEY])


def _decode_result(n_samples: int, arrays: ArrayDict, **other_fields: Any) -> RunResult:
    # Check the size first, because the migration takes quadratic time.
    row_count = len(arrays[RESULT_KEYS["features"]])
    if row_count != n_samples:
        raise ValueError(f"features has {row_count} rows, expected {n_samples}.")
    if hierarchy_fields := decode_fields(arrays, HIERARCHY_KEYS):
        other_fields["hierarchy"] = ClusterHierarchy(**hierarchy_fields)
    return RunResult(**decode_fields(migrate_result(arrays), RESULT_KEYS), **other_fields)
