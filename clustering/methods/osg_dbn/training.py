"""Greedy layer-wise pretraining (section 3.2), and supervised fine-tuning (section 4)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clustering.core.arrays import sample_indices
from clustering.core.progress import Curve, MetricPoint, ProgressReporter
from clustering.exceptions import TrainingError
from clustering.methods.osg_dbn.losses import compute_penalty
from clustering.methods.osg_dbn.networks import DBNClassifier, DeepBeliefNetwork
from clustering.methods.osg_dbn.rbm import RBM
from clustering.nn.augmentation import apply_random_affine
from clustering.nn.batching import generate_batch_indices
from clustering.nn.cuda_graphs import ReplayableStep
from clustering.nn.devices import has_bfloat16
from clustering.nn.training import (
    CROSS_ENTROPY_CURVE,
    LossTerms,
    StepCallback,
    TrainingLoop,
    WeightedLoss,
)

MAX_WEIGHT_MAGNITUDE = 1e4  # A larger weight means that training has diverged.
FINE_TUNING_LEARNING_RATE = 0.005
MONITORED_SAMPLE_COUNT = 200  # The pretraining curves are measured on this many inputs.

RECONSTRUCTION_ERROR_CURVE = Curve("reconstruction_error", "Reconstruction error")
MEAN_ACTIVATION_CURVE = Curve("mean_activation", "Mean activation")
PENALTY_CURVE = Curve("sparsity_penalty", "Sparsity penalty")

# Takes the layer's index from 0, and the number of the epoch that has just finished, from 1.
type EpochCallback = Callable[[int, int], None]


class RBMTrainer:
    """Gradient ascent with momentum on an RBM's penalized log-likelihood."""

    def __init__(self, rbm: RBM) -> None:
        self._rbm = rbm
        self._parameters = (rbm.weight, rbm.hidden_bias, rbm.visible_bias)
        self._velocities = [torch.zeros_like(parameter) for parameter in self._parameters]
        use_bfloat16 = rbm.settings.precision == "auto" and has_bfloat16(rbm.weight.device)
        self._dtype = torch.bfloat16 if use_bfloat16 else torch.float32

    def update(self, batch: Tensor) -> None:
        """Update W, b and c from one batch, shape (batch, n_visible) (eq. 14 to 16)."""
        gradients = self._rbm.compute_gradients(batch, self._dtype)
        settings = self._rbm.settings
        step_size = settings.learning_rate / len(batch)
        for parameter, velocity, gradient in zip(
            self._parameters, self._velocities, gradients, strict=True
        ):
            torch.add(gradient.float(), velocity, alpha=settings.momentum, out=velocity)
            parameter.add_(velocity, alpha=step_size)


def train_rbm(
    rbm: RBM, inputs: Tensor, step_count: int, callbacks: Sequence[StepCallback] = ()
) -> None:
    """Train one RBM by algorithm 1. Momentum is our addition.

    Args:
        rbm: An untrained RBM.
        inputs: Values in [0, 1], shape (n_samples, n_visible).
        step_count: The number of batches.
        callbacks: Called after each step with its number, from 1.

    Raises:
        TrainingError: If the weights diverge.
    """
    rbm.initialize_from_inputs(inputs)
    trainer = RBMTrainer(rbm)
    batch_size = min(rbm.settings.batch_size, len(inputs))
    batches = generate_batch_indices(len(inputs), batch_size, inputs.device)
    take_step = ReplayableStep(lambda indices: trainer.update(inputs[indices]), inputs.device)
    for step in range(1, step_count + 1):
        take_step(next(batches))
        for callback in callbacks:
            callback(step)
    if not rbm.weight.abs().max() < MAX_WEIGHT_MAGNITUDE:  # Also true of NaN.
        raise TrainingError.from_divergence("the weights grew without bound")


