"""The file format of a run: file names, stored keys, and the functions that read and write them.

Each `*_KEYS` table maps a Python attribute to its stored key. An attribute can be renamed freely,
but a stored key must never change. docs/runs.md describes the files.

Listing runs must not import NumPy, so the array functions are in `array_io`.
"""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from pydantic import BaseModel, ConfigDict

from clustering.core.atomic_io import retry_on_permission_error, write_bytes_atomic
from clustering.core.progress import Curve, MetricPoint
from clustering.exceptions import CorruptRunError

type KeyTable = Mapping[str, str]
type JSONObject = dict[str, Any]

ARCHIVE_SUFFIX = ".clusterlab"

# Files of every job.
STATUS_FILE = "status.json"
CURVES_FILE = "curves.jsonl"
LOG_FILE = "worker.log"
LOCK_FILE = "worker.lock"
INPUT_FILE = "input.npz"
STOP_FILE = "stop"

# Files of a run.
INFO_FILE = "run.json"
SUMMARY_FILE = "summary.json"
NAME_FILE = "name.txt"
NOTES_FILE = "notes.txt"
DATASET_FILE = "items.npz"
RESULT_FILE = "result.npz"
DECISION_GRAPH_FILE = "graph.npz"
REQUIRED_ARRAY_FILES = (DATASET_FILE, RESULT_FILE, DECISION_GRAPH_FILE)

# Files that only some runs have. The summary lists them, so that a missing one is detected.
IMAGE_GRIDS_FILE = "tiles.npz"
PLOTS_FILE = "plots.npz"
PLAYBACK_FILE = "playback.npz"
ROUNDS_FILE = "rounds.npz"
WEIGHTS_FILE = "weights.safetensors"
FITTED_FILE = "fitted.npz"
OPTIONAL_FILES = (
    IMAGE_GRIDS_FILE,
    PLOTS_FILE,
    PLAYBACK_FILE,
    ROUNDS_FILE,
    WEIGHTS_FILE,
    FITTED_FILE,
)

# Files of an additional t-SNE embedding, each in a subdirectory of EMBEDDINGS_DIRECTORY.
EMBEDDINGS_DIRECTORY = "views"
TSNE_SETTINGS_FILE = "view.json"
EMBEDDING_FILE = "map.npz"
EMBEDDING_KEY = "map"

# In IMAGE_GRIDS_FILE and PLOTS_FILE, the key of the JSON list that describes the arrays.
METADATA_KEY = "about"

INFO_KEYS = {
    "format_version": "format",
    "created_at": "created",
    "config": "spec",
    "reuse_key": "key",
    "n_samples": "n_items",
    "n_clusters": "n_clusters",
    "k_source": "k_source",
    "versions": "versions",
    "study_name": "study",
    "parent_id": "parent",
    "edits": "edits",
    "history": "history",
    "n_labeled": "n_labeled",
    "confirmed_ids": "confirmed_clusters",
    "imported_at": "imported",
    "requested_at": "requested",
    "is_saved_estimator": "saved",
}
TEMPLATE_KEYS = {
    "method": "method",
    "dataset_source": "data",
    "preset": "preset",
    "settings": "settings",
    "n_clusters": "clusters",
    "seed": "seed",
    "max_samples": "limit",
}
CONFIG_KEYS = TEMPLATE_KEYS | {
    "device": "device",
    "load_options": "reading",
}
STATUS_KEYS = {
    "state": "state",
    "stage": "stage",
    "fraction": "fraction",
    "seconds_left": "seconds_left",
    "reason": "reason",
    "failure_type": "failure_type",
    "is_input_error": "is_mistake",
    "submitter": "submitter",
}
SUBMITTER_KEYS = {
    "host_name": "host",
    "process_id": "pid",
}
SUMMARY_KEYS = {
    "n_clusters": "n_clusters",
    "metrics": "metrics",
    "seconds": "seconds",
    "device": "device",
    "device_advice": "advice",
    "tsne_settings": "tsne",
    "notes": "notes",
    "warnings": "warnings",
    "steps": "steps",
    "citations": "citations",
    "cluster_names": "cluster_names",
    "stability": "stability",
    "alternative_n_clusters": "other_k",
    "optional_files": "files",
    "is_provisional": "provisional",
}
RESULT_KEYS = {
    "cluster_labels": "clusters",
    "features": "features",
    "embedding": "map",
    "pca_embedding": "pca",
    "neighbor_indices": "near",
    "is_test": "is_test",
    "predicted_classes": "predicted",
    "is_labeled": "is_labeled",
    "confidence": "confidence",
}
HIERARCHY_KEYS = {  # Also in RESULT_FILE.
    "leaves": "hierarchy_leaves",
    "parents": "hierarchy_parents",
    "cluster_ids": "hierarchy_clusters",
}
DECISION_GRAPH_KEYS = {
    "density": "density",
    "delta": "separation",
    "parent": "parent",
    "cutoff": "cutoff",
    "candidate_cutoffs": "cutoffs",
    "entropies": "entropies",
    "peak_groups": "hills",
    "has_significant_groups": "significant_groups",
}
ROUND_KEYS = {
    "clusters": "clusters",
    "map": "map",
}
PLAYBACK_KEYS = {
    "indices": "rows",
    "frames": "frames",
    "names": "names",
}
IMAGE_GRID_KEYS = {
    "grid_type": "kind",
    "title": "title",
    "caption": "caption",
    "values": "values",
    "names": "names",
    "row_names": "rows",
    "highlighted_indices": "marked",
    "display_size": "side",
    "is_inline": "is_beside",
    "is_untrained": "is_untrained",
}
PLOT_KEYS = {
    "plot_type": "kind",
    "title": "title",
    "caption": "caption",
    "values": "values",
    "x": "x",
    "y": "y",
    "axis_titles": "axes",
    "markers": "marks",
    "names": "names",
    "is_classifier_plot": "is_of_classifier",
}

