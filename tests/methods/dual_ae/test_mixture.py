"""The mixture initialization, and the settings that follow the paper or its authors' code."""

import numpy as np
import pytest
import torch
from scipy import sparse

from clustering import DualAutoencoder, load, score
from clustering.core.progress import NULL_PROGRESS
from clustering.methods.dual_ae.fitted_model import DualAutoencoderModel
from clustering.methods.dual_ae.networks import Autoencoder
from clustering.methods.dual_ae.objective import Objective
from clustering.methods.dual_ae.settings import PUBLISHED_SETTINGS, DualAutoencoderSettings
from clustering.methods.dual_ae.spectral_clustering import (
    cluster_by_eigenvectors,
    compute_modularity,
)
from clustering.methods.fit import FitContext
from clustering.methods.pretraining_cache import PretrainingCache
from tests.methods.dual_ae.test_dual_ae import compute_phase_losses

pytestmark = pytest.mark.usefixtures("short_spectral_warmup")

SHORT_TRAINING = {"steps": 30, "joint_steps": 10, "batch_size": 16}


@pytest.fixture(autouse=True)
def torch_seed():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def digits():
    return load("digits", limit=150)


def make_context(**overrides):
    settings = DualAutoencoderSettings(**overrides)
    return FitContext(
        settings=settings, n_clusters=None, seed=0, device="cpu", progress=NULL_PROGRESS
    )


def test_paper_preset_has_the_documented_effective_weights():
    settings = DualAutoencoderSettings.from_preset("paper")
    objective = Objective((1, 8, 8), gradient_feature_count=1, n_clusters=4, settings=settings)
    objective.autoencoder.variance.fill_(7)
    images = torch.rand(16, 1, 8, 8)
    terms = objective.compute_joint_loss(images, torch.zeros(16, 1), images, torch.ones(16))
    terms = {curve.id: term for curve, term in terms.items()}

    reconstructions = objective.autoencoder.decode(objective.autoencoder(images).mean)
    expected = 2.5 * (reconstructions - images).square().sum() / len(images)
    weight, value = terms.pop("reconstruction")
    torch.testing.assert_close(weight * value, expected)
    assert {name: float(term.weight) for name, term in terms.items()} == {
        "relative_reconstruction": 2.5 * 7,
        "global_mi": 0.01,
        "local_mi": 0.01,
        "prior_kl": 1,
        "spectral": 1,
    }


def test_pretraining_prior_trains_the_mixture():
    objective, terms, _ = compute_phase_losses(DualAutoencoderSettings(start="mixture"))
    terms["prior_kl"].value.backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in objective.mixture.parameters())


def test_joint_prior_does_not_train_the_spectral_network():
    objective, _, terms = compute_phase_losses(DualAutoencoderSettings(start="mixture"))
    terms["prior_kl"].value.backward()
    assert objective.autoencoder.to_latent.weight.grad.any()
    assert all(parameter.grad is None for parameter in objective.spectral_net.parameters())


@pytest.mark.parametrize(
    ("size", "layer_count", "kernel_size"), [(16, 2, 3), (28, 4, 3), (55, 4, 5)]
)
def test_layers_by_size_match_table_2(size, layer_count, kernel_size):
    autoencoder = Autoencoder((1, size, size), DualAutoencoderSettings(**PUBLISHED_SETTINGS))
    convolutions = [layer for layer in autoencoder.encoder if isinstance(layer, torch.nn.Conv2d)]
    assert [layer.kernel_size[0] for layer in convolutions] == [kernel_size] * layer_count

    images = torch.rand(2, 1, size, size)
    encoded = autoencoder(images)
    assert encoded.feature_maps.shape[1:3] == (16, (size + 1) // 2)  # The middle layer.
    assert autoencoder.decode(encoded.mean).shape == images.shape


def test_modularity_of_two_triangles_joined_by_an_edge():
    rows, columns = [0, 1, 2, 3, 4, 5, 2], [1, 2, 0, 4, 5, 3, 3]
    adjacency = sparse.csr_matrix((np.ones(7), (rows, columns)), shape=(6, 6))
    modularity = compute_modularity(np.repeat([0, 1], 3), adjacency + adjacency.T)
    assert modularity == pytest.approx(6 / 7 - 1 / 2)


@pytest.mark.parametrize("has_search", [False, True])
@pytest.mark.parametrize("cluster_size", [5, 300])
def test_eigenvectors_recover_disconnected_clusters(has_search, cluster_size):
    classes = np.repeat(np.arange(6), cluster_size)
    z = 30 * np.eye(6)[classes] + np.random.default_rng(0).normal(size=(len(classes), 6))
    labels = cluster_by_eigenvectors(z, 6, make_context(eigenvector_search=has_search))
    assert score(classes, labels)["acc"] == 1


@pytest.mark.parametrize(("n_samples", "n_clusters"), [(2, 1), (2, 2), (3, 2), (8, 7)])
def test_eigenvectors_give_k_clusters_of_few_samples(n_samples, n_clusters):
    z = np.random.default_rng(0).normal(size=(n_samples, 4))
    assert len(set(cluster_by_eigenvectors(z, n_clusters, make_context()))) == n_clusters


@pytest.mark.parametrize(
    "overrides",
    [
        {"wide_network": True},
        {"spectral_net": False},
        {"mutual_information": False, "spectral_net": False},
        {"spectral_warmup": False, "prior_warmup": 0},
    ],
)
def test_published_settings_give_k_clusters_and_a_storable_model(digits, overrides):
    parameters = PUBLISHED_SETTINGS | SHORT_TRAINING | overrides
    model = DualAutoencoder(5, **parameters).fit(digits)
    assert model.n_clusters_ == 5

    state = model.result_.model.get_state()
    restored = DualAutoencoderModel.from_state(state, DualAutoencoderSettings(**parameters), "cpu")
    np.testing.assert_allclose(restored.transform(digits), model.features_, atol=1e-4)


def test_mixture_does_not_reuse_the_pretraining_of_another_start(digits):
    parameters = SHORT_TRAINING | {"spectral_net": False, "edge_weight": 0}
    cache = PretrainingCache()
    DualAutoencoder(5, start="kmeans", **parameters).fit(digits, pretraining_cache=cache)
    model = DualAutoencoder(5, start="mixture", **parameters)
    expected = model.fit(digits).features_
    np.testing.assert_array_equal(model.fit(digits, pretraining_cache=cache).features_, expected)
