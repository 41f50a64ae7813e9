"""Validating one submitted run, and scoring it with the lecturer's labels."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from clustering.datasets.catalog import is_catalog_name
from clustering.datasets.labels import NO_LABEL
from clustering.exceptions import InputError
from clustering.grading.identity import compute_identity_keys, is_bundled_example
from clustering.grading.reference_data import ReferenceDatasets, ReferenceSamples
from clustering.grading.relabeling import replace_labels, translate_classes
from clustering.lessons.exercises import compute_measures
from clustering.metrics.names import LESSON_METRICS, RUN_METRICS
from clustering.metrics.silhouette import compute_silhouette
from clustering.runs.archive import (
    compute_label_metrics,
    extract_archive,
    is_score_misstated,
    load_validated_result,
    report_invalid_archive,
)
from clustering.runs.archive_discovery import ArchivedRun
from clustering.runs.config import RunConfig
from clustering.runs.result import RunResult
from clustering.runs.run import Run

LABEL_METRICS = ("acc", "nmi", "ari", "test_error")
# The measures that only a lesson computes, from the features or the embedding.
GEOMETRY_MEASURES = LESSON_METRICS.keys() - RUN_METRICS.keys() - {"k"}


class Origin(StrEnum):
    """How a run's clusters came about. The values are those of the `origin` column."""

    TRAINED = "trained"
    EDITED = "edited"
    REFINED = "refined"
    EXAMPLE = "example"


@dataclass(eq=False, kw_only=True)
class RunReport:
    """What grading found out about one run.

    Attributes:
        config: As the file states it, and so untrusted, but with values of the right types.
        is_example: Whether it is a bundled example, or was derived from one.
        history: One sentence for each edit.
        cluster_labels: Shape (n_samples,).
        has_labels: Whether the student's copy of the dataset had labels.
        identity_keys: See `compute_identity_keys`.
        measures: Recomputed `LESSON_METRICS`. One that could not be recomputed is absent.
        samples: The lecturer's copy of the run's samples, if there is one.
        missing_data_reason: Why `samples` is None.
        n_scored: The number of samples that ACC, NMI and ARI count.
        problems: Signs that the file was altered.
        warnings: Facts that may have an innocent explanation.
        rerun_agreement: The fraction of samples that a new training clusters equally.
        rerun_accuracy: The ACC of that training.
    """

    config: RunConfig
    notes: str
    origin: Origin
    is_example: bool
    history: list[str]
    cluster_labels: np.ndarray
    has_labels: bool
    identity_keys: set[Hashable]
    measures: dict[str, float | None]
    samples: ReferenceSamples | None = None
    missing_data_reason: str = ""
    n_scored: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rerun_agreement: float | None = None
    rerun_accuracy: float | None = None


def inspect_run(
    source: ArchivedRun,
    references: ReferenceDatasets,
    max_bytes: float,
    measure_names: Collection[str] = (),
) -> RunReport:
    """Validate and score an untrusted run, in a temporary directory.

    Args:
        source: The run's files.
        references: The lecturer's datasets.
        max_bytes: Limit on the run's uncompressed size.
        measure_names: The measures needed besides K and `LABEL_METRICS`. Some are slow.

    Raises:
        InputError: The run is corrupt or too large.
    """
    with report_invalid_archive(), TemporaryDirectory(prefix="clusterlab-") as directory:
        run = extract_archive(source, Path(directory), max_bytes)
        result = load_validated_result(run)
        report = RunReport(
            config=_normalize_config(run.config),
            notes=run.notes,
            origin=_get_origin(run),
            is_example=is_bundled_example(run),
            history=run.info.history,
            cluster_labels=result.cluster_labels,
            has_labels=result.dataset.labels is not None,
            identity_keys=compute_identity_keys(run),
            measures=_compute_unlabeled_measures(run, result, measure_names),
        )
        if report.is_example:
            report.warnings.append("It is from a bundled example, which the student did not train.")
        elif run.info.imported_at is not None:
            report.warnings.append("The student imported it from a file.")

        try:
            report.samples = references.find_samples(run.config, result.dataset)
        except InputError as error:
            report.missing_data_reason = str(error)
        else:
            _score_run(report, run, result, report.samples)
    return report


def _normalize_config(config: RunConfig) -> RunConfig:
    """Validate the settings, and convert each to its type. One that is absent stays absent."""
    settings = config.build_settings().model_dump(include=set(config.settings))
    return config.model_copy(update={"settings": settings})


def _get_origin(run: Run) -> Origin:
    if run.info.is_semi_supervised:
        return Origin.REFINED
    if run.info.parent_id is not None:
        return Origin.EDITED
    return Origin.EXAMPLE if is_bundled_example(run) else Origin.TRAINED


def _compute_unlabeled_measures(
    run: Run, result: RunResult, names: Collection[str]
) -> dict[str, float | None]:
    measures: dict[str, float | None] = {"k": len(np.unique(result.cluster_labels))}
    if "silhouette" in names:
        measures["silhouette"] = compute_silhouette(result.features, result.cluster_labels)
    if not GEOMETRY_MEASURES.isdisjoint(names):
        lesson_measures = compute_measures(run, result)
        measures |= {name: lesson_measures.get(name) for name in GEOMETRY_MEASURES}
    return measures


def _score_run(report: RunReport, run: Run, result: RunResult, samples: ReferenceSamples) -> None:
    """Add the scores to `report`, and each way in which the file contradicts the dataset."""
    if not samples.is_selected_by(run.config):
        report.problems.append(
            f"Its {len(samples.indices):,} samples, of your {len(samples.dataset):,}, are not "
            "those that its configuration selects."
        )
    if samples.labels is None:
        if report.has_labels:
            report.warnings.append("Your copy of the dataset has no labels, so it is not scored.")
        return

    verified_result = replace_labels(result, samples)
    report.measures |= compute_label_metrics(verified_result)
    if (scoring_labels := verified_result.scoring_labels) is not None:
        report.n_scored = int(np.count_nonzero(scoring_labels != NO_LABEL))
    if not report.has_labels:
        return

    stated_labels = translate_classes(result.dataset.labels, result, samples)
    if difference_count := np.count_nonzero(stated_labels != samples.labels):
        has_same_source = is_catalog_name(run.config.dataset_source)
        is_altered = has_same_source and not run.config.load_options.labels
        messages = report.problems if is_altered else report.warnings
        messages.append(f"{difference_count:,} of its labels differ from yours, which were used.")
        return
    for name in LABEL_METRICS:
        metric = RUN_METRICS[name]
        stated_value, value = run.summary.metrics.get(name), report.measures.get(name)
        if is_score_misstated(stated_value, value):
            report.problems.append(
                f"It states {metric.label} {metric.format_value(stated_value)}, but its clusters "
                f"give {metric.format_value(value, missing='none')}."
            )
