"""Interactive views of a trained autoencoder."""

from functools import lru_cache
from typing import Annotated

import numpy as np
import torch

from clustering.artifacts.filters import build_feature_map_grids
from clustering.artifacts.top_activations import measure_convolutions
from clustering.artifacts.types import GridType, ImageGrid
from clustering.core.arrays import compute_centroids
from clustering.core.settings import Settings, declare_setting
from clustering.methods.dual_ae.networks import Autoencoder
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.methods.model_views import (
    ModelView,
    ModelViewContext,
    ViewPage,
    make_feature_map_view,
)
from clustering.methods.top_activation_view import make_top_activation_view
from clustering.nn.tensors import load_network_input, to_image_array

MAX_DECODED_CENTROIDS = 100
INTERPOLATION_POINT_COUNT = 11


class InterpolationControls(Settings):
    """The slider of the latent interpolation. Its name is a URL parameter."""

    share: Annotated[
        float,
        declare_setting(
            "Interpolation weight",
            "0 is the latent vector of image A, and 1 is that of image B.",
            minimum=0,
            maximum=1,
        ),
    ] = 0.5


def build_centroid_view(
    context: ModelViewContext, image_indices: list[int], controls: Settings
) -> list[ImageGrid]:
    """Decode the mean latent vector of each cluster."""
    n_clusters = min(context.labels.max() + 1, MAX_DECODED_CENTROIDS)
    centroids = compute_centroids(context.features, context.labels, n_clusters)
    grid = ImageGrid(
        GridType.IMAGES,
        title="",
        caption="Each cluster's mean latent vector, decoded: the network's prototype of it.",
        values=_decode_images(context, centroids),
        names=[f"cluster {cluster}" for cluster in range(n_clusters)],
    )
    return [grid]


def build_interpolation_view(
    context: ModelViewContext, image_indices: list[int], controls: InterpolationControls
) -> list[ImageGrid]:
    """Decode the slider's point, and evenly spaced points, between two latent vectors."""
    z_a, z_b = context.features[image_indices]
    weights = np.array([controls.share, *np.linspace(0, 1, INTERPOLATION_POINT_COUNT)])
    images = _decode_images(context, z_a + weights[:, None] * (z_b - z_a))
    names = [f"{weight:.0%}" for weight in weights]
    caption = (
        "Decoded latent vectors on the straight line from image A to image B. "
        "The large image follows the slider."
    )
    return [
        ImageGrid(GridType.IMAGES, title="", caption="", values=images[:1], names=names[:1]),
        ImageGrid(GridType.IMAGES, title="", caption=caption, values=images[1:], names=names[1:]),
    ]


def build_feature_map_view(
    context: ModelViewContext, image_indices: list[int], controls: Settings
) -> list[ImageGrid]:
    """Show each encoder layer's feature maps for one image."""
    autoencoder = _load_autoencoder(context)
    image_size = autoencoder.mean_image.shape[1:]
    image = load_network_input(context.dataset, image_indices[0], image_size)
    return build_feature_map_grids(autoencoder, image)


@lru_cache(maxsize=2)
def _load_autoencoder(context: ModelViewContext) -> Autoencoder:
    settings = DualAutoencoderSettings.from_preset(overrides=context.settings)
    return Autoencoder.from_state(context.weights, settings)


def _decode_images(context: ModelViewContext, z: np.ndarray) -> np.ndarray:
    return to_image_array(_load_autoencoder(context).decode(torch.tensor(z, dtype=torch.float32)))


MODEL_VIEWS = [
    ModelView(
        id="decoded_centroids",
        title="Decoded cluster centroids",
        page=ViewPage.EXPLORE,
        build=build_centroid_view,
    ),
    ModelView(
        id="latent_interpolation",
        title="Latent interpolation",
        page=ViewPage.EXPLORE,
        build=build_interpolation_view,
        image_labels=("Image A", "Image B"),
        controls_class=InterpolationControls,
    ),
    make_feature_map_view(build_feature_map_view),
    make_top_activation_view(
        lambda context: _load_autoencoder(context).mean_image.shape[1:],
        lambda context, batches: measure_convolutions(_load_autoencoder(context), batches),
    ),
]
