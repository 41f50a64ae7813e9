"""The overlapping groups, the penalties, the RBM and the deep belief network."""

import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from clustering import InputError, SparseGroupDBN, SparseGroupRBM, load
from clustering.methods.osg_dbn.artifacts import build_grouped_filter_grid
from clustering.methods.osg_dbn.groups import build_group_membership, list_group_members
from clustering.methods.osg_dbn.losses import compute_penalty, compute_penalty_gradient
from clustering.methods.osg_dbn.networks import DBNClassifier, DeepBeliefNetwork
from clustering.methods.osg_dbn.previews import build_previews
from clustering.methods.osg_dbn.rbm import RBM
from clustering.methods.osg_dbn.settings import VARIANTS, RBMSettings, SparseGroupDBNSettings
from clustering.methods.osg_dbn.training import RBMTrainer, train_rbm
from clustering.metrics.sparsity import compute_sparsity_metrics
from clustering.nn.augmentation import apply_random_affine
from clustering.plotting.artifact_plots import plot_artifact
from tests.helpers.constants import PROJECT_ROOT
from tests.helpers.runs import build_model_views, create_finished_run


@pytest.fixture(scope="module")
def pixels():
    return load("digits").values.reshape(-1, 64) / 255


@given(st.integers(1, 300), st.integers(1, 200), st.floats(0, 1))
def test_groups_have_equal_sizes_and_cover_all_units(n_units, n_groups, overlap):
    membership = build_group_membership(n_units, n_groups, overlap)
    group_sizes = membership.sum(axis=0)
    expected_size = min(n_units, (1 + overlap) * n_units / min(n_groups, n_units))
    assert all(
        len(set(group)) == len(group) for group in list_group_members(n_units, n_groups, overlap)
    )
    assert membership.max() == 1
    assert membership.any(axis=1).all()
    assert np.ptp(group_sizes) <= 1
    assert abs(group_sizes.mean() - expected_size) <= 1


@given(st.integers(1, 300), st.integers(1, 200))
def test_groups_without_overlap_partition_units(n_units, n_groups):
    assert (build_group_membership(n_units, n_groups, overlap=0).sum(axis=1) == 1).all()


def test_each_group_overlaps_next_and_last_wraps_around():
    groups = list_group_members(n_units=6, n_groups=3, overlap=0.5)
    assert [members.tolist() for members in groups] == [[0, 1, 2], [2, 3, 4], [4, 5, 0]]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("n_units", "n_groups"), [(12, 3), (23, 4)])
def test_closed_form_penalty_gradient_equals_autograd(variant, n_units, n_groups):
    settings = RBMSettings.from_preset(overrides={"variant": variant, "steepness": 2.5})
    logits = torch.randn(5, n_units, dtype=torch.float64, requires_grad=True)
    membership = torch.tensor(build_group_membership(n_units, n_groups, settings.overlap)).double()
    compute_penalty(logits.sigmoid(), membership, settings).sum().backward()

    actual = compute_penalty_gradient(logits.detach().sigmoid(), membership, settings)
    torch.testing.assert_close(actual, logits.grad)
    assert logits.grad.any() == (variant != "DBN")


def test_penalty_without_overlap_is_group_lasso():
    hidden = torch.rand(4, 12)
    membership = torch.tensor(build_group_membership(n_units=12, n_groups=3, overlap=0))
    actual = compute_penalty(hidden, membership, RBMSettings(group_weight=0.7, unit_weight=0))
    torch.testing.assert_close(actual, 0.7 * hidden.view(4, 3, 4).norm(dim=2).sum(dim=1))


def test_ogs_without_overlap_equals_mn(pixels):
    mn = SparseGroupRBM(60, n_iter=1, variant="mn").fit(pixels)
    ogs = SparseGroupRBM(60, n_iter=1, variant="OGS", overlap=0).fit(pixels)
    np.testing.assert_array_equal(mn.components_, ogs.components_)


def test_variant_disables_unused_penalties():
    settings = SparseGroupDBNSettings.from_preset(overrides={"variant": "SR-DBN"})
    assert settings.overlap == 0
    assert settings.group_weight == 0
    assert settings.unit_weight > 0
    assert not settings.has_tanh_penalty


def test_variant_rejects_conflicting_setting():
    with pytest.raises(InputError, match=r"overlap.*0\.5"):
        SparseGroupDBNSettings.from_preset(overrides={"variant": "MN", "overlap": 0.5})


