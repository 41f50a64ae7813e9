"""The sparse autoencoder, the sparsity filter, the CNN and the SVM."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.svm import SVC

from clustering import FilteredAutoencoderCNN, load
from clustering.methods.ae_cnn.losses import compute_autoencoder_loss, compute_sparsity_loss
from clustering.methods.ae_cnn.networks import (
    FilteredCNN,
    SparseAutoencoder,
    normalize_local_contrast,
)
from clustering.methods.ae_cnn.settings import FilteredAutoencoderCNNSettings
from clustering.methods.ae_cnn.sparsity_filter import apply_sparsity_filter, compute_top_k
from clustering.methods.ae_cnn.svm import SVMParameters, search_hyperparameters
from clustering.methods.ae_cnn.training import sample_patches

OUTPUT_TYPES = ["pooled", "one-hot", "winner"]


def compute_scalar_top_k(mean=0.5, variance=0.0625, zeta=2):
    return compute_top_k(torch.tensor(mean), torch.tensor(variance), 400, zeta).item()


@given(st.integers(0, 999), st.floats(0, 10), st.sampled_from([4, 1024]), st.integers(1, 9))
def test_sparsity_filter_equals_reference_loop(seed, zeta, level_count, width):
    # Few levels produce many ties.
    levels = np.random.default_rng(seed).integers(1, level_count, size=(2, 3, 5, width))
    feature_maps = levels / (level_count + 0.123)
    expected = np.zeros_like(feature_maps)
    for map_index in np.ndindex(2, 3):
        feature_map = feature_maps[map_index]
        k = math.ceil(feature_map.size * feature_map.std() * (1 - feature_map.mean()) ** zeta)
        k = min(max(k, 1), feature_map.size)
        positions = sorted(np.ndindex(feature_map.shape), key=lambda index: -feature_map[index])
        for position in positions[:k]:
            expected[map_index + position] = feature_map[position]

    actual = apply_sparsity_filter(torch.tensor(feature_maps), zeta)
    np.testing.assert_array_equal(actual, expected)


def test_top_k_falls_with_mean_and_zeta_and_rises_with_variance():
    assert compute_scalar_top_k() == 25
    assert compute_scalar_top_k(mean=0.6) < 25
    assert compute_scalar_top_k(zeta=3) < 25
    assert compute_scalar_top_k(variance=0.1) > 25


def test_top_k_is_one_for_constant_feature_map():
    assert compute_scalar_top_k(variance=0.0) == 1


def test_per_sample_sparsity_loss_penalizes_each_activation():
    expected = np.mean(
        [0.2 * math.log(0.2 / p) + 0.8 * math.log(0.8 / (1 - p)) for p in (0.1, 0.3)]
    )
    actual = compute_sparsity_loss(torch.tensor([[0.1], [0.3]]), target=0.2, per_sample=True)
    assert actual == pytest.approx(expected, rel=1e-4)


def test_batch_sparsity_loss_penalizes_mean_activation():
    actual = compute_sparsity_loss(torch.tensor([[0.1], [0.3]]), target=0.2, per_sample=False)
    assert actual == pytest.approx(0, abs=1e-6)


def test_convolution_computes_hidden_activations_of_each_patch():
    torch.manual_seed(0)
    settings = FilteredAutoencoderCNNSettings(patch_size=4, kernels=5, even_contrast=False)
    images = torch.rand(2, 3, 9, 10)
    autoencoder = SparseAutoencoder(sample_patches(images, patch_size=4, patch_count=50), settings)
    network = FilteredCNN((3, 9, 10), settings)
    network.set_kernels(autoencoder.compute_kernels())

    expected = autoencoder.encode(images[1, :, 2:6, 3:7].flatten())
    torch.testing.assert_close(network.compute_feature_maps(images)[1, :, 2, 3], expected)


def test_output_types_agree_on_winning_kernels():
    images = torch.rand(2, 1, 28, 28)
    outputs = {}
    for output_type in OUTPUT_TYPES:
        torch.manual_seed(0)
        settings = FilteredAutoencoderCNNSettings(output=output_type)
        outputs[output_type] = FilteredCNN((1, 28, 28), settings)(images)

    expected = outputs["pooled"].view(2, 48, -1).argmax(dim=1)
    np.testing.assert_array_equal(outputs["winner"], expected)
    np.testing.assert_array_equal(outputs["one-hot"].view(2, 48, -1).argmax(dim=1), expected)


def test_contrast_normalization_removes_shadow():
    image = torch.rand(1, 1, 30, 30, generator=torch.Generator().manual_seed(0))
    shadowed_image = image * torch.linspace(0.4, 1, 30)
    difference = normalize_local_contrast(shadowed_image) - normalize_local_contrast(image)
    assert difference.abs().mean() < 0.1


@pytest.mark.parametrize(
    ("image_size", "expected"), [((28, 28), (8, 48, 80_000)), ((76, 100), (16, 100, 3300))]
)
def test_paper_preset_selects_sizes_by_image_size(image_size, expected):
    settings = FilteredAutoencoderCNNSettings.from_preset("paper").resolve_sizes(*image_size)
    assert (settings.patch_size, settings.kernels, settings.patches) == expected


@pytest.mark.parametrize("n_classes", [2, 5])
def test_svm_predictions_equal_libsvm(n_classes):
    points, labels = make_blobs(600, 4, centers=n_classes, cluster_std=6, random_state=0)
    train_points = points[:300]
    train_labels = 2 * labels[:300]  # The classes are not consecutive.
    actual = SVMParameters.fit(train_points, train_labels, cost=3, gamma=0.02).predict(points)
    expected = SVC(C=3, gamma=0.02).fit(train_points, train_labels).predict(points)
    np.testing.assert_array_equal(actual, expected)


def test_grid_search_selects_large_gamma_for_checkerboard():
    points = np.random.default_rng(0).random((400, 2))
    labels = (points * 3).astype(int).sum(axis=1) % 2
    search = search_hyperparameters(points, labels, groups=np.arange(400), seed=0)
    _, gamma_index = search.best_index
    assert gamma_index >= 5
    assert search.error_rates.min() < 0.15 < search.error_rates[0, 0]


def test_grid_search_keeps_duplicates_in_one_fold():
    points = np.tile(np.random.default_rng(0).normal(size=(150, 30)), (2, 1))
    indices = np.arange(300)
    search = search_hyperparameters(points, labels=indices % 2, groups=indices % 150, seed=0)
    assert search.error_rates.min() > 0.35


@pytest.mark.slow
def test_fit_learns_kernels_and_classifies_mnist():
    updates = []
    model = FilteredAutoencoderCNN(10).fit(load("mnist-test", limit=1000), callback=updates.append)
    points = [update.reading for update in updates if update.reading]
    errors = [point.y for point in points if point.curve.id == "reconstruction"]
    assert errors[-1] < errors[0] / 2
    assert model.test_error_ <= 0.05


def test_reduced_patch_size_is_reported():
    model = FilteredAutoencoderCNN(2, steps=10, patches=500).fit(load("digits", limit=30).values)
    assert "reduced to 4 × 4" in model.notes_[0]


@pytest.mark.slow
@pytest.mark.parametrize("output_type", OUTPUT_TYPES)
def test_all_tensors_stay_on_device(output_type):
    settings = FilteredAutoencoderCNNSettings(output=output_type)
    images = torch.empty(3, 3, 20, 30, device="meta")
    patches = sample_patches(normalize_local_contrast(images), patch_size=8, patch_count=10)
    autoencoder = SparseAutoencoder(patches, settings).to("meta")
    terms = compute_autoencoder_loss(autoencoder, patches, settings)
    sum(term.value for term in terms.values()).backward()
    assert all(parameter.grad.is_meta for parameter in autoencoder.parameters())
    assert FilteredCNN((3, 20, 30), settings).to("meta")(images).is_meta
