"""The dual autoencoder's equations, networks and training."""

import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from clustering import DualAutoencoder, ImageSet, load, score
from clustering.exceptions import TrainingError
from clustering.methods.dual_ae import losses, training
from clustering.methods.dual_ae.networks import (
    MIDiscriminator,
    SpectralNet,
    compute_cholesky_whitening,
)
from clustering.methods.dual_ae.objective import Objective
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.nn.tensors import load_image_tensor

CURVE_IDS = [
    "reconstruction",
    "relative_reconstruction",
    "gradient_features",
    "global_mi",
    "local_mi",
    "prior_kl",
    "spectral",
]
DEFAULT_LEARNING_RATE = DualAutoencoderSettings().learning_rate
MAX_LEARNING_RATE = DualAutoencoderSettings.describe_fields()["learning_rate"].maximum


@pytest.fixture(autouse=True)
def torch_seed():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def digits():
    return load("digits", limit=600)


def compute_phase_losses(settings, device="cpu"):
    """Return an objective, and the terms of pretraining and of joint training by curve ID."""
    objective = Objective((3, 10, 7), gradient_feature_count=5, n_clusters=4, settings=settings)
    objective.to(device)
    images, neighbor_images = torch.rand(2, 16, 3, 10, 7, device=device)
    gradient_features = torch.rand(16, 5, device=device)
    affinities = torch.rand(16, device=device)
    pretraining = objective.compute_pretraining_loss(images, gradient_features)
    joint = objective.compute_joint_loss(images, gradient_features, neighbor_images, affinities)
    return (
        objective,
        {curve.id: term for curve, term in pretraining.items()},
        {curve.id: term for curve, term in joint.items()},
    )


def test_squared_error_sums_over_pixels_and_averages_over_images():
    prediction = torch.tensor([[1.0, 2], [0, 0]])
    target = torch.tensor([[0.0, 0], [0, 3]])
    assert losses.compute_squared_error(prediction, target) == (1 + 4 + 9) / 2


def test_noise_is_multiplicative():
    z = torch.tensor([0.0, 2, -10])
    noisy_z = losses.apply_multiplicative_noise(z.expand(20_000, 3), std=0.3)
    torch.testing.assert_close(noisy_z.mean(dim=0), z, atol=0, rtol=0.01)
    torch.testing.assert_close(noisy_z.std(dim=0), torch.tensor([0.0, 0.6, 3]), atol=0, rtol=0.02)


def test_mutual_information_loss_is_jensen_shannon_estimate():
    # σ(log 3) = 3/4, σ(0) = 1/2, and 1 − σ(log 4) = 1/5.
    actual = losses.compute_mutual_information_loss(
        positive_scores=torch.tensor([math.log(3), 0]), negative_scores=torch.tensor([math.log(4)])
    )
    assert actual == pytest.approx(-(math.log(3 / 4) + math.log(1 / 2)) / 2 - math.log(1 / 5))


def test_discriminator_pairs_each_position_with_same_and_previous_latent_vector():
    discriminator = MIDiscriminator(input_size=3, latent_size=2)
    inputs = torch.randn(4, 5, 3)
    z = torch.randn(4, 2)
    positive_scores, negative_scores = discriminator(inputs, z)

    expected_positive, _ = discriminator(inputs[2:3, 4:], z[2:3])
    expected_negative, _ = discriminator(inputs[2:3], z[1:2])
    torch.testing.assert_close(positive_scores[2, 4], expected_positive[0, 0])
    torch.testing.assert_close(negative_scores[2], expected_negative[0])


def test_prior_loss_is_divergence_from_standard_normal():
    # ½ (μ² + σ² − 1 − log σ²) for (μ, σ²) = (2, 1) and (0, e).
    actual = losses.compute_prior_loss(torch.tensor([[2.0, 0]]), torch.tensor([[0.0, 1]]))
    assert actual == pytest.approx(2 + (math.e - 2) / 2)


def test_cluster_prior_loss_is_equation_19():
    mean, log_variance = torch.randn(2, 3, 2)
    cluster_means = torch.randn(2, 2)
    membership = torch.tensor([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]])
    priors = torch.tensor([0.25, 0.75])
    expected = 0
    for i, y in itertools.product(range(3), range(2)):
        posterior = Normal(mean[i], (log_variance[i] / 2).exp())
        gaussian_kl = kl_divergence(posterior, Normal(cluster_means[y], 1)).sum()
        expected += membership[i, y] * (gaussian_kl + (membership[i, y] / priors[y]).log()) / 3

    actual = losses.compute_cluster_prior_loss(
        mean, log_variance, membership.log(), cluster_means, priors
    )
    torch.testing.assert_close(actual, expected)


