"""What the app displays of a fit: the kernels, their history, the grid search, and notes."""

from dataclasses import replace

import numpy as np

from clustering.artifacts.filters import build_filter_grid, build_filter_history_grid
from clustering.artifacts.playback import select_snapshot_steps
from clustering.artifacts.types import ModelArtifacts, Plot, PlotType
from clustering.methods.ae_cnn.networks import FilteredCNN, SparseAutoencoder
from clustering.methods.ae_cnn.settings import (
    DIGIT_SIZES,
    FACE_SIZES,
    FilteredAutoencoderCNNSettings,
)
from clustering.methods.ae_cnn.svm import C_GRID, RELATIVE_GAMMA_GRID, GridSearchResult
from clustering.methods.fit import Diagnostics
from clustering.nn.tensors import to_image_array

SNAPSHOT_COUNT = 5


class KernelRecorder:
    """Records images of the kernels before training, and at a few of its `step_count` steps."""

    def __init__(self, autoencoder: SparseAutoencoder, step_count: int) -> None:
        self._autoencoder = autoencoder
        self._steps = select_snapshot_steps(step_count, SNAPSHOT_COUNT, power=2)
        self.snapshots = {"Untrained": self._get_kernel_images()}

    def record_step(self, step: int) -> None:
        """Take a snapshot if `step` is one of the selected steps."""
        if step in self._steps:
            self.snapshots[f"Step {step:,}"] = self._get_kernel_images()

    def _get_kernel_images(self) -> np.ndarray:
        return to_image_array(self._autoencoder.compute_kernels().weight)


def build_artifacts(
    network: FilteredCNN, kernel_snapshots: dict[str, np.ndarray], search: GridSearchResult | None
) -> ModelArtifacts:
    """Draw the kernels (figures 6 and 7) and, if it ran, the grid search (figure 11)."""
    weight = network.convolution.weight
    kernel_grid = build_filter_grid("Kernels", weight, max_filters=len(weight))
    image_grids = [
        replace(kernel_grid, caption=f"{kernel_grid.caption} {_describe_sizes(network.settings)}"),
        build_filter_history_grid(kernel_snapshots),
    ]
    plots = []
    if search is not None and np.isfinite(search.error_rates).all():
        plots.append(_build_grid_search_plot(search))
    return ModelArtifacts(image_grids=image_grids, plots=plots)


def build_diagnostics(
    network: FilteredCNN, requested_settings: FilteredAutoencoderCNNSettings
) -> Diagnostics:
    """Warn if the patch size was reduced to fit the images."""
    size = network.settings.patch_size
    if size >= requested_settings.patch_size:
        return Diagnostics()
    return Diagnostics(notes=[f"Patches were reduced to {size} × {size}, half the image size."])


def _describe_sizes(settings: FilteredAutoencoderCNNSettings) -> str:
    """State the number of patches, and the paper's figure if it has the same sizes."""
    description = f"They were learned from {settings.patches:,} patches."
    sizes = settings.model_dump(include=set(FACE_SIZES))
    if sizes == DIGIT_SIZES:
        return f"{description} These are the paper's sizes for MNIST (its figure 6)."
    if sizes == FACE_SIZES:
        return f"{description} These are the paper's sizes for the Yale faces (its figure 7)."
    return description


def _build_grid_search_plot(search: GridSearchResult) -> Plot:
    best_row, best_column = search.best_index
    return Plot(
        plot_type=PlotType.HEATMAP,
        title="Grid search for C and γ",
        caption=(
            "Cross-validation error on the training set. Fainter is better, and the outlined pair "
            "is used."
        ),
        values=100 * search.error_rates,
        x=[f"{gamma:g}" for gamma in RELATIVE_GAMMA_GRID],
        y=[f"{cost:g}" for cost in C_GRID],
        axis_titles=["γ × mean squared distance", "C", "Error (%)"],
        markers=[[best_column, best_row]],
        is_classifier_plot=True,
    )
