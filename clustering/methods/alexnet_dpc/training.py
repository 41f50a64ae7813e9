"""The training half of a round: supervised learning of the pseudo-labels."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clustering.cluster.label_smoothing import select_confident_samples
from clustering.methods.alexnet_dpc.networks import PseudoLabelNetwork
from clustering.methods.alexnet_dpc.settings import AlexNetDensityPeaksSettings
from clustering.methods.fit import FitContext
from clustering.neighbors.knn import find_neighbors
from clustering.nn.augmentation import apply_random_affine
from clustering.nn.batching import generate_batch_indices
from clustering.nn.training import (
    CROSS_ENTROPY_CURVE,
    LossTerms,
    StepCallback,
    TrainingLoop,
    WeightedLoss,
)

N_NEIGHBORS = 15
# Pretrained weights train at a lower rate, to limit catastrophic forgetting.
PRETRAINED_LEARNING_RATE_FACTOR = 0.1


def train_on_pseudo_labels(
    network: PseudoLabelNetwork,
    inputs: Tensor,
    features: np.ndarray,
    labels: np.ndarray,
    context: FitContext[AlexNetDensityPeaksSettings],
    *,
    round_number: int,
    callbacks: Sequence[StepCallback] = (),
) -> None:
    """Train the network for one round: on confident samples, or on all if it is frozen.

    Args:
        network: The feature network.
        inputs: The output of `network.prepare_inputs` for the unique images.
        features: Their features in the previous round, shape (n_unique, n_components).
        labels: Their pseudo-labels from the previous round, shape (n_unique,).
        context: The parameters of the fit.
        round_number: The round, from 1.
        callbacks: Called after each training step.
    """
    settings = context.settings
    device = inputs.device
    targets = torch.from_numpy(labels).to(device)
    training_indices = torch.from_numpy(_select_training_samples(features, labels, context))
    training_indices = training_indices.to(device)

    # The classifier g is new in each round, because the number and order of the clusters change.
    classifier = nn.Linear(network.n_features, int(labels.max()) + 1).to(device)

    def compute_loss(batch_indices: Tensor) -> LossTerms:
        indices = training_indices[batch_indices]
        loss = compute_classification_loss(network, classifier, inputs[indices], targets[indices])
        return {CROSS_ENTROPY_CURVE: WeightedLoss(weight=1.0, value=loss)}

    def count_step(step: int) -> None:
        network.completed_steps = step

    learning_rate = settings.learning_rate
    if settings.has_pretrained_weights:
        learning_rate *= PRETRAINED_LEARNING_RATE_FACTOR
    trainable_layers = network.dense if settings.is_backbone_frozen else network
    parameters = [*trainable_layers.parameters(), *classifier.parameters()]
    n_samples = len(training_indices)
    batches = generate_batch_indices(n_samples, min(settings.batch_size, n_samples), device)

    loop = TrainingLoop(
        name=f"Round {round_number}",
        step_count=settings.count_steps_per_round(n_samples),
        learning_rate=learning_rate,
        progress=context.progress,
        first_step=network.completed_steps,
        optimizer=settings.optimizer,
    )
    loop.run(parameters, batches, compute_loss, [count_step, *callbacks])


def compute_classification_loss(
    network: PseudoLabelNetwork, classifier: nn.Module, inputs: Tensor, targets: Tensor
) -> Tensor:
    """Return the cross-entropy of g(f_θ(x)) against the pseudo-labels (eqs. 10 and 11).

    Images are augmented. A frozen backbone's outputs cannot be, since they are computed once.
    """
    if not network.settings.is_backbone_frozen:
        inputs = apply_random_affine(inputs / 255, network.settings.warp)
    logits = classifier(network(inputs))
    return F.cross_entropy(logits, targets)


def _select_training_samples(
    features: np.ndarray, labels: np.ndarray, context: FitContext[AlexNetDensityPeaksSettings]
) -> np.ndarray:
    """Return the indices of the confident samples, or of all samples for a frozen backbone."""
    if context.settings.is_backbone_frozen:
        return np.arange(len(labels))
    knn = find_neighbors(features, N_NEIGHBORS, context.device)
    return select_confident_samples(labels, knn.indices, context.settings.confidence)
