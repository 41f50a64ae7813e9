"""A binary restricted Boltzmann machine (section 2), and its penalized gradient (eq. 14 to 16)."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clustering.methods.osg_dbn.groups import build_group_membership
from clustering.methods.osg_dbn.losses import compute_penalty_gradient
from clustering.methods.osg_dbn.settings import RBMSettings

INITIAL_WEIGHT_STD = 0.01
VISIBLE_LOGIT_EPSILON = 1e-3


class RBMGradients(NamedTuple):
    """The ascent direction of each parameter, summed over a batch."""

    weight: Tensor  # eq. 14
    hidden_bias: Tensor  # eq. 15
    visible_bias: Tensor  # eq. 16


def sample_bernoulli(probabilities: Tensor) -> Tensor:
    """Draw 0 or 1 for each probability. On a CPU, this is faster than `torch.bernoulli`."""
    return torch.rand_like(probabilities).lt_(probabilities)


class RBM(nn.Module):
    """P(h = 1 | v) = σ(W (v − μ) + b) and P(v = 1 | h) = σ(Wᵀh + c).

    μ is the training set's mean with `centering`, which is our addition, and otherwise 0.
    It only reparameterizes the model, but training then works equally well on dark and on light
    backgrounds.

    The parameters do not require gradients, because `compute_gradients` does not use autograd.
    """

    mean: Tensor  # μ, shape (n_visible,)
    group_membership: Tensor  # (n_hidden, n_groups)

    def __init__(self, n_visible: int, n_hidden: int, settings: RBMSettings) -> None:
        super().__init__()
        self.settings = settings
        initial_weight = INITIAL_WEIGHT_STD * torch.randn(n_hidden, n_visible)
        self.weight = nn.Parameter(initial_weight, requires_grad=False)  # W
        self.hidden_bias = nn.Parameter(torch.zeros(n_hidden), requires_grad=False)  # b
        self.visible_bias = nn.Parameter(torch.zeros(n_visible), requires_grad=False)  # c
        self.register_buffer("mean", torch.zeros(n_visible))

        membership = build_group_membership(n_hidden, settings.groups, settings.overlap)
        if settings.shared_penalty == "mean":
            membership /= membership.sum(axis=1, keepdims=True)
        self.register_buffer("group_membership", torch.from_numpy(membership), persistent=False)

    def initialize_from_inputs(self, inputs: Tensor) -> None:
        """Set μ, and visible biases that reproduce the mean of inputs (n_samples, n_visible)."""
        mean = inputs.mean(dim=0)
        if self.settings.centering:
            self.mean.copy_(mean)
        self.visible_bias.copy_(mean.logit(eps=VISIBLE_LOGIT_EPSILON))

    def forward(self, visible: Tensor) -> Tensor:
        """Return P(h = 1 | v), shape (batch, n_hidden)."""
        return self.compute_hidden_logits(visible).sigmoid()

    def decode(self, hidden: Tensor) -> Tensor:
        """Return P(v = 1 | h), shape (batch, n_visible)."""
        return torch.addmm(self.visible_bias, hidden, self.weight).sigmoid()

    def run_gibbs_step(self, visible: Tensor) -> Tensor:
        """Sample h given `visible`, and return P(v = 1 | h)."""
        return self.decode(sample_bernoulli(self(visible)))

    def compute_free_energy(self, visible: Tensor) -> Tensor:
        """Return −log P(v) up to a constant, shape (batch,)."""
        hidden_term = F.softplus(self.compute_hidden_logits(visible)).sum(dim=1)
        return -visible @ self.visible_bias - hidden_term

    def compute_gradients(self, visible: Tensor, dtype: torch.dtype) -> RBMGradients:
        """Estimate the gradient of the penalized log-likelihood by CD-k, summed over the batch.

        Args:
            visible: Training batch with values in [0, 1], shape (batch, n_visible).
            dtype: Precision of the matrix products.
        """
        weight = self.weight.to(dtype)

        # Positive phase: hidden probabilities given the data.
        v_pos = (visible - self.mean).to(dtype)
        h_pos = self._compute_hidden_probabilities(v_pos, weight)

        # Negative phase: k Gibbs steps. `mean_field` does not sample v in the last one.
        h_neg = h_pos
        for step in range(1, self.settings.cd_steps + 1):
            reconstruction = self._compute_visible_probabilities(sample_bernoulli(h_neg), weight)
            is_mean_field = self.settings.mean_field and step == self.settings.cd_steps
            v_sample = reconstruction if is_mean_field else sample_bernoulli(reconstruction)
            v_neg = (v_sample - self.mean).to(dtype)
            h_neg = self._compute_hidden_probabilities(v_neg, weight)

        # Subtracting the penalty's gradient here turns eq. 3 and 4 into eq. 14 and 15.
        if self.settings.has_penalty:
            h_pos = h_pos - compute_penalty_gradient(h_pos, self.group_membership, self.settings)

        # h_pos.T @ v_pos - h_neg.T @ v_neg, as a single matrix product.
        signed_hidden = torch.cat([h_pos, h_neg.neg_()])
        return RBMGradients(
            weight=signed_hidden.to(dtype).T @ torch.cat([v_pos, v_neg]),
            hidden_bias=signed_hidden.sum(dim=0),
            visible_bias=(visible - v_sample).sum(dim=0),
        )

    def compute_hidden_logits(self, visible: Tensor) -> Tensor:
        """Return W (v − μ) + b, shape (batch, n_hidden)."""
        return F.linear(visible - self.mean, self.weight, self.hidden_bias)

    def _compute_hidden_probabilities(self, centered_visible: Tensor, weight: Tensor) -> Tensor:
        """Like `forward`, but in place, from v − μ, with the product in the dtype of `weight`."""
        return (centered_visible @ weight.T).float().add_(self.hidden_bias).sigmoid_()

    def _compute_visible_probabilities(self, hidden: Tensor, weight: Tensor) -> Tensor:
        """Like `decode`, but in place, with the product in the dtype of `weight`."""
        return (hidden.to(weight.dtype) @ weight).float().add_(self.visible_bias).sigmoid_()
