"""Figure serialization, compared with that of Plotly."""

import base64
import json

import numpy as np
import plotly.graph_objects as go
import pytest

from clustering.plotting.serialization import serialize_figure


def serialize_value(value):
    figure = {"data": [{"type": "scatter", "customdata": value}], "layout": {}}
    return json.loads(serialize_figure(figure))["data"][0]["customdata"]


@pytest.mark.parametrize(
    "array",
    [
        np.arange(3),
        np.array([-200, 5]),
        np.array([0, 70_000]),
        np.array([0, 2**40]),
        np.array([1.5, np.nan], dtype=np.float32),
        np.arange(6.0).reshape(2, 3),
        np.array(["a", "b"]),
        np.zeros(0),
    ],
)
def test_array_encoding_matches_plotly(array):
    expected = json.loads(go.Figure(go.Scatter(customdata=array)).to_json())
    assert serialize_value(array) == expected["data"][0]["customdata"]


def test_noncontiguous_array_is_encoded_in_row_major_order():
    array = np.arange(6.0).reshape(2, 3).T
    content = base64.b64decode(serialize_value(array)["bdata"])
    np.testing.assert_array_equal(np.frombuffer(content, "<f8").reshape(3, 2), array)


def test_numpy_scalars_and_nonfinite_numbers_become_valid_json():
    values = [np.int64(1), np.float32(0.5), np.bool_(1), np.float32("nan"), float("inf")]
    assert serialize_value(values) == [1, 0.5, True, None, None]
