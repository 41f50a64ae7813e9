"""The autoencoder, the mutual information discriminator and the spectral network (figure 2)."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from clustering.core.arrays import ArrayDict
from clustering.methods.dual_ae.layers import Layout, build_decoder, build_encoder
from clustering.methods.dual_ae.settings import DualAutoencoderSettings
from clustering.nn.batching import apply_in_batches, evaluation_mode
from clustering.nn.serialization import export_state_dict, load_state_dict

FILTER_COUNT = 16  # Of the first layer, in table 2.
WIDE_FILTER_COUNT = 32  # In the authors' code.
OUTPUT_LOGIT_EPSILON = 0.02

MIN_LOG_VARIANCE = -12
MAX_LOG_VARIANCE = 8
# p(z|x) starts narrow, so that a sampled z is informative from the first step.
LOG_VARIANCE_OFFSET = -3
MIN_IMAGE_VARIANCE = 1e-6
SUM_BATCH_SIZE = 1024  # Limits the int64 copy that summing uint8 images makes.

DISCRIMINATOR_HIDDEN_SIZE = 32
MIXTURE_HIDDEN_SIZE = 256
SPECTRAL_HIDDEN_SIZE = 256
MEMBERSHIP_INVERSE_TEMPERATURE = 4.0
# Added to the Gram matrix's diagonal, relative to the diagonal's mean.
DEFAULT_RIDGE = 1e-6
TRAINING_RIDGE = 1e-3

# Attribute name -> name in stored runs, where they differ.
AUTOENCODER_STORED_NAMES = {"to_latent": "to_code", "from_latent": "from_code"}
SPECTRAL_NET_STORED_NAMES = {"centroids": "centres"}


class EncoderOutput(NamedTuple):
    """The Gaussian p(z|x), and the feature maps from which it was computed."""

    feature_maps: Tensor  # C in eq. 10, shape (batch, local_map_count, rows, columns)
    mean: Tensor  # (batch, latent_size)
    log_variance: Tensor  # (batch, latent_size)


class Autoencoder(nn.Module):
    """The convolutional encoder and decoder of table 2. `forward` runs only the encoder.

    Args:
        image_shape: (channels, height, width). Pixel values are in [0, 1].
        settings: Determines the layers and the latent size.
    """

    mean_image: Tensor
    variance: Tensor  # The dataset's mean of ‖x − mean_image‖².

    def __init__(self, image_shape: Sequence[int], settings: DualAutoencoderSettings) -> None:
        super().__init__()
        channels, height, width = image_shape
        kernel_size = 5 if settings.has_wide_kernels(max(height, width)) else 3
        has_four_layers = settings.has_four_layers(max(height, width))
        self.is_wide = settings.wide_network
        filter_count = WIDE_FILTER_COUNT if self.is_wide else FILTER_COUNT
        self.feature_map_shape = (2 * filter_count, math.ceil(height / 4), math.ceil(width / 4))
        feature_count = math.prod(self.feature_map_shape)
        self.has_middle_local_layer = settings.local_layer == "middle"
        self.local_map_count = filter_count if self.has_middle_local_layer else 2 * filter_count

        layout = Layout(channels, filter_count, kernel_size, has_four_layers, self.is_wide)
        self.encoder = build_encoder(layout)
        self.to_latent = nn.Linear(feature_count, 2 * settings.latent_size)  # mean, log variance
        self.from_latent = nn.Linear(settings.latent_size, feature_count)
        self.decoder = build_decoder(layout)

        # With the default initialization, the decoder's output would barely depend on z at first.
        *hidden_convolutions, _ = (
            layer for layer in self.decoder if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d)
        )
        for layer in (self.from_latent, *hidden_convolutions):
            nn.init.kaiming_normal_(layer.weight)

        self.register_buffer("mean_image", torch.zeros(channels, height, width))
        self.register_buffer("variance", torch.ones(()))

    @classmethod
    def from_state(cls, weights: ArrayDict, settings: DualAutoencoderSettings) -> Self:
        """Rebuild a frozen autoencoder from the result of `get_state`."""
        autoencoder = cls(weights["mean_image"].shape, settings)
        return load_state_dict(autoencoder, weights, AUTOENCODER_STORED_NAMES)

    def get_state(self) -> ArrayDict:
        """Return the parameters and buffers under their stored names."""
        return export_state_dict(self, AUTOENCODER_STORED_NAMES)

    @property
    def pixel_std(self) -> Tensor:
        """The root mean squared difference between a pixel and the mean image."""
        return (self.variance / self.mean_image.numel()).sqrt()

    def fit_normalization(self, images: Tensor) -> None:
        """Set `mean_image` and `variance` from uint8 images, (n_samples, channels, h, w)."""
        batch_sums = torch.stack([batch.sum(dim=0) for batch in images.split(SUM_BATCH_SIZE)])
        self.mean_image.copy_(batch_sums.sum(dim=0) / (255 * len(images)))
        squared_errors = apply_in_batches(
            lambda batch: (batch - self.mean_image).square().sum(dim=(1, 2, 3)), images
        )
        self.variance.copy_(squared_errors.mean().clamp_min(MIN_IMAGE_VARIANCE))

    def forward(self, images: Tensor) -> EncoderOutput:
        """Return p(z|x) for images in [0, 1], shape (batch, channels, height, width)."""
        if images.is_mps:  # Color images arrive channels-last; see `select_memory_format`.
            images = images.contiguous()
        middle_index = len(self.encoder) // 2
        standardized = (images - self.mean_image.mean()) / self.pixel_std
        middle_maps = self.encoder[:middle_index](standardized)
        feature_maps = self.encoder[middle_index:](middle_maps)
        # Flattening in channels-last order, which is the order in memory, avoids a copy.
        features = feature_maps.permute(0, 2, 3, 1).flatten(start_dim=1)
        mean, log_variance = self.to_latent(features).chunk(2, dim=1)
        log_variance = log_variance.clamp(MIN_LOG_VARIANCE, MAX_LOG_VARIANCE) + LOG_VARIANCE_OFFSET
        local_maps = middle_maps if self.has_middle_local_layer else feature_maps
        return EncoderOutput(local_maps, mean, log_variance)

    def decode(self, z: Tensor) -> Tensor:
        """Return the images D(z), shape (batch, channels, height, width)."""
        map_count, map_height, map_width = self.feature_map_shape
        features = self.from_latent(z).unflatten(dim=1, sizes=(map_height, map_width, map_count))
        pixels = self.decoder(features.permute(0, 3, 1, 2))
        # The decoder rounds each edge up to a multiple of 4.
        _, height, width = self.mean_image.shape
        pixels = pixels[:, :, :height, :width]
        if self.is_wide:
            # The offset makes the untrained decoder's output about as bright as the images.
            return (pixels + self.mean_image.mean().logit(eps=OUTPUT_LOGIT_EPSILON)).sigmoid()
        return self.mean_image + self.pixel_std * pixels

    def encode_images(self, images: Tensor) -> Tensor:
        """Return the mean of p(z|x) for any number of uint8 images, in evaluation mode."""
        with evaluation_mode(self):
            return apply_in_batches(lambda batch: self(batch).mean, images)


class MIDiscriminator(nn.Module):
    """T(a, z) of eq. 10: the logit that the vector `a` and the latent vector z share an image.

    For global mutual information, `a` is the whole image. For local mutual information, there is
    one `a` for each position of the feature maps, which makes this a 1 × 1 convolution (figure 3).
    """

    def __init__(self, input_size: int, latent_size: int) -> None:
        super().__init__()
        # The sum of these two layers is one linear layer on the concatenation [a, z].
        self.from_input = nn.Linear(input_size, DISCRIMINATOR_HIDDEN_SIZE)
        self.from_latent = nn.Linear(latent_size, DISCRIMINATOR_HIDDEN_SIZE, bias=False)
        self.head = nn.Sequential(
            nn.ReLU(),
            nn.Linear(DISCRIMINATOR_HIDDEN_SIZE, 1),
        )

    def forward(self, inputs: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        """Score each input with its own z (positive), and with the previous image's (negative).

        Args:
            inputs: The vectors `a`, shape (batch, positions, input_size).
            z: Shape (batch, latent_size).

        Returns:
            The positive and the negative scores, each of shape (batch, positions, 1).
        """
        input_term = self.from_input(inputs)
        latent_term = self.from_latent(z)[:, None]
        positive_scores = self.head(input_term + latent_term)
        negative_scores = self.head(input_term + latent_term.roll(shifts=1, dims=0))
        return positive_scores, negative_scores


class MixturePrior(nn.Module):
    """The trainable μ_y and p(y|z) of eq. 19, as the authors' code has them in pretraining."""

    def __init__(self, latent_size: int, n_clusters: int) -> None:
        super().__init__()
        self.means = nn.Parameter(torch.zeros(n_clusters, latent_size))
        self.head = nn.Sequential(
            nn.Linear(latent_size, MIXTURE_HIDDEN_SIZE),
            nn.ReLU(inplace=True),
            nn.Linear(MIXTURE_HIDDEN_SIZE, n_clusters),
        )

    def forward(self, z: Tensor) -> Tensor:
        """Return log p(y|z), shape (batch, n_clusters)."""
        return self.head(z).log_softmax(dim=1)


