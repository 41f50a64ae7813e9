"""The steps of training: pretraining (section 3.1), initial clusters, and joint training (3.2)."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor

from clustering.cluster.embedding_graph import build_embedding_graph
from clustering.core.arrays import (
    compute_centroids,
    find_unique_rows,
    normalize_rows,
    sample_indices,
)
from clustering.core.progress import Curve, InterimClusters, ProgressReporter
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import TrainingError
from clustering.features.extractor import FeatureExtractor, FeatureType
from clustering.manifold.settings import TSNESettings
from clustering.methods.dual_ae import losses
from clustering.methods.dual_ae.artifacts import SnapshotRecorder
from clustering.methods.dual_ae.networks import compute_cholesky_whitening
from clustering.methods.dual_ae.objective import Objective
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.methods.dual_ae.spectral_clustering import cluster_by_eigenvectors
from clustering.methods.fit import FitContext
from clustering.methods.pretraining_cache import run_pretraining
from clustering.neighbors.knn import find_neighbors
from clustering.nn.batching import evaluation_mode, generate_batch_indices
from clustering.nn.devices import select_memory_format
from clustering.nn.tensors import load_image_tensor
from clustering.nn.training import LossTerms, StepCallback, TrainingLoop, WeightedLoss

GRADIENT_FEATURE_COMPONENTS = 80
# With fewer dimensions, scaling z to unit length would discard too much information.
MIN_NORMALIZED_LATENT_SIZE = 4

SPECTRAL_WARMUP_STEPS = 300
SPECTRAL_WARMUP_BATCH_SIZE = 256
SPECTRAL_WARMUP_LEARNING_RATE = 0.003
SPECTRAL_WARMUP_CURVE = Curve("spectral_warmup", "Spectral network initialization")

JOINT_LEARNING_RATE_FACTOR = 0.1
MAX_GRAPH_UPDATES = 4  # During joint training.
MIN_GRAPH_UPDATE_INTERVAL = 50  # In steps.
MIN_SIGMA = 1e-6

# Limits beyond which training has diverged or collapsed.
MAX_LATENT_MAGNITUDE = 1e4
MIN_LATENT_VARIANCE = 1e-3
MIN_RELATIVE_DECODED_VARIANCE = 1e-8
COLLAPSE_CHECK_SAMPLES = 64

type DualAutoencoderContext = FitContext[DualAutoencoderSettings]


class TrainingSet(NamedTuple):
    """The unique images, on the training device."""

    images: Tensor  # uint8, shape (n_samples, channels, height, width)
    gradient_features: Tensor  # Unit vectors, shape (n_samples, n_features).


class _PretrainingResult(NamedTuple):
    """What the pretraining cache stores."""

    weights: dict[str, Tensor]
    z: Tensor
    snapshots: dict[str, np.ndarray]


def load_training_set(dataset: ImageSet, context: DualAutoencoderContext) -> TrainingSet:
    """Move the images to the device, and compute their oriented gradient features if required."""
    device = context.device
    context.progress.update("Preparing the images")
    images = load_image_tensor(dataset, context.settings.side, device)
    if not context.settings.edge_weight:
        return TrainingSet(images, gradient_features=torch.zeros(len(dataset), 1, device=device))
    extractor = FeatureExtractor(
        FeatureType.GRADIENTS, GRADIENT_FEATURE_COMPONENTS, normalize=True, device=device
    )
    features = extractor.fit_transform(dataset)
    return TrainingSet(images, torch.tensor(features, dtype=torch.float32, device=device))


def build_objective(
    training_set: TrainingSet, n_clusters: int, context: DualAutoencoderContext
) -> Objective:
    """Create the untrained networks on the device."""
    objective = Objective(
        image_shape=training_set.images.shape[1:],
        gradient_feature_count=training_set.gradient_features.shape[1],
        n_clusters=n_clusters,
        settings=context.settings,
    )
    objective.to(context.device, memory_format=select_memory_format(context.device))  # type: ignore[call-overload]
    objective.autoencoder.fit_normalization(training_set.images)
    return objective


def pretrain_autoencoder(
    objective: Objective,
    training_set: TrainingSet,
    recorder: SnapshotRecorder,
    context: DualAutoencoderContext,
    progress: ProgressReporter,
) -> Tensor:
    """Minimize L_r + L_e (eq. 13), or load the result from the pretraining cache.

    Returns:
        The latent vectors z, shape (n_samples, latent_size).
    """
    settings = context.settings
    images, gradient_features = training_set
    prior_weight = torch.zeros((), device=context.device)

    def update_prior_weight(completed_steps: int) -> None:
        fraction_done = (completed_steps + 1) / settings.steps
        factor = min(1, fraction_done / settings.prior_warmup) if settings.prior_warmup else 1
        prior_weight.fill_(factor * objective.prior_weight)

    def compute_loss(indices: Tensor) -> LossTerms:
        return objective.compute_pretraining_loss(
            images[indices] / 255, gradient_features[indices], prior_weight
        )

    def run_loop(progress: ProgressReporter) -> _PretrainingResult:
        batch_size = min(settings.batch_size, len(images))
        batches = generate_batch_indices(len(images), batch_size, context.device)
        loop = TrainingLoop("Pretraining", settings.steps, settings.learning_rate, progress)
        update_prior_weight(0)
        recorder.record_step(0)
        callbacks = [update_prior_weight, recorder.record_step]
        loop.run(objective.parameters(), batches, compute_loss, callbacks)
        z = compute_latent_vectors(objective, images)
        return _PretrainingResult(objective.state_dict(), z, recorder.latent_vectors)

    # The gradient features are a function of the images. K determines the spectral network's size,
    # and so the random numbers that are drawn after its initialization.
    cache_inputs = [
        images.cpu().numpy(),
        np.array([objective.n_clusters, settings.has_mixture_prior]),
    ]
    weights, z, snapshots = run_pretraining(
        run_loop, context, inputs=cache_inputs, progress=progress
    )
    objective.load_state_dict(weights)
    recorder.restore_snapshots(snapshots)
    return z


def initialize_clusters(
    objective: Objective, z: Tensor, context: DualAutoencoderContext, progress: ProgressReporter
) -> np.ndarray:
    """Return the cluster index of each latent vector, in the way that `start` selects."""
    progress.update("Initializing clusters")
    settings = context.settings
    n_clusters = objective.n_clusters
    features = z.cpu().numpy()
    if settings.start == "mixture" and settings.spectral_net:
        return cluster_by_eigenvectors(features, n_clusters, context)
    if objective.mixture is not None:
        # The p(y|z) that minimizes eq. 19 prefers the nearest μ_y. k-means leaves no cluster empty.
        means = objective.mixture.means.detach().cpu().numpy()
        return KMeans(n_clusters, init=means, n_init=1).fit_predict(features)
    if settings.start != "map":
        return KMeans(n_clusters, n_init=10, random_state=context.seed).fit_predict(features)

    if features.shape[1] >= MIN_NORMALIZED_LATENT_SIZE:
        features = normalize_rows(features - features.mean(axis=0))
    graph = build_embedding_graph(
        features,
        TSNESettings(),
        seed=context.seed,
        device=context.device,
        progress=progress.without_metrics(),
    )
    return graph.expand_values(graph.select_partition(n_clusters, context.seed))


class JointTrainer:
    """Minimizes L_r + L_e + L_c over the autoencoder and the spectral network (eq. 20).

    The affinity matrix W and the other statistics of the whole training set are constant between
    a few updates.

    Args:
        objective: The pretrained networks.
        training_set: The images.
        context: The parameters of the fit.
    """

    _z: Tensor  # (n_samples, latent_size)
    _labels: np.ndarray  # (n_samples,)
    _neighbor_indices: Tensor  # (n_samples, k)
    _affinities: Tensor  # The nonzero elements of W, shape (n_samples, k).

    def __init__(
        self, objective: Objective, training_set: TrainingSet, context: DualAutoencoderContext
    ) -> None:
        self._objective = objective
        self._training_set = training_set
        self._settings = context.settings
        self._device = context.device

    def train_networks(
        self, z: Tensor, labels: np.ndarray, callback: StepCallback, progress: ProgressReporter
    ) -> tuple[Tensor, np.ndarray]:
        """Start from the pretrained latent vectors and their clusters, and return the final ones.

        Args:
            z: Shape (n_samples, latent_size).
            labels: The initial cluster indices, shape (n_samples,).
            callback: Called after each step. Step numbers continue from pretraining.
            progress: Reporter for this stage.
        """
        settings = self._settings
        progress.update(
            "Initializing clusters", interim=InterimClusters("step", settings.steps, labels)
        )
        stages = progress.split(warmup=1, training=9)
        self._z = z
        self._labels = labels
        if settings.spectral_warmup:
            self._warm_up_spectral_net(stages["warmup"])
        self._neighbor_indices, self._affinities = self._compute_affinities()
        self._update_clusters()

        loop = TrainingLoop(
            "Joint training",
            step_count=settings.joint_steps,
            learning_rate=JOINT_LEARNING_RATE_FACTOR * settings.learning_rate,
            progress=stages["training"],
            first_step=settings.steps,
        )
        # The Cholesky layer requires several samples for each of its K outputs.
        batch_size = min(max(settings.batch_size, 2 * self._objective.n_clusters), 2 * len(z))
        batches = generate_batch_indices(len(z), batch_size, self._device)
        callbacks: list[StepCallback] = [partial(self._update_if_due, loop), callback]
        loop.run(self._objective.parameters(), batches, self._compute_loss, callbacks)
        return self._z, self._labels

    def _warm_up_spectral_net(self, progress: ProgressReporter) -> None:
        """Regress the spectral network's outputs on the one-hot encoded initial clusters."""
        spectral_net = self._objective.spectral_net
        one_hot_rows = torch.eye(self._objective.n_clusters, device=self._device)
        targets = one_hot_rows[torch.tensor(self._labels, dtype=torch.int64)]

        def compute_loss(indices: Tensor) -> LossTerms:
            outputs = spectral_net.layers(self._z[indices])
            loss = losses.compute_squared_error(outputs, targets[indices])
            return {SPECTRAL_WARMUP_CURVE: WeightedLoss(1.0, loss)}

        loop = TrainingLoop(
            "Initializing the spectral network",
            step_count=SPECTRAL_WARMUP_STEPS,
            learning_rate=SPECTRAL_WARMUP_LEARNING_RATE,
            progress=progress.without_metrics(),
        )
        batch_size = min(SPECTRAL_WARMUP_BATCH_SIZE, len(targets))
        batches = generate_batch_indices(len(targets), batch_size, self._device)
        loop.run(spectral_net.parameters(), batches, compute_loss)

    def _compute_loss(self, indices: Tensor) -> LossTerms:
        """Pair each image of the batch with a random one of its k nearest neighbors."""
        images, gradient_features = self._training_set
        neighbor_ranks = torch.randint_like(indices, high=self._neighbor_indices.shape[1])
        neighbor_indices = self._neighbor_indices[indices, neighbor_ranks]
        return self._objective.compute_joint_loss(
            images=images[indices] / 255,
            gradient_features=gradient_features[indices],
            neighbor_images=images[neighbor_indices] / 255,
            affinities=self._affinities[indices, neighbor_ranks],
        )

    def _update_if_due(self, loop: TrainingLoop, global_step: int) -> None:
        """Recompute z, W and the clusters periodically, and after the last step."""
        step = global_step - loop.first_step
        interval = max(MIN_GRAPH_UPDATE_INTERVAL, math.ceil(loop.step_count / MAX_GRAPH_UPDATES))
        if step % interval != 0 and step != loop.step_count:
            return
        self._z = compute_latent_vectors(self._objective, self._training_set.images)
        neighbor_indices, affinities = self._compute_affinities()
        self._neighbor_indices.copy_(neighbor_indices)  # In place, as `LossFunction` requires.
        self._affinities.copy_(affinities)
        self._update_clusters()
        interim = InterimClusters("step", global_step, self._labels)
        loop.progress.update(loop.name, step / loop.step_count, interim=interim)

    def _compute_affinities(self) -> tuple[Tensor, Tensor]:
        """Return the k-NN indices of z and their W (eq. 14). σ is the median k-th distance."""
        knn = find_neighbors(self._z.cpu().numpy(), self._settings.neighbours, self._device)
        distances = torch.tensor(knn.distances, dtype=torch.float32, device=self._device)
        sigma = distances[:, -1].median().clamp_min(MIN_SIGMA)
        neighbor_indices = torch.tensor(knn.indices, device=self._device)
        return neighbor_indices, losses.compute_affinities(distances, sigma)

    @torch.no_grad()
    def _update_clusters(self) -> None:
        """Orthonormalize Y (eq. 17), cluster it by k-means, and update each cluster's prior."""
        objective = self._objective
        spectral_net = objective.spectral_net
        n_clusters = objective.n_clusters

        raw_outputs = spectral_net.layers(self._z)
        spectral_net.whitening.copy_(compute_cholesky_whitening(raw_outputs))
        outputs = (raw_outputs @ spectral_net.whitening).cpu().numpy()
        if not np.isfinite(outputs).all() or _count_unique_rows(outputs) < n_clusters:
            raise TrainingError.from_collapse()

        # Starting from the previous clusters preserves their numbering.
        initial_centroids = compute_centroids(outputs, self._labels, n_clusters)
        kmeans = KMeans(n_clusters, init=initial_centroids, n_init=1).fit(outputs)
        self._labels = kmeans.labels_
        spectral_net.centroids.copy_(torch.tensor(kmeans.cluster_centers_))

        # μ_y and q(y) of eq. 19.
        cluster_means = compute_centroids(self._z.cpu().numpy(), self._labels, n_clusters)
        cluster_sizes = np.bincount(self._labels, minlength=n_clusters)
        objective.cluster_means.copy_(torch.tensor(cluster_means))
        objective.cluster_priors.copy_(torch.tensor(cluster_sizes) / len(self._labels))


