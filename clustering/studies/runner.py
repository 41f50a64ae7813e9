"""Run a study: each worker takes the next batch, and results are saved as runs end.

`python -m clustering.studies.runner DIRECTORY DEVICE` runs the queued study in DIRECTORY.
"""

import hashlib
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import Timeout

from clustering.datasets.image_set import ImageSet
from clustering.datasets.loading import load_with_options
from clustering.datasets.splits import compute_split_groups, read_predefined_split
from clustering.exceptions import InputError
from clustering.execution.processes import start_module
from clustering.execution.submission import submit_run
from clustering.methods.registry import get_method
from clustering.runs.config import load_run_dataset
from clustering.runs.job import FailureType, JobState, JobStatus
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.studies.backends import WorkerSlot, open_local_slots
from clustering.studies.dask_backend import open_dask_slots
from clustering.studies.planning import PlannedRun, plan_study
from clustering.studies.reruns import get_run_scores
from clustering.studies.schema import SplitType, Study, StudyResults, TrialResult
from clustering.studies.store import StudyJob
from clustering.studies.trial_arrays import collect_score_curves

type StatusCallback = Callable[[JobStatus], None]

RUNNER_MODULE = "clustering.studies.runner"
LOCK_TIMEOUT_SECONDS = 2
STATUS_INTERVAL_SECONDS = 0.25
STOP_CHECK_INTERVAL_SECONDS = 0.5
DATASET_CACHE_SIZE = 8
FEATURES_DIGEST_LENGTH = 16
MIN_WORK_FOR_TIME_ESTIMATE = 1.0  # In estimated seconds of training.

_START_LOCK = threading.Lock()


def start_study_process(study: Study, device: str = "auto") -> StudyJob:
    """Queue the study and run it in a detached process, which outlives the app.

    A repeated call has no effect on an active study: only one process can claim it.
    """
    job = StudyJob.from_study(study)
    with _START_LOCK:
        state = job.get_status().state
        if state == JobState.RUNNING:
            return job
        if state != JobState.QUEUED:
            job.enqueue_study(study)
    with job.log_file.open("ab") as log:
        process = start_module(
            RUNNER_MODULE, str(job.directory), device, is_detached=True, stdout=log, stderr=log
        )

    def reap_process() -> None:
        exit_code = process.wait()
        if exit_code != 0:
            reason = f"The study's process exited with code {exit_code}; see {job.log_file}."
            job.finalize_if_orphaned(FailureType.CRASHED, reason)

    threading.Thread(target=reap_process, daemon=True).start()
    return job


def run_study(
    job: StudyJob,
    *,
    device: str = "auto",
    worker_count: int | None = None,
    scheduler_address: str | None = None,
    on_status: StatusCallback | None = None,
) -> JobStatus:
    """Run a queued study in this process, unless another process has claimed it.

    Finished runs are reused, so a study resumes after a stop or a crash.

    Args:
        job: A job on which `enqueue_study` was called.
        device: The device that the runs request.
        worker_count: The number of concurrent runs. None is the backend's default.
        scheduler_address: A Dask scheduler to train on. None trains on this machine.
        on_status: Called with the study's status several times a second.

    Returns:
        The study's status. Failed runs do not make it fail; they are recorded in its results.
    """
    with suppress(Timeout), job.lock.acquire(timeout=LOCK_TIMEOUT_SECONDS):
        if job.read_status().state == JobState.QUEUED:
            job.write_status(JobStatus(state=JobState.RUNNING))
            if scheduler_address:
                backend = open_dask_slots(scheduler_address, device, worker_count)
            else:
                backend = open_local_slots(device, worker_count)

            status_update: dict[str, object]
            try:
                with backend as slots:
                    runner = _StudyRunner(job, is_remote=bool(scheduler_address))
                    runner.run_batches(slots, on_status)
            except InputError as error:
                status_update = {
                    "state": JobState.FAILED,
                    "reason": str(error),
                    "failure_type": FailureType.INVALID_INPUT,
                }
            else:
                final_state = JobState.STOPPED if job.is_stop_requested else JobState.DONE
                status_update = {"state": final_state}
            job.write_status(job.read_status().model_copy(update=status_update))
    return job.get_status()


