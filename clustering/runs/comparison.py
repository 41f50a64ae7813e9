"""Alignment of several runs: shared samples, corresponding clusters and differing settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustering.datasets.image_set import ImageSet
from clustering.metrics.matching import assign_color_indices
from clustering.metrics.scores import compute_contingency_table
from clustering.runs.config import RunConfig
from clustering.runs.result import RunResult
from clustering.runs.run import Run

NO_COLOR = -1  # Marks a sample that `compute_contingency_table` must ignore.


@dataclass(frozen=True, eq=False)
class ComparedRun:
    """A run with the sample IDs and colors that it has in a comparison.

    Attributes:
        sample_ids: An ID that a sample has in every compared run, shape (n_samples,).
        color_indices: Color of each cluster by cluster ID, equal for corresponding clusters.
    """

    name: str
    run: Run
    result: RunResult
    sample_ids: np.ndarray
    color_indices: np.ndarray

    @property
    def sample_colors(self) -> np.ndarray:
        """The color of each sample's cluster, shape (n_samples,)."""
        return self.color_indices[self.result.cluster_labels]


def align_runs(
    runs: Sequence[Run], results: Sequence[RunResult], names: Sequence[str]
) -> list[ComparedRun]:
    """Assign sample IDs and cluster colors to the runs.

    A run's clusters are matched with those of all earlier runs that share samples with it. If
    there is none, they are matched with those of the first run, through the class names.
    """
    aligned_runs: list[ComparedRun] = []
    for run, result, name in zip(runs, results, names, strict=True):
        sample_ids = _assign_sample_ids(result.dataset, aligned_runs)
        color_indices = _match_colors(run, result, sample_ids, aligned_runs)
        aligned_runs.append(ComparedRun(name, run, result, sample_ids, color_indices))
    return aligned_runs


def find_shared_samples(
    first_ids: np.ndarray, second_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices, in each of two runs, of the sample IDs that both have."""
    _, first_indices, second_indices = np.intersect1d(first_ids, second_ids, return_indices=True)
    return first_indices, second_indices


def find_config_differences(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """Return the options and settings that differ between runs, with one value per run.

    The value is None for a run that lacks the setting. Between different methods, a setting that
    only some of them have counts only if those runs differ in it.
    """
    configs = [_flatten_config(run.config) for run in runs]
    is_single_method = len({run.config.method for run in runs}) == 1
    differences = {}
    for key in dict.fromkeys(key for config in configs for key in config):
        values = [config.get(key) for config in configs]
        defined_values = [config[key] for config in configs if key in config]
        if len(set(values if is_single_method else defined_values)) > 1:
            differences[key] = values
    return differences


def _assign_sample_ids(dataset: ImageSet, aligned_runs: Sequence[ComparedRun]) -> np.ndarray:
    """Reuse the ID of each sample that an earlier run has, with the same name and values."""
    next_id = sum(len(aligned.sample_ids) for aligned in aligned_runs)
    sample_ids = next_id + np.arange(len(dataset))
    for aligned in aligned_runs:
        other = aligned.result.dataset
        if other.fingerprint == dataset.fingerprint:
            return aligned.sample_ids
        if other.names.dtype.kind == dataset.names.dtype.kind:
            indices, other_indices = find_shared_samples(dataset.names, other.names)
            if np.array_equal(dataset.values[indices], other.values[other_indices]):
                sample_ids[indices] = aligned.sample_ids[other_indices]
    return sample_ids


def _match_colors(
    run: Run, result: RunResult, sample_ids: np.ndarray, aligned_runs: Sequence[ComparedRun]
) -> np.ndarray:
    labels = result.cluster_labels
    own_colors = np.arange(labels.max() + 1)
    if not aligned_runs:
        return own_colors

    color_count = 1 + max(aligned.color_indices.max() for aligned in aligned_runs)
    table = np.zeros((color_count, len(own_colors)), dtype=int)
    for aligned in aligned_runs:
        indices, other_indices = find_shared_samples(sample_ids, aligned.sample_ids)
        weights = np.ones(len(indices), dtype=int)
        if run.info.parent_id == aligned.run.id or aligned.run.info.parent_id == run.id:
            # An edit preserves cluster IDs, so an equal ID outweighs any number of other samples.
            is_same_id = labels[indices] == aligned.result.cluster_labels[other_indices]
            weights[is_same_id] = len(labels) * len(aligned_runs)
        np.add.at(table, (aligned.sample_colors[other_indices], labels[indices]), weights)

    if not table.any():
        sample_colors = _find_colors_by_class(result, aligned_runs[0])
        if sample_colors is None:
            return own_colors
        class_table = compute_contingency_table(sample_colors, labels)
        table[: len(class_table)] = class_table
    return assign_color_indices(table, np.unique(labels)) if table.any() else own_colors


def _find_colors_by_class(result: RunResult, reference: ComparedRun) -> np.ndarray | None:
    """Give each sample the color of the reference cluster that holds most of its class."""
    labels = result.dataset.labels
    if labels is None or reference.result.dataset.labels is None:
        return None

    reference_dataset = reference.result.dataset
    contingency_table = compute_contingency_table(
        reference.result.dataset.labels, reference.result.cluster_labels
    )
    reference_colors = reference.color_indices[contingency_table.argmax(axis=1)]
    color_by_class_name = dict(zip(reference_dataset.class_names, reference_colors, strict=False))

    class_colors = [color_by_class_name.get(name, NO_COLOR) for name in result.dataset.class_names]
    # The label of an unlabeled sample is -1, which selects the appended entry.
    return np.array([*class_colors, NO_COLOR])[labels]


def _flatten_config(config: RunConfig) -> dict[str, Any]:
    """Return the options, load options and settings in one mapping, by stored key."""
    options = config.model_dump(exclude={"settings", "load_options"})
    return options | dict(config.load_options) | config.settings
