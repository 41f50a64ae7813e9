"""The choices that `auto` makes, its robustness to image variations, and its diagnostics."""

import numpy as np
import pytest

from clustering import AutoCluster, load, save_run, score
from tests.helpers.devices import requires_cuda
from tests.helpers.synthetic_datasets import (
    enlarge_image,
    invert_contrast,
    rotate_randomly,
    select_classes,
    shift_off_center,
    transform_images,
)


def compute_accuracy(dataset, n_clusters, **settings):
    model = AutoCluster(n_clusters, features="gradients", checks=0, **settings)
    clusters = model.fit_predict(dataset)
    return score(dataset.labels, clusters)["acc"]


def transform_three_classes(digits, transform):
    return transform_images(select_classes(digits, dict.fromkeys((0, 3, 4), 100)), transform)


def generate_unclustered_images():
    """Return datasets of 800 images that have no discrete clusters, by name."""
    rng = np.random.default_rng(1)
    y, x = np.mgrid[:20, :20] - 9.5
    first_factor, second_factor = rng.random((2, 800, 1, 1))
    angle = np.pi * first_factor
    x_variance = 4 + 40 * first_factor
    y_variance = 4 + 40 * second_factor
    return {
        "noise": rng.random((800, 12, 12)),
        "rotated bars": np.exp(-((np.cos(angle) * x + np.sin(angle) * y) ** 2) / 6),
        "scaled blobs": np.exp(-(x**2 / x_variance + y**2 / y_variance)),
    }


@pytest.fixture(params=["noise", "rotated bars", "scaled blobs"])
def unclustered_images(request):
    return generate_unclustered_images()[request.param]


@pytest.fixture(scope="module")
def three_blobs():
    centers = 12 * np.eye(20)[np.arange(450) % 3]
    return np.random.default_rng(0).normal(size=(450, 20)) + centers


@pytest.fixture(scope="module")
def three_blob_model(three_blobs):
    return AutoCluster().fit(three_blobs)


@pytest.mark.slow
def test_default_settings_find_the_ten_mnist_digits():
    mnist = load("mnist-test")
    model = AutoCluster().fit(mnist)
    assert model.n_clusters_ == 10
    assert score(mnist.labels, model.labels_)["acc"] >= 0.975


@pytest.mark.parametrize("transform", [shift_off_center, enlarge_image, invert_contrast])
def test_accuracy_is_robust_to_position_size_and_contrast(digits, transform):
    assert compute_accuracy(transform_images(digits, transform), 4) > 0.97


def test_off_center_digits_require_cropping(digits):
    assert compute_accuracy(transform_images(digits, shift_off_center), 4, framing=False) < 0.7


@pytest.mark.slow
def test_rotated_digits_require_ignore_orientation(digits):
    rotated = transform_three_classes(digits, rotate_randomly)
    assert compute_accuracy(rotated, 3, ignore_orientation=True) > 0.95
    assert compute_accuracy(rotated, 3) < 0.85


def test_gradient_features_separate_hues_of_equal_brightness():
    ones = select_classes(load("mnist-test"), {1: 100}).values
    images = np.zeros((200, 28, 28, 3), np.uint8)
    images[:100, ..., 0] = ones
    images[100:, ..., 2] = ones
    clusters = AutoCluster(2, features="gradients").fit_predict(images)
    assert score(np.arange(200) // 100, clusters)["acc"] > 0.95


def test_uniform_images_are_separated_by_brightness():
    intensities = np.r_[0:40:2, 200:240:2].astype(np.uint8)
    images = intensities[:, None, None] * np.ones((1, 12, 12), np.uint8)
    assert score(np.arange(40) // 20, AutoCluster(2).fit_predict(images))["acc"] == 1


@pytest.mark.slow
def test_imbalanced_separated_clusters_use_merged_peaks():
    imbalanced = select_classes(load("mnist-test"), {0: 900, 3: 300, 4: 120, 6: 60})
    assert compute_accuracy(imbalanced, 4) > 0.97
    assert compute_accuracy(imbalanced, 4, cut="kmeans") < 0.8


def test_overlapping_clusters_use_kmeans():
    dataset = load("mnist-test", limit=400)
    model = AutoCluster(10, checks=0).fit(dataset)
    assert "clusters overlap" in model.result_.diagnostics.steps[-1]
    peak_accuracy = compute_accuracy(dataset, 10, cut="peaks")
    assert score(dataset.labels, model.labels_)["acc"] > peak_accuracy + 0.02


@pytest.mark.slow
def test_unclustered_data_gives_one_cluster_and_a_note(unclustered_images):
    model = AutoCluster(checks=0).fit(unclustered_images)
    assert model.n_clusters_ == 1
    assert "K is 1" in model.notes_[0]


@pytest.mark.slow
def test_unclustered_data_with_specified_n_clusters_gives_a_note(unclustered_images):
    model = AutoCluster(5, checks=0, features="gradients").fit(unclustered_images)
    assert model.n_clusters_ == 5
    assert "no cluster structure" in model.notes_[0]


@pytest.mark.slow
def test_confidence_is_lower_for_clustering_errors():
    dataset = load("mnist-test", limit=1200)
    model = AutoCluster(10, checks=0).fit(dataset)
    majority_classes = np.array(
        [np.bincount(dataset.labels[model.labels_ == cluster]).argmax() for cluster in range(10)]
    )
    is_error = majority_classes[model.labels_] != dataset.labels
    assert model.confidence_[is_error].mean() < model.confidence_[~is_error].mean() - 0.15
    assert model.notes_ == []


@pytest.mark.slow
def test_stability_is_high_for_true_clusters(three_blob_model):
    assert three_blob_model.n_clusters_ == 3
    assert min(three_blob_model.stability_) > 0.99


@pytest.mark.slow
def test_stability_is_low_for_arbitrary_splits(three_blobs):
    assert np.mean(AutoCluster(7).fit(three_blobs).stability_) < 0.75


@pytest.mark.slow
def test_alternative_n_clusters_exclude_the_estimate(three_blob_model):
    assert len(three_blob_model.other_k_) == 3
    assert three_blob_model.n_clusters_ not in three_blob_model.other_k_


@pytest.mark.slow
@requires_cuda
@pytest.mark.parametrize(
    ("transform", "settings"),
    [(shift_off_center, {"rounds": 2}), (rotate_randomly, {"ignore_orientation": True})],
)
def test_self_training_and_rotation_invariance_run_on_cuda(digits, transform, settings):
    dataset = transform_three_classes(digits, transform)
    assert compute_accuracy(dataset, 3, device="cuda", **settings) > 0.95


@pytest.mark.slow
def test_hierarchy_is_stored_with_the_run(three_blobs, three_blob_model):
    run = save_run(three_blob_model, three_blobs)
    np.testing.assert_array_equal(run.get_clusters(3), three_blob_model.labels_)
    np.testing.assert_array_equal(run.get_clusters(5), three_blob_model.hierarchy_.get_labels(5))
    assert sorted(np.bincount(run.get_clusters(2))) == [150, 300]
