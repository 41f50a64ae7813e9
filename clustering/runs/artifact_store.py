"""The optional files of a run: image grids, plots, playback, rounds and network weights."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from clustering.artifacts.types import (
    Artifact,
    GridType,
    ImageGrid,
    Playback,
    Plot,
    PlotType,
    Round,
)
from clustering.core.arrays import ArrayDict
from clustering.core.atomic_io import write_bytes_atomic
from clustering.runs.array_io import (
    decode_decision_graph,
    encode_decision_graph,
    read_arrays,
    write_arrays,
)
from clustering.runs.migrations import migrate_frame_name, migrate_image_grid, migrate_plot
from clustering.runs.run import Run
from clustering.runs.serialization import (
    IMAGE_GRID_KEYS,
    IMAGE_GRIDS_FILE,
    METADATA_KEY,
    OPTIONAL_FILES,
    PLAYBACK_FILE,
    PLAYBACK_KEYS,
    PLOT_KEYS,
    PLOTS_FILE,
    ROUND_KEYS,
    ROUNDS_FILE,
    WEIGHTS_FILE,
    JSONObject,
    KeyTable,
    decode_fields,
    encode_fields,
    report_corruption,
)


@dataclass(frozen=True, eq=False)
class RunArtifacts:
    """The display data and weights of a run. All are empty for a method without a network."""

    image_grids: list[ImageGrid] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    playback: Playback | None = None
    rounds: list[Round] = field(default_factory=list)
    weights: ArrayDict = field(default_factory=dict)

    @property
    def first_layer_filters(self) -> ImageGrid | None:
        """The first layer's filters after training, if the run has any."""
        for grid in self.image_grids:
            if grid.grid_type == GridType.FILTERS and not grid.is_untrained:
                return grid
        return None


def save_artifacts(run: Run, artifacts: RunArtifacts) -> None:
    """Write one file for each non-empty attribute of `artifacts`."""
    if artifacts.image_grids:
        arrays = _encode_artifacts(artifacts.image_grids, IMAGE_GRID_KEYS)
        write_arrays(run.directory / IMAGE_GRIDS_FILE, arrays)
    if artifacts.plots:
        write_arrays(run.directory / PLOTS_FILE, _encode_artifacts(artifacts.plots, PLOT_KEYS))
    if artifacts.playback:
        arrays = encode_fields(artifacts.playback, PLAYBACK_KEYS)
        write_arrays(run.directory / PLAYBACK_FILE, arrays)
    if artifacts.rounds:
        write_arrays(run.directory / ROUNDS_FILE, _encode_rounds(artifacts.rounds))
    if artifacts.weights:
        contiguous_weights = {
            name: np.array(array, order="C") for name, array in artifacts.weights.items()
        }
        write_bytes_atomic(run.directory / WEIGHTS_FILE, safetensors.numpy.save(contiguous_weights))


def load_artifacts(run: Run) -> RunArtifacts:
    """Read the files that the run's summary lists. An unreadable one raises `CorruptRunError`."""

    def read_if_listed[T](file_name: str, decode: Callable[[ArrayDict], T]) -> T | None:
        if file_name not in run.summary.optional_files:
            return None
        return read_arrays(run.directory / file_name, decode)

    return RunArtifacts(
        image_grids=read_if_listed(IMAGE_GRIDS_FILE, _decode_image_grids) or [],
        plots=read_if_listed(PLOTS_FILE, _decode_plots) or [],
        playback=read_if_listed(PLAYBACK_FILE, _decode_playback),
        rounds=read_if_listed(ROUNDS_FILE, _decode_rounds) or [],
        weights=load_weights(run),
    )


def load_weights(run: Run) -> ArrayDict:
    """Read the network's state dict as arrays. It is empty for a method without a network."""
    if WEIGHTS_FILE not in run.summary.optional_files:
        return {}
    path = run.directory / WEIGHTS_FILE
    with report_corruption(path, safetensors.SafetensorError):
        return safetensors.numpy.load(path.read_bytes())


def list_optional_files(run_directory: Path) -> list[str]:
    """Return the names of the optional files that exist, for `RunSummary.optional_files`."""
    return [name for name in OPTIONAL_FILES if (run_directory / name).exists()]


def _encode_artifacts(artifacts: Sequence[Artifact], keys: KeyTable) -> dict[str, Any]:
    """Store each artifact's `values` under its index, and its other fields in one JSON list."""
    metadata = [encode_fields(artifact, keys) | {keys["values"]: None} for artifact in artifacts]
    arrays = {str(index): artifact.values for index, artifact in enumerate(artifacts)}
    return {METADATA_KEY: json.dumps(metadata), **arrays}


def _decode_artifact_fields(
    arrays: ArrayDict, keys: KeyTable, migrate: Callable[[JSONObject], JSONObject]
) -> list[dict[str, Any]]:
    """Invert `_encode_artifacts`, and return the constructor arguments of each artifact."""
    return [
        decode_fields(migrate(metadata), keys) | {"values": arrays[str(index)]}
        for index, metadata in enumerate(json.loads(str(arrays[METADATA_KEY])))
    ]


def _decode_image_grids(arrays: ArrayDict) -> list[ImageGrid]:
    return [
        ImageGrid(grid_type=GridType(fields.pop("grid_type")), **fields)
        for fields in _decode_artifact_fields(arrays, IMAGE_GRID_KEYS, migrate_image_grid)
    ]


def _decode_plots(arrays: ArrayDict) -> list[Plot]:
    return [
        Plot(plot_type=PlotType(fields.pop("plot_type")), **fields)
        for fields in _decode_artifact_fields(arrays, PLOT_KEYS, migrate_plot)
    ]


def _decode_playback(arrays: ArrayDict) -> Playback:
    fields = decode_fields(arrays, PLAYBACK_KEYS)
    fields["names"] = np.array([migrate_frame_name(str(name)) for name in fields["names"]])
    return Playback(**fields)


def _encode_rounds(rounds: Sequence[Round]) -> ArrayDict:
    """Stack each array of a round and of its decision graph along a new first axis."""
    arrays_by_round = [
        encode_fields(training_round, ROUND_KEYS) | encode_decision_graph(training_round.graph)
        for training_round in rounds
    ]
    return {
        key: np.stack([arrays[key] for arrays in arrays_by_round]) for key in arrays_by_round[0]
    }


def _decode_rounds(stacked_arrays: ArrayDict) -> list[Round]:
    rounds = []
    for round_index in range(len(stacked_arrays[ROUND_KEYS["clusters"]])):
        arrays = {key: array[round_index] for key, array in stacked_arrays.items()}
        graph = decode_decision_graph(arrays)
        rounds.append(Round(**decode_fields(arrays, ROUND_KEYS), graph=graph))
    return rounds
