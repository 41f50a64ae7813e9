"""Hyperparameters of the dual autoencoder. β, γ, δ, the latent size and k are from section 4.3."""

from typing import Annotated, Any, ClassVar, Literal, override

from clustering.core.settings import Settings, declare_setting
from clustering.methods.settings import (
    ADDITIONS_GROUP,
    TRAINING_GROUP,
    AugmentationSetting,
    BatchSizeSetting,
    LearningRateSetting,
    count_resized_pixels,
    declare_image_size,
)

# Constants of the duration estimate, measured on two CPU cores.
SECONDS_PER_STEP = 0.004
SECONDS_PER_REFERENCE_IMAGE = 3e-4
REFERENCE_PIXEL_COUNT = 28 * 28
JOINT_STEP_COST = 1.5  # Relative to a pretraining step.
WIDE_KERNEL_COST = 2  # Relative to 3 × 3 kernels.
WIDE_NETWORK_COST = 3
DECODER_COST = 0.5  # Of decoding a batch, relative to a step without RS.
REFERENCE_NOISY_FRACTION = 0.25

# Table 2 has one architecture for each dataset. These limits, in pixels, select it by image size.
MAX_TWO_LAYER_IMAGE_SIZE = 16
MAX_NARROW_KERNEL_IMAGE_SIZE = 40

# The `paper` preset without its training budget. docs/dual-ae.md gives the source of each value.
PUBLISHED_SETTINGS: dict[str, Any] = {
    "warp": 0.0,
    "edge_weight": 0.0,
    "start": "mixture",
    "eigenvector_search": False,
    "reconstruction_scale": 2.5,
    "pixel_weight": 1.0,
    "latent_size": 20,
    "neighbours": 4,
    "noisy_fraction": 1.0,
    "local_layer": "middle",
    "layers_by_size": True,
}


