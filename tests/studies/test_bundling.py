"""The command that regenerates the bundled results."""

import numpy as np
import pytest

from clustering.execution.submission import submit_run
from clustering.runs.config import load_run_dataset
from clustering.runs.serialization import read_json_model
from clustering.studies import bundling
from clustering.studies.schema import Study, StudyResults, TableSpec, Variant
from tests.helpers.constants import MINIMAL_SETTINGS
from tests.helpers.runs import execute_run


def make_study(seed_count, views=()):
    table = TableSpec(
        title="T",
        method="osg-dbn",
        datasets=["digits"],
        max_samples=100,
        settings=MINIMAL_SETTINGS["osg-dbn"],
        scores=["acc", "test_error", "hoyer"],
        variants=[Variant(name="row")],
        views=list(views),
    )
    return Study(name="s", description="", seed_count=seed_count, tables=[table])


def bundle_study(study, directory):
    bundling.StudyBundler(directory, "cpu").update_study(study)
    return read_json_model(directory / "s.json", StudyResults)


def test_scores_equal_those_of_a_run_and_arrays_hold_no_image(tmp_path):
    study = make_study(1, views=["maps", "filters"])
    (result,) = bundle_study(study, tmp_path).trial_results
    config = study.build_run_config(result.trial, device="cpu")
    run = submit_run(config, load_run_dataset(config)).run
    execute_run(run)
    expected = {name: run.summary.metrics[name] for name in result.scores}
    assert result.scores == pytest.approx(expected)
    assert "CPU" in result.hardware
    with np.load(tmp_path / "s.npz") as arrays:
        assert {key.rpartition("|")[2] for key in arrays} == {"embedding", "classes", "filters"}


def test_only_missing_trials_are_trained(tmp_path, monkeypatch):
    trained_seeds = []

    def fit_trial(study, trials, config, pretraining_cache):
        trained_seeds.append(config.seed)
        scores = dict.fromkeys(study.tables[0].scores, config.seed / 10)
        return bundling.TrialRecord(bundling.TrialResult(trial=trials[0], scores=scores), ["cpu"])

    monkeypatch.setattr(bundling, "fit_trial", fit_trial)
    bundle_study(make_study(2), tmp_path)
    results = bundle_study(make_study(3), tmp_path)
    assert trained_seeds == [0, 1, 2]
    assert [result.scores["acc"] for result in results.trial_results] == [0, 0.1, 0.2]
