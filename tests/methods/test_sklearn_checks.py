"""scikit-learn's estimator checks, with the reason for each expected failure."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.utils import estimator_checks

from clustering import (
    NMF,
    AlexNetDensityPeaks,
    AutoCluster,
    DensityPeaks,
    DualAutoencoder,
    FilteredAutoencoderCNN,
    KMeans,
    SparseGroupDBN,
    SparseGroupRBM,
    Spectral,
)
from clustering.manifold.opentsne_backend import OpenTSNEOptimizer
from clustering.methods.ae_cnn import svm
from clustering.methods.input_validation import validate_samples
from clustering.nn.training import TrainingLoop

MIN_IMAGE_SIZE = 4
# A network's float32 output depends on the batch by rounding; the checks allow only 1e-9 to 1e-7.
NETWORK_TOLERANCE = 1e-4

_RESIZED_REASON = "New images are resized to the fitted size, so another size is no error."
_PIXEL_COUNT_REASON = "n_features_in_ counts an image's pixels, not the columns that it depicts."
EXPECTED_IMAGE_FAILURES = {
    "check_estimators_nan_inf": "NaN and infinite pixels are filled, with a warning in notes_.",
    "check_n_features_in": _PIXEL_COUNT_REASON,
    "check_n_features_in_after_fitting": f"{_PIXEL_COUNT_REASON} {_RESIZED_REASON}",
    "check_transformer_general": _RESIZED_REASON,
}


def draw_rows(X):
    """Draw each row of a table as an image with one shaded vertical stripe for each column."""
    values = validate_samples(X)
    stripes = values.repeat(MIN_IMAGE_SIZE, axis=1)
    return stripes[:, None, :] * np.linspace(0.5, 1, MIN_IMAGE_SIZE)[:, None]


class RowsAsImages:
    """Lets an estimator that requires images run the checks, which supply only 2-D arrays."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags

    def _validate_inputs(self, X, *args):
        return super()._validate_inputs(draw_rows(X), *args)

    def _convert_new_samples(self, X):
        return super()._convert_new_samples(draw_rows(X))


class RowDualAutoencoder(RowsAsImages, DualAutoencoder):
    pass


class RowAlexNet(RowsAsImages, AlexNetDensityPeaks):
    pass


class RowAutoencoderCNN(RowsAsImages, FilteredAutoencoderCNN):
    pass


class RowDBN(RowsAsImages, SparseGroupDBN):
    pass


class ClippedRBM(SparseGroupRBM):
    """Lets the RBM run the checks, which supply values outside its range of 0 to 1."""

    def _validate_samples(self, X, *, reset):
        return super()._validate_samples(X, reset=reset).clip(0, 1)


TABLE_ESTIMATORS = [
    AutoCluster(2, checks=0),
    DensityPeaks(2),
    KMeans(2, restarts=1),
    Spectral(2),
    NMF(2, steps=10),
    ClippedRBM(8, n_iter=1, groups=2),
]
IMAGE_ESTIMATORS = [
    RowDualAutoencoder(2, steps=20, joint_steps=10, batch_size=8, start="kmeans"),
    RowAlexNet(2, steps=10, rounds=1, width=0.1, batch_size=8, reduction="pca"),
    RowAutoencoderCNN(2, steps=10, patches=100, kernels=4, filled_to=0),
    RowDBN(2, epochs=1, fine_epochs=1, fewest_batches=3, first_layer=20, second_layer=0, groups=2),
]


@pytest.fixture(autouse=True)
def shorten_optimization(monkeypatch):
    """Take fewer steps than the settings allow, because each estimator is fitted about 60 times."""
    run_training, run_tsne = TrainingLoop.run, OpenTSNEOptimizer.run

    def run_short_training(loop, *args, **kwargs):
        run_training(replace(loop, step_count=1), *args, **kwargs)

    def run_short_tsne(optimizer, step_count, *args, **kwargs):
        run_tsne(optimizer, step_count // 20, *args, **kwargs)

    monkeypatch.setattr(TrainingLoop, "run", run_short_training)
    monkeypatch.setattr(OpenTSNEOptimizer, "run", run_short_tsne)
    # After one step, dual-ae's latent vectors still vary too little to pass its collapse check.
    monkeypatch.setattr("clustering.methods.dual_ae.training.MIN_LATENT_VARIANCE", 0)
    monkeypatch.setattr("clustering.methods.dual_ae.training.MIN_RELATIVE_DECODED_VARIANCE", 0)
    monkeypatch.setattr(svm, "FOLD_COUNT", 1)  # Disables the grid search.


@estimator_checks.parametrize_with_checks(TABLE_ESTIMATORS)
def test_table_estimator_passes_check(estimator, check):
    check(estimator)


@pytest.mark.slow
@estimator_checks.parametrize_with_checks(
    IMAGE_ESTIMATORS, expected_failed_checks=lambda _: EXPECTED_IMAGE_FAILURES, xfail_strict=True
)
@pytest.mark.usefixtures("short_spectral_warmup")
def test_image_estimator_passes_check(estimator, check, monkeypatch):
    def assert_close(actual, expected, err_msg="", atol=0, rtol=1e-7):
        atol = max(atol, NETWORK_TOLERANCE)
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, err_msg=err_msg)

    monkeypatch.setattr(estimator_checks, "assert_allclose", assert_close)
    monkeypatch.setattr(estimator_checks, "assert_allclose_dense_sparse", assert_close)
    check(estimator)
