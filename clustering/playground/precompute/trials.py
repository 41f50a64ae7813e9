"""Running an experiment's trials, resumably, and storing their results."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustering.core.arrays import ArrayDict, add_prefix, select_by_prefix
from clustering.core.atomic_io import open_atomic
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.methods.fit import FitContext
from clustering.methods.registry import get_method
from clustering.playground.experiments import (
    DEFINITION_KEY,
    DISPLAYED_SEED,
    SEED_COUNT,
    Experiment,
)
from clustering.runs.config import RunConfig


class Trial(NamedTuple):
    """The result of one run.

    Attributes:
        measurements: Arrays that are stored for every seed, with equal shapes.
        visualizations: Arrays that are stored only for `DISPLAYED_SEED`.
    """

    measurements: ArrayDict
    visualizations: ArrayDict


type TrialFunction = Callable[[RunConfig], Trial]


def make_fit_context(
    config: RunConfig, progress: ProgressReporter = NULL_PROGRESS
) -> FitContext[Any]:
    """Return the context that the method's estimator would create for `config`."""
    return FitContext(
        settings=config.build_settings(),
        n_clusters=config.n_clusters,
        seed=config.seed,
        device=config.device,
        progress=progress,
    )


def create_estimator(config: RunConfig) -> Any:
    """Return the unfitted estimator of `config`."""
    return get_method(config.method).estimator_class(
        config.n_clusters, random_state=config.seed, device=config.device, **config.settings
    )


def build_results(
    experiment: Experiment, run_trial: TrialFunction, output_path: Path, checkpoint_directory: Path
) -> None:
    """Run each trial that has no checkpoint, write the results, and delete the checkpoints."""
    stops = experiment.list_stops()
    checkpoint_directory.mkdir(parents=True, exist_ok=True)
    trials: list[list[Trial]] = [[] for _ in stops]
    for seed in range(SEED_COUNT):
        for stop_trials, stop in zip(trials, stops, strict=True):
            config = experiment.build_config(stop, seed)
            stop_trials.append(_load_or_run_trial(config, run_trial, checkpoint_directory))

    arrays: ArrayDict = {DEFINITION_KEY: np.array(experiment.format_definition())}
    for stop_index, stop_trials in enumerate(trials):
        measurements = {
            name: np.stack([trial.measurements[name] for trial in stop_trials])
            for name in stop_trials[0].measurements
        }
        arrays |= add_prefix(
            measurements | stop_trials[DISPLAYED_SEED].visualizations, f"{stop_index}."
        )
    _write_arrays(output_path, arrays)
    shutil.rmtree(checkpoint_directory)


def _load_or_run_trial(config: RunConfig, run_trial: TrialFunction, directory: Path) -> Trial:
    path = directory / f"{hashlib.sha256(config.model_dump_json().encode()).hexdigest()}.npz"
    if not path.exists():
        measurements, visualizations = run_trial(config)
        _write_arrays(
            path,
            add_prefix(measurements, "measurements.") | add_prefix(visualizations, "pictures."),
        )
    with np.load(path) as file:
        arrays = dict(file)
    return Trial(select_by_prefix(arrays, "measurements."), select_by_prefix(arrays, "pictures."))


def _write_arrays(path: Path, arrays: ArrayDict) -> None:
    with open_atomic(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