class DualAutoencoderSettings(Settings):
    """Settings of `DualAutoencoder`."""

    requires_images: ClassVar[bool] = True
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"steps": 2500, "joint_steps": 400},
        "paper": {
            **PUBLISHED_SETTINGS,
            "wide_network": True,
            "steps": 60_000,
            "joint_steps": 4000,
            "prior_warmup": 0.025,
            "batch_size": 100,
            "learning_rate": 0.0015,
            "side": 56,
        },
    }
    post_pretraining_fields: ClassVar[tuple[str, ...]] = (
        "spectral_net",
        "neighbours",
        "start",  # Whether it is "mixture" is a separate part of the cache key.
        "eigenvector_search",
        "spectral_warmup",
        "joint_steps",
    )
    primary_fields: ClassVar[tuple[str, ...]] = (
        "mutual_information",
        "relative_reconstruction",
        "spectral_net",
    )

    mutual_information: Annotated[
        bool,
        declare_setting(
            "Mutual information MI",
            "Maximize the mutual information of an image and its latent vector z, under a prior.",
            short_label="MI",
        ),
    ] = True
    relative_reconstruction: Annotated[
        bool,
        declare_setting(
            "Relative reconstruction RS",
            "Train a noisy z to decode to the same image as z.",
            short_label="RS",
        ),
    ] = True
    spectral_net: Annotated[
        bool,
        declare_setting(
            "Spectral network SN",
            "Train a spectral network jointly with the autoencoder, and use it to assign clusters.",
            short_label="SN",
        ),
    ] = True
    information_weight: Annotated[
        float,
        declare_setting(
            "Information weight β",
            "The weight of the global and local mutual information losses.",
            minimum=1e-3,
            maximum=10,
        ),
    ] = 0.01
    prior_weight: Annotated[
        float,
        declare_setting(
            "Prior weight γ",
            "The weight of the KL divergence from the prior. A large value collapses z.",
            minimum=0.01,
            maximum=100,
        ),
    ] = 1.0
    pixel_weight: Annotated[
        float,
        declare_setting(
            "Reconstruction weight δ",
            "The weight of the squared error between an image and its reconstruction.",
            minimum=0.01,
            maximum=10,
        ),
    ] = 0.5
    reconstruction_scale: Annotated[
        float,
        declare_setting(
            "Reconstruction scale",
            "The factor on both squared errors, which are sums over pixels; the paper's text has "
            "1. auto (0) scales the losses by the dataset's variance instead.",
            minimum=0,
            maximum=100,
            zero_label="auto",
        ),
    ] = 0.0
    noise: Annotated[
        float,
        declare_setting(
            "Latent noise",
            "The standard deviation of the multiplicative noise that RS applies to z.",
            minimum=0,
            maximum=1,
        ),
    ] = 0.3
    latent_size: Annotated[
        int,
        declare_setting(
            "Latent size", "The dimension of the latent vector z.", minimum=2, maximum=256
        ),
    ] = 120
    neighbours: Annotated[
        int,
        declare_setting(
            "Neighbors k",
            "The number of nearest neighbors of each image in the affinity matrix W.",
            minimum=1,
            maximum=30,
        ),
    ] = 3

    warp: AugmentationSetting = 1.2
    edge_weight: Annotated[
        float,
        declare_setting(
            "Gradient feature weight",
            "The weight of the loss for predicting the image's oriented gradient features from z.",
            minimum=0,
            maximum=20,
            group=ADDITIONS_GROUP,
        ),
    ] = 8.0
    start: Annotated[
        Literal["map", "kmeans", "mixture"],
        declare_setting(
            "Initialization",
            "Initialize the clusters from a t-SNE embedding of z (map, ours), by k-means on z, or "
            "after learning a mixture prior from the first step, as the authors' code does.",
            group=ADDITIONS_GROUP,
        ),
    ] = "map"
    eigenvector_search: Annotated[
        bool,
        declare_setting(
            "Eigenvector search",
            "With the mixture initialization, try K to 3K eigenvectors of the k-NN graph instead "
            "of K, and keep the partition with the highest modularity.",
            group=ADDITIONS_GROUP,
        ),
    ] = True

    steps: Annotated[
        int,
        declare_setting(
            "Pretraining steps",
            "The number of batches on which the autoencoder is pretrained.",
            minimum=20,
            maximum=100_000,
            group=TRAINING_GROUP,
        ),
    ] = 550
    joint_steps: Annotated[
        int,
        declare_setting(
            "Joint steps",
            "The number of batches on which it is then trained with the spectral network.",
            minimum=10,
            maximum=5000,
            group=TRAINING_GROUP,
        ),
    ] = 80
    spectral_warmup: Annotated[
        bool,
        declare_setting(
            "Spectral network warmup",
            "Train the spectral network on the initial clusters before joint training (ours). "
            "Otherwise it starts from random weights.",
            group=TRAINING_GROUP,
        ),
    ] = True
    prior_warmup: Annotated[
        float,
        declare_setting(
            "Prior warmup",
            "The fraction of pretraining over which the prior's weight rises to γ. Without it, "
            "z can collapse before the decoder has learned to use it.",
            minimum=0,
            maximum=1,
            group=TRAINING_GROUP,
        ),
    ] = 0.3
    noisy_fraction: Annotated[
        float,
        declare_setting(
            "RS batch fraction",
            "The fraction of each batch that is also decoded from a noisy z; the paper has 1.",
            minimum=0.05,
            maximum=1,
            group=TRAINING_GROUP,
        ),
    ] = 0.25
    local_layer: Annotated[
        Literal["last", "middle"],
        declare_setting(
            "Local MI layer",
            "The encoder layer whose feature maps the local discriminator receives; the paper's "
            "is the middle one.",
            group=TRAINING_GROUP,
        ),
    ] = "last"
    batch_size: BatchSizeSetting = 64
    learning_rate: LearningRateSetting = 0.005
    side: Annotated[int, declare_image_size(maximum=64)] = 32
    wide_kernels: Annotated[
        bool,
        declare_setting(
            "5 × 5 kernels",
            "Use 5 × 5 kernels instead of 3 × 3, as the paper does for faces.",
            group=TRAINING_GROUP,
        ),
    ] = False
    layers_by_size: Annotated[
        bool,
        declare_setting(
            "Layers by image size",
            "As in the paper's table 2, use two convolutions for images of up to "
            f"{MAX_TWO_LAYER_IMAGE_SIZE} pixels, and 5 × 5 kernels above "
            f"{MAX_NARROW_KERNEL_IMAGE_SIZE}.",
            group=TRAINING_GROUP,
        ),
    ] = False
    wide_network: Annotated[
        bool,
        declare_setting(
            "Wide network",
            "Use the network of the authors' code: twice the filters, leaky ReLU, no batch "
            "normalization and a sigmoid output. It needs many more steps.",
            group=TRAINING_GROUP,
        ),
    ] = False

    @property
    def has_mixture_prior(self) -> bool:
        """Whether pretraining learns a mixture prior. Without MI, z has no prior at all."""
        return self.start == "mixture" and self.mutual_information

    def has_wide_kernels(self, image_size: int) -> bool:
        """Return whether kernels are 5 × 5 for images whose longer edge has `image_size` pixels."""
        is_large = self.layers_by_size and image_size > MAX_NARROW_KERNEL_IMAGE_SIZE
        return self.wide_kernels or is_large

    def has_four_layers(self, image_size: int) -> bool:
        """Return whether the encoder has four convolutions, and not two, for that image size."""
        return not self.layers_by_size or image_size > MAX_TWO_LAYER_IMAGE_SIZE

    @override
    def estimate_duration(self, n_samples: int, sample_shape: tuple[int, ...] = ()) -> float:
        step_count: float = self.steps
        if self.spectral_net:
            step_count += JOINT_STEP_COST * self.joint_steps
        image_count = step_count * min(self.batch_size, n_samples) + 2 * n_samples

        pixel_count = count_resized_pixels(sample_shape, self.side)
        seconds_per_image = SECONDS_PER_REFERENCE_IMAGE * pixel_count / REFERENCE_PIXEL_COUNT
        image_size = min(max(sample_shape[:2], default=self.side), self.side)
        if self.has_wide_kernels(image_size):
            seconds_per_image *= WIDE_KERNEL_COST
        if self.wide_network:
            seconds_per_image *= WIDE_NETWORK_COST
        seconds_per_image *= 1 + DECODER_COST * (self.noisy_fraction - REFERENCE_NOISY_FRACTION)

        training_seconds = SECONDS_PER_STEP * step_count + seconds_per_image * image_count
        return super().estimate_duration(n_samples) + training_seconds
