"""Summaries of a measurement over seeds. NaN marks a seed whose training diverged."""

from typing import Literal

import numpy as np

from clustering.metrics.significance import SIGNIFICANCE_LEVEL, compute_paired_t_test
from clustering.playground.demo import Number


def compute_mean_and_std(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reduce the first axis, the seeds. The result is NaN wherever any seed has diverged."""
    return values.mean(axis=0), values.std(axis=0, ddof=1)


def summarize_seeds(label: str, values: np.ndarray, number_format: str = ".2f") -> Number:
    """Return the mean and the standard deviation, or the number of seeds that diverged."""
    diverged_count = np.isnan(values).sum()
    if diverged_count:
        return Number(label, "diverged", f"{diverged_count} of {len(values)} seeds")
    mean, std = compute_mean_and_std(values)
    return Number(label, format(mean, number_format), f"± {std:{number_format}}")


def compare_seeds(
    values: np.ndarray, baseline: np.ndarray, comparison_count: int = 1
) -> Literal["higher", "lower"] | None:
    """Return the direction of the difference, or None unless a paired t-test is significant.

    Args:
        values: One measurement for each seed.
        baseline: The same seeds' measurements at another stop.
        comparison_count: The number of stops that are compared with `baseline`, for the
            Bonferroni correction.
    """
    test = compute_paired_t_test(values - baseline)
    if not test.p_value < SIGNIFICANCE_LEVEL / comparison_count:  # Also true of NaN.
        return None
    return "higher" if test.statistic > 0 else "lower"


def describe_test_error(errors: np.ndarray, baseline: np.ndarray, comparison_count: int) -> str:
    """Return a clause that says whether the test error differs from that of `baseline`."""
    direction = compare_seeds(errors, baseline, comparison_count)
    if direction is None:
        return "the test error does not change beyond the noise between seeds"
    points = 100 * abs(np.mean(errors - baseline))
    return f"the test error is {points:.1f} points {direction}"
