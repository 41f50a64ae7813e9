"""t-SNE in torch, against openTSNE and against the definition of its gradient."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from clustering import load
from clustering.manifold.affinities import compute_affinities
from clustering.manifold.embedding import compute_pca_embedding, compute_tsne_embedding
from clustering.manifold.forces import (
    GridRepulsion,
    compute_attraction,
    compute_exact_repulsion,
    sum_by_index,
)
from clustering.manifold.opentsne_backend import OpenTSNEOptimizer
from clustering.manifold.settings import TSNESettings
from clustering.manifold.torch_backend import MAX_EXACT_SAMPLES, TorchTSNEOptimizer
from clustering.neighbors.knn import find_neighbors
from tests.helpers.devices import CPU_AND_CUDA, requires_cuda


def load_features(n_samples):
    images = load("mnist-test", limit=n_samples).values
    return images[:, ::2, ::2].reshape(n_samples, -1) / 255


def compute_recall(features, embedding):
    expected = find_neighbors(features, k=10).indices
    actual = find_neighbors(embedding, k=10).indices
    return (expected[:, :, None] == actual[:, None]).any(axis=2).mean()


def run_optimizer(optimizer):
    divergences = {}
    optimizer.run(100, exaggeration=12, callback=divergences.__setitem__)
    optimizer.run(105, exaggeration=4, callback=divergences.__setitem__)
    return optimizer.get_embedding(), divergences


@given(seed=st.integers(0, 1000), log_scale=st.integers(-8, 1))
def test_forces_are_a_quarter_of_the_autograd_gradient_at_any_scale(seed, log_scale):
    generator = np.random.default_rng(seed)
    knn = find_neighbors(generator.normal(size=(40, 3)), k=9)
    conditional = compute_affinities(knn, TSNESettings(), symmetrize=False).P
    joint = torch.tensor(compute_affinities(knn, TSNESettings(), symmetrize=True).P.toarray())
    embedding = torch.tensor(10.0**log_scale * generator.normal(size=(2, 40)), requires_grad=True)

    similarities = 1 / (1 + (embedding[:, :, None] - embedding[:, None]).square().sum(dim=0))
    normalization = similarities.sum() - 40
    loss = -(joint * (similarities / normalization).log()).sum()
    (expected,) = torch.autograd.grad(loss, embedding)

    coordinates = embedding.detach().float()
    attraction = compute_attraction(
        coordinates,
        neighbor_indices=torch.tensor(conditional.indices).long().view(40, 9),
        affinities=40 * torch.tensor(conditional.data).float().view(40, 9),
    )
    repulsion = compute_exact_repulsion(coordinates)
    actual = 4 * (attraction - repulsion.forces / repulsion.normalization)
    assert (actual - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("scale", [1e-6, 1, 5])
def test_grid_repulsion_approximates_the_exact_sum(scale):
    embedding = scale * torch.randn(2, 1000, generator=torch.Generator().manual_seed(0))
    expected = compute_exact_repulsion(embedding)
    actual = GridRepulsion(128, embedding.device)(embedding)
    assert (actual.forces - expected.forces).norm() < 0.05 * expected.forces.norm()
    assert actual.normalization.item() == pytest.approx(expected.normalization.item(), rel=0.005)


def test_sum_by_index_does_not_depend_on_the_order_of_its_terms():
    generator = torch.Generator().manual_seed(0)
    values = torch.randn(2, 5000, generator=generator)
    indices = torch.randint(7, (5000,), generator=generator)
    order = torch.randperm(5000, generator=generator)
    sums = sum_by_index(values, indices, size=7, max_value=1.0)
    assert torch.equal(sums, sum_by_index(values[:, order], indices[order], size=7, max_value=1.0))
    expected = torch.zeros(2, 7).index_add(1, indices, values)
    torch.testing.assert_close(sums, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("device", CPU_AND_CUDA)
@pytest.mark.parametrize(
    "n_samples", [300, pytest.param(MAX_EXACT_SAMPLES + 100, marks=pytest.mark.slow)]
)
def test_divergence_and_recall_match_opentsne(n_samples, device):
    features = load_features(n_samples)
    settings = TSNESettings()
    knn = find_neighbors(features, settings.n_neighbors)
    initialization = compute_pca_embedding(features)
    initialization *= 1e-4 / initialization[:, 0].std()

    actual, actual_divergences = run_optimizer(
        TorchTSNEOptimizer(initialization, knn, settings, device)
    )
    expected, expected_divergences = run_optimizer(OpenTSNEOptimizer(initialization, knn, settings))
    for step in (100, 200):
        assert actual_divergences[step] == pytest.approx(expected_divergences[step], rel=0.02)
    assert compute_recall(features, actual) == pytest.approx(
        compute_recall(features, expected), abs=0.02
    )


@requires_cuda
@pytest.mark.parametrize("n_samples", [500, 5000])
def test_cuda_embedding_is_reproducible(n_samples):
    features = load_features(n_samples)
    first, second = (
        compute_tsne_embedding(features, TSNESettings(), device="cuda") for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