class SpectralNet(nn.Module):
    """Four fully connected layers from z to K outputs, then the Cholesky layer (section 3.2).

    The buffers are computed from the whole dataset, so a prediction does not depend on its batch.
    """

    whitening: Tensor  # The Cholesky layer's weights, shape (n_clusters, n_clusters).
    centroids: Tensor  # The k-means centroids of the outputs Y, shape (n_clusters, n_clusters).

    def __init__(self, latent_size: int, n_clusters: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(latent_size, SPECTRAL_HIDDEN_SIZE),
            nn.ReLU(inplace=True),
            nn.Linear(SPECTRAL_HIDDEN_SIZE, SPECTRAL_HIDDEN_SIZE),
            nn.ReLU(inplace=True),
            nn.Linear(SPECTRAL_HIDDEN_SIZE, SPECTRAL_HIDDEN_SIZE),
            nn.ReLU(inplace=True),
            nn.Linear(SPECTRAL_HIDDEN_SIZE, n_clusters),
        )
        self.register_buffer("whitening", torch.eye(n_clusters))
        self.register_buffer("centroids", torch.eye(n_clusters))

    @classmethod
    def from_state(cls, weights: ArrayDict, settings: DualAutoencoderSettings) -> Self:
        """Rebuild a frozen spectral network from the result of `get_state`."""
        network = cls(settings.latent_size, n_clusters=len(weights["centres"]))
        return load_state_dict(network, weights, SPECTRAL_NET_STORED_NAMES)

    def get_state(self) -> ArrayDict:
        """Return the parameters and buffers under their stored names."""
        return export_state_dict(self, SPECTRAL_NET_STORED_NAMES)

    def forward(self, z: Tensor) -> Tensor:
        """Return Y, shape (batch, n_clusters).

        YᵀY / m = I (eq. 17) holds over the batch in training mode, and over the training set in
        evaluation mode.
        """
        raw_outputs = self.layers(z)
        if self.training:
            return raw_outputs @ compute_cholesky_whitening(raw_outputs, ridge=TRAINING_RIDGE)
        return raw_outputs @ self.whitening

    def compute_log_membership(self, z: Tensor) -> Tensor:
        """Return log p(y|z) of eq. 19, shape (batch, n_clusters).

        It is a softmax over the negated squared distances from Y to the centroids. These are
        multiplied by `MEMBERSHIP_INVERSE_TEMPERATURE` / K, because the squared distance between
        two centroids is about 2K.
        """
        outputs = self.layers(z) @ self.whitening
        # −‖y − c‖² without the term −‖y‖², which does not affect the softmax.
        similarities = 2 * outputs @ self.centroids.T - self.centroids.square().sum(dim=1)
        logits = MEMBERSHIP_INVERSE_TEMPERATURE * similarities / len(self.centroids)
        return logits.log_softmax(dim=1)


def compute_cholesky_whitening(raw_outputs: Tensor, ridge: float = DEFAULT_RIDGE) -> Tensor:
    """Return the matrix M for which Y = Ỹ M satisfies YᵀY / m = I (eq. 17, 18).

    M = (L⁻¹)ᵀ, where L is the Cholesky factor of ỸᵀỸ / m.

    Args:
        raw_outputs: Ỹ, shape (m, n_clusters).
        ridge: Relative regularization, which keeps M finite if Ỹ is rank deficient.
    """
    outputs = raw_outputs.cpu() if raw_outputs.is_mps else raw_outputs  # MPS has no float64.
    outputs = outputs.double()
    sample_count, n_clusters = outputs.shape
    gram = outputs.T @ outputs / sample_count
    identity = torch.eye(n_clusters, dtype=outputs.dtype, device=outputs.device)
    regularization = (ridge * gram.diagonal().mean() + 1e-30) * identity
    lower = torch.linalg.cholesky_ex(gram + regularization).L
    whitening = torch.linalg.solve_triangular(lower.T, identity, upper=True)
    return whitening.to(raw_outputs.dtype).to(raw_outputs.device)
