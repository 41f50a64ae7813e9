"""Features from a pretrained network: its output, and averages of three of its feature maps."""

import hashlib
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.datasets import cache
from clustering.features.backbone import Backbone, load_network
from clustering.nn.batching import map_batches
from clustering.nn.devices import has_bfloat16
from clustering.nn.tensors import to_channels_first

PATCH_SIZE = 14  # DINOv2's.
# Standard deviation of the Gaussian weights of a center average, as a fraction of the image size.
CENTER_STD = 0.15
# The layers at 1/2 and 3/4 of the depth, and the last but one: blocks 6, 9 and 11 of DINOv2-small.
LAYER_NAMES = ("middle", "late", "penultimate")


def extract_pooled_features(
    images: np.ndarray,
    backbone: Backbone,
    image_size: int,
    device: str,
    progress: ProgressReporter = NULL_PROGRESS,
) -> np.ndarray:
    """Return one record of feature vectors for each image. The records are cached on disk.

    The field "output" is the network's own output, which for DINOv2 is the class token. For each
    of `LAYER_NAMES`, "mean_LAYER" and "center_LAYER" are averages over its positions. They
    equal the output if timm does not expose the network's layers.

    Args:
        images: uint8 images, shape (batch, height, width) or (batch, height, width, 3).
        backbone: The network.
        image_size: Size of the network's square input. It is rounded to a multiple of PATCH_SIZE.
        device: The torch device that runs the network.
        progress: Receives the progress of a download of the weights.
    """
    image_size = PATCH_SIZE * max(1, round(image_size / PATCH_SIZE))
    torch_device = torch.device(device)
    dtype = torch.bfloat16 if has_bfloat16(torch_device) else torch.float32

    if not backbone.is_default:
        backbone.fetch_weights(progress)  # Its fingerprint is the hash of the file.

    # A cache key covers the pixels and everything else that affects the features.
    key_fields = (backbone.name, backbone.fingerprint, image_size, dtype, torch_device.type)
    key_prefix = f"{key_fields} {images.shape[1:]}".encode()
    keys = [hashlib.sha256(key_prefix + image.tobytes()).hexdigest()[:32] for image in images]
    records_by_key = cache.get_many(keys)

    missing_indices = [index for index, key in enumerate(keys) if key not in records_by_key]
    if missing_indices:
        backbone.fetch_weights(progress)
        network = load_network(backbone, backbone.fingerprint, image_size, device, dtype)
        # Preprocess on the CPU, because MPS may lack antialiased bicubic interpolation.
        inputs = _preprocess_images(torch.tensor(images[missing_indices]), network, image_size)
        batches = map_batches(
            lambda batch: _compute_records(network, inputs[batch].to(device, dtype)),
            n_samples=len(inputs),
            batch_size=len(inputs),
        )
        missing_keys = [keys[index] for index in missing_indices]
        new_records_by_key = dict(zip(missing_keys, np.concatenate(batches), strict=True))
        cache.put_many(new_records_by_key)
        records_by_key |= new_records_by_key
    return np.stack([records_by_key[key] for key in keys])


def average_center(feature_maps: Tensor) -> Tensor:
    """Average (batch, channels, height, width) over its positions, with Gaussian weights."""
    height, width = feature_maps.shape[2:]
    y, x = ((torch.arange(length) + 0.5) / length - 0.5 for length in (height, width))
    squared_radius = y[:, None] ** 2 + x[None, :] ** 2
    weights = torch.exp(-squared_radius / (2 * CENTER_STD**2)).to(feature_maps.device)
    return (feature_maps * weights).sum(dim=(2, 3)) / weights.sum()


@torch.no_grad()
def _compute_records(network: Any, inputs: Tensor) -> np.ndarray:
    """Run the network once, and return a structured array of shape (batch,)."""
    if hasattr(network, "forward_intermediates"):
        depth = len(network.feature_info)
        layer_indices = [max(0, end - 1) for end in (depth // 2, 3 * depth // 4, depth - 1)]
        distinct_indices = sorted(set(layer_indices))
        last_layer, layers = network.forward_intermediates(
            inputs, indices=distinct_indices, norm=True
        )
        vectors = {"output": network.forward_head(last_layer, pre_logits=True)}
        for name, layer_index in zip(LAYER_NAMES, layer_indices, strict=True):
            feature_maps = layers[distinct_indices.index(layer_index)].float()
            vectors[f"mean_{name}"] = feature_maps.mean(dim=(2, 3))
            vectors[f"center_{name}"] = average_center(feature_maps)
    else:
        layer_fields = [f"{pool}_{name}" for pool in ("mean", "center") for name in LAYER_NAMES]
        vectors = dict.fromkeys(["output", *layer_fields], network(inputs))

    fields = [(name, np.float32, vector.shape[1:]) for name, vector in vectors.items()]
    records = np.empty(len(inputs), dtype=fields)
    for name, vector in vectors.items():
        records[name] = vector.float().cpu().numpy()
    return records


def _preprocess_images(images: Tensor, network: Any, image_size: int) -> Tensor:
    """Resize uint8 images and standardize them as `network` expects, to (batch, 3, size, size)."""
    resized = F.interpolate(
        to_channels_first(images) / 255,
        size=(image_size, image_size),
        mode="bicubic",
        antialias=True,
    ).clamp(0, 1)
    mean = resized.new_tensor(network.pretrained_cfg["mean"])[:, None, None]
    std = resized.new_tensor(network.pretrained_cfg["std"])[:, None, None]
    return (resized - mean) / std
