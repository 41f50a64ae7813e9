"""Assignment of new samples to a finished run's clusters. The run is not modified."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from clustering.datasets.image_set import ImageSet
from clustering.exceptions import CorruptRunError, InputError
from clustering.methods.input_format import InputFormat, to_unlabeled_dataset
from clustering.runs.array_io import read_arrays, write_arrays
from clustering.runs.job import Job, JobStatus, JobType
from clustering.runs.run import Run
from clustering.runs.serialization import (
    FITTED_FILE,
    read_json_model,
    write_json_model,
)


class PredictionRequest(BaseModel):
    """The parameters of a prediction job."""

    run_directory: Path
    device: str


@dataclass(frozen=True, eq=False)
class Prediction:
    """The results for new samples.

    Attributes:
        cluster_labels: Cluster index in the run, shape (n_samples,).
        embedding: Coordinates in the run's embedding, shape (n_samples, 2).
        predicted_classes: For a classifier trained on labels, indices into the run's class names,
            shape (n_samples,).
        notes: How the samples were read and converted to the run's format.
        warnings: The entries of `notes` that report a probable problem.
    """

    cluster_labels: np.ndarray
    embedding: np.ndarray
    predicted_classes: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class PredictionJob(Job):
    """A job in a temporary directory. Its files are not part of the stored run format."""

    job_type = JobType.PREDICTION

    def write_request(self, request: PredictionRequest) -> None:
        """Store the parameters for the worker."""
        write_json_model(self.directory / "request.json", request)

    def read_request(self) -> PredictionRequest:
        """Return the stored parameters."""
        return read_json_model(self.directory / "request.json", PredictionRequest)

    def write_prediction(self, prediction: Prediction) -> None:
        """Store the results for the requesting process."""
        arrays = {name: array for name, array in vars(prediction).items() if array is not None}
        write_arrays(self.directory / "prediction.npz", arrays)

    def read_prediction(self) -> Prediction:
        """Return the stored results."""
        arrays = read_arrays(self.directory / "prediction.npz", dict)
        sentences = {name: arrays[name].tolist() for name in ("notes", "warnings")}
        return Prediction(**(arrays | sentences))


def predict_new_samples(
    run: Run, dataset: ImageSet, execute_job: Callable[[Job], object], device: str = "auto"
) -> Prediction:
    """Apply a finished run's model to `dataset`.

    Args:
        run: The run whose model and clusters are used.
        dataset: The new samples.
        execute_job: Has a worker execute a queued job, and returns when the job has ended.
        device: The device that the worker uses.

    Raises:
        InputError: The run has no stored model, or the job failed.
    """
    if FITTED_FILE not in run.summary.optional_files:
        raise InputError(
            "This run does not contain its fitted model; "
            "train it again (--fresh) to predict new samples."
        )
    # The worker checks this too, but takes seconds to start. It also reports a corrupt file.
    with suppress(CorruptRunError):
        input_format = read_arrays(run.directory / FITTED_FILE, InputFormat.from_state)
        input_format.validate_embeddings(to_unlabeled_dataset(dataset))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        job = PredictionJob(Path(directory))
        job.write_request(PredictionRequest(run_directory=run.directory, device=device))
        with job.input_file.open("wb") as file:
            dataset.save(file, compress=False)
        job.write_status(JobStatus())
        execute_job(job)
        status = job.get_status()
        if not status.is_done:
            raise InputError(status.reason or "The prediction was stopped.")
        return job.read_prediction()
