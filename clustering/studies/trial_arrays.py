"""The embedding and the filters of a trial, from which a table's figures are drawn.

Bundled arrays are in assets/studies/NAME.npz. They contain no image of a dataset.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from clustering.artifacts.types import ImageGrid
from clustering.core.arrays import ArrayDict
from clustering.core.progress import MetricPoint
from clustering.runs.array_io import read_arrays
from clustering.runs.artifact_store import load_artifacts
from clustering.runs.result import load_result
from clustering.runs.run import Run
from clustering.runs.store import get_runs_directory
from clustering.studies.result_tables import ResultTable
from clustering.studies.schema import ScoreCurves, Study, Trial
from clustering.studies.store import BUNDLED_DIRECTORY

MAX_EMBEDDING_POINTS = 2000
MAX_FILTER_PIXELS = 64_000  # For each trial.
FILTER_LEVEL_COUNT = 127  # Each filter is stored in int8, scaled to its largest weight.
CURVE_SCORES = ("acc", "nmi")

# The array that each value of a table's `show` key needs.
VIEW_ARRAY_NAMES = {"maps": "embedding", "filters": "filters"}


def list_required_arrays(study: Study, trial: Trial) -> set[str]:
    """Return the arrays that a trial must store. Figures show the first seed only."""
    if trial.seed or trial.fold:
        return set()
    views = study.tables[trial.table_index].views
    return {name for view, name in VIEW_ARRAY_NAMES.items() if view in views}


def select_embedding_indices(n_samples: int) -> np.ndarray:
    """Return the same random sample of at most `MAX_EMBEDDING_POINTS` indices for every run."""
    return np.sort(np.random.default_rng(0).permutation(n_samples)[:MAX_EMBEDDING_POINTS])


def encode_embedding(embedding: np.ndarray, classes: np.ndarray | None) -> ArrayDict:
    """Return the stored form of coordinates, shape (n, 2), and of their classes, shape (n,)."""
    if classes is None:
        classes = np.zeros(len(embedding))
    return {"embedding": embedding.astype(np.float16), "classes": classes.astype(np.int16)}


def encode_filters(grid: ImageGrid) -> ArrayDict:
    """Return the first rows of a grid of filters, shape (n_rows, n_columns, height, width).

    A grid of groups keeps one group in each row. Color filters are averaged over their channels.
    """
    filters = np.nan_to_num(grid.values)
    if filters.ndim == 4:
        filters = filters.mean(axis=-1)
    largest_weights = np.abs(filters).max(axis=(1, 2), keepdims=True)
    scaled = FILTER_LEVEL_COUNT * filters / np.where(largest_weights > 0, largest_weights, 1)

    row_count = len(grid.row_names) or int(np.sqrt(len(filters)))
    column_count = -(-len(filters) // row_count)
    padded = np.zeros((row_count * column_count, *filters.shape[1:]), dtype=np.int8)
    padded[: len(filters)] = scaled.round()
    rows = padded.reshape(row_count, column_count, *filters.shape[1:])
    return {"filters": rows[: max(1, MAX_FILTER_PIXELS // rows[0].size)]}


def collect_score_curves(points: Iterable[MetricPoint]) -> ScoreCurves:
    """Group the ACC and NMI points of a run's history by score."""
    curves: ScoreCurves = {}
    for point in points:
        if point.curve.id in CURVE_SCORES:
            curves.setdefault(point.curve.id, []).append((point.x, round(point.y, 4)))
    return curves


def extract_run_arrays(run: Run) -> ArrayDict:
    """Return a finished run's arrays in the form of the bundled ones."""
    result = load_result(run)
    indices = select_embedding_indices(len(result.embedding))
    labels = result.dataset.labels
    arrays = encode_embedding(
        result.embedding[indices], None if labels is None else labels[indices]
    )
    if grid := load_artifacts(run).first_layer_filters:
        arrays |= encode_filters(grid)
    return arrays


def make_key_prefix(trial: Trial) -> str:
    """Return the prefix of a trial's keys in the study's .npz file."""
    return "|".join(map(str, trial)) + "|"


def select_trial_arrays(study_arrays: ArrayDict, trial: Trial) -> ArrayDict:
    """Return one trial's arrays from those of its study."""
    prefix = make_key_prefix(trial)
    return {
        key.removeprefix(prefix): array
        for key, array in study_arrays.items()
        if key.startswith(prefix)
    }


@cache
def load_bundled_arrays(study_name: str) -> ArrayDict:
    """Return all bundled arrays of a study, which may have none."""
    path = BUNDLED_DIRECTORY / f"{study_name}.npz"
    return read_arrays(path, dict) if path.exists() else {}


def load_cell_arrays(table: ResultTable, variant: str, dataset: str) -> ArrayDict:
    """Return the arrays of a cell's first seed: those of its stored run, or the bundled ones."""
    trial = Trial(table.index, variant, dataset, seed=0, fold=0)
    result = next((result for result in table.trial_results if result.trial == trial), None)
    if result is None or not result.scores:
        return {}
    if result.run_id is None:
        return select_trial_arrays(load_bundled_arrays(table.results.study.name), trial)
    run = Run(get_runs_directory() / result.run_id)
    return extract_run_arrays(run) if run.directory.exists() else {}