def pretrain_layers(
    dbn: DeepBeliefNetwork,
    images: Tensor,
    epoch_callback: EpochCallback,
    progress: ProgressReporter,
) -> list[float]:
    """Train each RBM in turn on the hidden probabilities of the one below.

    Args:
        dbn: The untrained network.
        images: The training split, uint8, shape (n_train, channels, height, width).
        epoch_callback: Called after each epoch of each layer.
        progress: Reporter for this stage.

    Returns:
        The largest activation of each layer on the training split.
    """
    epoch_count = dbn.settings.epochs
    batches_per_epoch = dbn.settings.count_batches_per_epoch(len(images))
    monitored_indices = sample_indices(len(images), MONITORED_SAMPLE_COUNT)
    layer_reporters = progress.split_by_cost([1] * len(dbn.rbms))

    inputs = images.flatten(start_dim=1) / 255
    max_activations = []
    for layer_index, rbm in enumerate(dbn.rbms):
        monitor = _LayerMonitor(
            rbm=rbm,
            layer_index=layer_index,
            monitored_inputs=inputs[monitored_indices],
            epoch_count=epoch_count,
            batches_per_epoch=batches_per_epoch,
            epoch_callback=epoch_callback,
            progress=layer_reporters[layer_index],
        )
        train_rbm(rbm, inputs, epoch_count * batches_per_epoch, callbacks=[monitor.report_step])
        inputs = rbm(inputs)
        max_activations.append(float(inputs.max()))
    return max_activations


def fine_tune_classifier(
    dbn: DeepBeliefNetwork,
    images: Tensor,
    labels: np.ndarray,
    n_classes: int,
    progress: ProgressReporter,
) -> DBNClassifier:
    """Add an output layer to a copy of `dbn`, and train all layers by backpropagation.

    Args:
        dbn: The pretrained network. It is not modified.
        images: The labeled training images, uint8, shape (n_labeled, channels, height, width).
        labels: Their class indices, shape (n_labeled,).
        n_classes: The size of the output layer.
        progress: Reporter for this stage.
    """
    settings = dbn.settings
    targets = torch.tensor(labels, device=images.device)
    classifier = DBNClassifier(dbn, n_classes).to(images.device)

    def compute_loss(indices: Tensor) -> LossTerms:
        logits = classifier(apply_random_affine(images[indices] / 255, settings.warp))
        return {CROSS_ENTROPY_CURVE: WeightedLoss(1.0, F.cross_entropy(logits, targets[indices]))}

    step_count = settings.fine_epochs * settings.count_batches_per_epoch(len(images))
    batch_size = min(settings.batch_size, len(images))
    batches = generate_batch_indices(len(images), batch_size, images.device)
    loop = TrainingLoop("Fine-tuning", step_count, FINE_TUNING_LEARNING_RATE, progress)
    loop.run(classifier.parameters(), batches, compute_loss)
    classifier.requires_grad_(requires_grad=False).zero_grad()
    return classifier


@dataclass(frozen=True, eq=False, kw_only=True)
class _LayerMonitor:
    """Reports one layer's progress after each step, and its curves after each epoch."""

    rbm: RBM
    layer_index: int
    monitored_inputs: Tensor
    epoch_count: int
    batches_per_epoch: int
    epoch_callback: EpochCallback
    progress: ProgressReporter

    def report_step(self, step: int) -> None:
        layer_number = self.layer_index + 1
        stage = f"Pretraining layer {layer_number}"
        fraction = step / (self.epoch_count * self.batches_per_epoch)
        self.progress.update(stage, fraction)
        if step % self.batches_per_epoch != 0:
            return

        epoch = step // self.batches_per_epoch
        global_epoch = self.layer_index * self.epoch_count + epoch
        for curve, value in self._compute_metrics().items():
            point = MetricPoint(
                curve, axis="epoch", x=global_epoch, y=float(value), phase=f"Layer {layer_number}"
            )
            self.progress.update(stage, fraction, point)
        self.epoch_callback(self.layer_index, epoch)

    def _compute_metrics(self) -> dict[Curve, Tensor]:
        rbm = self.rbm
        hidden = rbm(self.monitored_inputs)
        errors = rbm.decode(hidden) - self.monitored_inputs
        return {
            RECONSTRUCTION_ERROR_CURVE: errors.square().mean(),
            MEAN_ACTIVATION_CURVE: hidden.mean(),
            PENALTY_CURVE: compute_penalty(hidden, rbm.group_membership, rbm.settings).mean(),
        }
