"""Regenerate the results in assets/studies: `python -m clustering.studies.bundling [NAME ...]`.

A trial is trained only if no bundled trial has its configuration and method version. Estimators are
fitted in this process, without a run's t-SNE embedding and files, and give the same scores as runs.
"""

import argparse
import platform
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from clustering.core.arrays import ArrayDict
from clustering.core.atomic_io import open_atomic
from clustering.core.progress import Curve, MetricPoint, Progress
from clustering.datasets.image_set import ImageSet
from clustering.datasets.loading import load_with_options
from clustering.exceptions import TrainingError
from clustering.execution.submission import choose_n_clusters
from clustering.execution.tasks import compute_fit_metrics
from clustering.manifold.embedding import compute_tsne_embedding
from clustering.methods.fit import FitResult
from clustering.methods.pretraining_cache import PretrainingCache
from clustering.methods.registry import get_method
from clustering.metrics.scores import score
from clustering.runs.array_io import read_arrays
from clustering.runs.artifact_store import RunArtifacts
from clustering.runs.config import RunConfig, load_run_dataset
from clustering.runs.serialization import read_json_model
from clustering.studies import trial_arrays
from clustering.studies.planning import plan_study
from clustering.studies.runner import DATASET_CACHE_SIZE, get_split_type
from clustering.studies.schema import Study, StudyResults, Trial, TrialResult, encode_compact_json
from clustering.studies.store import BUNDLED_DIRECTORY, get_study, load_bundled_studies

CPU_INFO_PATH = Path("/proc/cpuinfo")

load_dataset = lru_cache(maxsize=DATASET_CACHE_SIZE)(load_with_options)


@dataclass(frozen=True)
class TrialRecord:
    """All that is bundled of one trial."""

    result: TrialResult
    device_types: list[str]
    arrays: ArrayDict = field(default_factory=dict)

    def is_sufficient_for(self, study: Study, trial: Trial) -> bool:
        """Return whether this has the scores, curves and arrays that the trial's table shows."""
        if self.result.failure:
            return True
        table = study.tables[trial.table_index]
        requires_curves = "curves" in table.views and trial.seed == 0
        return (
            set(table.scores) <= set(self.result.scores)
            and (self.result.curves is not None or not requires_curves)
            and trial_arrays.list_required_arrays(study, trial) <= set(self.arrays)
        )


class StudyBundler:
    """Trains the trials that a directory of results lacks, and rewrites a study's files."""

    def __init__(self, directory: Path, device: str, *, reuse_results: bool = True) -> None:
        self.directory = directory
        self.device = device
        self.records_by_key: dict[str, list[TrialRecord]] = {}
        for path in sorted(directory.glob("*.json")) if reuse_results else []:
            for key, record in _read_records(path):
                self.records_by_key.setdefault(key, []).append(record)

    def update_study(self, study: Study, table_numbers: list[int] | None = None) -> None:
        """Train the missing trials, of all tables or of those numbered from 1 in `table_numbers`.

        The files are rewritten after each trial, so an interrupted call loses one trial at most.
        """
        missing_trials = {
            trial
            for trial in study.list_trials()
            if self._find_record(study, trial) is None
            and (not table_numbers or trial.table_index + 1 in table_numbers)
        }
        plan = plan_study(study, load_dataset, self.device)
        for message in {plan.failed_trials[t] for t in missing_trials & set(plan.failed_trials)}:
            print(f"Skipped: {message}")

        for batch in plan.batches:
            pretraining_cache = PretrainingCache()
            for planned_run in batch:
                if missing_trials.isdisjoint(planned_run.trials):
                    continue
                start_time = time.process_time()
                record = fit_trial(study, planned_run.trials, planned_run.config, pretraining_cache)
                trial = planned_run.trials[0]
                self.records_by_key.setdefault(_make_key(study, trial), []).insert(0, record)
                self._write_study(study)
                outcome = record.result.failure or _select_content(record, study, trial).scores
                seconds = time.process_time() - start_time
                print(study.name, *trial, outcome, f"{seconds:.0f} CPU s", flush=True)
        self._write_study(study)

    def _find_record(self, study: Study, trial: Trial) -> TrialRecord | None:
        records = self.records_by_key.get(_make_key(study, trial), [])
        return next((record for record in records if record.is_sufficient_for(study, trial)), None)

    def _write_study(self, study: Study) -> None:
        results = StudyResults(study=study, created=date.today())
        arrays: ArrayDict = {}
        for trial in sorted(study.list_trials()):
            # A trial whose figure is still to be trained keeps its scores.
            records = self.records_by_key.get(_make_key(study, trial))
            if not records:
                continue
            record = self._find_record(study, trial) or records[0]
            results.trial_results.append(_select_content(record, study, trial))
            results.devices = sorted({*results.devices, *record.device_types})
            method = get_method(study.build_run_config(trial).method)
            results.method_versions[method.name] = method.version
            if trial_arrays.list_required_arrays(study, trial):
                prefix = trial_arrays.make_key_prefix(trial)
                arrays |= {prefix + name: array for name, array in record.arrays.items()}

        if not results.trial_results:
            return
        with open_atomic(self.directory / f"{study.name}.json") as file:
            file.write(encode_compact_json(results, exclude_defaults=True) + b"\n")
        if arrays:
            with open_atomic(self.directory / f"{study.name}.npz") as file:
                np.savez_compressed(file, allow_pickle=False, **arrays)


