"""Dividing a progress range into stages."""

import pytest

from clustering.core.progress import ProgressReporter


def test_stages_divide_their_parent_range_in_proportion_to_cost():
    fractions = []
    progress = ProgressReporter(lambda update: fractions.append(update.fraction))
    for stage in progress.subrange(0.5, 1).split(first=3, skipped=0, last=1).values():
        stage.update("", 0)
        stage.update("", 1)
    assert fractions == pytest.approx([0.5, 0.875, 0.875, 0.875, 0.875, 1])