def test_spectral_loss_weights_squared_distances_by_gaussian_affinity():
    affinities = losses.compute_affinities(torch.tensor([0.0, 2]), sigma=torch.tensor(2.0))
    outputs = torch.tensor([[0.0, 0], [1, 1]])
    neighbor_outputs = torch.tensor([[3.0, 4], [1, 0]])
    actual = losses.compute_spectral_loss(outputs, neighbor_outputs, affinities)
    assert actual == pytest.approx((25 + math.exp(-0.5)) / 2)


@given(st.integers(1, 40), st.integers(-6, 6), st.integers(0, 99))
def test_cholesky_layer_makes_outputs_orthonormal(n_clusters, exponent, seed):
    generator = torch.Generator().manual_seed(seed)
    samples = torch.randn(4 * n_clusters + 20, n_clusters, generator=generator)
    raw_outputs = 10.0**exponent * (samples + 0.5)
    outputs = raw_outputs @ compute_cholesky_whitening(raw_outputs)
    gram = outputs.T @ outputs / len(outputs)
    torch.testing.assert_close(gram, torch.eye(n_clusters), atol=1e-4, rtol=0)


@pytest.mark.parametrize("z", [torch.zeros(32, 8), torch.ones(32, 8), torch.eye(8)[:3]])
def test_cholesky_layer_has_finite_gradients_for_rank_deficient_batch(z):
    network = SpectralNet(latent_size=8, n_clusters=40)
    network(z).square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_joint_training_adds_spectral_term_to_pretraining_terms():
    _, pretraining_terms, joint_terms = compute_phase_losses(DualAutoencoderSettings())
    assert list(pretraining_terms) == CURVE_IDS[:-1]
    assert list(joint_terms) == CURVE_IDS


@pytest.mark.parametrize("curve_id", CURVE_IDS)
def test_each_term_propagates_gradient_to_encoder(curve_id):
    objective, *phases = compute_phase_losses(DualAutoencoderSettings())
    first_layer_weight = objective.autoencoder.encoder[0].weight
    terms = [phase[curve_id] for phase in phases if curve_id in phase]
    assert terms
    for term in terms:
        (gradient,) = torch.autograd.grad(term.weight * term.value, [first_layer_weight])
        assert gradient.abs().max() > 0


def test_term_weights_are_beta_gamma_and_delta():
    settings = DualAutoencoderSettings(
        information_weight=0.3, prior_weight=7, pixel_weight=2, edge_weight=5
    )
    _, _, terms = compute_phase_losses(settings)
    weights = [term.weight for term in terms.values()]
    assert weights == pytest.approx([2, 1, 5, 0.3, 0.3, 7 / 200, 1 / 4])


@pytest.mark.slow
def test_all_tensors_stay_on_device():
    objective, *phases = compute_phase_losses(DualAutoencoderSettings(), device="meta")
    sum(term.value for phase in phases for term in phase.values()).backward()
    assert {parameter.grad.device.type for parameter in objective.parameters()} == {"meta"}


@pytest.mark.slow
@pytest.mark.usefixtures("short_spectral_warmup")
@pytest.mark.parametrize(("mi", "rs", "sn"), list(itertools.product([False, True], repeat=3)))
def test_mi_rs_and_sn_are_enabled_independently(digits, mi, rs, sn):
    updates = []
    model = DualAutoencoder(
        3,
        steps=20,
        joint_steps=10,
        mutual_information=mi,
        relative_reconstruction=rs,
        spectral_net=sn,
    )
    model.fit(digits.values[:60], callback=updates.append)

    points = [update.reading for update in updates if update.reading]
    expected_ids = itertools.compress(CURVE_IDS, [True, rs, True, mi, mi, mi, sn])
    expected_phases = {"Pretraining", "Joint training"} if sn else {"Pretraining"}
    assert {point.curve.id for point in points} == set(expected_ids)
    assert {point.phase for point in points} == expected_phases


@pytest.mark.slow
@pytest.mark.exhaustive
def test_training_clusters_mnist_and_spectral_net_predicts_new_images():
    dataset = load("mnist-test", limit=1800)
    train_set = dataset.take(np.arange(1500))
    test_set = dataset.take(np.arange(1500, 1800))
    undertrained = DualAutoencoder(
        10, steps=20, learning_rate=1e-4, spectral_net=False, device="cpu"
    ).fit(train_set)
    model = DualAutoencoder(10, steps=400, joint_steps=60, device="cpu").fit(train_set)
    assert score(train_set.labels, undertrained.labels_)["acc"] < 0.65
    assert score(train_set.labels, model.labels_)["acc"] > 0.85

    model.predictor_.features[:] = 0  # Makes a nearest-neighbor prediction useless.
    predicted = model.predict(test_set)
    assert score(test_set.labels, predicted)["acc"] > 0.8
    assert model.predict(test_set.values[:1]) == predicted[0]


