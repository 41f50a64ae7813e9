"""Interactive views of the self-trained network."""

from functools import lru_cache

from clustering.artifacts.filters import build_feature_map_grids
from clustering.artifacts.top_activations import measure_convolutions
from clustering.artifacts.types import ImageGrid
from clustering.core.settings import Settings
from clustering.methods.auto.networks import SelfTrainingNetwork
from clustering.methods.model_views import ModelViewContext, make_feature_map_view
from clustering.methods.top_activation_view import make_top_activation_view
from clustering.nn.tensors import load_network_input


def build_feature_maps(
    context: ModelViewContext, sample_indices: list[int], controls: Settings
) -> list[ImageGrid]:
    """Show each convolutional block's output for the selected image."""
    network = _load_network(context)
    image = load_network_input(context.dataset, sample_indices[0], network.image_size)
    return build_feature_map_grids(network, image)


@lru_cache(maxsize=2)
def _load_network(context: ModelViewContext) -> SelfTrainingNetwork:
    return SelfTrainingNetwork.from_state(context.weights)


MODEL_VIEWS = [
    make_feature_map_view(build_feature_maps),
    make_top_activation_view(
        lambda context: _load_network(context).image_size,
        lambda context, batches: measure_convolutions(_load_network(context), batches),
    ),
]
