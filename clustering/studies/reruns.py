"""Runs that repeat a study's trials, such as those started from a cell of a bundled table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from clustering.datasets.loading import resolve_source
from clustering.exceptions import CorruptRunError, InputError
from clustering.runs.config import RunConfig
from clustering.runs.run import Run
from clustering.studies.planning import DatasetLoader
from clustering.studies.result_tables import ResultTable
from clustering.studies.schema import Study, StudyResults, Trial, TrialResult


def get_run_scores(run: Run) -> dict[str, float | None]:
    """Return the `STUDY_METRICS` of a finished run."""
    summary = run.summary
    return summary.metrics | {"n_clusters": summary.n_clusters, "seconds": summary.seconds}


def build_trial_config(study: Study, trial: Trial, load_dataset: DatasetLoader) -> RunConfig:
    """Return a trial's complete configuration. Raises `InputError` if its dataset is missing."""
    spec = study.tables[trial.table_index]
    source = resolve_source(trial.dataset)
    n_classes = 0
    if spec.n_clusters == "classes":
        n_classes = len(load_dataset(source, spec.load_options).count_classes())
    config = study.build_run_config(trial, n_classes=n_classes)
    return config.model_copy(update={"dataset_source": source})


def find_trial_runs(
    table: ResultTable, runs: Iterable[Run], load_dataset: DatasetLoader
) -> dict[Trial, Run]:
    """Return the run of each trial that has one: the recorded run, or one with its configuration.

    Of several such runs, a finished one is preferred, and then the first in `runs`.
    """
    runs_by_id = {}
    runs_by_dataset_and_seed = defaultdict(list)
    for run in runs:
        with suppress(CorruptRunError):
            if not run.info.parent_id and not run.info.imported_at:
                runs_by_id[run.id] = run
                runs_by_dataset_and_seed[run.config.dataset_source, run.config.seed].append(run)

    trial_runs = {}
    for result in table.trial_results:
        trial = result.trial
        if result.scores and result.run_id in runs_by_id:
            trial_runs[trial] = runs_by_id[result.run_id]
        elif candidates := runs_by_dataset_and_seed[trial.dataset, trial.seed]:
            with suppress(InputError):
                config = build_trial_config(table.results.study, trial, load_dataset)
                matches = [run for run in candidates if _has_config(run, config)]
                if matches:
                    trial_runs[trial] = max(matches, key=lambda run: run.read_status().is_done)
    return trial_runs


def build_rerun_table(table: ResultTable, trial_runs: Mapping[Trial, Run]) -> ResultTable:
    """Return a table of the finished runs in `trial_runs` that `table` did not record."""
    recorded_run_ids = {result.run_id for result in table.trial_results}
    trial_results = [
        TrialResult(trial=trial, run_id=run.id, scores=get_run_scores(run))
        for trial, run in trial_runs.items()
        if run.id not in recorded_run_ids and run.read_status().is_done
    ]
    results = StudyResults(study=table.results.study, trial_results=trial_results)
    return ResultTable(results, table.index)


def _has_config(run: Run, config: RunConfig) -> bool:
    """Compare all but the device and the preset's name, which the settings make redundant."""
    ignored_fields = {"device", "preset"}
    return run.config.model_dump(exclude=ignored_fields) == config.model_dump(
        exclude=ignored_fields
    )