# Pages poll these files, so a read does not wait long for a concurrent rename on Windows.
READ_RETRY_TIMEOUT_SECONDS = 1

# What reading a missing, truncated or malformed file can raise.
_READ_ERRORS = (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile, zlib.error)


def make_model_config(keys: KeyTable, **options: Any) -> ConfigDict:
    """Configure a pydantic model to read and write the stored keys in `keys`.

    The model is still constructed by attribute name. `options` are further `ConfigDict` entries.
    """
    config = ConfigDict(
        alias_generator=lambda attribute: keys.get(attribute, attribute),
        validate_by_name=True,
        serialize_by_alias=True,
    )
    config.update(options)  # type: ignore[typeddict-item]
    return config


def encode_fields(instance: object, keys: KeyTable) -> dict[str, Any]:
    """Return the attributes of `instance` by stored key, without those that are None."""
    values = {key: getattr(instance, attribute) for attribute, key in keys.items()}
    return {key: value for key, value in values.items() if value is not None}


def decode_fields(stored_values: Mapping[str, Any], keys: KeyTable) -> dict[str, Any]:
    """Return the stored values that `keys` lists, by attribute name."""
    return {name: stored_values[key] for name, key in keys.items() if key in stored_values}


def encode_metric_point(point: MetricPoint) -> JSONObject:
    """Return one line of CURVES_FILE as a JSON object."""
    return {
        "curve_id": point.curve.id,
        "curve": point.curve.label,
        "axis": point.axis,
        "x": point.x,
        "y": point.y,
        "phase": point.phase,
    }


def decode_metric_point(record: JSONObject) -> MetricPoint:
    """Invert `encode_metric_point`."""
    return MetricPoint(
        curve=Curve(id=record["curve_id"], label=record["curve"]),
        axis=record["axis"],
        x=record["x"],
        y=record["y"],
        phase=record["phase"],
    )


@contextmanager
def report_corruption(path: Path, *other_errors: type[Exception]) -> Iterator[None]:
    """Convert an error in reading or decoding the file `path` to `CorruptRunError`."""
    caught_errors = _READ_ERRORS + other_errors
    try:
        yield
    except caught_errors:
        raise CorruptRunError.from_path(path) from None


def encode_json_model(model: BaseModel) -> bytes:
    """Return a pydantic model as JSON, with its stored keys.

    A path that is not valid UTF-8 contains lone surrogates. `json` escapes and restores them,
    whereas pydantic's own encoder and parser reject them.
    """
    return json.dumps(model.model_dump(mode="json", by_alias=True), indent=1).encode()


def write_json_model(path: Path, model: BaseModel) -> None:
    """Write a pydantic model atomically, with its stored keys."""
    write_bytes_atomic(path, encode_json_model(model))


def read_json_model[M: BaseModel](
    path: Path,
    model_class: type[M],
    migrate: Callable[[JSONObject], JSONObject] | None = None,
) -> M:
    """Read a JSON file as a pydantic model, after applying `migrate` to its content.

    Raises:
        CorruptRunError: The file is missing or does not match `model_class`.
    """
    with report_corruption(path):
        content = retry_on_permission_error(path.read_bytes, timeout=READ_RETRY_TIMEOUT_SECONDS)
        record = {**json.loads(content)}
        return model_class.model_validate(record if migrate is None else migrate(record))
