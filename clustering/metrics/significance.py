"""Paired t-tests and confidence intervals for the scores of models."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

SIGNIFICANCE_LEVEL = 0.05
ZERO_TOLERANCE = 1e-12  # A smaller difference or standard error is rounding error.

REPETITION_COUNT = 5
FOLD_COUNT = 2


class TTestResult(NamedTuple):
    """A t statistic and its two-sided p-value."""

    statistic: float
    p_value: float

    @property
    def is_significant(self) -> bool:
        """Whether the p-value is below `SIGNIFICANCE_LEVEL`."""
        return self.p_value < SIGNIFICANCE_LEVEL


class Interval(NamedTuple):
    """An estimate, and the bounds of its 95% confidence interval."""

    estimate: float
    low: float
    high: float


def compute_mean_interval(values: ArrayLike) -> Interval:
    """Return the mean of two or more independent `values`, with Student's t interval."""
    samples = np.asarray(values, dtype=float)
    return _build_interval(samples.mean(), _compute_standard_error(samples), len(samples) - 1)


def compute_5x2cv_interval(
    differences: ArrayLike, variant: Literal["dietterich", "paper"] = "dietterich"
) -> Interval:
    """Return the interval that excludes 0 exactly if `compute_5x2cv_t_test` is significant."""
    return _build_interval(*_compute_5x2cv_terms(differences, variant), REPETITION_COUNT)


def compute_5x2cv_t_test(
    differences: ArrayLike, variant: Literal["dietterich", "paper"] = "dietterich"
) -> TTestResult:
    """Run the 5×2 cross-validated paired t-test.

    The statistic is t = d / √(Σ_i s_i² / 5), with 5 degrees of freedom, where
    s_i² = Σ_j (d_ij − mean_j d_ij)².

    Args:
        differences: Differences in error d_ij for 5 repetitions of 2 folds, shape (5, 2).
        variant: Selects the numerator d. "dietterich" (1998) uses the first fold's difference.
            "paper" (Liu, Wang and Xu) uses the mean of the first repetition's two differences.
    """
    numerator, standard_error = _compute_5x2cv_terms(differences, variant)
    return _compute_t_test(numerator, standard_error, degrees_of_freedom=REPETITION_COUNT)


def compute_paired_t_test(differences: ArrayLike) -> TTestResult:
    """Test whether two or more paired `differences`, such as one per seed, have mean zero."""
    d = np.asarray(differences, dtype=float)
    return _compute_t_test(d.mean(), _compute_standard_error(d), degrees_of_freedom=len(d) - 1)


def _compute_standard_error(samples: np.ndarray) -> float:
    return float(samples.std(ddof=1) / np.sqrt(len(samples)))


def _compute_5x2cv_terms(differences: ArrayLike, variant: str) -> tuple[float, float]:
    """Return the numerator and the denominator of the 5×2 t statistic."""
    d = np.asarray(differences, dtype=float).reshape(REPETITION_COUNT, FOLD_COUNT)
    variances = np.square(d - d.mean(axis=1, keepdims=True)).sum(axis=1)
    numerator = d[0, 0] if variant == "dietterich" else d[0].mean()
    return float(numerator), float(np.sqrt(variances.mean()))


def _build_interval(estimate: float, standard_error: float, degrees_of_freedom: int) -> Interval:
    critical_t = stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2)  # The inverse CDF.
    margin = critical_t * standard_error
    return Interval(float(estimate), float(estimate - margin), float(estimate + margin))


def _compute_t_test(
    difference: float, standard_error: float, degrees_of_freedom: int
) -> TTestResult:
    if abs(difference) < ZERO_TOLERANCE:
        return TTestResult(statistic=0.0, p_value=1.0)
    if standard_error > ZERO_TOLERANCE:
        statistic = float(difference / standard_error)
    else:
        statistic = float(np.copysign(np.inf, difference))
    tail_probability = stdtr(degrees_of_freedom, -abs(statistic))  # The CDF of Student's t.
    return TTestResult(statistic, p_value=float(2 * tail_probability))
