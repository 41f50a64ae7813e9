"""Serializing a figure to the JSON that plotly.js reads.

Numeric arrays become plotly.js typed arrays, `{"dtype": "f4", "bdata": BASE64}`, which are smaller
and faster to parse than lists. `plotly.io.to_json` does that only for validated graph objects.
"""

import base64
import json
import math
from typing import Any

import numpy as np

from clustering.plotting.style import Figure

# The typed arrays of plotly.js, which include no 64-bit integers.
_TYPED_ARRAY_DTYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")


def serialize_figure(figure: Figure) -> str:
    """Return the figure as JSON. Outside arrays, NaN and infinity become null."""
    return json.dumps(_convert_value(figure), separators=(",", ":"), allow_nan=False)


def _convert_value(value: Any) -> Any:
    """Recursively convert a value to the types that JSON has."""
    if isinstance(value, dict):
        return {key: _convert_value(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_value(element) for element in value]
    if isinstance(value, np.ndarray):
        return _convert_array(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _convert_array(array: np.ndarray) -> Any:
    if array.size == 0:
        return []
    if array.dtype.kind in "iu" and array.dtype.itemsize == 8:
        array = _narrow_integers(array)
    dtype = f"{array.dtype.kind}{array.dtype.itemsize}"
    if dtype not in _TYPED_ARRAY_DTYPES:
        return _convert_value(array.tolist())

    content = array.astype(f"<{dtype}", copy=False).tobytes()
    typed_array = {"dtype": dtype, "bdata": base64.b64encode(content).decode("ascii")}
    if array.ndim > 1:
        typed_array["shape"] = ", ".join(str(length) for length in array.shape)
    return typed_array


def _narrow_integers(array: np.ndarray) -> np.ndarray:
    """Cast to the smallest signed type of up to 32 bits that holds the values, if there is one."""
    minimum = int(array.min())
    maximum = int(array.max())
    for dtype in (np.int8, np.int16, np.int32):
        limits = np.iinfo(dtype)
        if limits.min <= minimum and maximum <= limits.max:
            return array.astype(dtype)
    return array
