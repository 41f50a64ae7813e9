"""What the demos display, and that their statements follow from the stored results."""

import json
import math

import numpy as np
import pytest

from clustering.lessons.demos import load_demo_bundle
from clustering.playground.demos.catalog import DEMOS
from clustering.playground.demos.overlap import compute_neighbor_correlation
from clustering.playground.statistics import compare_seeds, describe_test_error, summarize_seeds
from clustering.runs.config import RunConfig


def get_readouts(name):
    return json.loads(load_demo_bundle(name, is_preview=False))["readout"]["contents"]


def get_first_number(readout):
    return float(readout["numbers"][0]["value"].rstrip("%"))


@pytest.mark.parametrize("name", DEMOS)
def test_every_stop_has_a_sentence_and_valid_train_settings(name):
    readouts = get_readouts(name)
    controls = DEMOS[name].build().readout.controls
    assert len(readouts) == math.prod(len(control.options) for control in controls)
    for readout in readouts.values():
        assert readout["sentence"].endswith((".", ".**"))
        assert "nan" not in json.dumps([readout["sentence"], readout["numbers"]])
        settings = dict(readout["trainQuery"])
        RunConfig.create(settings.pop("method"), "digits", overrides=settings)


@pytest.mark.parametrize(
    ("name", "low_stop", "high_stop", "min_difference"),
    [
        ("weight-norm", "off,paired,0.01", "on,paired,0.01", 0.1),
        ("overlap", "0,2", "1,2", 0.3),
        ("zeta", "100", "0", 5),
        ("half-window", "1,0.02,digits", "20,0.02,digits", 2),
    ],
)
def test_main_control_changes_the_first_number(name, low_stop, high_stop, min_difference):
    low, high = (get_first_number(get_readouts(name)[stop]) for stop in (low_stop, high_stop))
    assert high - low >= min_difference


def test_weight_norm_gain_is_attributed_to_the_initialization():
    readouts = get_readouts("weight-norm")
    assert "gain comes from the initialization" in readouts["on,paired,0.01"]["sentence"]
    assert "does not change ACC" in readouts["on,he,0.01"]["sentence"]
    assert "diverges" in readouts["on,paired,0.1"]["sentence"]


def test_neighbor_correlation_includes_the_pair_of_last_and_first_group():
    correlations = np.full((1, 5, 5), -0.1)
    correlations[0, 0, 4] = correlations[0, 4, 0] = 0.9
    assert compute_neighbor_correlation(correlations) == pytest.approx([0.2])


def test_only_a_significant_difference_is_reported():
    baseline = np.array([0.10, 0.12, 0.08, 0.11, 0.09])
    noise = np.array([0.01, -0.01, 0.005, -0.005, 0.002])
    assert compare_seeds(baseline + noise, baseline) is None
    assert "does not change" in describe_test_error(baseline + noise, baseline, 1)
    assert "5.0 points lower" in describe_test_error(baseline + noise - 0.05, baseline, 1)
    assert compare_seeds(baseline + noise + 0.012, baseline) == "higher"
    assert compare_seeds(baseline + noise + 0.012, baseline, comparison_count=8) is None


def test_diverged_seed_is_counted_instead_of_omitted_from_the_mean():
    number = summarize_seeds("ACC", np.array([0.9, np.nan, 0.8]))
    assert (number.value, number.detail) == ("diverged", "1 of 3 seeds")
