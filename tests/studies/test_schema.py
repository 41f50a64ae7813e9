"""Expanding a study into run configurations."""

import pytest

from clustering import InputError
from clustering.runs.config import RunConfig
from clustering.studies.schema import build_sweep_study
from clustering.studies.store import get_study

BASE_CONFIG = RunConfig.create(
    "kmeans", "blobs", overrides={"components": 7}, n_clusters=4, max_samples=50
)


@pytest.fixture
def sweep_configs():
    raw_values = {"restarts": ["2", "3"], "features": ["pixels"]}
    study = build_sweep_study(BASE_CONFIG, raw_values, seed_count=2)
    return [study.build_run_config(trial) for trial in study.list_trials()]


def test_sweep_has_one_run_for_each_value_and_seed(sweep_configs):
    actual = [(config.settings["restarts"], config.seed) for config in sweep_configs]
    assert actual == [(2, 0), (3, 0), (2, 1), (3, 1)]


def test_sweep_preserves_the_other_values_of_the_base_run(sweep_configs):
    for config in sweep_configs:
        assert config.settings["components"] == 7
        assert config.n_clusters == 4
        assert config.max_samples == 50


def test_sweep_rejects_an_invalid_value():
    with pytest.raises(InputError, match=r"restarts must be .* got 'many'"):
        build_sweep_study(BASE_CONFIG, {"restarts": ["many"]}, seed_count=2)


def test_study_with_too_many_runs_is_rejected():
    with pytest.raises(InputError, match="at most 2,000 runs"):
        get_study("density-peaks").with_overrides(seed_count=100)


@pytest.mark.parametrize(
    ("overrides", "has_protocol"),
    [
        ({"seed_count": 1, "preset": "quick"}, True),
        ({"datasets": ["rings"]}, False),
        ({"preset": "paper"}, False),
    ],
)
def test_protocol_is_stated_only_for_its_datasets_and_preset(overrides, has_protocol):
    study = get_study("dual-ae-ablation").with_overrides(**overrides)
    assert bool(study.tables[0].protocol) == has_protocol
