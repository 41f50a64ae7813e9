"""The sparse autoencoder (figure 2), and the CNN that uses its weights as kernels (figure 4)."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clustering.core.arrays import ArrayDict
from clustering.methods.ae_cnn.settings import FilteredAutoencoderCNNSettings
from clustering.methods.ae_cnn.sparsity_filter import apply_sparsity_filter
from clustering.nn.serialization import export_state_dict, load_state_dict

MIN_PATCH_STD = 1e-3
OUTPUT_GAIN = 3.0  # Scales the output logits, so that weight decay does not limit their range.
OUTPUT_LOGIT_EPSILON = 1e-2

CONTRAST_RADIUS = 4  # In pixels, so the window is 9 × 9.
CONTRAST_STD_FLOOR = 0.04  # Prevents amplifying the noise in uniform regions.
POOLED_MAP_SIZE = 7  # The approximate width of a pooled feature map if `pooling` is 0.


class Kernels(NamedTuple):
    """The parameters of a convolution."""

    weight: Tensor  # (kernels, channels, size, size)
    bias: Tensor  # (kernels,)


class SparseAutoencoder(nn.Module):
    """An autoencoder for flattened patches, with one hidden layer of sigmoid units (section 1).

    Args:
        patches: The training set, shape (n_patches, channels, size, size). Inputs are standardized
            by its mean and standard deviation.
        settings: With the sizes resolved.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, patches: Tensor, settings: FilteredAutoencoderCNNSettings) -> None:
        super().__init__()
        self.patch_shape = patches.shape[1:]
        # Contrast-normalized patches are signed, so a sigmoid cannot reconstruct them.
        self.has_linear_output = settings.even_contrast
        pixels = patches.flatten(start_dim=1)
        pixel_count = pixels.shape[1]

        self.encoder = nn.Linear(in_features=pixel_count, out_features=settings.kernels)
        self.decoder = nn.Linear(in_features=settings.kernels, out_features=pixel_count)
        # Each hidden unit starts at about the target activation ρ.
        self.encoder.bias.data.fill_(settings.sparsity).logit_()

        mean = pixels.mean(dim=0)
        std = (pixels - mean).square().mean().sqrt()
        self.register_buffer("mean", mean)
        self.register_buffer("std", std.clamp_min(MIN_PATCH_STD))

    def encode(self, pixels: Tensor) -> Tensor:
        """Return the hidden activations h, (batch, kernels), of patches (batch, pixel_count)."""
        return self.encoder((pixels - self.mean) / self.std).sigmoid()

    def decode(self, hidden: Tensor) -> Tensor:
        """Return the reconstructed patches, shape (batch, pixel_count)."""
        outputs = self.decoder(hidden)
        if self.has_linear_output:
            return self.mean + self.std * outputs
        return (self.mean.logit(eps=OUTPUT_LOGIT_EPSILON) + OUTPUT_GAIN * outputs).sigmoid()

    @torch.no_grad()
    def compute_kernels(self) -> Kernels:
        """Return the encoder, including its standardization, as a convolution (section 2.1)."""
        weight = self.encoder.weight / self.std
        bias = self.encoder.bias - weight @ self.mean
        return Kernels(weight.unflatten(dim=1, sizes=self.patch_shape), bias)


class FilteredCNN(nn.Module):
    """Convolution, sparsity filter, max pooling and output layer (section 2). It is never trained.

    Args:
        image_shape: (channels, height, width). Pixel values are in [0, 1].
        settings: `self.settings` is a copy with the sizes resolved for `image_shape`.
    """

    def __init__(
        self, image_shape: Sequence[int], settings: FilteredAutoencoderCNNSettings
    ) -> None:
        super().__init__()
        channels, height, width = image_shape
        self.image_shape = (channels, height, width)
        self.settings = settings.resolve_sizes(height, width)
        self.convolution = nn.Conv2d(
            in_channels=channels,
            out_channels=self.settings.kernels,
            kernel_size=self.settings.patch_size,
            stride=self.settings.stride,
        )
        self.register_buffer("input_shape", torch.tensor(self.image_shape))  # For `from_state`.
        self.requires_grad_(requires_grad=False)

    @classmethod
    def from_state(cls, weights: ArrayDict, settings: FilteredAutoencoderCNNSettings) -> Self:
        """Rebuild the network from the result of `get_state`."""
        return load_state_dict(cls(weights["input_shape"].tolist(), settings), weights)

    def get_state(self) -> ArrayDict:
        """Return the arrays `input_shape`, `convolution.weight` and `convolution.bias`."""
        return export_state_dict(self)

    def set_kernels(self, kernels: Kernels) -> None:
        """Copy the autoencoder's kernels into the convolution."""
        self.convolution.load_state_dict({"weight": kernels.weight, "bias": kernels.bias})

    def forward(self, images: Tensor) -> Tensor:
        """Return a feature vector for each image in a batch (batch, channels, height, width)."""
        feature_maps = self.compute_feature_maps(images)
        if self.settings.use_filter:
            feature_maps = apply_sparsity_filter(feature_maps, self.settings.zeta)
        pooled_maps = self.pool_feature_maps(feature_maps)
        return self.compute_output(pooled_maps).flatten(start_dim=1)

    def preprocess_images(self, images: Tensor) -> Tensor:
        """Apply local contrast normalization, if it is enabled."""
        if self.settings.even_contrast:
            images = normalize_local_contrast(images)
        return images.contiguous()

    def compute_feature_maps(self, images: Tensor) -> Tensor:
        """Return σ(kernel ∗ image + bias), shape (batch, kernels, height, width) (eq. 5)."""
        return self.convolution(self.preprocess_images(images)).sigmoid_().contiguous()

    def pool_feature_maps(self, feature_maps: Tensor) -> Tensor:
        """Apply max pooling (section 2.3). That the windows overlap by half is our choice."""
        map_shape = feature_maps.shape[2:]
        window_size = self.settings.pooling
        if not window_size:
            automatic_stride = max(1, round(max(map_shape) / POOLED_MAP_SIZE))
            window_size = 2 * automatic_stride - 1
        return F.max_pool2d(
            feature_maps.contiguous(memory_format=torch.channels_last),
            kernel_size=[min(window_size, length) for length in map_shape],
            stride=(window_size + 1) // 2,
            ceil_mode=True,
        )

    def compute_output(self, pooled_maps: Tensor) -> Tensor:
        """Return the pooled maps, or the most active kernel at each position (eq. 8)."""
        if self.settings.output == "pooled":
            return pooled_maps
        winner_indices = pooled_maps.argmax(dim=1, keepdim=True)  # (batch, 1, height, width)
        if self.settings.output == "winner":
            return winner_indices.float()
        return torch.zeros_like(pooled_maps).scatter_(dim=1, index=winner_indices, value=1.0)


def normalize_local_contrast(images: Tensor) -> Tensor:
    """Subtract the local mean from each pixel, and divide by the local standard deviation."""
    residuals = images - _compute_local_mean(images)
    local_variance = _compute_local_mean(residuals.square())
    return residuals / (local_variance + CONTRAST_STD_FLOOR**2).sqrt()


def _compute_local_mean(images: Tensor) -> Tensor:
    """Apply a separable box filter, which preserves the shape (batch, channels, height, width)."""
    window_size = 2 * CONTRAST_RADIUS + 1
    padded = F.pad(images, pad=(CONTRAST_RADIUS,) * 4, mode="replicate")
    row_means = F.avg_pool2d(padded, kernel_size=(1, window_size), stride=1)
    return F.avg_pool2d(row_means, kernel_size=(window_size, 1), stride=1)