class _StudyRunner:
    """Feeds batches to the workers, one thread each, while the calling thread collects results.

    Work is measured in the plan's estimated seconds. `lock` guards the batches, the active runs,
    the results and the work counters.
    """

    def __init__(self, job: StudyJob, *, is_remote: bool) -> None:
        self.job = job
        self.is_remote = is_remote
        self.study = job.read_results().study
        self.trial_count = len(self.study.list_trials())
        self.load_dataset = lru_cache(maxsize=DATASET_CACHE_SIZE)(load_with_options)
        plan = plan_study(self.study, self.load_dataset)

        self.lock = threading.Lock()
        self.pending_batches = deque(plan.batches)
        self.active_runs: list[tuple[PlannedRun, Run]] = []
        failed_results = [
            TrialResult(trial=trial, failure=reason) for trial, reason in plan.failed_trials.items()
        ]
        self.results = StudyResults(
            study=self.study, trial_results=failed_results, created=date.today()
        )

        planned_work = sum(run.estimated_seconds for batch in plan.batches for run in batch)
        self.total_work = planned_work or 1.0  # An empty plan must not divide by zero.
        self.remaining_work = self.total_work
        self.trained_work = 0.0  # Excludes reused runs, which take no time.

    def run_batches(self, slots: list[WorkerSlot], on_status: StatusCallback | None) -> None:
        """Block until all batches have ended or the study is stopped. Ctrl-C stops it."""
        start_time = time.monotonic()
        self.job.write_results(self.results)
        with ThreadPoolExecutor(max_workers=len(slots)) as executor:
            futures = [executor.submit(self._feed_worker, slot) for slot in slots]
            is_training = True
            while is_training:
                try:
                    is_training = bool(wait(futures, timeout=STATUS_INTERVAL_SECONDS).not_done)
                    self._collect_results()
                    status = self._build_status(elapsed_seconds=time.monotonic() - start_time)
                    self.job.write_status(status)
                    if on_status:
                        on_status(status)
                except KeyboardInterrupt:
                    self.job.request_stop()
            for future in futures:
                future.result()  # Propagates a thread's exception.

    def _build_status(self, elapsed_seconds: float) -> JobStatus:
        seconds_left = None
        if self.trained_work > MIN_WORK_FOR_TIME_ESTIMATE:
            seconds_left = elapsed_seconds / self.trained_work * self.remaining_work
        return JobStatus(
            state=JobState.RUNNING,
            stage=f"{len(self.results.trial_results):,} of {self.trial_count:,} runs",
            fraction=max(0, 1 - self.remaining_work / self.total_work),
            seconds_left=seconds_left,
        )

    def _feed_worker(self, slot: WorkerSlot) -> None:
        while not self.job.is_stop_requested:
            # A batch's data is written only when its turn comes, so a study cannot fill the disk.
            with self.lock:
                if not self.pending_batches:
                    return
                runs = self._submit_batch(self.pending_batches.popleft(), slot.device)
            slot.worker.run_jobs([run for run in runs if run.get_status().is_active])
            for run in runs:
                self._wait_for_run(run)

    def _wait_for_run(self, run: Run) -> None:
        """Wait for a run that the worker of another process may have claimed."""
        while run.wait_until_finished(timeout=STOP_CHECK_INTERVAL_SECONDS).is_active:
            if self.job.is_stop_requested:
                return

    def _submit_batch(self, batch: list[PlannedRun], device: str) -> list[Run]:
        runs = []
        for planned_run in batch:
            config = planned_run.config.model_copy(update={"device": device})
            try:
                dataset = load_run_dataset(config, self.load_dataset)
                run, is_reused = submit_run(
                    config, dataset, study_name=self.study.name, is_remote=self.is_remote
                )
            except InputError as error:
                self._record_result(planned_run, failure=str(error))
                continue
            if not is_reused:
                run.rename(self._format_run_name(planned_run))
            elif run.get_status().is_done:
                # Cancels the amount that `_collect_results` adds for this run.
                self.trained_work -= planned_run.estimated_seconds
            self.active_runs.append((planned_run, run))
            runs.append(run)
        return runs

    def _format_run_name(self, planned_run: PlannedRun) -> str:
        trial = planned_run.trials[0]
        dataset_name = Path(trial.dataset).name
        return f"{trial.variant} on {dataset_name}, seed {trial.seed} ({self.study.name})"

    def _collect_results(self) -> None:
        with self.lock:
            for planned_run, run in list(self.active_runs):
                # A reused run that the user started outside any study is not stopped.
                if self.job.is_stop_requested and run.info.study_name:
                    run.request_stop()
                status = run.get_status()
                if status.is_active:
                    continue
                self.active_runs.remove((planned_run, run))
                self.trained_work += planned_run.estimated_seconds
                if status.is_done:
                    self._record_finished_run(planned_run, run)
                elif not self.job.is_stop_requested:
                    failure = status.reason or "The run was stopped."
                    self._record_result(planned_run, run_id=run.id, failure=failure)

    def _record_finished_run(self, planned_run: PlannedRun, run: Run) -> None:
        summary = run.summary
        method = get_method(planned_run.config.method)
        device_type = summary.device.partition(":")[0]
        self.results.devices = sorted({*self.results.devices, device_type})
        self.results.method_versions[method.name] = method.version
        scores = get_run_scores(run)
        result = load_result(run)
        split = None
        if scores.get("test_error") is not None:
            split = get_split_type(result.dataset, run.config.settings["test_fraction"])
        digest = hashlib.sha256(result.features.tobytes()).hexdigest()[:FEATURES_DIGEST_LENGTH]
        curves = None
        if any("curves" in self.study.tables[t.table_index].views for t in planned_run.trials):
            curves = collect_score_curves(run.load_metric_history())
        self._record_result(
            planned_run,
            run_id=run.id,
            scores=scores,
            split=split,
            features_digest=digest,
            curves=curves,
        )

    def _record_result(self, planned_run: PlannedRun, **result_fields: Any) -> None:
        self.remaining_work -= planned_run.estimated_seconds
        self.results.trial_results += [
            TrialResult(trial=trial, **result_fields) for trial in planned_run.trials
        ]
        self.results.trial_results.sort(key=lambda result: result.trial)
        self.job.write_results(self.results)


def get_split_type(dataset: ImageSet, test_fraction: float) -> SplitType:
    """Return how a method with a classifier selects the test set of `dataset`."""
    if not test_fraction:
        predefined_split = read_predefined_split(dataset, compute_split_groups(dataset))
        if predefined_split.is_test.any():
            return "predefined"
    return "by_sample" if dataset.object_id is None else "by_object"


if __name__ == "__main__":
    run_study(StudyJob(Path(sys.argv[1])), device=sys.argv[2])
