"""The scikit-learn estimator of the dual autoencoder."""

from dataclasses import dataclass
from typing import override

import numpy as np

from clustering.artifacts.probes import expose_network
from clustering.core.progress import ProgressReporter
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.methods.base import Clusterer
from clustering.methods.dual_ae.artifacts import SnapshotRecorder, build_artifacts
from clustering.methods.dual_ae.fitted_model import DualAutoencoderModel
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.methods.dual_ae.training import (
    JointTrainer,
    build_objective,
    initialize_clusters,
    load_training_set,
    pretrain_autoencoder,
)
from clustering.methods.fit import FitContext, FitResult
from clustering.methods.n_clusters import resolve_n_clusters
from clustering.nn.devices import seed_torch

# Approximate durations, for progress reporting.
K_ESTIMATION_COST_FRACTION = 0.1
INITIALIZATION_COST = 0.1  # Relative to all training.
JOINT_STEP_COST_WITH_WARMUP = 2  # Relative to a pretraining step.


@dataclass(frozen=True, eq=False, kw_only=True)
class DualAutoencoderResult(FitResult):
    """A `FitResult` with the cluster indices from before joint training, shape (n_samples,)."""

    initial_labels: np.ndarray


class DualAutoencoder(Clusterer[DualAutoencoderSettings], settings=DualAutoencoderSettings):
    """Deep spectral clustering with a dual autoencoder. `features_` are the latent vectors z."""

    model_class = DualAutoencoderModel

    @property
    def start_labels_(self) -> np.ndarray:
        """The cluster index of each sample before joint training, shape (n_samples,)."""
        return self.result_.initial_labels

    @override
    def _fit(
        self, dataset: ImageSet, context: FitContext[DualAutoencoderSettings]
    ) -> DualAutoencoderResult:
        settings = context.settings
        n_clusters, context = resolve_n_clusters(dataset, context, K_ESTIMATION_COST_FRACTION)
        has_joint_training = settings.spectral_net and n_clusters > 1

        # Train on the unique images only, because duplicates would be each other's neighbors.
        dataset = dataset.shrunk(settings.side)
        validate_clusterable(dataset.values, n_clusters)
        unique_indices, inverse, _ = dataset.unique_rows
        stages = _split_progress(context, inverse, has_joint_training=has_joint_training)

        with seed_torch(context.seed, context.device):
            training_set = load_training_set(dataset.take(unique_indices), context)
            objective = build_objective(training_set, n_clusters, context)
            autoencoder = objective.autoencoder
            recorder = SnapshotRecorder(autoencoder, training_set.images, unique_indices, settings)
            expose_network(
                stages["pretraining"],
                lambda: autoencoder.encoder[0].get_parameter("weight"),
                autoencoder.encode_images,
                training_set.images,
            )

            # 1. Pretrain the dual autoencoder (eq. 13).
            z = pretrain_autoencoder(
                objective, training_set, recorder, context, stages["pretraining"]
            )

            # 2. Cluster its latent vectors.
            initial_labels = initialize_clusters(objective, z, context, stages["initialization"])

            # 3. Train it jointly with the spectral network (eq. 20).
            labels = initial_labels
            if has_joint_training:
                z, labels = JointTrainer(objective, training_set, context).train_networks(
                    z, initial_labels, recorder.record_step, stages["joint_training"]
                )

            artifacts = build_artifacts(
                autoencoder, training_set.images, z, recorder, settings.noise
            )

        objective.eval()
        model = DualAutoencoderModel(
            autoencoder=autoencoder,
            spectral_net=objective.spectral_net if has_joint_training else None,
            image_size=settings.side,
            device=context.device,
        )
        return DualAutoencoderResult(
            features=z.cpu().numpy()[inverse],
            labels=labels[inverse],
            initial_labels=initial_labels[inverse],
            model=model,
            artifacts=artifacts,
        )


def _split_progress(
    context: FitContext[DualAutoencoderSettings], inverse: np.ndarray, *, has_joint_training: bool
) -> dict[str, ProgressReporter]:
    """Return a reporter for each step, which expands interim clusters to all samples."""
    pretraining_cost = context.settings.steps
    joint_cost = (
        JOINT_STEP_COST_WITH_WARMUP * context.settings.joint_steps if has_joint_training else 0
    )
    return context.progress.with_duplicates(inverse).split(
        pretraining=pretraining_cost,
        initialization=INITIALIZATION_COST * (pretraining_cost + joint_cost),
        joint_training=joint_cost,
    )
