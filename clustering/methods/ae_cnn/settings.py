"""Hyperparameters of the autoencoder, the CNN and the SVM's training set."""

from typing import Annotated, Any, ClassVar, Literal, Self, override

from clustering.core.settings import declare_setting
from clustering.methods.settings import (
    ADDITIONS_GROUP,
    TRAINING_GROUP,
    ClassifierSettings,
    count_resized_pixels,
    declare_image_size,
)

# The paper's sizes (section 3.2), which a setting of 0 selects.
DIGIT_SIZES = {"patch_size": 8, "kernels": 48, "patches": 80_000}
FACE_SIZES = {"patch_size": 16, "kernels": 100, "patches": 3300}
MAX_DIGIT_IMAGE_SIZE = 40  # Larger images use FACE_SIZES.
MAX_AUGMENTED_COPIES = 5  # Of each image in the SVM's training set.

# Constants of the duration estimate, measured on two CPU cores.
SETUP_SECONDS = 2
SECONDS_PER_STEP = 0.002
SECONDS_PER_ACTIVATION = 1.5e-8
SECONDS_PER_SVM_SAMPLE_PAIR = 2.5e-8

_ZERO_DESCRIPTION = "auto (0) selects the paper's value for digits or for faces, by image size."

ZetaSetting = Annotated[
    float,
    declare_setting(
        "Filter steepness ζ",
        "A larger value keeps fewer activations of a feature map whose mean is high.",
        minimum=0,
        maximum=100,
        short_label="ζ",
    ),
]


class FilteredAutoencoderCNNSettings(ClassifierSettings):
    """Settings of `FilteredAutoencoderCNN`."""

    requires_images: ClassVar[bool] = True
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"steps": 2000, "kernels": 64, "filled_to": 12_000},
        "paper": {
            "patch_size": 0,
            "kernels": 0,
            "patches": 0,
            "steps": 2000,
            "side": 100,
            "output": "winner",
            "weight_decay": 0.0,
            "patch_images": 0,
            "even_contrast": False,
            "filled_to": 0,
        },
    }
    post_pretraining_fields: ClassVar[tuple[str, ...]] = (
        "use_filter",
        "zeta",
        "stride",
        "pooling",
        "output",
        "filled_to",
    )
    primary_fields: ClassVar[tuple[str, ...]] = ("use_filter", "zeta", "sparsity")

    use_filter: Annotated[
        bool,
        declare_setting(
            "Sparsity filter", "Keep only the k largest activations of each feature map."
        ),
    ] = True
    zeta: ZetaSetting = 2.0
    patch_size: Annotated[
        int,
        declare_setting(
            "Patch size",
            f"The width and height of a patch and a kernel; {_ZERO_DESCRIPTION}",
            minimum=0,
            maximum=24,
            zero_label="auto",
        ),
    ] = 8
    kernels: Annotated[
        int,
        declare_setting(
            "Kernels",
            f"The number of hidden units in the autoencoder; {_ZERO_DESCRIPTION}",
            minimum=0,
            maximum=128,
            zero_label="auto",
        ),
    ] = 48
    sparsity: Annotated[
        float,
        declare_setting(
            "Sparsity target ρ",
            "The target activation of the hidden units.",
            minimum=0.001,
            maximum=0.5,
        ),
    ] = 0.015
    stride: Annotated[
        int,
        declare_setting("Stride", "The stride of the convolution in pixels.", minimum=1, maximum=6),
    ] = 1
    pooling: Annotated[
        int,
        declare_setting(
            "Pooling size",
            "The size of the half-overlapping max pooling windows; "
            "auto (0) gives about 7 × 7 outputs.",
            minimum=0,
            maximum=24,
            zero_label="auto",
        ),
    ] = 0
    output: Annotated[
        Literal["pooled", "one-hot", "winner"],
        declare_setting(
            "Output",
            "The pooled feature maps, the index of the most active kernel at each position "
            "(winner, the paper's), or that index one-hot encoded (ours).",
        ),
    ] = "pooled"
    penalty: Annotated[
        Literal["sample", "batch"],
        declare_setting(
            "Sparsity penalty",
            "Penalize each patch's activations, as in the paper, or each unit's batch mean.",
        ),
    ] = "sample"

    even_contrast: Annotated[
        bool,
        declare_setting(
            "Contrast normalization",
            "Normalize local brightness and contrast first, which removes shadows.",
            group=ADDITIONS_GROUP,
        ),
    ] = True
    filled_to: Annotated[
        int,
        declare_setting(
            "Minimum SVM samples",
            "Add augmented copies until the SVM's training set has this many images.",
            minimum=0,
            maximum=30_000,
            group=ADDITIONS_GROUP,
        ),
    ] = 4000
    weight_decay: Annotated[
        float,
        declare_setting(
            "Weight decay",
            "The penalty on the autoencoder's squared weights. It removes noise from the kernels.",
            minimum=0,
            maximum=0.1,
            group=ADDITIONS_GROUP,
        ),
    ] = 0.005

    patches: Annotated[
        int,
        declare_setting(
            "Patches",
            f"The number of training patches; {_ZERO_DESCRIPTION}",
            minimum=0,
            maximum=200_000,
            zero_label="auto",
            group=TRAINING_GROUP,
        ),
    ] = 40_000
    patch_images: Annotated[
        int,
        declare_setting(
            "Patch source images",
            "The largest number of training images that patches are cropped from; the paper uses "
            "all (0).",
            minimum=0,
            maximum=100_000,
            zero_label="all",
            group=TRAINING_GROUP,
        ),
    ] = 5000
    steps: Annotated[
        int,
        declare_setting(
            "Steps",
            "The number of batches on which the autoencoder is trained.",
            minimum=10,
            maximum=10_000,
            group=TRAINING_GROUP,
        ),
    ] = 600
    sparsity_weight: Annotated[
        float,
        declare_setting(
            "Sparsity weight β",
            "The weight of the sparsity penalty relative to the reconstruction error.",
            minimum=0,
            maximum=30,
            group=TRAINING_GROUP,
        ),
    ] = 3.0
    side: Annotated[int, declare_image_size(maximum=128)] = 64

    def resolve_sizes(self, height: int, width: int) -> Self:
        """Return a copy with the paper's size for each 0, and patches of at most half the image."""
        is_digit_size = max(height, width) <= MAX_DIGIT_IMAGE_SIZE
        paper_sizes = DIGIT_SIZES if is_digit_size else FACE_SIZES
        sizes = {name: getattr(self, name) or size for name, size in paper_sizes.items()}
        max_patch_size = max(1, min(height, width) // 2)
        sizes["patch_size"] = min(sizes["patch_size"], max_patch_size)
        return self.model_copy(update=sizes)

    @override
    def estimate_duration(self, n_samples: int, sample_shape: tuple[int, ...] = ()) -> float:
        kernel_count = self.kernels or FACE_SIZES["kernels"]
        pixel_count = count_resized_pixels(sample_shape, self.side)
        activations_per_image = pixel_count * kernel_count / self.stride**2
        max_image_count = (1 + MAX_AUGMENTED_COPIES) * n_samples
        image_count = max(n_samples, min(self.filled_to, max_image_count))
        return (
            super().estimate_duration(n_samples)
            + SETUP_SECONDS
            + SECONDS_PER_STEP * self.steps
            + SECONDS_PER_ACTIVATION * activations_per_image * image_count
            + SECONDS_PER_SVM_SAMPLE_PAIR * image_count**2
        )
