"""The decision graph of `density-peaks` on one dataset."""

import numpy as np

from clustering.playground.precompute.trials import Trial, create_estimator
from clustering.runs.config import RunConfig, load_run_dataset


def run_half_window_trial(config: RunConfig) -> Trial:
    """Store the decision graph, from which the page selects the centers for any m and ε."""
    dataset = load_run_dataset(config)
    estimator = create_estimator(config).fit(dataset)
    graph = estimator.graph_
    assert dataset.labels is not None
    measurements = {
        "density": graph.density,
        "delta": graph.delta,
        "parent": graph.parent.astype(np.int16),
        "labels": dataset.labels.astype(np.int8),
    }
    points = dataset.values if estimator.map_ is None else estimator.map_
    return Trial(measurements, {"points": points.astype(np.float32)})
