"""A result table's conclusion and its plot."""

import numpy as np
import pytest
from scipy import stats

from clustering.metrics.significance import (
    compute_5x2cv_interval,
    compute_5x2cv_t_test,
    compute_mean_interval,
)
from clustering.studies.conclusions import describe_conclusion
from clustering.studies.figures import plot_scores
from clustering.studies.result_tables import ResultTable
from tests.helpers.figures import validate_figure
from tests.studies.test_result_tables import make_study_results


@pytest.mark.parametrize("seed", range(10))
def test_intervals_agree_with_scipy_and_with_the_5x2_test(seed):
    values = np.random.default_rng(seed).normal(seed / 2, size=10)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert compute_mean_interval(values)[1:] == pytest.approx(tuple(expected))
    interval = compute_5x2cv_interval(values)
    assert (interval.low * interval.high > 0) == compute_5x2cv_t_test(values).is_significant


@pytest.mark.parametrize(
    ("scores", "expected_text"),
    [
        ([0.52, 0.621, 0.72], "a significant difference in ACC: +0.020 (95% CI +0.019 to +0.022)"),
        ([0.7, 0.5, 0.6], "no significant difference in ACC: +0.000 (95% CI −0.430 to +0.430)"),
        ([0.9, None, None], "ACC ranges from 0.600 to 0.900; there are too few results"),
    ],
)
def test_conclusion_follows_the_scores(scores, expected_text):
    assert expected_text in describe_conclusion(ResultTable(make_study_results(scores), 0), "acc")


def test_plot_has_seeds_intervals_and_the_published_value():
    source = "Yang et al. (CVPR 2019), Table 3"
    results = make_study_results([0.1, 0.2, None], "<b>", published_source=source)
    figure = plot_scores(ResultTable(results, 0), "acc")
    validate_figure(figure)
    seeds, means, published = figure["data"]
    assert (seeds["x"], seeds["customdata"]) == ([0.5, 0.6, 0.7, 0.1, 0.2], [0, 0, 0, 1, 1])
    assert means["error_x"]["array"][0] == pytest.approx(0.2484, abs=1e-4)
    assert published["x"] == [0.668]
    assert "<b>" not in figure["layout"]["yaxis"]["ticktext"][1]
