"""The runs behind each demo, and their stored results."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from clustering.core.arrays import ArrayDict, select_by_prefix
from clustering.methods.registry import get_method
from clustering.paths import ASSETS_DIRECTORY
from clustering.runs.config import RunConfig, RunTemplate

RESULTS_DIRECTORY = ASSETS_DIRECTORY / "playground"
DEFINITION_KEY = "definition"
SEED_COUNT = 5
DISPLAYED_SEED = 0  # Every picture is from the first seed.

type Stop = tuple[Any, ...]
type Results = dict[Stop, ArrayDict]


@dataclass(frozen=True)
class Experiment:
    """A grid of runs. Each stop of the grid is trained with the same `SEED_COUNT` seeds.

    Attributes:
        name: The demo's name in URLs.
        template: What all runs have in common.
        axes: The values of each key that varies. See `RunTemplate.apply_changes`.
    """

    name: str
    template: RunTemplate
    axes: Mapping[str, tuple[Any, ...]]

    @property
    def results_path(self) -> Path:
        """The bundled file, whose keys are `STOP_INDEX.NAME` and `DEFINITION_KEY`."""
        return RESULTS_DIRECTORY / f"{self.name}.npz"

    def list_stops(self) -> list[Stop]:
        """Return every combination of the axes' values."""
        return list(product(*self.axes.values()))

    def build_config(self, stop: Stop, seed: int = DISPLAYED_SEED) -> RunConfig:
        """Return the configuration of one run."""
        changes = dict(zip(self.axes, stop, strict=True))
        return self.template.apply_changes(changes | {"seed": seed}).to_config(device="cpu")

    def build_settings(self, stop: Stop) -> dict[str, Any]:
        """Return the method and the non-default settings of a stop, without its dataset."""
        config = self.build_config(stop)
        return {"method": config.method, **config.get_overrides(config.preset)}

    def format_definition(self) -> str:
        """Return the text that is stored with the results, so that stale ones can be detected."""
        version = get_method(self.template.method).version
        return json.dumps([self.template.model_dump(), self.axes, SEED_COUNT, version])

    def load_results(self) -> Results:
        """Return each stop's arrays. The first axis of a measurement is the seed."""
        with np.load(self.results_path) as file:
            arrays = dict(file)
        stops = self.list_stops()
        return {stop: select_by_prefix(arrays, f"{index}.") for index, stop in enumerate(stops)}


WEIGHT_NORM = Experiment(
    "weight-norm",
    RunTemplate(
        method="alexnet-dpc",
        dataset_source="mnist-test",
        max_samples=600,
        n_clusters=10,
        settings={"optimizer": "sgd", "rounds": 1, "steps": 120, "side": 16},
    ),
    axes={
        "weight_norm": (False, True),
        "initialization": ("small", "data", "he"),
        "learning_rate": (0.001, 0.003, 0.01, 0.03, 0.1),
    },
)
EMBEDDING_STEPS = (0, 10, 20, 40, 60, 80, 100, 120)
ACC_STEPS = (0, 40, 80, 120)
LOSS_STEPS = tuple(range(10, 121, 10))

OVERLAP = Experiment(
    "overlap",
    RunTemplate(
        method="osg-dbn",
        dataset_source="mnist-test",
        max_samples=2500,
        n_clusters=10,
        settings={
            "shared_penalty": "mean",
            "first_layer": 80,
            "second_layer": 0,
            "groups": 10,
            "epochs": 16,
            "fine_epochs": 4,
            "warp": 0.0,
        },
    ),
    axes={"overlap": (0.0, 0.25, 0.5, 0.75, 1.0), "group_weight": (0.0, 0.5, 1.0, 1.5, 2.0)},
)

ZETA = Experiment(
    "zeta",
    RunTemplate(
        method="ae-cnn",
        dataset_source="mnist-test",
        max_samples=1000,
        n_clusters=10,
        settings={"kernels": 24, "filled_to": 0, "test_fraction": 0.4},
    ),
    axes={"zeta": (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 100.0)},
)
# The grid of k(u, s), which covers the feature maps of these runs.
SURFACE_MEANS = np.linspace(0, 0.1, 21)
SURFACE_VARIANCES = np.linspace(0, 0.04, 21)

# m and ε are not axes, because they apply to a finished decision graph.
HALF_WINDOW = Experiment(
    "half-window",
    RunTemplate(
        method="density-peaks",
        dataset_source="mnist-test",
        max_samples=1500,
        settings={"rule": "window"},
    ),
    axes={"data": ("mnist-test", "digits", "fashion-test", "blobs", "spirals")},
)
