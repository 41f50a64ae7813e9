"""dual-ae, ae-cnn and osg-dbn read and write the stored keys of run format 1."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from clustering.methods.predictor import ModelState
from clustering.methods.registry import get_method
from tests.helpers.constants import FIXTURE_DIRECTORY


@pytest.mark.parametrize(
    "run_name",
    [
        "format-1-dual-ae-spectral-net",
        "format-1-dual-ae-wide-kernels",
        "format-1-ae-cnn",
        "format-1-ae-cnn-unlabeled",
        "format-1-osg-dbn",
        "format-1-osg-dbn-unlabeled",
    ],
)
def test_loading_and_saving_reproduces_stored_arrays(run_name):
    run_directory = FIXTURE_DIRECTORY / "runs" / run_name
    config = json.loads((run_directory / "run.json").read_text(encoding="utf-8"))["spec"]
    method = get_method(config["method"])
    settings = method.settings_class.from_preset(overrides=config["settings"])
    with np.load(run_directory / "fitted.npz") as archive:
        arrays = {key: archive[key] for key in archive if key != "read"}  # `Predictor` reads that.
    expected = ModelState(arrays, weights=load_file(run_directory / "weights.safetensors"))

    actual = method.estimator_class.model_class.from_state(expected, settings, "cpu").get_state()
    np.testing.assert_equal(actual.arrays, expected.arrays)
    np.testing.assert_equal(actual.weights, expected.weights)
