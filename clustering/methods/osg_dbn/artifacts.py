"""What the app displays of a fit: filters by group, activation histograms, snapshots and notes."""

import numpy as np
from torch import Tensor

from clustering.artifacts.filters import build_filter_history_grid
from clustering.artifacts.playback import select_snapshot_samples, select_snapshot_steps
from clustering.artifacts.types import (
    FeatureSnapshots,
    GridType,
    ImageGrid,
    ModelArtifacts,
    Plot,
    PlotType,
)
from clustering.core.arrays import sample_indices
from clustering.methods.fit import Diagnostics
from clustering.methods.osg_dbn.groups import list_group_members
from clustering.methods.osg_dbn.networks import DeepBeliefNetwork
from clustering.methods.osg_dbn.previews import build_penalty_plot
from clustering.metrics.gabor import compute_gabor_metrics
from clustering.metrics.sparsity import DEAD_UNIT_THRESHOLD, compute_sparsity_metrics
from clustering.nn.tensors import to_image_array

FIRST_LAYER_SNAPSHOT_COUNT = 4
UPPER_LAYER_SNAPSHOT_COUNT = 2
MAX_DISPLAYED_GROUPS = 25
MAX_DISPLAYED_GROUP_SIZE = 32
MAX_UPPER_LAYER_FILTERS = 96
UPPER_LAYER_DISPLAY_SIZE = 56  # In pixels.
HISTOGRAM_BIN_COUNT = 20
MAX_MEASURED_IMAGES = 10_000
INACTIVE_LAYER_THRESHOLD = 0.05  # A note reports each layer whose activations are all lower.

_PADDING_INDEX = -1


class SnapshotRecorder:
    """Records a subsample's activations, and the first layer's filters, at a few epochs.

    Args:
        dbn: The untrained network.
        images: All images, uint8, shape (n_samples, channels, height, width).
    """

    def __init__(self, dbn: DeepBeliefNetwork, images: Tensor) -> None:
        indices = select_snapshot_samples(len(images))
        self._dbn = dbn
        self._pixels = images[indices].flatten(start_dim=1) / 255
        self.feature_snapshots = FeatureSnapshots(indices, {"Pixels": self._pixels.cpu().numpy()})
        self.filter_snapshots = {"Untrained": _get_filter_images(dbn, layer_index=0)}

    def record_epoch(self, layer_index: int, epoch: int) -> None:
        """Take a snapshot if `epoch` is one of the layer's selected epochs."""
        is_first_layer = layer_index == 0
        count = FIRST_LAYER_SNAPSHOT_COUNT if is_first_layer else UPPER_LAYER_SNAPSHOT_COUNT
        if epoch not in select_snapshot_steps(self._dbn.settings.epochs, count, power=2):
            return
        hidden = self._dbn.layers[: layer_index + 1](self._pixels)
        name = f"Layer {layer_index + 1}, epoch {epoch}"
        self.feature_snapshots.features[name] = hidden.cpu().numpy()
        if is_first_layer:
            self.filter_snapshots[f"Epoch {epoch}"] = _get_filter_images(self._dbn, layer_index=0)


def measure_activations(
    dbn: DeepBeliefNetwork, images: Tensor, is_test: np.ndarray
) -> list[np.ndarray]:
    """Return each layer's activations on the test images, or on all if none is held out."""
    indices = np.flatnonzero(is_test) if is_test.any() else np.arange(len(images))
    indices = indices[sample_indices(len(indices), MAX_MEASURED_IMAGES)]
    return [hidden.cpu().numpy() for hidden in dbn.compute_layer_activations(images[indices] / 255)]


def build_artifacts(
    dbn: DeepBeliefNetwork, activations: list[np.ndarray], recorder: SnapshotRecorder
) -> ModelArtifacts:
    """Collect the display data of a pretrained network, given `measure_activations`' result."""
    upper_layer_grids = [_build_upper_layer_grid(dbn, index) for index in range(1, len(dbn.rbms))]
    return ModelArtifacts(
        image_grids=[
            build_grouped_filter_grid(dbn),
            build_filter_history_grid(recorder.filter_snapshots),
            *upper_layer_grids,
        ],
        plots=[_build_histogram_plot(activations), build_penalty_plot(dbn.settings.steepness)],
        snapshots=recorder.feature_snapshots,
    )


def build_diagnostics(
    dbn: DeepBeliefNetwork, activations: list[np.ndarray], max_activations: list[float]
) -> Diagnostics:
    """Report the first layer's sparsity and Gabor fit, and warn of each inactive layer.

    Args:
        dbn: The pretrained network.
        activations: The result of `measure_activations`.
        max_activations: Each layer's largest activation on the training split.
    """
    notes = [
        f"The penalties have suppressed almost all activations of layer {layer_number}; "
        "lower λ (group_weight) and β (unit_weight), or add units."
        for layer_number, max_activation in enumerate(max_activations, start=1)
        if max_activation < INACTIVE_LAYER_THRESHOLD
    ]
    grayscale_filters = dbn.compute_filters(layer_index=0).mean(dim=1).cpu().numpy()
    metrics = compute_sparsity_metrics(activations[0]) | compute_gabor_metrics(grayscale_filters)
    return Diagnostics(notes=notes, metrics=metrics)


