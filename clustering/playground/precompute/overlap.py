"""`osg-dbn` with one layer, without its clustering step, which the demo does not show."""

import numpy as np
import torch

from clustering.core.progress import NULL_PROGRESS
from clustering.datasets.labels import encode_targets
from clustering.methods.classifier_base import split_dataset
from clustering.methods.osg_dbn.groups import build_group_membership
from clustering.methods.osg_dbn.losses import compute_group_norms
from clustering.methods.osg_dbn.networks import DeepBeliefNetwork
from clustering.methods.osg_dbn.training import fine_tune_classifier, pretrain_layers
from clustering.metrics.sparsity import compute_sparsity_metrics
from clustering.nn.devices import seed_torch
from clustering.nn.tensors import load_image_tensor
from clustering.playground.precompute.trials import Trial, make_fit_context
from clustering.runs.config import RunConfig, load_run_dataset


def run_overlap_trial(config: RunConfig) -> Trial:
    """Train the RBM and the classifier, and measure both on the test split."""
    dataset = load_run_dataset(config)
    context = make_fit_context(config)
    settings = context.settings
    targets = encode_targets(dataset.labels, len(dataset))
    split = split_dataset(dataset, targets, context, is_array=False)
    assert split.labeled_samples is not None
    indices, labels, _ = split.labeled_samples
    images = load_image_tensor(dataset, settings.side, config.device)

    with seed_torch(config.seed, config.device):
        dbn = DeepBeliefNetwork(images.shape[1:], settings)
        pretrain_layers(dbn, images[split.train_indices], lambda *_: None, NULL_PROGRESS)
        n_classes = len(split.classes)
        classifier = fine_tune_classifier(dbn, images[indices], labels, n_classes, NULL_PROGRESS)

    test_images = images[split.is_test]
    hidden = dbn.extract_features(test_images)
    measurements = {
        "correlations": compute_group_correlations(hidden, settings.groups),
        "hoyer": compute_sparsity_metrics(hidden)["hoyer"],
        "test_error": np.mean(classifier.predict(test_images) != targets.indices[split.is_test]),
    }
    filters = dbn.compute_filters(layer_index=0)[:, 0].numpy()
    filters /= np.abs(filters).max(axis=(1, 2), keepdims=True)
    return Trial(measurements, {"filters": np.round(127 * filters).astype(np.int8)})


def compute_group_correlations(hidden: np.ndarray, n_groups: int) -> np.ndarray:
    """Correlate the groups' activity over the samples, shape (n_groups, n_groups).

    Each unit counts in one group only. Otherwise overlapping groups would correlate even in an
    untrained network.
    """
    membership = build_group_membership(hidden.shape[1], n_groups, overlap=0)
    norms = compute_group_norms(torch.from_numpy(hidden), torch.from_numpy(membership))
    return np.corrcoef(norms.numpy(), rowvar=False)