def test_plain_rbm_uses_uncentered_inputs_and_binary_reconstructions():
    rbm = RBM(6, 4, RBMSettings(centering=False, mean_field=False))
    inputs = torch.rand(20, 6).round()
    rbm.initialize_from_inputs(inputs)
    assert not rbm.mean.any()
    count_differences = rbm.compute_gradients(inputs, torch.float32).visible_bias
    assert torch.equal(count_differences, count_differences.round())


@pytest.mark.parametrize("momentum", [0, 0.8])
def test_update_applies_mean_gradient_with_momentum(momentum):
    rbm = RBM(
        6, 4, RBMSettings(groups=2, learning_rate=0.1, momentum=momentum, precision="float32")
    )
    trainer = RBMTrainer(rbm)
    velocities = [0, 0, 0]
    for seed, batch in enumerate(torch.rand(2, 5, 6)):
        torch.manual_seed(seed)
        gradients = rbm.compute_gradients(batch, torch.float32)
        velocities = [momentum * old + new for old, new in zip(velocities, gradients, strict=True)]
        parameters = [rbm.weight, rbm.hidden_bias, rbm.visible_bias]
        expected = [
            parameter + 0.1 * velocity / len(batch)
            for parameter, velocity in zip(parameters, velocities, strict=True)
        ]
        torch.manual_seed(seed)
        trainer.update(batch)
        torch.testing.assert_close(parameters, expected)


@pytest.mark.parametrize(
    "overrides", [{"variant": "DBN"}, {"variant": "DBN", "cd_steps": 5}, {"group_weight": 0.05}]
)
def test_exact_likelihood_increases_with_training(overrides):
    torch.manual_seed(0)
    patterns = torch.tensor([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 1, 1.0]])
    inputs = patterns.repeat(10, 1)
    all_states = torch.tensor(list(product([0.0, 1.0], repeat=6)))
    rbm = RBM(6, 6, RBMSettings.from_preset(overrides={"groups": 2, **overrides}))
    log_likelihoods = []

    def record_likelihood(step):
        if step in (1, 100, 1000):
            log_partition = (-rbm.compute_free_energy(all_states)).logsumexp(dim=0)
            log_likelihoods.append(float(-rbm.compute_free_energy(inputs).mean() - log_partition))

    train_rbm(rbm, inputs, step_count=1000, callbacks=[record_likelihood])
    assert log_likelihoods == sorted(log_likelihoods)
    assert log_likelihoods[0] < -3.5
    assert -2 < log_likelihoods[-1] <= np.log(1 / 3)


@pytest.mark.parametrize(
    ("setting_name", "values"), [("group_weight", (0, 0.2, 0.6)), ("unit_weight", (0, 0.08, 0.2))]
)
def test_larger_penalty_weight_increases_sparsity(pixels, setting_name, values):
    hoyer_indices = []
    for value in values:
        weights = {"group_weight": 0, "unit_weight": 0, setting_name: value}
        hidden = SparseGroupRBM(60, groups=6, **weights).fit_transform(pixels)
        hoyer_indices.append(compute_sparsity_metrics(hidden)["hoyer"])
    assert np.diff(hoyer_indices).min() > 0.02


def test_bfloat16_gradient_approximates_float32(pixels):
    rbm = SparseGroupRBM(60, device="cpu").fit(pixels).rbm_
    batch = torch.tensor(pixels, dtype=torch.float32)
    gradients = []
    for dtype in (torch.float32, torch.bfloat16):
        torch.manual_seed(0)
        gradients.append(rbm.compute_gradients(batch, dtype).weight.float().flatten())
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98


def test_rbm_estimator_works_in_pipeline(pixels):
    labels = load("digits").labels
    rbm = clone(SparseGroupRBM(n_components=100, batch_size=7, n_iter=2))
    pipeline = make_pipeline(rbm, LogisticRegression(alpha=1e-5, max_iter=300))
    pipeline.fit(pixels[:1200], labels[:1200])
    assert pipeline.score(pixels[1200:], labels[1200:]) > 0.85


def test_rbm_estimator_attributes_reproduce_transform(pixels):
    rbm = SparseGroupRBM(n_components=100, n_iter=2).fit(pixels)
    expected = expit(pixels @ rbm.components_.T + rbm.intercept_hidden_)
    np.testing.assert_allclose(rbm.transform(pixels), expected, atol=1e-4)


