"""The view of what activates each filter most, which every network with filters has."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

import numpy as np
from torch import Tensor

from clustering.artifacts.top_activations import LayerResponses, build_top_activation_grids
from clustering.artifacts.types import ImageGrid
from clustering.core.arrays import sample_indices
from clustering.core.settings import Settings, declare_setting
from clustering.methods.model_views import ModelView, ModelViewContext, ViewPage
from clustering.nn.tensors import load_network_input

DISPLAYED_FILTER_COUNT = 4
# The search takes a few seconds, once for each run.
MAX_SEARCHED_PIXELS = 2_400_000
MIN_SEARCHED_IMAGES = 100
MAX_SEARCHED_IMAGES = 3000
PIXELS_PER_BATCH = 200_000


class FilterControls(Settings):
    """The view's sliders. Their names are URL parameters."""

    layer: Annotated[
        int, declare_setting("Layer", "Layer 1 reads the image.", minimum=1, maximum=20)
    ] = 1
    filter: Annotated[
        int,
        declare_setting(
            "First filter",
            "Its index, as under Learned filters. The next ones follow.",
            minimum=0,
            maximum=1999,
        ),
    ] = 0


def make_top_activation_view(
    get_input_size: Callable[[ModelViewContext], Sequence[int]],
    measure_layers: Callable[[ModelViewContext, list[Tensor]], list[LayerResponses]],
) -> ModelView:
    """Return the view for one method.

    Args:
        get_input_size: Returns the (height, width) of a run's network input.
        measure_layers: Returns each layer's responses to batches of images of that size.
    """

    @lru_cache(maxsize=2)
    def search_images(context: ModelViewContext) -> tuple[np.ndarray, list[LayerResponses]]:
        size = get_input_size(context)
        pixel_count = math.prod(size)
        count = np.clip(
            MAX_SEARCHED_PIXELS // pixel_count, MIN_SEARCHED_IMAGES, MAX_SEARCHED_IMAGES
        )
        unique_indices = context.dataset.unique_rows.indices
        indices = unique_indices[sample_indices(len(unique_indices), int(count))]
        batch_size = max(1, PIXELS_PER_BATCH // pixel_count)
        batches = load_network_input(context.dataset, indices, size).split(batch_size)
        return indices, measure_layers(context, list(batches))

    def get_maxima(context: ModelViewContext, controls: FilterControls) -> dict[str, int]:
        _, layers = search_images(context)
        return {"layer": len(layers), "filter": len(layers[controls.layer - 1].weight) - 1}

    def build_view(
        context: ModelViewContext, image_indices: list[int], controls: FilterControls
    ) -> list[ImageGrid]:
        indices, layers = search_images(context)
        layer = layers[controls.layer - 1]

        def load_images(positions: np.ndarray) -> Tensor:
            return load_network_input(context.dataset, indices[positions], get_input_size(context))

        grids = []
        for filter_index in range(controls.filter, len(layer.weight))[:DISPLAYED_FILTER_COUNT]:
            grids += build_top_activation_grids(layer, filter_index, load_images)
        caption = _format_caption(layer, controls.layer, len(indices))
        return [*grids[:-1], replace(grids[-1], caption=caption)]

    return ModelView(
        id="top_activations",
        title="What activates each filter most, strongest first",
        page=ViewPage.TOP_ACTIVATIONS,
        build=build_view,
        controls_class=FilterControls,
        get_maxima=get_maxima,
    )


def _format_caption(layer: LayerResponses, layer_number: int, image_count: int) -> str:
    n_filters = len(layer.weight)
    caption = (
        f"Layer {layer_number} has {n_filters:,} filters. {image_count:,} images were searched."
    )
    if layer.corners is None:
        return f"{caption} Each filter of this layer receives the whole image."
    return (
        f"{caption} A patch is the filter's receptive field, {layer.field_size} × "
        f"{layer.field_size} pixels, and is outlined in the image below it."
    )
