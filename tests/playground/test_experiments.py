"""The Playground's stored results, and the code that computes them."""

from dataclasses import replace

import numpy as np
import pytest

from clustering import score
from clustering.playground.experiments import (
    DEFINITION_KEY,
    HALF_WINDOW,
    OVERLAP,
    RESULTS_DIRECTORY,
    SEED_COUNT,
    WEIGHT_NORM,
    ZETA,
)
from clustering.playground.precompute.overlap import compute_group_correlations, run_overlap_trial
from clustering.playground.precompute.trials import Trial, build_results, create_estimator
from clustering.playground.precompute.weight_norm import run_weight_norm_trial
from clustering.runs.config import load_run_dataset


@pytest.mark.parametrize(
    ("experiment", "measurement"),
    [(WEIGHT_NORM, "loss"), (OVERLAP, "hoyer"), (ZETA, "kept_fraction"), (HALF_WINDOW, "density")],
    ids=lambda value: getattr(value, "name", None),
)
def test_stored_results_are_current_and_have_five_distinct_seeds(experiment, measurement):
    with np.load(experiment.results_path) as file:
        assert str(file[DEFINITION_KEY]) == experiment.format_definition(), "run: make examples"
    arrays = experiment.load_results()[experiment.list_stops()[0]]
    assert len(np.unique(arrays[measurement], axis=0)) == SEED_COUNT >= 5


def test_stored_results_are_at_most_15_megabytes():
    assert sum(path.stat().st_size for path in RESULTS_DIRECTORY.iterdir()) <= 15e6


def test_interrupted_build_resumes_without_repeating_a_trial(tmp_path):
    experiment = replace(ZETA, axes={"zeta": (1.0, 2.0)})
    calls = []

    def run_trial(config):
        calls.append((config.settings["zeta"], config.seed))
        if len(calls) == 4:
            raise KeyboardInterrupt
        value = 10 * config.settings["zeta"] + config.seed
        return Trial({"value": value}, {"picture": value})

    arguments = (experiment, run_trial, tmp_path / "results.npz", tmp_path / "checkpoints")
    with pytest.raises(KeyboardInterrupt):
        build_results(*arguments)
    build_results(*arguments)

    assert len(calls) == 2 * SEED_COUNT + 1
    with np.load(tmp_path / "results.npz") as file:
        assert file["1.value"].tolist() == [20, 21, 22, 23, 24]
        assert file["1.picture"] == 20
    assert not (tmp_path / "checkpoints").exists()


def test_independent_units_give_uncorrelated_groups():
    hidden = np.random.default_rng(0).random((4000, 12), dtype=np.float32)
    correlations = compute_group_correlations(hidden, n_groups=4)
    np.testing.assert_allclose(correlations, np.eye(4), atol=0.06)


def shrink_experiment(experiment, **changes):
    return replace(experiment, template=experiment.template.apply_changes(changes))


@pytest.mark.slow
def test_weight_norm_trial_equals_estimator():
    experiment = shrink_experiment(WEIGHT_NORM, limit=120, steps=40, width=0.1)
    config = experiment.build_config((True, "data", 0.003), seed=1)
    dataset = load_run_dataset(config)
    expected = score(dataset.labels, create_estimator(config).fit(dataset).labels_)["acc"]
    assert run_weight_norm_trial(config).measurements["acc"][1] == expected


@pytest.mark.slow
def test_overlap_trial_equals_estimator():
    experiment = shrink_experiment(OVERLAP, limit=150, epochs=1, fine_epochs=1)
    config = experiment.build_config((0.5, 1.0))
    estimator = create_estimator(config).fit(load_run_dataset(config))
    measurements = run_overlap_trial(config).measurements
    assert measurements["hoyer"] == pytest.approx(estimator.result_.diagnostics.metrics["hoyer"])
    assert measurements["test_error"] == estimator.test_error_
