"""Learning the kernels (section 3.2), and training the SVM (section 3.3)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from clustering.artifacts.probes import expose_network
from clustering.core.arrays import sample_indices
from clustering.core.progress import ProgressReporter
from clustering.methods.ae_cnn.artifacts import KernelRecorder
from clustering.methods.ae_cnn.fitted_model import CNNFeatureExtractor
from clustering.methods.ae_cnn.losses import compute_autoencoder_loss
from clustering.methods.ae_cnn.networks import FilteredCNN, Kernels, SparseAutoencoder
from clustering.methods.ae_cnn.settings import MAX_AUGMENTED_COPIES, FilteredAutoencoderCNNSettings
from clustering.methods.ae_cnn.svm import GridSearchResult, SVMParameters, search_hyperparameters
from clustering.methods.classifier_base import LabeledSamples
from clustering.methods.fit import FitContext
from clustering.methods.pretraining_cache import run_pretraining
from clustering.nn.batching import apply_in_batches, generate_batch_indices
from clustering.nn.training import LossTerms, TrainingLoop

BATCH_SIZE = 256
LEARNING_RATE = 0.02
SVM_AUGMENTATION_STRENGTH = 0.5


class LearnedKernels(NamedTuple):
    """The result of training the sparse autoencoder."""

    kernels: Kernels
    snapshots: dict[str, np.ndarray]  # Images of the kernels during training, by snapshot name.


def sample_patches(images: Tensor, patch_size: int, patch_count: int) -> Tensor:
    """Crop patches at random positions of random images, (patch_count, channels, size, size)."""
    windows = images.unfold(dimension=2, size=patch_size, step=1)
    windows = windows.unfold(dimension=3, size=patch_size, step=1)
    windows = windows.movedim(1, 3)  # (n_images, rows, columns, channels, size, size)
    image_indices, rows, columns = (
        torch.randint(length, size=(patch_count,), device=images.device)
        for length in windows.shape[:3]
    )
    return windows[image_indices, rows, columns]


def learn_kernels(
    network: FilteredCNN,
    train_images: Tensor,
    context: FitContext[FilteredAutoencoderCNNSettings],
    progress: ProgressReporter,
) -> LearnedKernels:
    """Train the sparse autoencoder on random patches, or load the result from the cache.

    Args:
        network: Supplies the preprocessing and the resolved sizes. It is not modified.
        train_images: The training split, uint8, shape (n_train, channels, height, width).
        context: The parameters of the fit.
        progress: Reporter for this stage.
    """
    source_count = context.settings.patch_images or len(train_images)
    indices = sample_indices(len(train_images), source_count, context.seed)
    source_images = train_images[indices]
    return run_pretraining(
        lambda progress: _train_autoencoder(network, source_images, progress),
        context,
        inputs=[source_images.cpu().numpy()],
        progress=progress,
    )


def _train_autoencoder(
    network: FilteredCNN, images: Tensor, progress: ProgressReporter
) -> LearnedKernels:
    """Minimize eq. 3 on patches of the uint8 `images`."""
    settings = network.settings
    preprocessed_images = apply_in_batches(network.preprocess_images, images)
    patches = sample_patches(preprocessed_images, settings.patch_size, settings.patches)
    autoencoder = SparseAutoencoder(patches, settings).to(images.device)
    recorder = KernelRecorder(autoencoder, settings.steps)
    expose_network(progress, lambda: autoencoder.compute_kernels().weight)

    def compute_loss(indices: Tensor) -> LossTerms:
        return compute_autoencoder_loss(autoencoder, patches[indices], settings)

    batches = generate_batch_indices(len(patches), min(BATCH_SIZE, len(patches)), images.device)
    loop = TrainingLoop("Training the sparse autoencoder", settings.steps, LEARNING_RATE, progress)
    loop.run(autoencoder.parameters(), batches, compute_loss, callbacks=[recorder.record_step])
    return LearnedKernels(autoencoder.compute_kernels(), recorder.snapshots)


def train_svm(
    extractor: CNNFeatureExtractor,
    images: Tensor,
    features: np.ndarray,
    labeled_samples: LabeledSamples,
    *,
    seed: int,
    progress: ProgressReporter,
) -> tuple[SVMParameters, GridSearchResult]:
    """Select C and γ, add augmented copies up to `filled_to` samples, and train the SVM.

    Args:
        extractor: Computes the features of the augmented copies.
        images: All images, uint8, shape (n_samples, channels, height, width).
        features: Their features, shape (n_samples, n_components).
        labeled_samples: The only samples that are read.
        seed: For the cross-validation folds and the choice of copies.
        progress: Reporter for this stage.
    """
    stages = progress.split(search=3, augmentation=3, training=4)
    indices, labels, groups = labeled_samples
    features = features[indices]
    search = search_hyperparameters(features, labels, groups, seed, stages["search"])

    sample_count = len(indices)
    missing_count = extractor.network.settings.filled_to - sample_count
    copy_count = min(missing_count, MAX_AUGMENTED_COPIES * sample_count)
    if copy_count > 0:
        permutation = np.random.default_rng(seed).permutation(sample_count)
        source_indices = np.resize(permutation, copy_count)  # Repeats the permutation.
        augmented_features = extractor.extract_features(
            images[indices[source_indices]],
            stages["augmentation"],
            augmentation_strength=SVM_AUGMENTATION_STRENGTH,
        )
        features = np.concatenate([features, augmented_features])
        labels = np.concatenate([labels, labels[source_indices]])

    stages["training"].update("Training the SVM")
    return SVMParameters.fit(features, labels, cost=search.cost, gamma=search.gamma), search
