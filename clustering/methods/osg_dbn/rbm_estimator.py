"""One sparse group RBM, as a scikit-learn transformer."""

import math
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from clustering.core.settings import validate_integer
from clustering.exceptions import InputError
from clustering.methods.base import make_keyword_init, resolve_seed
from clustering.methods.osg_dbn.rbm import RBM
from clustering.methods.osg_dbn.settings import RBMSettings
from clustering.methods.osg_dbn.training import train_rbm
from clustering.nn.devices import resolve_device, seed_torch

RANGE_TOLERANCE = 1e-5  # Accepts the rounding errors of inputs that were scaled to [0, 1].


class SparseGroupRBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An RBM with group sparsity, which has the interface of scikit-learn's `BernoulliRBM`.

    Attributes:
        components_: The weights, shape (n_components, n_features).
        intercept_hidden_: The hidden biases, shape (n_components,).
        intercept_visible_: The visible biases, shape (n_features,).
        rbm_: The trained torch module.
        device_: The torch device that was used.
    """

    n_components: int
    n_iter: int
    batch_size: int
    random_state: Any
    device: str

    __init__ = make_keyword_init(
        {
            "n_components": (256, "The number of hidden units."),
            "n_iter": (10, "The number of epochs."),
        },
        RBMSettings,
    )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: None = None) -> Self:
        """Train on `X`, with values in [0, 1] and shape (n_samples, n_features). `y` is ignored."""
        settings = self._validate_settings()
        n_hidden = validate_integer("n_components", self.n_components, minimum=1)
        epoch_count = validate_integer("n_iter", self.n_iter, minimum=0)
        device = resolve_device(str(self.device))
        inputs = self._validate_samples(X, reset=True)
        if inputs.min() < -RANGE_TOLERANCE or inputs.max() > 1 + RANGE_TOLERANCE:
            raise InputError(
                f"X must have values from 0 to 1, got {inputs.min():g} to {inputs.max():g}; "
                "rescale it."
            )

        n_samples, n_visible = inputs.shape
        step_count = epoch_count * math.ceil(n_samples / settings.batch_size)
        with seed_torch(resolve_seed(self.random_state), device):
            rbm = RBM(n_visible, n_hidden, settings).to(device)
            train_rbm(rbm, torch.from_numpy(inputs).to(device), step_count)

        self.rbm_ = rbm
        self.device_ = device
        self.components_ = rbm.weight.cpu().numpy()
        self.intercept_visible_ = rbm.visible_bias.cpu().numpy()
        # Absorb the RBM's subtraction of the mean into the bias.
        self.intercept_hidden_ = (rbm.hidden_bias - rbm.weight @ rbm.mean).cpu().numpy()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return P(h = 1 | v), shape (n_samples, n_components)."""
        check_is_fitted(self, "rbm_")
        inputs = self._validate_samples(X, reset=False)
        return self.rbm_(torch.from_numpy(inputs).to(self.device_)).cpu().numpy()

    @property
    def _n_features_out(self) -> int:
        """The number of names that `get_feature_names_out` generates."""
        return len(self.components_)

    def _validate_settings(self) -> RBMSettings:
        """Accept any positive `batch_size`, although the app's setting has a narrower range."""
        batch_size = validate_integer("batch_size", self.batch_size, minimum=1)
        parameters = {name: value for name, value in vars(self).items() if name != "batch_size"}
        return RBMSettings.from_mapping(parameters).model_copy(update={"batch_size": batch_size})

    def _validate_samples(self, X: Any, *, reset: bool) -> np.ndarray:
        return validate_data(
            self, X, reset=reset, dtype=np.float32, order="C", force_writeable=True
        )
