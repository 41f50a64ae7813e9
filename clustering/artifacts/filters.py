"""Image grids of a convolutional network's filters and feature maps."""

import copy
import math

import numpy as np
from torch import Tensor, nn

from clustering.artifacts.types import GridType, ImageGrid
from clustering.nn.batching import evaluation_mode
from clustering.nn.tensors import to_image_array

MAX_FILTERS = 64
MAX_INPUT_CHANNELS = 36
MAX_HISTORY_FILTERS = 14

_SIGN_LEGEND = "Red weights excite a filter and blue ones inhibit it."
_COLOR_LEGEND = "Each is drawn as the colors that excite it most."


def build_filter_grid(title: str, weight: Tensor, max_filters: int = MAX_FILTERS) -> ImageGrid:
    """Draw one image for each filter of `weight`, shape (n_filters, in_channels, k, k)."""
    n_filters, in_channels, height, width = weight.shape
    summary = f"{_describe_subset(max_filters, n_filters)} filters of {width} × {height}"
    if in_channels in (1, 3):
        legend = _SIGN_LEGEND if in_channels == 1 else _COLOR_LEGEND
        images = to_image_array(weight[:max_filters]).copy()
        return ImageGrid(GridType.FILTERS, title, f"{summary}. {legend}", images)

    kernels = weight[:max_filters, :MAX_INPUT_CHANNELS].detach().cpu().numpy()
    channels = _describe_subset(MAX_INPUT_CHANNELS, in_channels).lower()
    caption = f"{summary}, with one small square per input channel ({channels}). {_SIGN_LEGEND}"
    return ImageGrid(GridType.FILTERS, title, caption, _tile_kernels(kernels))


def build_filter_grids(network: nn.Module, title: str = "Layer") -> list[ImageGrid]:
    """Draw the filters of each convolution, except 1 × 1 ones, which have no spatial pattern."""
    weights = [
        layer.weight.transpose(0, 1) if layer.transposed else layer.weight
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.kernel_size != (1, 1)
    ]
    return [
        build_filter_grid(f"{title} {layer_number}", weight)
        for layer_number, weight in enumerate(weights, start=1)
    ]


def build_filter_history_grid(snapshots: dict[str, np.ndarray]) -> ImageGrid:
    """Draw the same few filters at each snapshot, given images of all filters by snapshot name."""
    n_filters = len(next(iter(snapshots.values())))
    indices = np.linspace(0, n_filters - 1, min(MAX_HISTORY_FILTERS, n_filters)).astype(int)
    return ImageGrid(
        GridType.FILTERS,
        title="Filters during training",
        caption="Each column is one filter, from its random initialization to its final weights.",
        values=np.concatenate([filters[indices] for filters in snapshots.values()]),
        row_names=list(snapshots),
    )


def build_feature_map_grids(network: nn.Module, image: Tensor) -> list[ImageGrid]:
    """Draw the output of each convolutional ReLU for one image, shape (1, channels, h, w)."""
    outputs: list[Tensor] = []

    def record_output(_layer: nn.Module, _inputs: object, output: Tensor) -> None:
        is_convolutional = output.ndim == 4
        if is_convolutional:
            outputs.append(output[0].clone())

    # Sessions share the cached network, so the hooks go on a copy.
    network = copy.deepcopy(network)
    for layer in network.modules():
        if isinstance(layer, nn.ReLU | nn.LeakyReLU):
            layer.register_forward_hook(record_output)
    with evaluation_mode(network):
        network(image)

    grids = []
    for layer_number, feature_maps in enumerate(outputs, start=1):
        n_filters, height, width = feature_maps.shape
        caption = (
            f"{_describe_subset(MAX_FILTERS, n_filters)} feature maps of {width} × {height}, "
            "in the order of the filters. Bright is a high activation."
        )
        values = feature_maps[:MAX_FILTERS].cpu().numpy()
        grids.append(ImageGrid(GridType.FEATURE_MAPS, f"Layer {layer_number}", caption, values))
    return grids


def _describe_subset(max_count: int, total_count: int) -> str:
    if total_count > max_count:
        return f"The first {max_count} of {total_count}"
    return f"All {total_count}"


def _tile_kernels(kernels: np.ndarray) -> np.ndarray:
    """Arrange (n_filters, in_channels, k, k) as one square image per filter, with NaN gaps."""
    n_filters, in_channels, kernel_size, _ = kernels.shape
    column_count = math.ceil(math.sqrt(in_channels))
    cell_size = kernel_size + 1
    padding = ((0, 0), (0, column_count**2 - in_channels), (0, 1), (0, 1))
    cells = np.pad(kernels, padding, constant_values=np.nan)
    cells = cells.reshape(n_filters, column_count, column_count, cell_size, cell_size)
    image_size = column_count * cell_size
    return cells.swapaxes(2, 3).reshape(n_filters, image_size, image_size)[:, :-1, :-1]