def compute_latent_vectors(objective: Objective, images: Tensor) -> Tensor:
    """Return z for all uint8 images, shape (n_samples, latent_size).

    Raises:
        TrainingError: If the latent vectors have diverged, or they or their decoded images have
            collapsed to a point.
    """
    autoencoder = objective.autoencoder
    z = autoencoder.encode_images(images)
    if not z.abs().max() < MAX_LATENT_MAGNITUDE:  # Also true of NaN.
        raise TrainingError.from_divergence("the latent vectors z grew without bound")

    is_constant = z.var(dim=0).max() < MIN_LATENT_VARIANCE
    if is_constant or _count_unique_rows(z.cpu().numpy()) < objective.n_clusters:
        if objective.settings.mutual_information:
            raise TrainingError.from_collapse("lower the prior weight γ (prior_weight)")
        raise TrainingError.from_collapse()

    with evaluation_mode(autoencoder):
        decoded = autoencoder.decode(z[sample_indices(len(z), COLLAPSE_CHECK_SAMPLES)])
    if decoded.var(dim=0).sum() < MIN_RELATIVE_DECODED_VARIANCE * autoencoder.variance:
        raise TrainingError.from_collapse("raise the reconstruction weight δ (pixel_weight)")
    return z


def _count_unique_rows(values: np.ndarray) -> int:
    return len(find_unique_rows(values).indices)