def test_rbm_estimator_rejects_values_outside_unit_interval(pixels):
    with pytest.raises(InputError, match="from 0 to 1"):
        SparseGroupRBM().fit(255 * pixels)


@pytest.mark.slow
def test_fine_tuning_does_not_change_features():
    dataset = load("digits", limit=200)
    settings = {"epochs": 1, "first_layer": 37, "groups": 5, "third_layer": 9}
    supervised = SparseGroupDBN(3, fine_epochs=1, **settings).fit(dataset.values, dataset.labels)
    unsupervised = SparseGroupDBN(3, **settings).fit(dataset.values)
    np.testing.assert_array_equal(supervised.features_, unsupervised.features_)

    model = supervised.result_.model
    assert not torch.equal(model.classifier.dbn.rbms[0].weight, model.dbn.rbms[0].weight)


def test_filter_grid_has_one_row_per_group_and_highlights_shared_units():
    dbn = DeepBeliefNetwork((1, 4, 4), SparseGroupDBNSettings(first_layer=7, groups=3, overlap=0.4))
    grid = build_grouped_filter_grid(dbn)  # The rows are 0 1 2 -, 2 3 4 - and 4 5 6 0.
    assert grid.highlighted_indices == [0, 2, 4, 6, 8, 11]
    assert np.isnan(grid.values[3]).all()
    np.testing.assert_array_equal(grid.values[11].ravel(), dbn.rbms[0].weight[0])


@pytest.mark.slow
def test_all_tensors_stay_on_device():
    dbn = DeepBeliefNetwork((3, 6, 5), SparseGroupDBNSettings(cd_steps=2)).to("meta")
    images = torch.empty(4, 3, 6, 5, device="meta")
    dbn.rbms[0].initialize_from_inputs(images.flatten(start_dim=1))
    RBMTrainer(dbn.rbms[0]).update(images.flatten(start_dim=1))
    assert dbn.reconstruct_images(images).is_meta

    classifier = DBNClassifier(dbn, n_classes=3).to("meta")
    logits = classifier(apply_random_affine(images, strength=0.6))
    labels = torch.zeros(4, dtype=torch.int64, device="meta")
    torch.nn.functional.cross_entropy(logits, labels).backward()
    assert classifier.dbn.rbms[0].weight.grad.is_meta


def test_previews_do_not_import_torch():
    script = "import sys, clustering.methods.osg_dbn.previews; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=PROJECT_ROOT)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layer_sizes", "n_groups", "overlap"),
    [
        ((4, 1, 0), 200, 1),
        ((4, 0, 2), 3, 0.99),
        ((97, 1, 300), 1, 1),
        ((401, 13, 0), 200, 0.3),
    ],
)
def test_extreme_sizes_train_and_have_views(layer_sizes, n_groups, overlap):
    first_layer, second_layer, third_layer = layer_sizes
    overrides = {
        "first_layer": first_layer,
        "second_layer": second_layer,
        "third_layer": third_layer,
        "groups": n_groups,
        "overlap": overlap,
        "epochs": 5,
        "fine_epochs": 1,
    }
    run = create_finished_run("osg-dbn", "digits", max_samples=100, overrides=overrides)
    assert run.summary.n_clusters == 10
    assert all(build_model_views(run).values())
    if first_layer == 4:
        assert "suppressed almost all activations" in run.summary.notes[0]

    membership_plot = build_previews(SparseGroupDBNSettings(**overrides))[0]
    heatmap = plot_artifact(membership_plot)["data"][0]
    assert heatmap["z"].shape == (min(n_groups, first_layer), first_layer)


@pytest.mark.parametrize(("shared_penalty", "expected_ratio"), [("sum", 2**0.5), ("mean", 1)])
def test_overlap_raises_penalty_only_if_shared_units_count_twice(shared_penalty, expected_ratio):
    penalties = []
    for overlap in (0, 1):
        settings = RBMSettings(
            groups=3, overlap=overlap, unit_weight=0, shared_penalty=shared_penalty
        )
        membership = RBM(n_visible=2, n_hidden=12, settings=settings).group_membership
        penalties.append(compute_penalty(torch.ones(1, 12), membership, settings).item())
    assert penalties[1] / penalties[0] == pytest.approx(expected_ratio)