@pytest.mark.slow
@pytest.mark.usefixtures("short_spectral_warmup")
def test_orthonormal_spectral_outputs_determine_clusters_and_predictions(digits):
    images = digits.values[:60]
    model = DualAutoencoder(3, steps=20, joint_steps=10, device="cpu").fit(images)

    spectral_net = model.result_.model.spectral_net
    outputs = spectral_net(torch.from_numpy(model.features_))
    torch.testing.assert_close(outputs.T @ outputs / len(outputs), torch.eye(3), atol=1e-3, rtol=0)
    nearest_centroids = torch.cdist(outputs, spectral_net.centroids).argmin(dim=1)
    np.testing.assert_array_equal(nearest_centroids, model.labels_)

    model.predictor_.features[:] = 0  # Makes a nearest-neighbor prediction useless.
    np.testing.assert_array_equal(model.predict(images), model.labels_)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 2), (3, 50), (17, 17), (150, 91, 3)])
@pytest.mark.usefixtures("short_spectral_warmup")
def test_images_of_any_size_are_reconstructed_at_downscaled_size(shape):
    intensities = np.random.default_rng(0).permutation(240)[:20]
    images = intensities.reshape(20, *[1] * len(shape)) * np.ones(shape)
    model = DualAutoencoder(2, steps=20, joint_steps=10).fit(images)

    image_size = load_image_tensor(ImageSet.from_array(images), 32, "cpu").shape[2:]
    reconstruction_grid = model.result_.artifacts.image_grids[0]
    assert model.n_clusters_ == 2
    assert reconstruction_grid.values.shape == (42, *image_size, *shape[2:])


# 65 images would leave a last batch of 1, if batches did not continue across epochs.
@pytest.mark.slow
@pytest.mark.parametrize("n_samples", [65, 600])
@pytest.mark.parametrize("learning_rate", [DEFAULT_LEARNING_RATE, MAX_LEARNING_RATE])
def test_joint_training_succeeds_with_more_clusters_than_batch_size(
    digits, monkeypatch, n_samples, learning_rate
):
    # Only joint training gets `learning_rate`. Otherwise pretraining could collapse, and the test
    # would never reach the Cholesky layer.
    factor = training.JOINT_LEARNING_RATE_FACTOR * learning_rate / DEFAULT_LEARNING_RATE
    monkeypatch.setattr(training, "JOINT_LEARNING_RATE_FACTOR", factor)
    model = DualAutoencoder(40, batch_size=32, steps=60, joint_steps=30, device="cpu")
    assert model.fit(digits.values[:n_samples]).n_clusters_ == 40


@pytest.mark.slow
@pytest.mark.usefixtures("short_spectral_warmup")
def test_divergence_in_joint_training_raises_training_error_not_cholesky_error(digits, monkeypatch):
    monkeypatch.setattr(training, "JOINT_LEARNING_RATE_FACTOR", 1e5)
    model = DualAutoencoder(40, batch_size=32, steps=60, joint_steps=30, device="cpu")
    updates = []
    with pytest.raises(TrainingError, match=r"diverged.*learning_rate"):
        model.fit(digits.values[:65], callback=updates.append)
    assert updates[-1].stage == "Joint training"


@pytest.mark.slow
def test_collapse_error_names_prior_weight(digits):
    with pytest.raises(TrainingError, match=r"collapsed.*prior_weight"):
        DualAutoencoder(10, prior_weight=100, edge_weight=0, steps=300).fit(digits)


@pytest.mark.slow
def test_divergence_error_names_learning_rate(digits, monkeypatch):
    monkeypatch.setattr("clustering.nn.training.compute_one_cycle_factor", lambda fraction: 1e4)
    with pytest.raises(TrainingError, match=r"diverged.*learning_rate"):
        DualAutoencoder(10, steps=40).fit(digits)


def test_fit_preserves_global_random_state(digits):
    initial_state = torch.get_rng_state()
    DualAutoencoder(2, steps=20, spectral_net=False).fit(digits.values[:30])
    assert torch.equal(initial_state, torch.get_rng_state())


@pytest.mark.slow
@pytest.mark.usefixtures("short_spectral_warmup")
def test_duplicates_get_same_features_and_clusters(digits):
    images = np.concatenate([digits.values[:40], digits.values[:10]])
    updates = []
    model = DualAutoencoder(3, steps=20, joint_steps=10, start="kmeans", device="cpu")
    model.fit(images, callback=updates.append)

    interim_labels = [update.interim.clusters for update in updates if update.interim]
    np.testing.assert_array_equal(interim_labels, [model.start_labels_, model.labels_])
    for values in (model.features_, model.start_labels_, model.labels_):
        np.testing.assert_array_equal(values[40:], values[:10])
