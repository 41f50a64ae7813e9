"""Stored state dict keys."""

import pytest
import torch
from torch import nn

from clustering.nn.serialization import export_state_dict, load_state_dict


def make_network():
    return nn.ModuleDict({"encoder": nn.Linear(2, 3)})


def test_renamed_attribute_is_stored_and_loaded_under_its_stored_name():
    network = make_network()
    weights = export_state_dict(network, {"encoder": "to_code"})
    assert set(weights) == {"to_code.weight", "to_code.bias"}
    loaded = load_state_dict(make_network(), weights, {"encoder": "to_code"})
    torch.testing.assert_close(loaded.encoder.weight, network.encoder.weight)


def test_unknown_stored_key_is_rejected():
    weights = export_state_dict(make_network(), {"encoder": "to_code"})
    with pytest.raises(RuntimeError, match="to_code"):
        load_state_dict(make_network(), weights)
