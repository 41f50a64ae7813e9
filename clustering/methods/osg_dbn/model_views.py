"""Interactive views of a pretrained deep belief network."""

from functools import lru_cache
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from clustering.artifacts.top_activations import LayerResponses
from clustering.artifacts.types import Artifact, GridType, ImageGrid, Plot, PlotType
from clustering.core.arrays import sample_indices
from clustering.core.settings import Settings, declare_setting
from clustering.datasets.labels import NO_LABEL
from clustering.methods.model_views import ModelView, ModelViewContext, ViewPage
from clustering.methods.osg_dbn.groups import list_group_members
from clustering.methods.osg_dbn.losses import compute_group_norms
from clustering.methods.osg_dbn.networks import DeepBeliefNetwork
from clustering.methods.osg_dbn.settings import SparseGroupDBNSettings
from clustering.methods.top_activation_view import make_top_activation_view
from clustering.nn.devices import seed_torch
from clustering.nn.tensors import load_network_input, to_image_array

DISPLAY_SIZE = 126  # In pixels.
ACTIVE_THRESHOLD = 0.5
MAX_AVERAGED_IMAGES = 2000
GIBBS_CHAIN_COUNT = 14
RECORDED_GIBBS_STEPS = (1, 3, 10, 30, 100, 300)


class NoiseControls(Settings):
    """The slider of the activation view."""

    noise: Annotated[
        float,
        declare_setting(
            "Added noise",
            "The fraction of pixels that are replaced by a random value.",
            minimum=0,
            maximum=1,
        ),
    ] = 0.2


def build_activation_view(
    context: ModelViewContext, image_indices: list[int], controls: NoiseControls
) -> list[Artifact]:
    """Show one image's reconstruction without and with noise, and its first-layer activations."""
    dbn = _load_network(context)
    image = load_network_input(context.dataset, image_indices[0], dbn.image_shape[1:])
    inputs = torch.cat([image, _corrupt_pixels(image, controls.noise)])
    pairs = torch.stack([inputs, dbn.reconstruct_images(inputs)], dim=1)
    grid = ImageGrid(
        GridType.IMAGES,
        title="",
        caption=(
            "Each reconstruction propagates the image up through all layers and down again, "
            "before fine-tuning."
        ),
        values=to_image_array(pairs.flatten(start_dim=0, end_dim=1)),
        names=["input", "reconstruction", "noisy input", "reconstruction"],
        display_size=DISPLAY_SIZE,
    )
    return [grid, _build_activation_heatmap(dbn, inputs[1:])]


def build_group_activation_view(
    context: ModelViewContext, image_indices: list[int], controls: Settings
) -> list[Plot]:
    """Show each first-layer group's mean norm for each class or, without labels, each cluster."""
    dbn = _load_network(context)
    dataset = context.dataset
    indices = sample_indices(len(dataset), MAX_AVERAGED_IMAGES)
    images = load_network_input(dataset, indices, dbn.image_shape[1:])
    rbm = dbn.rbms[0]
    norms = compute_group_norms(rbm(images.flatten(start_dim=1)), rbm.group_membership).numpy()

    has_classes = dataset.labels is not None
    labels = (context.labels if dataset.labels is None else dataset.labels)[indices]
    row_labels = np.unique(labels[labels != NO_LABEL])
    row_names = [dataset.class_names[label] if has_classes else str(label) for label in row_labels]
    row_title = "Class" if has_classes else "Cluster"
    plot = Plot(
        plot_type=PlotType.HEATMAP,
        title="",
        caption=(
            "The mean norm of each first-layer group. A strong blue cell in a faint column is "
            f"a group that responds to only one {row_title.lower()}."
        ),
        values=np.stack([norms[labels == label].mean(axis=0) for label in row_labels]),
        x=list(range(norms.shape[1])),
        y=row_names,
        axis_titles=["Group", row_title, "Mean norm"],
    )
    return [plot]


