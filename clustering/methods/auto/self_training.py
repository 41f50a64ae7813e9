"""Self-training: a network learns the pseudo-labels from augmented images, and corrects some.

It can also drift away from a good clustering, so its result is accepted only if few samples change
cluster.
"""

import copy
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clustering.artifacts.probes import expose_network
from clustering.cluster.embedding_graph import EmbeddingGraph
from clustering.cluster.label_smoothing import select_confident_samples, smooth_labels_by_knn
from clustering.core.arrays import sample_indices
from clustering.core.progress import Curve, MetricPoint
from clustering.datasets.image_set import ImageSet
from clustering.features.extractor import FeatureExtractor, FeatureType
from clustering.features.pca import PCAProjection
from clustering.methods.auto.fitted_model import SelfTrainedEncoder
from clustering.methods.auto.networks import SelfTrainingNetwork, load_network_images
from clustering.methods.auto.partitioning import PartitionAlgorithm, SelectedPartition
from clustering.methods.auto.representation import embed_features
from clustering.methods.auto.settings import AutoClusterSettings
from clustering.methods.fit import FitContext
from clustering.neighbors.knn import find_neighbors
from clustering.nn.augmentation import apply_random_affine
from clustering.nn.batching import generate_batch_indices
from clustering.nn.devices import autocast_bfloat16, seed_torch, select_memory_format
from clustering.nn.training import CROSS_ENTROPY_CURVE, LossTerms, TrainingLoop, WeightedLoss

REASSIGNED_FRACTION_CURVE = Curve("reassigned_fraction", "Fraction reassigned by self-training")

# Conditions for running self-training, and for accepting its result.
SUPPORTED_FEATURE_TYPES = (FeatureType.GRADIENTS, FeatureType.PIXELS)
MIN_CLUSTER_SIZE = 50
MAX_REASSIGNED_FRACTION = 0.06
MAX_REASSIGNED_FRACTION_PER_CLUSTER = 0.2

# The network is twice as wide for a dataset of more than LARGE_DATASET_SIZE images.
BASE_CHANNELS = 16
LARGE_DATASET_SIZE = 30_000
BACKGROUND_SAMPLE_SIZE = 100

STEPS_PER_ROUND_AT_10K_SAMPLES = 280
BATCH_SIZE = 64
LEARNING_RATE = 0.006
AUGMENTATION_STRENGTH = 0.7
LABEL_SMOOTHING = 0.2  # Reduces the gain from memorizing a wrong pseudo-label.

MAX_SAMPLES_PER_ROUND = 15_000
N_NEIGHBORS = 15
MIN_NEIGHBOR_AGREEMENT = 0.9

JOINT_PCA_COMPONENTS = 64
JOINT_PCA_SAMPLE_SIZE = 10_000


class SelfTrainingStatus(Enum):
    """Whether self-training changed the clustering, and why not."""

    DISABLED = auto()  # No rounds were requested, or the samples or features do not support it.
    SKIPPED = auto()  # The clusters overlap or are too small.
    REJECTED = auto()  # It reassigned too many samples.
    ACCEPTED = auto()


@dataclass(frozen=True, eq=False)
class SelfTrainingResult:
    """The final clustering, which is the initial one unless `status` is ACCEPTED.

    Attributes:
        status: What self-training did.
        graph: The embedding of the final features.
        labels: Cluster index of each unique sample of `graph`.
        encoder: The trained network and the PCA of its features.
        round_count: The number of accepted rounds.
        reassigned_fraction: The fraction of the samples that changed cluster.
    """

    status: SelfTrainingStatus
    graph: EmbeddingGraph
    labels: np.ndarray
    encoder: SelfTrainedEncoder | None = None
    round_count: int = 0
    reassigned_fraction: float = 0.0


class Checkpoint(NamedTuple):
    """A copy of the network after `round_count` rounds."""

    network: SelfTrainingNetwork
    round_count: int


