"""Expand a study into unique runs, in batches that have the same pretraining."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from clustering.datasets.image_set import ImageSet
from clustering.datasets.load_options import LoadOptions
from clustering.datasets.loading import resolve_source
from clustering.exceptions import InputError
from clustering.runs.config import RunConfig
from clustering.studies.schema import Study, Trial

type DatasetLoader = Callable[[str, LoadOptions], ImageSet]

# A run's duration estimate assumes two cores and a new process. A study's worker has one core,
# and starts once for all of its runs.
SINGLE_CORE_SLOWDOWN = 1.5
SAVED_SECONDS_PER_RUN = 5
STARTUP_SECONDS = 4


@dataclass
class PlannedRun:
    """A run to train, and all trials that have its configuration."""

    config: RunConfig
    estimated_seconds: float
    trials: list[Trial] = field(default_factory=list)


@dataclass
class StudyPlan:
    """The runs that a study needs.

    Attributes:
        batches: The runs of one batch differ only in settings that apply after pretraining, so
            one worker trains them in sequence and pretrains once.
        failed_trials: The error message of each trial whose dataset cannot be loaded.
    """

    batches: list[list[PlannedRun]]
    failed_trials: dict[Trial, str]

    @property
    def run_count(self) -> int:
        """The number of unique runs."""
        return sum(len(batch) for batch in self.batches)

    def estimate_duration(self, worker_count: int) -> float:
        """Estimate the seconds that the study takes on CPU workers, if no run is reused."""
        batch_seconds = [
            sum(
                SINGLE_CORE_SLOWDOWN * run.estimated_seconds - SAVED_SECONDS_PER_RUN
                for run in batch
            )
            for batch in self.batches
        ]
        seconds_per_worker = sum(batch_seconds) / worker_count
        return STARTUP_SECONDS + max([seconds_per_worker, *batch_seconds])


class _DatasetSummary(NamedTuple):
    """What planning needs of a dataset, so that the samples can be released."""

    source: str
    n_samples: int
    n_classes: int
    sample_shape: tuple[int, ...]


def plan_study(study: Study, load_dataset: DatasetLoader, device: str = "auto") -> StudyPlan:
    """Group the study's trials into unique runs, and those into batches.

    Args:
        study: The study to expand.
        load_dataset: Called once for each available dataset and its load options.
        device: The device that the runs request.
    """
    summaries: dict[tuple[str, LoadOptions], _DatasetSummary] = {}
    failed_trials = {}
    batches: dict[str, dict[str, PlannedRun]] = {}  # By pretraining key, then by configuration.
    for trial in study.list_trials():
        options = study.tables[trial.table_index].load_options
        dataset_key = (trial.dataset, options)
        if dataset_key not in summaries:
            try:
                summaries[dataset_key] = _summarize_dataset(trial.dataset, options, load_dataset)
            except InputError as error:
                failed_trials[trial] = str(error)
                continue
        summary = summaries[dataset_key]

        config = study.build_run_config(trial, n_classes=summary.n_classes, device=device)
        config = config.model_copy(update={"dataset_source": summary.source})
        batch = batches.setdefault(_compute_pretraining_key(config), {})
        run_key = json.dumps(config.model_dump())
        if run_key not in batch:
            batch[run_key] = PlannedRun(config, _estimate_run_duration(config, summary))
        batch[run_key].trials.append(trial)
    return StudyPlan([list(batch.values()) for batch in batches.values()], failed_trials)


def _summarize_dataset(
    name: str, options: LoadOptions, load_dataset: DatasetLoader
) -> _DatasetSummary:
    source = resolve_source(name)
    dataset = load_dataset(source, options)
    return _DatasetSummary(
        source=source,
        n_samples=len(dataset),
        n_classes=len(dataset.count_classes()),
        sample_shape=dataset.sample_shape,
    )


def _compute_pretraining_key(config: RunConfig) -> str:
    """Serialize the configuration without the settings that apply only after pretraining."""
    excluded_settings = set(config.build_settings().post_pretraining_fields)
    return json.dumps(config.model_dump(exclude={"settings": excluded_settings}))


def _estimate_run_duration(config: RunConfig, summary: _DatasetSummary) -> float:
    n_samples = min(summary.n_samples, config.max_samples or summary.n_samples)
    return config.build_settings().estimate_duration(n_samples, summary.sample_shape)