def build_gibbs_view(
    context: ModelViewContext, image_indices: list[int], controls: Settings
) -> list[ImageGrid]:
    """Show samples from Gibbs chains in the top RBM."""
    dbn = _load_network(context)
    indices = sample_indices(len(context.dataset), GIBBS_CHAIN_COUNT)
    images = load_network_input(context.dataset, indices, dbn.image_shape[1:])
    with seed_torch(seed=0, device="cpu"):
        samples = dbn.sample_gibbs_chain(images, RECORDED_GIBBS_STEPS)
    grid = ImageGrid(
        GridType.IMAGES,
        title="",
        caption=(
            "Each column is a chain that starts from an image and converges to the top RBM's "
            "distribution."
        ),
        values=to_image_array(torch.cat([images, *samples])),
        row_names=["Start", *(f"Step {step}" for step in RECORDED_GIBBS_STEPS)],
    )
    return [grid]


def measure_units(context: ModelViewContext, batches: list[Tensor]) -> list[LayerResponses]:
    """Return each layer's logits, which still order the images where probabilities round to 1."""
    dbn = _load_network(context)
    visible = torch.cat(batches).flatten(start_dim=1)
    responses = []
    for layer_index, rbm in enumerate(dbn.rbms):
        logits = rbm.compute_hidden_logits(visible)
        responses.append(LayerResponses(dbn.compute_filters(layer_index), peaks=logits))
        visible = logits.sigmoid()
    return responses


@lru_cache(maxsize=2)
def _load_network(context: ModelViewContext) -> DeepBeliefNetwork:
    settings = SparseGroupDBNSettings.from_preset(overrides=context.settings)
    return DeepBeliefNetwork.from_state(context.weights, settings)


def _corrupt_pixels(images: Tensor, fraction: float) -> Tensor:
    """Replace `fraction` of the pixels by uniform noise, which is the same on every call."""
    generator = torch.Generator().manual_seed(0)
    thresholds, noise = torch.rand(2, *images.shape, generator=generator)
    is_corrupted = thresholds[:, :1] < fraction  # The same in all channels.
    return torch.where(is_corrupted, noise, images)


def _build_activation_heatmap(dbn: DeepBeliefNetwork, image: Tensor) -> Plot:
    """Draw the first layer's activations for one image, with one group in each row."""
    rbm = dbn.rbms[0]
    hidden = rbm(image.flatten(start_dim=1))  # (1, n_hidden)
    norms = compute_group_norms(hidden, rbm.group_membership)[0]
    activations = hidden[0].numpy()

    groups = list_group_members(len(activations), dbn.settings.groups, dbn.settings.overlap)
    column_count = max(len(members) for members in groups)
    table = np.full((len(groups), column_count), np.nan)
    for row, members in zip(table, groups, strict=True):
        row[: len(members)] = activations[members]

    active_unit_count = np.count_nonzero(activations > ACTIVE_THRESHOLD)
    active_group_count = np.count_nonzero(np.nanmax(table, axis=1) > ACTIVE_THRESHOLD)
    return Plot(
        plot_type=PlotType.HEATMAP,
        title="",
        caption=(
            "The first layer's activations for the noisy input; each row is one group. "
            f"**{active_unit_count} of {len(activations)} units** are active "
            f"(p > {ACTIVE_THRESHOLD}), in {active_group_count} of {len(groups)} groups."
        ),
        values=table,
        x=list(range(column_count)),
        y=[f"{group_index} · {norm:.1f}" for group_index, norm in enumerate(norms)],
        axis_titles=["Unit within the group", "Group · norm", "p"],
    )


MODEL_VIEWS = [
    ModelView(
        id="activations",
        title="Activations and reconstruction",
        page=ViewPage.FILTERS,
        build=build_activation_view,
        image_labels=("Image",),
        controls_class=NoiseControls,
    ),
    ModelView(
        id="group_activations",
        title="Group activations by class",
        page=ViewPage.EXPLORE,
        build=build_group_activation_view,
    ),
    ModelView(
        id="gibbs_samples",
        title="Samples from a Gibbs chain",
        page=ViewPage.EXPLORE,
        build=build_gibbs_view,
    ),
    make_top_activation_view(lambda context: _load_network(context).image_shape[1:], measure_units),
]
