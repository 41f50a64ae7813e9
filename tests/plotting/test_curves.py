"""The axes of training curves."""

import pytest

from clustering.core.progress import Curve, MetricPoint
from clustering.plotting.curves import plot_curve, plot_overlaid_curves

POINTS = [MetricPoint(Curve("acc", "ACC"), axis="round", x=0, y=1.0)]


@pytest.mark.parametrize("figure", [plot_curve(POINTS), plot_overlaid_curves({"run": POINTS})])
def test_single_point_has_no_negative_round_and_no_score_above_one(figure):
    assert figure["layout"]["xaxis"]["tickvals"] == [0]
    lower, upper = figure["layout"]["yaxis"]["range"]
    assert lower < 1 < upper < 1.001
