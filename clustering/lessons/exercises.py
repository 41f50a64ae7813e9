"""An exercise: a question, the runs that answer it, and the measures that compare those runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

from clustering.core.toml_errors import InvalidKeyError
from clustering.datasets.catalog import is_catalog_name
from clustering.lessons.claims import Measures, evaluate_claim
from clustering.lessons.questions import QUESTION_KEYS, BaseQuestion
from clustering.metrics.silhouette import compute_silhouette
from clustering.runs.config import RunConfig, RunTemplate
from clustering.runs.result import RunResult
from clustering.runs.run import Run
from clustering.runs.serialization import make_model_config

MAX_RUN_COUNT = 6
EMBEDDING_SILHOUETTE_SAMPLE_SIZE = 1000


class Exercise(BaseQuestion):
    """The student predicts a result, trains the runs, and then reads the answer.

    Attributes:
        base_template: The configuration that every run starts from.
        run_overrides: Each run's changes to the template or to its settings, by run name.
        view: The figure that compares the runs. "maps" shows their t-SNE embeddings.
        measures: The keys of `LESSON_METRICS` to tabulate.
        has_canvas: Whether the student can edit the dataset's 2-D points.
        claims: Comparisons that must hold for the answer to be true; see `lessons.claims`.
        base_directory: The lesson file's directory, against which dataset paths are resolved.
    """

    model_config = make_model_config(
        QUESTION_KEYS
        | {
            "base_template": "start",
            "run_overrides": "runs",
            "view": "show",
            "measures": "measures",
            "has_canvas": "sketch",
            "claims": "claims",
            "base_directory": "base_directory",  # The parser sets this key.
        },
        frozen=True,
        extra="forbid",
    )

    base_template: RunTemplate
    run_overrides: dict[str, dict[str, Any]] = Field(
        default={"The run": {}}, min_length=1, max_length=MAX_RUN_COUNT
    )
    view: Literal["maps", "filters"] = "maps"
    measures: list[str] = Field(default=["k", "acc"])
    has_canvas: bool = False
    answer: str
    claims: list[str] = Field(default=[])
    base_directory: SkipJsonSchema[Path]

    def build_template(self, run_name: str) -> RunTemplate:
        """Apply a run's changes to `base_template`. Raises `InputError` for a wrong type."""
        try:
            return self.base_template.apply_changes(self.run_overrides[run_name])
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidKeyError(problem["loc"], problem["msg"]) from None

    def build_run_configs(self, device: str = "auto") -> dict[str, RunConfig]:
        """Return each run's validated configuration, by run name."""
        return {
            run_name: resolve_dataset_path(
                self.build_template(run_name).to_config(device), self.base_directory
            )
            for run_name in self.run_overrides
        }

    def find_failed_claims(self, measures_by_run: Sequence[Measures]) -> list[str]:
        """Return the claims that are false, given `compute_measures` of each run in order."""
        return [claim for claim in self.claims if not evaluate_claim(claim, measures_by_run)]


def resolve_dataset_path(config: RunConfig, base_directory: Path) -> RunConfig:
    """Return `config` with a dataset path that is relative to `base_directory` made absolute."""
    if is_catalog_name(config.dataset_source):
        return config
    return config.model_copy(update={"dataset_source": str(base_directory / config.dataset_source)})


def compute_measures(run: Run, result: RunResult) -> dict[str, float | None]:
    """Compute the `LESSON_METRICS` that apply to a finished run."""
    labels = result.cluster_labels
    embedding_silhouette = compute_silhouette(
        result.embedding, labels, max_samples=EMBEDDING_SILHOUETTE_SAMPLE_SIZE
    )
    return {
        "k": run.summary.n_clusters,
        **run.summary.metrics,
        "map_silhouette": embedding_silhouette,
        "widths": compute_std_ratio(result.features, labels),
        "map_widths": compute_std_ratio(result.embedding, labels),
    }


def compute_std_ratio(points: np.ndarray, labels: np.ndarray) -> float | None:
    """Divide the largest cluster standard deviation by the smallest, or return None if that is 0.

    A cluster's standard deviation is the root mean square distance to its centroid.

    Args:
        points: Shape (n_samples, n_features).
        labels: Cluster index of each sample, shape (n_samples,).
    """
    stds = [np.sqrt(points[labels == label].var(axis=0).sum()) for label in np.unique(labels)]
    return float(max(stds) / min(stds)) if min(stds) > 0 else None
