"""The sparsity penalties of eq. 11, and their gradient in closed form (eq. 9, 10, 12, 13).

In each function, `hidden` is p = P(h = 1 | v), shape (batch, n_hidden), and `group_membership` is
the result of `build_group_membership`, shape (n_hidden, n_groups). If `shared_penalty` is "mean",
each of its rows is divided by its sum.
"""

from torch import Tensor

from clustering.methods.osg_dbn.settings import RBMSettings

NORM_EPSILON = 1e-20  # Keeps the gradient of an inactive group finite.


def compute_group_norms(hidden: Tensor, group_membership: Tensor) -> Tensor:
    """Return ‖p_group‖₂, shape (batch, n_groups). Their sum is the L2,1 norm of eq. 1 and 8."""
    return (hidden.square() @ group_membership + NORM_EPSILON).sqrt()


def compute_penalty(hidden: Tensor, group_membership: Tensor, settings: RBMSettings) -> Tensor:
    """Return λ Σ_groups ‖p_group‖₂ + β Σ_units tanh(a·p) for each sample (eq. 11, where a = 1).

    The L1 variants have p instead of tanh(a·p).
    """
    group_penalty = compute_group_norms(hidden, group_membership).sum(dim=1)
    if settings.has_tanh_penalty:
        unit_penalty = (settings.steepness * hidden).tanh().sum(dim=1)
    else:
        unit_penalty = hidden.sum(dim=1)
    return settings.group_weight * group_penalty + settings.unit_weight * unit_penalty


def compute_penalty_gradient(
    hidden: Tensor, group_membership: Tensor, settings: RBMSettings
) -> Tensor:
    """Return the derivative of `compute_penalty` with respect to each hidden unit's logit.

    That is the gradient for the hidden biases (eq. 10, 13). Multiplied by v, it is the gradient for
    the weights (eq. 9, 12). The result has shape (batch, n_hidden).
    """
    p = hidden

    # The group penalty's derivative by p is λ p / N, where N is the norm of the unit's group. For
    # a unit in two groups, it is λ p (1 / N₁ + 1 / N₂).
    group_factors = settings.group_weight / compute_group_norms(p, group_membership)
    gradient = (group_factors @ group_membership.T).mul_(p)

    # The unit penalty's derivative by p is β a (1 − tanh²(a·p)), or β for L1.
    if settings.has_tanh_penalty:
        a = settings.steepness
        tanh_derivative = 1 - (a * p).tanh_().square_()
        gradient.add_(tanh_derivative, alpha=settings.unit_weight * a)
    else:
        gradient.add_(settings.unit_weight)

    # Chain rule: the derivative of the sigmoid is p (1 − p).
    return gradient.mul_(p).mul_(1 - p)
