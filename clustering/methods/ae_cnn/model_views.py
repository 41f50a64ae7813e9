"""An interactive view of the sparsity filter (figures 5, 9 and 10)."""

from functools import lru_cache
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clustering.artifacts.top_activations import measure_convolutions
from clustering.artifacts.types import Artifact, GridType, ImageGrid, Plot, PlotType
from clustering.core.settings import Settings, declare_setting
from clustering.methods.ae_cnn.networks import FilteredCNN
from clustering.methods.ae_cnn.settings import FilteredAutoencoderCNNSettings, ZetaSetting
from clustering.methods.ae_cnn.sparsity_filter import (
    apply_sparsity_filter,
    compute_mean_and_variance,
    compute_top_k,
)
from clustering.methods.model_views import ModelView, ModelViewContext, ViewPage
from clustering.methods.top_activation_view import make_top_activation_view
from clustering.nn.tensors import load_network_input, to_image_array

DISPLAY_SIZE = 126  # In pixels.
SURFACE_POINTS_PER_AXIS = 25
AXIS_MARGIN_FACTOR = 1.5  # An axis extends to this multiple of the largest observed value.
# Upper bounds for activations in [0, 1].
MAX_MEAN = 1
MAX_VARIANCE = 0.25


class FilterControls(Settings):
    """The sliders of the sparsity filter view."""

    kernel: Annotated[
        int,
        declare_setting(
            "Kernel", "Its index in the grid of kernels, from 0.", minimum=0, maximum=127
        ),
    ] = 0
    zeta: ZetaSetting = 2.0


def build_sparsity_filter_view(
    context: ModelViewContext, image_indices: list[int], controls: FilterControls
) -> list[Artifact]:
    """Show one kernel's feature map of one image before and after filtering and pooling."""
    network = _load_network(context)
    kernel_index = min(controls.kernel, get_control_maxima(context, controls)["kernel"])
    image = load_network_input(context.dataset, image_indices[0], network.image_shape[1:])

    feature_maps = network.compute_feature_maps(image)  # (1, kernels, height, width)
    filtered_maps = apply_sparsity_filter(feature_maps, controls.zeta)
    pooled_maps = network.pool_feature_maps(filtered_maps)
    upsampled_maps = F.interpolate(pooled_maps, size=feature_maps.shape[2:])
    stages = torch.cat([feature_maps, filtered_maps, upsampled_maps])[:, kernel_index].numpy()
    is_active = pooled_maps.amax(dim=1) > 0
    winner_indices = torch.where(is_active, pooled_maps.argmax(dim=1), torch.nan)

    return [
        ImageGrid(
            GridType.FILTERS,
            title="",
            caption="",
            values=to_image_array(network.convolution.weight[[kernel_index]]),
            names=[f"kernel {kernel_index}"],
            display_size=DISPLAY_SIZE,
        ),
        ImageGrid(
            GridType.FEATURE_MAPS,
            title="",
            caption="",
            values=stages,
            names=["feature map", "filtered", "pooled"],
            display_size=DISPLAY_SIZE,
            is_inline=True,
        ),
        ImageGrid(
            GridType.CATEGORIES,
            title="",
            caption=_format_filter_caption(network, filtered_maps[0], kernel_index),
            values=winner_indices.numpy(),
            names=["winning kernels"],
            display_size=DISPLAY_SIZE,
            is_inline=True,
        ),
        _build_activation_surfaces(stages[:2]),
        _build_top_k_surface(feature_maps[0], controls.zeta),
    ]


def get_control_maxima(context: ModelViewContext, controls: FilterControls) -> dict[str, int]:
    """Return the largest kernel index of the run."""
    return {"kernel": len(context.weights["convolution.bias"]) - 1}


@lru_cache(maxsize=2)
def _load_network(context: ModelViewContext) -> FilteredCNN:
    settings = FilteredAutoencoderCNNSettings.from_preset(overrides=context.settings)
    return FilteredCNN.from_state(context.weights, settings)


def _format_filter_caption(network: FilteredCNN, filtered_maps: Tensor, kernel_index: int) -> str:
    nonzero_fractions = (filtered_maps > 0).float().mean(dim=(1, 2))
    caption = (
        f"The filter keeps **{nonzero_fractions[kernel_index]:.1%}** of this feature map, and "
        f"{nonzero_fractions.mean():.1%} of all the image's feature maps. Bright is a high "
        "activation. In the last image, each color identifies the most active kernel."
    )
    if not network.settings.use_filter:
        caption += " This run was trained without the filter."
    return caption


def _build_activation_surfaces(feature_maps: np.ndarray) -> Plot:
    """Draw one feature map before and after the filter, shape (2, height, width)."""
    _, height, width = feature_maps.shape
    return Plot(
        plot_type=PlotType.SURFACES,
        title="",
        caption="The same feature map as a surface: the filter keeps the peaks. Drag to rotate.",
        values=feature_maps,
        x=list(range(width)),
        y=list(range(height)),
        axis_titles=["column", "row", "activation"],
        names=["Before the filter", "After the filter"],
    )


def _build_top_k_surface(feature_maps: Tensor, zeta: float) -> Plot:
    """Draw k(u, s), with a marker for each of the feature maps, (kernels, height, width)."""
    map_size = feature_maps[0].numel()
    mean, variance = compute_mean_and_variance(feature_maps)
    top_k = compute_top_k(mean, variance, map_size, zeta)
    mean_axis = _make_axis(mean, MAX_MEAN)
    variance_axis = _make_axis(variance, MAX_VARIANCE)
    surface = compute_top_k(mean_axis, variance_axis[:, None], map_size, zeta)
    return Plot(
        plot_type=PlotType.SURFACES,
        title="",
        caption=(
            f"How many of a feature map's {map_size:,} activations are kept, with a marker for "
            "each feature map of this image. Our copy of the paper omits the formula, so this is "
            "**our reconstruction**: k = ⌈w·h · √s · (1 − u)^ζ⌉."
        ),
        values=surface.numpy()[None],
        x=mean_axis.tolist(),
        y=variance_axis.tolist(),
        axis_titles=["mean u", "variance s", "k"],
        markers=np.column_stack([mean, variance, top_k]).tolist(),
        names=["k(u, s)"],
    )


def _make_axis(observed_values: Tensor, upper_bound: float) -> Tensor:
    end = min(upper_bound, AXIS_MARGIN_FACTOR * float(observed_values.max()))
    return torch.linspace(0, end, steps=SURFACE_POINTS_PER_AXIS)


MODEL_VIEWS = [
    ModelView(
        id="sparsity_filter",
        title="Sparsity filter",
        page=ViewPage.FILTERS,
        build=build_sparsity_filter_view,
        image_labels=("Image",),
        controls_class=FilterControls,
        get_maxima=get_control_maxima,
    ),
    make_top_activation_view(
        lambda context: _load_network(context).image_shape[1:],
        lambda context, batches: measure_convolutions(
            _load_network(context), batches, forward=FilteredCNN.compute_feature_maps
        ),
    ),
]
