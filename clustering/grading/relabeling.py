"""Giving a submitted run the lecturer's labels, in place of those in its file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from clustering.datasets.labels import NO_LABEL
from clustering.exceptions import InputError
from clustering.grading.reference_data import ReferenceDatasets, ReferenceSamples
from clustering.runs.archive import extract_archive, load_validated_result, report_invalid_archive
from clustering.runs.archive_discovery import ArchivedRun, iter_archived_runs
from clustering.runs.result import RunResult, save_result


def replace_labels(result: RunResult, samples: ReferenceSamples) -> RunResult:
    """Return `result` with the lecturer's labels, and its predictions as the lecturer's classes."""
    dataset = replace(
        result.dataset, labels=samples.labels, class_names=samples.dataset.class_names
    )
    predicted_classes = translate_classes(result.predicted_classes, result, samples)
    return replace(result, dataset=dataset, predicted_classes=predicted_classes)


def translate_classes(
    classes: np.ndarray | None, result: RunResult, samples: ReferenceSamples
) -> np.ndarray | None:
    """Convert indices into the run's class names to the lecturer's; `NO_LABEL` if unknown."""
    if classes is None:
        return None
    indices_by_name = {name: index for index, name in enumerate(samples.dataset.class_names)}
    indices = [indices_by_name.get(name, NO_LABEL) for name in result.dataset.class_names]
    return np.array([*indices, NO_LABEL])[classes]  # NO_LABEL, or -1, selects the last.


@contextmanager
def open_relabeled_run(
    source: ArchivedRun, references: ReferenceDatasets, max_bytes: float
) -> Iterator[ArchivedRun]:
    """Yield a copy of `source` to import, with the lecturer's labels if there are any.

    Raises:
        InputError: The run is corrupt, or exceeds `max_bytes` uncompressed.
    """
    with TemporaryDirectory(prefix="clusterlab-") as directory:
        with report_invalid_archive():
            run = extract_archive(source, Path(directory), max_bytes)
            result = load_validated_result(run)
            samples = None
            with suppress(InputError):
                samples = references.find_samples(run.config, result.dataset)
            if samples is not None and samples.labels is not None:
                result = replace_labels(result, samples)
                if np.any(result.predicted_classes == NO_LABEL):  # A run cannot store these.
                    result = replace(result, predicted_classes=None)
                save_result(run, result)
        (copy,) = iter_archived_runs(run.directory)
        yield source._replace(entries=copy.entries)
