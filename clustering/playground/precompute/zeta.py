"""`ae-cnn` at one value of ζ. All values of a seed share their kernels."""

import numpy as np
import torch

from clustering.methods.ae_cnn.sparsity_filter import compute_mean_and_variance, compute_top_k
from clustering.methods.pretraining_cache import PretrainingCache
from clustering.nn.tensors import load_image_tensor
from clustering.playground.experiments import SURFACE_MEANS, SURFACE_VARIANCES
from clustering.playground.precompute.trials import Trial, create_estimator
from clustering.runs.config import RunConfig, load_run_dataset

_PRETRAINING_CACHE = PretrainingCache()


def run_zeta_trial(config: RunConfig) -> Trial:
    """Fit the estimator, and measure the test error and the fraction of activations kept."""
    dataset = load_run_dataset(config)
    estimator = create_estimator(config).fit(dataset, pretraining_cache=_PRETRAINING_CACHE)

    network = estimator.result_.model.extractor.network
    images = load_image_tensor(dataset, network.settings.side, config.device)
    feature_maps = network.compute_feature_maps(images[estimator.is_test_] / 255)
    map_size = feature_maps[0, 0].numel()
    top_k = compute_top_k(*compute_mean_and_variance(feature_maps), map_size, network.settings.zeta)

    means, variances = torch.meshgrid(
        torch.tensor(SURFACE_MEANS), torch.tensor(SURFACE_VARIANCES), indexing="xy"
    )
    measurements = {
        "test_error": estimator.test_error_,
        "kept_fraction": np.mean(top_k.numpy() / map_size),
    }
    visualizations = {
        "kernels": network.convolution.weight[:, 0].numpy(),
        "biases": network.convolution.bias.numpy(),
        "surface": compute_top_k(means, variances, map_size, network.settings.zeta).numpy(),
    }
    return Trial(measurements, visualizations)