def run_self_training(
    dataset: ImageSet,
    extractor: FeatureExtractor,
    graph: EmbeddingGraph,
    partition: SelectedPartition,
    context: FitContext[AutoClusterSettings],
) -> SelfTrainingResult:
    """Improve `partition` by self-training, if the settings and the clusters allow it."""
    initial_labels = partition.labels
    cluster_sizes = np.bincount(initial_labels)
    is_supported = dataset.is_images and extractor.feature_type in SUPPORTED_FEATURE_TYPES
    if context.settings.rounds == 0 or not is_supported or len(cluster_sizes) == 1:
        return SelfTrainingResult(SelfTrainingStatus.DISABLED, graph, initial_labels)
    clusters_overlap = partition.algorithm in (
        PartitionAlgorithm.KMEANS_WITH_LDA,
        PartitionAlgorithm.FEATURE_KMEANS_WITH_LDA,
    )
    if clusters_overlap or cluster_sizes.min() < MIN_CLUSTER_SIZE:
        return SelfTrainingResult(SelfTrainingStatus.SKIPPED, graph, initial_labels)

    stages = context.progress.split(training=0.85, embedding=0.15)
    images = load_network_images(dataset.take(graph.unique_rows.indices), extractor)
    with seed_torch(context.seed, context.device):
        progress = stages["training"].with_duplicates(graph.unique_rows.inverse)
        checkpoint = train_on_pseudo_labels(
            images, graph.features, initial_labels, context.with_progress(progress)
        )
    if checkpoint is None:
        return SelfTrainingResult(SelfTrainingStatus.REJECTED, graph, initial_labels)

    embedding_context = context.with_progress(stages["embedding"].without_metrics())
    return _relabel_and_embed(checkpoint, images, graph, initial_labels, embedding_context)


def train_on_pseudo_labels(
    images: Tensor,
    base_features: np.ndarray,
    initial_labels: np.ndarray,
    context: FitContext[AutoClusterSettings],
) -> Checkpoint | None:
    """Alternate between training on confident pseudo-labels and relabeling a subsample.

    Args:
        images: uint8 on the device, shape (n_samples, channels, height, width).
        base_features: The extractor's features, shape (n_samples, n_features).
        initial_labels: The first pseudo-labels, shape (n_samples,).
        context: The parameters of the fit; `rounds` is the maximum number of rounds.

    Returns:
        The last round before the labels drifted, or None if they did in the first.
    """
    n_samples = len(images)
    n_clusters = int(initial_labels.max()) + 1
    network = _build_network(images, n_clusters)
    expose_network(
        context.progress, lambda: network.first_layer_weight, network.extract_features, images
    )
    step_count = _count_steps_per_round(n_samples)

    indices = sample_indices(n_samples, MAX_SAMPLES_PER_ROUND, context.seed)
    labels = initial_labels[indices]
    knn = find_neighbors(base_features[indices], N_NEIGHBORS, context.device)
    checkpoint = None

    round_reporters = context.progress.split_by_cost([1] * context.settings.rounds)
    for round_number, progress in enumerate(round_reporters, start=1):
        # Train on the samples whose neighbors agree with their pseudo-label.
        confident = select_confident_samples(labels, knn.indices, MIN_NEIGHBOR_AGREEMENT)
        loop = TrainingLoop(
            name=f"Self-training, round {round_number}",
            step_count=step_count,
            learning_rate=LEARNING_RATE,
            progress=progress,
            first_step=(round_number - 1) * step_count,
        )
        _train_network(network, images[indices[confident]], labels[confident], loop)

        # Relabel a new subsample, and smooth its labels over the k-NN graph of the joint features.
        indices = sample_indices(n_samples, MAX_SAMPLES_PER_ROUND, context.seed + round_number)
        output = network.predict(images[indices], base_features[indices])
        if len(np.unique(output.labels)) < n_clusters:
            break
        knn = find_neighbors(output.joint_features, N_NEIGHBORS, context.device)
        labels = smooth_labels_by_knn(output.labels, knn.to_adjacency())

        fraction = float(np.mean(labels != initial_labels[indices]))
        point = MetricPoint(REASSIGNED_FRACTION_CURVE, axis="round", x=round_number, y=fraction)
        progress.update(loop.name, 1, point)
        if has_drifted(initial_labels[indices], labels):
            break
        checkpoint = Checkpoint(copy.deepcopy(network), round_number)
    return checkpoint


