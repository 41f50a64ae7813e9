"""The 5×2 cross-validation t-test and the paired t-test."""

import numpy as np
import pytest
from scipy import stats

from clustering.metrics.significance import compute_5x2cv_t_test, compute_paired_t_test

parametrize_variants = pytest.mark.parametrize("variant", ["dietterich", "paper"])


def compute_rejection_rate(mean_difference, trial_count, variant):
    noise = np.random.default_rng(0).normal(0, 0.01, size=(trial_count, 5, 2))
    results = [compute_5x2cv_t_test(trial + mean_difference, variant) for trial in noise]
    return np.mean([result.is_significant for result in results])


def test_5x2cv_t_test_equals_formula():
    differences = [[0.04, 0.02], [0.01, 0.03], [0.02, 0.02], [0.05, 0.01], [0.00, 0.02]]
    std = np.sqrt((0.0002 + 0.0002 + 0 + 0.0008 + 0.0002) / 5)
    expected = (0.04 / std, 2 * stats.t.sf(0.04 / std, df=5))
    assert compute_5x2cv_t_test(differences) == pytest.approx(expected)
    assert compute_5x2cv_t_test(differences, "paper").statistic == pytest.approx(0.03 / std)


def test_paired_t_test_equals_scipy():
    expected = tuple(stats.ttest_1samp([1, 2, 4], popmean=0))
    assert compute_paired_t_test([1, 2, 4]) == pytest.approx(expected)


@parametrize_variants
def test_5x2cv_t_test_has_low_false_positive_rate(variant):
    assert 0.002 < compute_rejection_rate(0, trial_count=4000, variant=variant) <= 0.06


@parametrize_variants
def test_5x2cv_t_test_detects_true_difference(variant):
    assert compute_rejection_rate(0.05, trial_count=300, variant=variant) > 0.9


@parametrize_variants
def test_5x2cv_t_test_handles_zero_variance(variant):
    assert compute_5x2cv_t_test(np.zeros((5, 2)), variant) == (0, 1)
    assert compute_5x2cv_t_test(np.full((5, 2), 0.1), variant).is_significant
