"""Training submitted configurations again, to check that they give the submitted clusters.

A configuration is untrusted. It is rebuilt from its validated values, and is trained on the
lecturer's samples, in a worker that cannot download, in a temporary run store.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from clustering.datasets.image_set import ImageSet
from clustering.exceptions import InputError
from clustering.execution.processes import WorkerProcess, query_devices
from clustering.execution.submission import compute_reuse_key, submit_run
from clustering.grading.run_report import Origin, RunReport
from clustering.metrics.scores import score
from clustering.runs.archive import MODEL_METRICS
from clustering.runs.config import RunConfig
from clustering.runs.result import load_result
from clustering.runs.store import delete_run

OFFLINE_ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "CLUSTERLAB_OFFLINE": "1"}
# Rounding on another computer acts like another seed, which rarely changes ACC by more.
MAX_ACCURACY_EXCESS = 0.1


class RerunOptions(NamedTuple):
    """The lecturer's device, and the seconds after which one training is stopped."""

    device: str
    timeout: float


class _Rerun(NamedTuple):
    cluster_labels: np.ndarray
    metrics: dict[str, float | None]


def rerun_configs(
    reports: Sequence[RunReport],
    options: RerunOptions,
    trusted_config: RunConfig | None,
    on_progress: Callable[[str, float], None],
) -> None:
    """Train each distinct configuration once, and add the outcome to its reports.

    Args:
        reports: The runs to check.
        options: How to train.
        trusted_config: The start of the lecturer's assignment, whose files a run may use.
        on_progress: Called with a stage and the completed fraction.
    """
    if options.device not in ("auto", "cpu"):
        query_devices().resolve(options.device)
    outcomes: dict[str, _Rerun | InputError] = {}
    with (
        TemporaryDirectory(prefix="clusterlab-") as directory,
        WorkerProcess(thread_count=None, environment=OFFLINE_ENVIRONMENT) as worker,
    ):
        for index, report in enumerate(reports):
            on_progress(f"Rerunning {index + 1} of {len(reports)}", index / len(reports))
            outcome: _Rerun | InputError
            try:
                dataset = _select_samples(report)
                config = _rebuild_config(report.config, options.device, trusted_config)
                key = compute_reuse_key(config, dataset)
                if key not in outcomes:
                    outcomes[key] = _train_config(config, dataset, Path(directory), worker, options)
                outcome = outcomes[key]
            except InputError as error:
                outcome = error
            _record_outcome(report, outcome)


def _select_samples(report: RunReport) -> ImageSet:
    if report.samples is None:
        raise InputError("You do not have its dataset.")
    dataset = report.samples.dataset.take(report.samples.indices)
    # The number of classes is the default K.
    return dataset if report.has_labels else replace(dataset, labels=None, class_names=[])


def _rebuild_config(config: RunConfig, device: str, trusted_config: RunConfig | None) -> RunConfig:
    """Return a validated configuration with no path, model name or device of the student's."""
    options = config.load_options
    if options.embeddings or options.page or options.channels:
        raise InputError("It has the load option embeddings, page or channels.")

    settings = dict(config.settings)
    trusted_settings = trusted_config.settings if trusted_config else {}
    # An exported run has only the last part of a path.
    trusted_names = trusted_config.strip_paths().settings if trusted_config else {}
    for name, value in config.find_weights_settings().items():
        if value != trusted_names.get(name):
            raise InputError(f"Its setting {name} names a file or model that you did not.")
        settings[name] = trusted_settings[name]
    return RunConfig.create(
        config.method,
        "submitted samples",  # The worker receives the samples themselves.
        preset=config.preset,
        overrides=settings,
        n_clusters=config.n_clusters,
        seed=config.seed,
        device=device,
    )


def _train_config(
    config: RunConfig,
    dataset: ImageSet,
    runs_directory: Path,
    worker: WorkerProcess,
    options: RerunOptions,
) -> _Rerun | InputError:
    """Return the result of a new run, or why it has none."""
    run = submit_run(config, dataset, force_retrain=True, runs_directory=runs_directory).run
    worker.run_jobs([run], timeout=options.timeout)
    status = run.get_status()
    outcome: _Rerun | InputError
    if not status.is_done:
        outcome = InputError(status.reason or f"It exceeded the timeout of {options.timeout:g} s.")
    elif run.summary.is_provisional:
        outcome = InputError("It needs pretrained weights that are not on this computer.")
    else:
        outcome = _Rerun(load_result(run).cluster_labels, run.summary.metrics)
    delete_run(run)
    return outcome


def _record_outcome(report: RunReport, outcome: _Rerun | InputError) -> None:
    if isinstance(outcome, InputError):
        report.warnings.append(f"It was not rerun. {outcome}")
        return
    # ACC matches the two sets of cluster numbers one to one.
    report.rerun_agreement = score(report.cluster_labels, outcome.cluster_labels)["acc"]
    report.measures |= {name: outcome.metrics.get(name) for name in MODEL_METRICS}

    accuracy = report.measures.get("acc")
    if report.samples is None or report.samples.labels is None or accuracy is None:
        return
    report.rerun_accuracy = score(report.samples.labels, outcome.cluster_labels)["acc"]
    if report.origin == Origin.TRAINED and accuracy > report.rerun_accuracy + MAX_ACCURACY_EXCESS:
        report.warnings.append(
            f"Its ACC is {accuracy:.3f}, but its configuration gives {report.rerun_accuracy:.3f}."
        )