def has_drifted(initial_labels: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether too many samples changed cluster, overall or in any one cluster."""
    is_reassigned = labels != initial_labels
    if is_reassigned.mean() > MAX_REASSIGNED_FRACTION:
        return True
    reassigned_counts = np.bincount(initial_labels, weights=is_reassigned)
    cluster_sizes = np.bincount(initial_labels)
    return bool((reassigned_counts > MAX_REASSIGNED_FRACTION_PER_CLUSTER * cluster_sizes).any())


def compute_classification_loss(
    network: SelfTrainingNetwork, images: Tensor, labels: Tensor
) -> Tensor:
    """Return the smoothed cross-entropy on augmented `images`, whose values are in [0, 1]."""
    augmented = apply_random_affine(images, AUGMENTATION_STRENGTH)
    with autocast_bfloat16(images.device):
        hidden = network(augmented)
    logits = network.classifier(hidden.float())
    return F.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)


def _relabel_and_embed(
    checkpoint: Checkpoint,
    images: Tensor,
    graph: EmbeddingGraph,
    initial_labels: np.ndarray,
    context: FitContext[AutoClusterSettings],
) -> SelfTrainingResult:
    """Apply the trained network to all unique samples, and embed their joint features."""
    output = checkpoint.network.predict(images, graph.features)
    pca_indices = sample_indices(len(images), JOINT_PCA_SAMPLE_SIZE)
    pca = PCAProjection.fit(
        output.joint_features[pca_indices], JOINT_PCA_COMPONENTS, normalize=False
    )
    new_features = graph.expand_values(pca.transform(output.joint_features))
    new_graph = embed_features(new_features, context)

    # The two graphs order their unique samples differently.
    old_indices = graph.unique_rows.inverse[new_graph.unique_rows.indices]
    labels = smooth_labels_by_knn(output.labels[old_indices], new_graph.adjacency)
    if has_drifted(initial_labels[old_indices], labels):
        return SelfTrainingResult(SelfTrainingStatus.REJECTED, graph, initial_labels)
    return SelfTrainingResult(
        SelfTrainingStatus.ACCEPTED,
        new_graph,
        labels,
        encoder=SelfTrainedEncoder(checkpoint.network, pca),
        round_count=checkpoint.round_count,
        reassigned_fraction=float(np.mean(labels != initial_labels[old_indices])),
    )


def _build_network(images: Tensor, n_clusters: int) -> SelfTrainingNetwork:
    """Build the network on the images' device, with their median intensity as its background."""
    n_samples = len(images)
    base_channels = 2 * BASE_CHANNELS if n_samples > LARGE_DATASET_SIZE else BASE_CHANNELS
    network = SelfTrainingNetwork(images.shape[1:], base_channels, n_clusters)
    network.to(images.device, memory_format=select_memory_format(images.device))  # type: ignore[call-overload]
    background_sample = images[sample_indices(n_samples, BACKGROUND_SAMPLE_SIZE)]
    network.background.copy_(background_sample.cpu().median() / 255)
    return network


def _count_steps_per_round(n_samples: int) -> int:
    """Grow sublinearly with the dataset, between 3,000 and 100,000 samples."""
    relative_size = np.clip(n_samples / 10_000, 0.3, 10)
    return round(STEPS_PER_ROUND_AT_10K_SAMPLES * relative_size**0.6)


def _train_network(
    network: SelfTrainingNetwork, images: Tensor, labels: np.ndarray, loop: TrainingLoop
) -> None:
    targets = torch.tensor(labels, device=images.device)

    def compute_loss(batch_indices: Tensor) -> LossTerms:
        batch = images[batch_indices] / 255
        loss = compute_classification_loss(network, batch, targets[batch_indices])
        return {CROSS_ENTROPY_CURVE: WeightedLoss(weight=1.0, value=loss)}

    batches = generate_batch_indices(len(images), BATCH_SIZE, images.device)
    loop.run(network.parameters(), batches, compute_loss)