def fit_trial(
    study: Study, trials: list[Trial], config: RunConfig, pretraining_cache: PretrainingCache
) -> TrialRecord:
    """Fit and score the estimator of `trials`, which all have the configuration `config`."""
    dataset = load_run_dataset(config, load_dataset)
    # The signature of an estimator's constructor is generated from its settings.
    estimator_class: Any = get_method(config.method).estimator_class
    estimator = estimator_class(
        n_clusters=choose_n_clusters(config, dataset)[0],
        random_state=config.seed,
        device=config.device,
        **config.settings,
    )
    points = []

    def score_interim_clusters(progress: Progress) -> None:
        if (interim := progress.interim) and dataset.labels is not None:
            for name, value in score(dataset.labels, interim.clusters).items():
                points.append(MetricPoint(Curve(name, name), interim.axis, interim.x, value))

    try:
        estimator.fit(dataset, callback=score_interim_clusters, pretraining_cache=pretraining_cache)
    except TrainingError as error:
        return TrialRecord(TrialResult(trial=trials[0], failure=str(error)), device_types=[])

    fit_result: FitResult = estimator.result_
    result = TrialResult(
        trial=trials[0],
        scores=compute_fit_metrics(dataset, fit_result) | {"n_clusters": estimator.n_clusters_},
        curves=trial_arrays.collect_score_curves(points),
        hardware=describe_hardware(estimator.device_),
    )
    if result.scores.get("test_error") is not None:
        result.split = get_split_type(dataset, config.settings["test_fraction"])
    array_names = set().union(*(trial_arrays.list_required_arrays(study, t) for t in trials))
    arrays = _extract_arrays(fit_result, dataset, array_names, estimator.device_)
    return TrialRecord(result, [estimator.device_.partition(":")[0]], arrays)


def describe_hardware(device: str) -> str:
    """Return the name of the GPU, or that of the CPU with the number of threads in use."""
    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    if device != "cpu":
        return device.upper()
    cpu_info = CPU_INFO_PATH.read_text() if CPU_INFO_PATH.exists() else ""
    match = re.search(r"model name\s*: (.+)", cpu_info)
    name = match[1] if match else platform.processor()
    return f"{name} CPU, threads: {torch.get_num_threads()}"


def _extract_arrays(
    fit_result: FitResult, dataset: ImageSet, array_names: set[str], device: str
) -> ArrayDict:
    arrays: ArrayDict = {}
    if "embedding" in array_names:
        indices = trial_arrays.select_embedding_indices(len(dataset))
        embedding = compute_tsne_embedding(
            fit_result.features[indices], fit_result.tsne_settings, seed=0, device=device
        )
        classes = None if dataset.labels is None else dataset.labels[indices]
        arrays |= trial_arrays.encode_embedding(embedding, classes)
    grid = RunArtifacts(image_grids=fit_result.artifacts.image_grids).first_layer_filters
    if "filters" in array_names and grid is not None:
        arrays |= trial_arrays.encode_filters(grid)
    return arrays


def _select_content(record: TrialRecord, study: Study, trial: Trial) -> TrialResult:
    """Return the record as a result of `trial`, with only what its table shows."""
    table = study.tables[trial.table_index]
    result = record.result
    scores = {name: result.scores[name] for name in table.scores if name in result.scores}
    curves = result.curves if "curves" in table.views else None
    return result.model_copy(update={"trial": trial, "scores": scores, "curves": curves})


def _make_key(study: Study, trial: Trial) -> str:
    """Serialize all that determines a trial's result. K = 2 stands for the class count."""
    config = study.build_run_config(trial, n_classes=2)
    n_clusters = study.tables[trial.table_index].n_clusters
    if n_clusters is None and not get_method(config.method).finds_n_clusters:
        n_clusters = "classes"
    return f"{n_clusters} {config.model_dump_json(exclude={'preset', 'n_clusters'})}"


def _read_records(path: Path) -> Iterator[tuple[str, TrialRecord]]:
    """Yield the key and the record of each trial in a results file whose method is unchanged."""
    results = read_json_model(path, StudyResults)
    arrays_path = path.with_suffix(".npz")
    arrays = read_arrays(arrays_path, dict) if arrays_path.exists() else {}
    for result in results.trial_results:
        method = get_method(results.study.build_run_config(result.trial).method)
        if results.method_versions.get(method.name) == method.version:
            record_arrays = trial_arrays.select_trial_arrays(arrays, result.trial)
            record = TrialRecord(result, results.devices, record_arrays)
            yield _make_key(results.study, result.trial), record


def main() -> None:
    """Update the studies that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="Default: all bundled studies.")
    parser.add_argument("--table", type=int, action="append", help="Train only this table.")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--directory", type=Path, default=BUNDLED_DIRECTORY)
    parser.add_argument("--retrain", action="store_true", help="Reuse no bundled trial.")
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # As in a study's CPU workers, so that their results are identical.
    bundler = StudyBundler(
        arguments.directory, arguments.device, reuse_results=not arguments.retrain
    )
    for name in arguments.names or load_bundled_studies():
        bundler.update_study(get_study(name), arguments.table)


if __name__ == "__main__":
    main()
