"""The sparse autoencoder's loss (eq. 1 to 4)."""

from torch import Tensor

from clustering.core.progress import Curve
from clustering.methods.ae_cnn.networks import SparseAutoencoder
from clustering.methods.ae_cnn.settings import FilteredAutoencoderCNNSettings
from clustering.nn.training import LossTerms, WeightedLoss

ACTIVATION_EPSILON = 1e-6  # Keeps the logarithms finite.

RECONSTRUCTION_CURVE = Curve("reconstruction", "Reconstruction")
SPARSITY_CURVE = Curve("sparsity_kl", "Sparsity (KL)")
WEIGHT_DECAY_CURVE = Curve("weight_decay", "Weight decay")


def compute_sparsity_loss(hidden: Tensor, target: float, *, per_sample: bool) -> Tensor:
    """Return the mean of KL(ρ ‖ ρ̂) between Bernoulli distributions (eq. 4).

    Args:
        hidden: Hidden activations, shape (batch, kernels).
        target: ρ, the target activation.
        per_sample: If true, ρ̂ is each single activation, as in the paper. Otherwise it is each
            unit's mean over the batch, as in the standard sparse autoencoder.
    """
    rho = target
    rho_hat = hidden if per_sample else hidden.mean(dim=0)
    rho_hat = rho_hat.clamp(ACTIVATION_EPSILON, 1 - ACTIVATION_EPSILON)
    active_term = rho * (rho / rho_hat).log()
    inactive_term = (1 - rho) * ((1 - rho) / (1 - rho_hat)).log()
    return (active_term + inactive_term).mean()


def compute_autoencoder_loss(
    autoencoder: SparseAutoencoder, patches: Tensor, settings: FilteredAutoencoderCNNSettings
) -> LossTerms:
    """Return the terms of eq. 3, and weight decay, for patches (batch, channels, size, size)."""
    pixels = patches.flatten(start_dim=1)
    hidden = autoencoder.encode(pixels)
    reconstruction = autoencoder.decode(hidden)

    squared_weights = (
        autoencoder.encoder.weight.square().sum() + autoencoder.decoder.weight.square().sum()
    )
    reconstruction_loss = ((reconstruction - pixels) / autoencoder.std).square().mean()  # eq. 1, 2
    sparsity_loss = compute_sparsity_loss(
        hidden, settings.sparsity, per_sample=settings.penalty == "sample"
    )
    return {
        RECONSTRUCTION_CURVE: WeightedLoss(1.0, reconstruction_loss),
        SPARSITY_CURVE: WeightedLoss(settings.sparsity_weight, sparsity_loss),
        WEIGHT_DECAY_CURVE: WeightedLoss(settings.weight_decay, squared_weights / settings.kernels),
    }
