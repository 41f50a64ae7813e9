"""The total losses of pretraining (eq. 13) and of joint training (eq. 20), as weighted terms."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from clustering.core.progress import Curve
from clustering.methods.dual_ae import losses
from clustering.methods.dual_ae.networks import (
    Autoencoder,
    EncoderOutput,
    MIDiscriminator,
    MixturePrior,
    SpectralNet,
)
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.nn.augmentation import apply_random_affine
from clustering.nn.training import LossTerms, WeightedLoss

KL_SCALE = 0.005  # Balances the KL divergence in nats against errors divided by the variance.
# Stronger augmentation would move images across cluster boundaries.
JOINT_AUGMENTATION_FACTOR = 0.5
# Small initial weights, so that the first steps are not spent on reducing a random output.
GRADIENT_HEAD_INITIAL_SCALE = 0.1

RECONSTRUCTION_CURVE = Curve("reconstruction", "Reconstruction")
RELATIVE_RECONSTRUCTION_CURVE = Curve("relative_reconstruction", "Relative reconstruction (RS)")
GRADIENT_FEATURES_CURVE = Curve("gradient_features", "Gradient features (ours)")
GLOBAL_MI_CURVE = Curve("global_mi", "Global mutual information (MI)")
LOCAL_MI_CURVE = Curve("local_mi", "Local mutual information (MI)")
PRIOR_CURVE = Curve("prior_kl", "Prior (KL)")
SPECTRAL_CURVE = Curve("spectral", "Spectral loss (SN)")


class Objective(nn.Module):
    """Holds every trained network, and computes the terms of the loss.

    Squared errors of images are divided by the dataset's variance, so predicting the mean image
    has an error of 1. If `reconstruction_scale` is set, their weights cancel that division, and
    the other terms have the paper's weights.

    Args:
        image_shape: (channels, height, width).
        gradient_feature_count: The size of each image's oriented gradient features.
        n_clusters: K.
        settings: Selects the terms and their weights.
    """

    cluster_means: Tensor  # μ_y of eq. 19, shape (n_clusters, latent_size)
    cluster_priors: Tensor  # q(y) of eq. 19, shape (n_clusters,)

    def __init__(
        self,
        image_shape: Sequence[int],
        gradient_feature_count: int,
        n_clusters: int,
        settings: DualAutoencoderSettings,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.n_clusters = n_clusters
        has_paper_weights = settings.reconstruction_scale > 0
        self.prior_weight = settings.prior_weight * (1 if has_paper_weights else KL_SCALE)
        self.spectral_weight = 1 if has_paper_weights else 1 / n_clusters
        latent_size = settings.latent_size

        self.autoencoder = Autoencoder(image_shape, settings)
        pixel_count = math.prod(image_shape)
        feature_map_count = self.autoencoder.local_map_count
        self.global_discriminator = MIDiscriminator(pixel_count, latent_size)  # T₁ in eq. 10
        self.local_discriminator = MIDiscriminator(feature_map_count, latent_size)  # T₂ in eq. 10
        self.gradient_head = nn.Linear(latent_size, gradient_feature_count)  # Our addition.
        self.gradient_head.weight.data *= GRADIENT_HEAD_INITIAL_SCALE
        self.spectral_net = SpectralNet(latent_size, n_clusters)
        self.mixture = MixturePrior(latent_size, n_clusters) if settings.has_mixture_prior else None

        self.register_buffer("cluster_means", torch.zeros(n_clusters, latent_size))
        self.register_buffer("cluster_priors", torch.ones(n_clusters) / n_clusters)

    def compute_pretraining_loss(
        self, images: Tensor, gradient_features: Tensor, prior_weight: Tensor | None = None
    ) -> LossTerms:
        """Return the terms of L_r + L_e (eq. 13).

        Args:
            images: Values in [0, 1], shape (batch, channels, height, width).
            gradient_features: Shape (batch, gradient_feature_count).
            prior_weight: Replaces the prior's weight during its warmup.
        """
        encoded = self.autoencoder(apply_random_affine(images, self.settings.warp))
        terms = self._compute_autoencoder_terms(images, gradient_features, encoded)
        if self.settings.mutual_information:
            weight = self.prior_weight if prior_weight is None else prior_weight
            terms[PRIOR_CURVE] = WeightedLoss(weight, self._compute_pretraining_prior(encoded))
        return terms

    def compute_joint_loss(
        self, images: Tensor, gradient_features: Tensor, neighbor_images: Tensor, affinities: Tensor
    ) -> LossTerms:
        """Return the terms of L_r + L_e + L_c (eq. 20).

        Args:
            images: Values in [0, 1], shape (batch, channels, height, width).
            gradient_features: Shape (batch, gradient_feature_count).
            neighbor_images: One nearest neighbor of each image, with the same shape.
            affinities: W_ij of each image and its neighbor, shape (batch,).
        """
        strength = JOINT_AUGMENTATION_FACTOR * self.settings.warp
        all_images = torch.cat([images, neighbor_images])
        all_encoded = self.autoencoder(apply_random_affine(all_images, strength))
        encoded = EncoderOutput(*(tensor[: len(images)] for tensor in all_encoded))
        terms = self._compute_autoencoder_terms(images, gradient_features, encoded)

        if self.settings.mutual_information:
            log_membership = self.spectral_net.compute_log_membership(all_encoded.mean)
            if self.settings.has_mixture_prior:
                # As in the authors' 2019 code, only L_c trains the spectral network. The prior's
                # gradient would replace its clusters by those of the nearest μ_y.
                log_membership = log_membership.detach()
            prior_loss = losses.compute_cluster_prior_loss(
                mean=all_encoded.mean,
                log_variance=all_encoded.log_variance,
                log_membership=log_membership,
                cluster_means=self.cluster_means,
                cluster_priors=self.cluster_priors,
            )
            terms[PRIOR_CURVE] = WeightedLoss(self.prior_weight, prior_loss)

        outputs, neighbor_outputs = self.spectral_net(all_encoded.mean).chunk(2)
        spectral_loss = losses.compute_spectral_loss(outputs, neighbor_outputs, affinities)
        terms[SPECTRAL_CURVE] = WeightedLoss(self.spectral_weight, spectral_loss)
        return terms

    def _compute_pretraining_prior(self, encoded: EncoderOutput) -> Tensor:
        """Return the KL divergence from N(0, I) (eq. 10), or from the mixture prior (eq. 19)."""
        if self.mixture is None:
            return losses.compute_prior_loss(encoded.mean, encoded.log_variance)
        return losses.compute_cluster_prior_loss(
            mean=encoded.mean,
            log_variance=encoded.log_variance,
            log_membership=self.mixture(encoded.mean),
            cluster_means=self.mixture.means,
            cluster_priors=self.cluster_priors,  # Uniform until joint training.
        )

    def _compute_autoencoder_terms(
        self, images: Tensor, gradient_features: Tensor, encoded: EncoderOutput
    ) -> LossTerms:
        """Return the terms that both phases have: all but the prior and the spectral loss."""
        settings = self.settings
        z = encoded.mean
        if settings.mutual_information:  # Sample from p(z|x) by reparameterization.
            z = z + torch.randn_like(z) * (encoded.log_variance / 2).exp()

        terms = self._compute_reconstruction_terms(images, z, encoded.mean)
        if settings.edge_weight:
            gradient_loss = losses.compute_squared_error(self.gradient_head(z), gradient_features)
            weight = settings.edge_weight * self._get_error_scale()
            terms[GRADIENT_FEATURES_CURVE] = WeightedLoss(weight, gradient_loss)
        if settings.mutual_information:
            terms |= self._compute_mutual_information_terms(images, encoded.feature_maps, z)
        return terms

    def _compute_reconstruction_terms(self, images: Tensor, z: Tensor, mean: Tensor) -> LossTerms:
        """Return L_r = δ ‖x − D(z)‖² + ‖D(z̃) − D(z)‖² (eq. 12)."""
        settings = self.settings
        batch_size = len(images)
        noisy_count = 0
        if settings.relative_reconstruction:
            noisy_count = math.ceil(settings.noisy_fraction * batch_size)
        if settings.has_mixture_prior and settings.relative_reconstruction:
            # In the authors' code, the sample from p(z|x) is z̃, and its mean is z.
            z, noisy_z = mean, z[:noisy_count]
        else:
            noisy_z = losses.apply_multiplicative_noise(z[:noisy_count], settings.noise)
        decoded = self.autoencoder.decode(torch.cat([z, noisy_z]))
        reconstructions, noisy_reconstructions = decoded.split([batch_size, noisy_count])

        variance = self.autoencoder.variance
        scale = self._get_error_scale()
        pixel_loss = losses.compute_squared_error(reconstructions, images) / variance
        terms = {RECONSTRUCTION_CURVE: WeightedLoss(scale * settings.pixel_weight, pixel_loss)}
        if settings.relative_reconstruction:
            targets = reconstructions[:noisy_count]
            relative_loss = losses.compute_squared_error(noisy_reconstructions, targets) / variance
            terms[RELATIVE_RECONSTRUCTION_CURVE] = WeightedLoss(scale, relative_loss)
        return terms

    def _get_error_scale(self) -> float | Tensor:
        """Return the factor on each squared error that was divided by the variance."""
        scale = self.settings.reconstruction_scale
        return scale * self.autoencoder.variance if scale else 1.0

    def _compute_mutual_information_terms(
        self, images: Tensor, feature_maps: Tensor, z: Tensor
    ) -> LossTerms:
        """Return the global and the local term of L_e, which both have the weight β (eq. 10)."""
        standardized = (images - self.autoencoder.mean_image) / self.autoencoder.pixel_std
        global_inputs = standardized.flatten(start_dim=1)[:, None]  # (batch, 1, pixels)
        global_scores = self.global_discriminator(global_inputs, z)
        global_loss = losses.compute_mutual_information_loss(*global_scores)

        local_inputs = feature_maps.flatten(start_dim=2).mT  # (batch, positions, feature maps)
        local_scores = self.local_discriminator(local_inputs, z)
        local_loss = losses.compute_mutual_information_loss(*local_scores)

        beta = self.settings.information_weight
        return {
            GLOBAL_MI_CURVE: WeightedLoss(beta, global_loss),
            LOCAL_MI_CURVE: WeightedLoss(beta, local_loss),
        }
