"""Conversion between a network and the arrays that a run stores.

State dict keys are part of the stored run format. A network whose attribute names differ from its
stored keys passes `stored_names`, which maps each such attribute to its name in the file.
"""

from collections.abc import Mapping

import torch
from torch import nn

from clustering.core.arrays import ArrayDict


def export_state_dict(
    network: nn.Module, stored_names: Mapping[str, str] | None = None
) -> ArrayDict:
    """Return the network's parameters and buffers as arrays, under their stored keys."""
    return {
        _to_stored_key(key, stored_names or {}): tensor.cpu().numpy()
        for key, tensor in network.state_dict().items()
    }


def load_state_dict[N: nn.Module](
    network: N, weights: ArrayDict, stored_names: Mapping[str, str] | None = None
) -> N:
    """Load the output of `export_state_dict`, and return the network frozen for inference.

    Raises:
        RuntimeError: If a key is missing or unexpected, or a shape differs.
    """
    key_by_stored_key = {
        _to_stored_key(key, stored_names or {}): key for key in network.state_dict()
    }
    network.load_state_dict(
        {key_by_stored_key.get(key, key): torch.tensor(array) for key, array in weights.items()}
    )
    return network.eval().requires_grad_(requires_grad=False)


def _to_stored_key(key: str, stored_names: Mapping[str, str]) -> str:
    return ".".join(stored_names.get(attribute, attribute) for attribute in key.split("."))
