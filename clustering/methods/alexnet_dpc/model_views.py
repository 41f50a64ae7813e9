"""Interactive views of the trained backbone."""

from functools import lru_cache

from clustering.artifacts.filters import build_feature_map_grids
from clustering.artifacts.top_activations import measure_convolutions
from clustering.artifacts.types import ImageGrid
from clustering.core.settings import Settings
from clustering.methods.alexnet_dpc.networks import Backbone
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.methods.model_views import ModelViewContext, make_feature_map_view
from clustering.methods.top_activation_view import make_top_activation_view
from clustering.nn.tensors import load_network_input


def build_feature_maps(
    context: ModelViewContext, sample_indices: list[int], controls: Settings
) -> list[ImageGrid]:
    """Show each convolutional layer's output for the selected image."""
    backbone = _load_backbone(context)
    image = load_network_input(context.dataset, sample_indices[0], backbone.shape[1:])
    return build_feature_map_grids(backbone, image)


@lru_cache(maxsize=2)
def _load_backbone(context: ModelViewContext) -> Backbone:
    settings = AlexNetDensityPeaksSettings.from_mapping(context.settings)
    return Backbone.from_state(context.weights, settings)


MODEL_VIEWS = [
    make_feature_map_view(build_feature_maps),
    make_top_activation_view(
        lambda context: _load_backbone(context).shape[1:],
        lambda context, batches: measure_convolutions(_load_backbone(context), batches),
    ),
]
