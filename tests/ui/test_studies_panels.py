"""The forms of the Ablations page."""

import pytest

from clustering.methods.registry import get_method
from clustering.ui.studies.forms import suggest_sweep_values


@pytest.mark.parametrize(
    ("method_name", "setting_name", "current_value", "expected"),
    [
        ("kmeans", "restarts", 10, [10, 5, 20]),
        ("kmeans", "restarts", 100, [100, 50]),  # 200 is clipped to the maximum.
        ("osg-dbn", "group_weight", 0.0, [0.0, 0.5]),  # a quarter of the maximum
        ("ae-cnn", "use_filter", True, [True, False]),
        ("density-peaks", "rule", "merge", ["merge", "window"]),
    ],
)
def test_suggested_sweep_values_start_with_current_value(
    method_name, setting_name, current_value, expected
):
    setting = get_method(method_name).settings_class.describe_fields()[setting_name]
    assert suggest_sweep_values(setting, current_value) == expected
