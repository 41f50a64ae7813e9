"""What the app displays of a fit: reconstructions, filters, and snapshots for the playback."""

import numpy as np
import torch
from torch import Tensor

from clustering.artifacts.filters import build_filter_grids
from clustering.artifacts.playback import select_snapshot_samples, select_snapshot_steps
from clustering.artifacts.types import FeatureSnapshots, GridType, ImageGrid, ModelArtifacts
from clustering.core.arrays import sample_indices
from clustering.methods.dual_ae.losses import apply_multiplicative_noise
from clustering.methods.dual_ae.networks import Autoencoder
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.nn.batching import evaluation_mode
from clustering.nn.tensors import to_image_array

RECONSTRUCTION_COUNT = 14
MIN_STEPS_PER_SNAPSHOT = 75
MAX_SNAPSHOTS_PER_PHASE = 8


class SnapshotRecorder:
    """Records the latent vectors of a fixed subsample at a few training steps.

    Args:
        autoencoder: The network in training.
        images: The training images, uint8, shape (n_unique, channels, height, width).
        dataset_indices: The index of each training image in the dataset, shape (n_unique,).
        settings: Determines the length of each phase.

    Attributes:
        latent_vectors: By snapshot name, in training order.
    """

    def __init__(
        self,
        autoencoder: Autoencoder,
        images: Tensor,
        dataset_indices: np.ndarray,
        settings: DualAutoencoderSettings,
    ) -> None:
        subsample = select_snapshot_samples(len(images))
        self.dataset_indices = dataset_indices[subsample]
        self.latent_vectors: dict[str, np.ndarray] = {}
        self._autoencoder = autoencoder
        self._images = images[subsample]

        pretraining_steps = _select_phase_steps(settings.steps, power=3, first_step=0)
        joint_steps = _select_phase_steps(settings.joint_steps, power=1, first_step=settings.steps)
        self._phase_by_step = {
            0: "Untrained",
            **dict.fromkeys(pretraining_steps, "Pretraining"),
            **dict.fromkeys(joint_steps, "Joint training"),
        }

    def record_step(self, step: int) -> None:
        """Take a snapshot if `step` is one of the selected steps."""
        if step in self._phase_by_step:
            name = f"{self._phase_by_step[step]}, step {step:,}"
            self.latent_vectors[name] = self._autoencoder.encode_images(self._images).cpu().numpy()

    def restore_snapshots(self, latent_vectors: dict[str, np.ndarray]) -> None:
        """Add the snapshots of a cached pretraining."""
        self.latent_vectors.update(latent_vectors)


def build_artifacts(
    autoencoder: Autoencoder, images: Tensor, z: Tensor, recorder: SnapshotRecorder, noise: float
) -> ModelArtifacts:
    """Collect the display data of a trained autoencoder.

    Args:
        autoencoder: The trained network.
        images: The training images, uint8, shape (n_unique, channels, height, width).
        z: Their latent vectors, shape (n_unique, latent_size).
        recorder: The snapshots that were taken during training.
        noise: The standard deviation of the noise on z̃.
    """
    return ModelArtifacts(
        image_grids=[
            _build_reconstruction_grid(autoencoder, images, z, noise),
            *build_filter_grids(autoencoder.encoder),
            *build_filter_grids(autoencoder.decoder, title="Decoder layer"),
        ],
        snapshots=FeatureSnapshots(recorder.dataset_indices, recorder.latent_vectors),
    )


def _build_reconstruction_grid(
    autoencoder: Autoencoder, images: Tensor, z: Tensor, noise: float
) -> ImageGrid:
    indices = sample_indices(len(z), RECONSTRUCTION_COUNT)
    noisy_z = apply_multiplicative_noise(z[indices], noise)
    with evaluation_mode(autoencoder):
        reconstructions = autoencoder.decode(torch.cat([z[indices], noisy_z]))
    return ImageGrid(
        GridType.IMAGES,
        title="Reconstructions",
        caption=(
            "Each image's latent vector z, decoded without and with noise. "
            "RS trains the two reconstructions to agree."
        ),
        values=to_image_array(torch.cat([images[indices] / 255, reconstructions])),
        row_names=["Input", "From z", "From noisy z"],
    )


def _select_phase_steps(step_count: int, *, power: int, first_step: int) -> set[int]:
    """Return the snapshot steps of one phase. A short phase has fewer."""
    snapshot_count = min(max(1, step_count // MIN_STEPS_PER_SNAPSHOT), MAX_SNAPSHOTS_PER_PHASE)
    return select_snapshot_steps(step_count, snapshot_count, power, first_step)
