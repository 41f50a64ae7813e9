"""The images, and the patches of them, that activate each filter of a network most."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clustering.artifacts.filters import build_filter_grid
from clustering.artifacts.types import GridType, ImageGrid
from clustering.nn.batching import evaluation_mode
from clustering.nn.tensors import to_image_array

TOP_COUNT = 10
FILTER_DISPLAY_SIZE = 104  # In pixels.
IMAGE_DISPLAY_SIZE = 56
OUTLINE_WIDTH = 2
OUTLINE_COLOR = (0.9, 0.4, 0.0)
PADDING_GRAY = 0.5  # A transparent pixel would look like a stroke or the background, by theme.


class ReceptiveField(NamedTuple):
    """The square of input pixels that one position of a feature map depends on."""

    size: int = 1
    stride: int = 1  # Between the squares of adjacent positions.
    offset: int = 0  # Of the first position's square. Padding makes it negative.

    def apply_layer(self, layer: nn.Conv2d | nn.MaxPool2d) -> Self:
        """Return the receptive field after `layer`, whose kernel is square."""
        kernel_size, stride, padding = (
            int(np.asarray(value).max())
            for value in (layer.kernel_size, layer.stride, layer.padding)
        )
        return type(self)(
            size=self.size + (kernel_size - 1) * self.stride,
            stride=self.stride * stride,
            offset=self.offset - padding * self.stride,
        )


@dataclass(frozen=True, eq=False)
class LayerResponses:
    """Each filter's largest response to each searched image.

    Attributes:
        weight: The filters, shape (n_filters, in_channels, height, width).
        peaks: The responses, shape (n_images, n_filters).
        corners: The top left input pixel of each peak's receptive field, shape
            (n_images, n_filters, 2), or None if each filter reads the whole image.
        field_size: The width of that field in pixels.
    """

    weight: Tensor
    peaks: Tensor
    corners: Tensor | None = None
    field_size: int = 0


def measure_convolutions[N: nn.Module](
    network: N, batches: Sequence[Tensor], forward: Callable[[N, Tensor], object] | None = None
) -> list[LayerResponses]:
    """Return the responses of each convolution that `build_filter_grids` draws.

    Args:
        network: Its convolutions and max pooling layers must run in sequence, apart from 1 × 1
            convolutions on skip connections.
        batches: The images, each of shape (batch, channels, height, width).
        forward: Runs the layers on a batch. The default calls the network.
    """
    network = copy.deepcopy(
        network
    )  # Sessions share the cached network, so the hooks go on a copy.
    field = ReceptiveField()
    fields: dict[nn.Conv2d, ReceptiveField] = {}
    peaks: dict[nn.Conv2d, list[Tensor]] = {}
    positions: dict[nn.Conv2d, list[Tensor]] = {}

    def record_peaks(layer: nn.Conv2d | nn.MaxPool2d, _inputs: object, output: Tensor) -> None:
        nonlocal field
        field = field.apply_layer(layer)
        if isinstance(layer, nn.Conv2d):
            values, indices = output.flatten(start_dim=2).max(dim=2)
            width = output.shape[3]
            fields[layer] = field
            peaks.setdefault(layer, []).append(values)
            rows_and_columns = torch.stack([indices // width, indices % width], dim=2)
            positions.setdefault(layer, []).append(rows_and_columns.short())

    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.MaxPool2d) and layer.kernel_size != (1, 1):
            layer.register_forward_hook(record_peaks)
    with evaluation_mode(network):
        for batch in batches:
            field = ReceptiveField()
            network(batch) if forward is None else forward(network, batch)

    image_size = max(batches[0].shape[2:])
    responses = []
    for layer, field in fields.items():
        corners = field.offset + field.stride * torch.cat(positions[layer])
        responses.append(
            LayerResponses(
                weight=layer.weight.detach(),
                peaks=torch.cat(peaks[layer]),
                corners=corners if field.size < image_size else None,
                field_size=field.size,
            )
        )
    return responses


def build_top_activation_grids(
    responses: LayerResponses, filter_index: int, load_images: Callable[[np.ndarray], Tensor]
) -> list[ImageGrid]:
    """Draw one filter and, on the same line, its top patches and the images that they are from.

    Args:
        responses: The filter's layer.
        filter_index: Its index in that layer.
        load_images: Returns the network's input for indices into the searched images.
    """
    peaks = responses.peaks[:, filter_index]
    top_indices = peaks.topk(min(TOP_COUNT, len(peaks))).indices
    images = load_images(top_indices.numpy())
    rows = {"Image": images}
    if responses.corners is not None:
        corners = responses.corners[top_indices, filter_index].tolist()
        patches, outlined_images = _crop_patches(images, corners, responses.field_size)
        rows = {"Patch": patches, "Image": outlined_images}

    filter_grid = build_filter_grid("", responses.weight[[filter_index]])
    return [
        ImageGrid(
            GridType.FILTERS,
            title="",
            caption="",
            values=filter_grid.values,
            names=[f"filter {filter_index}"],
            display_size=FILTER_DISPLAY_SIZE if len(rows) > 1 else IMAGE_DISPLAY_SIZE,
        ),
        ImageGrid(
            GridType.IMAGES,
            title="",
            caption="",
            values=to_image_array(torch.cat(list(rows.values()))),
            row_names=list(rows),
            display_size=IMAGE_DISPLAY_SIZE,
            is_inline=True,
        ),
    ]


def _crop_patches(images: Tensor, corners: list[list[int]], size: int) -> tuple[Tensor, Tensor]:
    """Return each image's patch, and the image with that patch outlined, in RGB and in one shape.

    Small images are enlarged, so that the outline is thin. A patch is gray outside its image.
    """
    zoom = math.ceil(IMAGE_DISPLAY_SIZE / max(images.shape[2:]))
    images = F.interpolate(images.expand(-1, 3, -1, -1), scale_factor=zoom)
    height, width = images.shape[2:]
    size *= zoom
    thickness = math.ceil(OUTLINE_WIDTH * max(height, width) / IMAGE_DISPLAY_SIZE)
    margin = size + thickness

    padded_images = F.pad(images, (margin,) * 4, value=PADDING_GRAY)
    patches = []
    for image, corner in zip(padded_images, corners, strict=True):
        top, left = (zoom * coordinate + margin - thickness for coordinate in corner)
        frame = image[:, top:, left:][:, : size + 2 * thickness, : size + 2 * thickness]
        interior = frame[:, thickness:-thickness, thickness:-thickness]
        patches.append(interior.clone())
        frame.copy_(torch.tensor(OUTLINE_COLOR)[:, None, None])
        interior.copy_(patches[-1])

    edge = min(height, width)
    enlarged = F.interpolate(torch.stack(patches), size=edge, mode="nearest-exact")
    return (
        F.pad(enlarged, (0, width - edge, 0, height - edge), value=torch.nan),
        padded_images[:, :, margin:-margin, margin:-margin],
    )