def build_grouped_filter_grid(dbn: DeepBeliefNetwork) -> ImageGrid:
    """Draw the first layer's filters with one group in each row, and outline the shared units."""
    settings = dbn.settings
    filters = _get_filter_images(dbn, layer_index=0)
    groups = list_group_members(len(filters), settings.groups, settings.overlap)
    is_shared = np.bincount(np.concatenate(groups)) > 1

    unit_table = _arrange_groups(groups)
    unit_indices = unit_table.ravel()
    is_padding = unit_indices == _PADDING_INDEX
    images = filters[unit_indices]
    images[is_padding] = np.nan

    if settings.group_weight:
        caption = "Each row is one group."
        if is_shared.any():
            caption += " Outlined units also belong to an adjacent group."
    else:
        caption = "This run has no group penalty, so the division into rows is arbitrary."
    if len(groups) > MAX_DISPLAYED_GROUPS or len(groups[0]) > MAX_DISPLAYED_GROUP_SIZE:
        caption += (
            f" At most {MAX_DISPLAYED_GROUPS} groups are shown, and only both ends of a large one."
        )
    is_grayscale = dbn.image_shape[0] == 1
    if is_grayscale:
        caption += " Red weights excite a unit and blue ones inhibit it."

    return ImageGrid(
        GridType.FILTERS,
        title="Layer 1",
        caption=caption,
        values=images,
        row_names=[f"group {index}" for index in range(len(unit_table))],
        highlighted_indices=np.flatnonzero(is_shared[unit_indices] & ~is_padding).tolist(),
    )


def _arrange_groups(groups: list[np.ndarray]) -> np.ndarray:
    """Return the displayed unit indices, one group in each row, padded with `_PADDING_INDEX`."""
    groups = groups[:MAX_DISPLAYED_GROUPS]
    column_count = min(max(len(members) for members in groups), MAX_DISPLAYED_GROUP_SIZE)
    end_size = MAX_DISPLAYED_GROUP_SIZE // 2
    table = np.full((len(groups), column_count), _PADDING_INDEX)
    for row, members in zip(table, groups, strict=True):
        if len(members) > MAX_DISPLAYED_GROUP_SIZE:
            members = np.concatenate([members[:end_size], members[-end_size:]])
        row[: len(members)] = members
    return table


def _build_upper_layer_grid(dbn: DeepBeliefNetwork, layer_index: int) -> ImageGrid:
    filters = _get_filter_images(dbn, layer_index)
    displayed_filters = filters[:MAX_UPPER_LAYER_FILTERS]
    return ImageGrid(
        GridType.FILTERS,
        title=f"Layer {layer_index + 1}, projected back to pixels",
        caption=(
            f"{len(displayed_filters)} of {len(filters)} units, each drawn as the weighted sum of "
            "the filters in the layer below."
        ),
        values=displayed_filters,
        display_size=UPPER_LAYER_DISPLAY_SIZE,
    )


def _build_histogram_plot(activations: list[np.ndarray]) -> Plot:
    bin_edges = np.linspace(0, 1, HISTOGRAM_BIN_COUNT + 1)
    percentages = []
    layer_names = []
    summaries = []
    for layer_number, hidden in enumerate(activations, start=1):
        counts, _ = np.histogram(hidden, bin_edges)
        metrics = compute_sparsity_metrics(hidden)
        percentages.append(100 * counts / hidden.size)
        layer_names.append(f"layer {layer_number}")
        summaries.append(
            f"layer {layer_number}: Hoyer {metrics['hoyer']:.2f}, {metrics['dead_units']:.0%} dead"
        )
    return Plot(
        plot_type=PlotType.LINES,
        title="Activation histograms",
        caption=(
            f"In a sparse layer, nearly all activations are close to 0 ({'; '.join(summaries)}). "
            "Hoyer's index ranges from 0, if all units are equally active, to 1, if only one is "
            f"active. A dead unit never exceeds {DEAD_UNIT_THRESHOLD}."
        ),
        values=np.stack(percentages),
        x=((bin_edges[1:] + bin_edges[:-1]) / 2).tolist(),
        y=layer_names,
        axis_titles=["Activation p", "", "% of all activations"],
    )


def _get_filter_images(dbn: DeepBeliefNetwork, layer_index: int) -> np.ndarray:
    return to_image_array(dbn.compute_filters(layer_index))
