"""The individual losses, with the paper's equation numbers. A loss is a mean over the batch."""

import torch
import torch.nn.functional as F
from torch import Tensor


def compute_squared_error(prediction: Tensor, target: Tensor) -> Tensor:
    """Return ‖prediction − target‖², the form of both terms of L_r (eq. 11, 12)."""
    return (prediction - target).square().sum() / len(prediction)


def apply_multiplicative_noise(z: Tensor, std: float) -> Tensor:
    """Return z̃ (section 3.1): each element of `z` times an independent draw from N(1, std²)."""
    return z * (1 + std * torch.randn_like(z))


def compute_mutual_information_loss(positive_scores: Tensor, negative_scores: Tensor) -> Tensor:
    """Return the negated Jensen-Shannon estimate of mutual information (eq. 8, 9).

    Args:
        positive_scores: Discriminator logits T(x, z), where z is the latent vector of x.
        negative_scores: Logits for pairs in which z belongs to another image.
    """
    positive_loss = F.softplus(-positive_scores).mean()  # −log σ(T)
    negative_loss = F.softplus(negative_scores).mean()  # −log(1 − σ(T))
    return positive_loss + negative_loss


def compute_gaussian_kl(mean: Tensor, log_variance: Tensor, prior_means: Tensor) -> Tensor:
    """Return KL(N(mean, variance) ‖ N(μ, I)) for each sample and each prior mean μ.

    Args:
        mean: Shape (batch, latent_size).
        log_variance: Of the diagonal covariance, shape (batch, latent_size).
        prior_means: Shape (n_priors, latent_size).

    Returns:
        Shape (batch, n_priors).
    """
    variance_term = (log_variance.exp() - 1 - log_variance).sum(dim=1, keepdim=True)
    mean_term = (mean[:, None] - prior_means).square().sum(dim=2)
    return (variance_term + mean_term) / 2


def compute_prior_loss(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Return KL(p(z|x) ‖ N(0, I)), the last term of eq. 10."""
    zero_mean = torch.zeros_like(mean[:1])
    return compute_gaussian_kl(mean, log_variance, prior_means=zero_mean).mean()


def compute_cluster_prior_loss(
    mean: Tensor,
    log_variance: Tensor,
    log_membership: Tensor,
    cluster_means: Tensor,
    cluster_priors: Tensor,
) -> Tensor:
    """Return KL(p(y|z) p(z|x) ‖ q(z|y) q(y)), the prior loss of joint training (eq. 19).

    It equals Σ_y p(y|z) [KL(p(z|x) ‖ N(μ_y, I)) + log p(y|z) − log q(y)].

    Args:
        mean: Of p(z|x), shape (batch, latent_size).
        log_variance: Of p(z|x), shape (batch, latent_size).
        log_membership: log p(y|z), shape (batch, n_clusters).
        cluster_means: μ_y, shape (n_clusters, latent_size).
        cluster_priors: q(y), shape (n_clusters,).
    """
    gaussian_kl = compute_gaussian_kl(mean, log_variance, cluster_means)
    cluster_losses = gaussian_kl + log_membership - cluster_priors.log()
    return (log_membership.exp() * cluster_losses).sum(dim=1).mean()


def compute_affinities(distances: Tensor, sigma: Tensor) -> Tensor:
    """Return W_ij = exp(−‖z_i − z_j‖² / 2σ²) from the distances ‖z_i − z_j‖ (eq. 14)."""
    return (-distances.square() / (2 * sigma**2)).exp()


def compute_spectral_loss(outputs: Tensor, neighbor_outputs: Tensor, affinities: Tensor) -> Tensor:
    """Return L_c, the mean of W_ij ‖y_i − y_j‖² over pairs of neighbors (eq. 15, 16).

    W_ij is 0 for all other pairs.

    Args:
        outputs: y_i, shape (batch, n_clusters).
        neighbor_outputs: y_j for one neighbor j of each i, shape (batch, n_clusters).
        affinities: W_ij, shape (batch,).
    """
    squared_distances = (outputs - neighbor_outputs).square().sum(dim=1)
    return (affinities * squared_distances).mean()
