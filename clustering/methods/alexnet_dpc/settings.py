"""Settings of `alexnet-dpc`."""

import math
from typing import Annotated, Any, ClassVar, Literal, override

from pydantic import BeforeValidator

from clustering.core.settings import declare_setting
from clustering.core.weights_files import hash_weights_file, normalize_weights_path
from clustering.methods.density_peaks.settings import (
    PAPER_RULES,
    CutoffPercentileSetting,
    PeakSettings,
)
from clustering.methods.settings import (
    ADDITIONS_GROUP,
    TRAINING_GROUP,
    AugmentationSetting,
    BatchSizeSetting,
    LearningRateSetting,
    count_resized_pixels,
)

PRETRAINED_GROUP = "Pretrained weights"

# Image sizes, in pixels.
MIN_IMAGE_SIZE = 8
RANDOM_WEIGHTS_IMAGE_SIZE = 32
IMAGENET_IMAGE_SIZE = 224
LARGE_IMAGE_SIZE = 96  # From this size, AlexNet has its original first layer, with stride 4.


class AlexNetDensityPeaksSettings(PeakSettings):
    """Settings of `AlexNetDensityPeaks`."""

    requires_images: ClassVar[bool] = True
    primary_fields: ClassVar[tuple[str, ...]] = (
        "weight_norm",
        "initialization",
        "optimizer",
        "half_window",
        "jump",
    )
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"rounds": 3, "steps": 900},
        "paper": {
            **PAPER_RULES,
            "pretrained": True,
            "fine_tune": True,
            "optimizer": "sgd",
            "rounds": 100,
            "steps": 0,
            "warp": 0.0,
            "confidence": 0.0,
        },
    }

    weight_norm: Annotated[
        bool,
        declare_setting(
            "Weight normalization",
            "Learn each filter's norm g separately from its direction v: w = g·v/‖v‖.",
            short_label="WN",
        ),
    ] = True
    initialization: Annotated[
        Literal["he", "small", "data"],
        declare_setting(
            "Initialization",
            "The scale of random weights. he preserves the activations' variance; small is "
            "PyTorch's default, a sixth of that variance; data standardizes each layer's outputs "
            "on one batch, as the authors of weight normalization do.",
        ),
    ] = "he"
    optimizer: Annotated[
        Literal["adam", "sgd"],
        declare_setting(
            "Optimizer", "Adam or, as in the paper, stochastic gradient descent (with momentum)."
        ),
    ] = "adam"
    lrn: Annotated[
        bool,
        declare_setting(
            "Response normalization (LRN)",
            "Local response normalization: a strong activation suppresses adjacent channels.",
            short_label="LRN",
        ),
    ] = False
    backbone: Annotated[
        Literal["alexnet", "resnet18"],
        declare_setting("Backbone", "The paper's AlexNet, or the newer ResNet-18."),
    ] = "alexnet"
    pretrained: Annotated[
        bool,
        declare_setting(
            "Pretrained",
            "Start from ImageNet weights, which suit photographs and are downloaded once.",
        ),
    ] = False
    rounds: Annotated[
        int,
        declare_setting(
            "Rounds",
            "How many times the network trains on its pseudo-labels and the images are clustered "
            "again.",
            minimum=0,
            maximum=100,
        ),
    ] = 2
    width: Annotated[
        float,
        declare_setting(
            "Width",
            "Fraction of AlexNet's filters in a network with random initial weights.",
            minimum=0.1,
            maximum=1,
        ),
    ] = 0.25

    percent: CutoffPercentileSetting = 1.0
    reduction: Annotated[
        Literal["tsne", "pca"],
        declare_setting(
            "Reduction",
            "Find peaks in a t-SNE embedding of the principal components, or in the components.",
        ),
    ] = "tsne"
    components: Annotated[
        int,
        declare_setting(
            "PCA components",
            "Number of principal components of the network's features.",
            minimum=2,
            maximum=500,
        ),
    ] = 80

    weights: Annotated[
        str,
        BeforeValidator(normalize_weights_path),
        declare_setting(
            "Weights file",
            "Path of a .safetensors file with the initial weights, instead of a download.",
            group=PRETRAINED_GROUP,
        ),
    ] = ""
    fine_tune: Annotated[
        bool,
        declare_setting(
            "Fine-tune",
            "Also train the pretrained convolutional layers, which is slow without a GPU.",
            group=PRETRAINED_GROUP,
        ),
    ] = False

    warp: AugmentationSetting = 0.7
    confidence: Annotated[
        float,
        declare_setting(
            "Confidence",
            "Train only on images with at least this fraction of neighbors in their cluster.",
            minimum=0,
            maximum=1,
            group=ADDITIONS_GROUP,
        ),
    ] = 0.9

    steps: Annotated[
        int,
        declare_setting(
            "Steps per round",
            "Number of training batches in each round; 0 is one epoch.",
            zero_label="one epoch",
            minimum=0,
            maximum=5000,
            group=TRAINING_GROUP,
        ),
    ] = 400
    batch_size: BatchSizeSetting = 32
    learning_rate: LearningRateSetting = 0.003
    side: Annotated[
        int,
        declare_setting(
            "Image size",
            "In pixels; auto (0) is 32 for random weights and 224 for pretrained weights.",
            zero_label="auto",
            minimum=0,
            maximum=224,
            group=TRAINING_GROUP,
        ),
    ] = 0

    @property
    def has_pretrained_weights(self) -> bool:
        """Whether the initial weights come from a download or a file."""
        return self.pretrained or bool(self.weights)

    @property
    def is_backbone_frozen(self) -> bool:
        """Whether training leaves the convolutional layers unchanged."""
        return self.has_pretrained_weights and not self.fine_tune

    @property
    def width_multiplier(self) -> float:
        """The fraction of AlexNet's filters in use. Pretrained weights require all of them."""
        return 1.0 if self.has_pretrained_weights else self.width

    @property
    def image_size(self) -> int:
        """The network's input size in pixels."""
        if not self.has_pretrained_weights:
            return max(MIN_IMAGE_SIZE, self.side or RANDOM_WEIGHTS_IMAGE_SIZE)
        if self.backbone == "alexnet":
            return IMAGENET_IMAGE_SIZE  # Its fully connected layers fit no other size.
        return max(MIN_IMAGE_SIZE, self.side or IMAGENET_IMAGE_SIZE)

    def count_steps_per_round(self, n_samples: int) -> int:
        """Return the number of batches in a round that trains on `n_samples` images."""
        return self.steps or math.ceil(n_samples / self.batch_size)

    @override
    def get_fixed_values(self) -> dict[str, Any]:
        # Another initialization would rescale the pretrained weights.
        return {"initialization": "he"} if self.has_pretrained_weights else {}

    @override
    def hash_input_files(self) -> str:
        return hash_weights_file(self.weights)

    @override
    def estimate_relative_cost(self) -> float:
        return 1.5 * (self.rounds + 1)

    @override
    def estimate_duration(self, n_samples: int, sample_shape: tuple[int, ...] = ()) -> float:
        step_count = self.rounds * self.count_steps_per_round(n_samples)
        forward_pass_count = n_samples
        if not self.is_backbone_frozen:
            # Training on an image costs about three forward passes.
            training_pass_count = 3 * step_count * min(self.batch_size, n_samples)
            forward_pass_count = n_samples * (self.rounds + 1) + training_pass_count
        backbone_seconds = self._estimate_seconds_per_image(sample_shape) * forward_pass_count

        is_full_size_alexnet = self.backbone == "alexnet" and self.has_pretrained_weights
        dense_seconds = (0.3 if is_full_size_alexnet else 0.004) * step_count
        return super().estimate_duration(n_samples) + backbone_seconds + dense_seconds

    def _estimate_seconds_per_image(self, sample_shape: tuple[int, ...]) -> float:
        """Estimate the duration of one forward pass through the convolutional layers."""
        pixel_count: float = self.image_size**2
        if not self.has_pretrained_weights:
            pixel_count = count_resized_pixels(sample_shape, self.image_size)
        if self.backbone == "resnet18":
            return 5e-7 * pixel_count
        seconds_per_pixel = 2.4e-7 if pixel_count > LARGE_IMAGE_SIZE**2 else 3.6e-6
        return seconds_per_pixel * pixel_count * self.width_multiplier**2
