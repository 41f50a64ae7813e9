"""Settings that several methods share."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from clustering.core.settings import Settings, declare_setting

ADDITIONS_GROUP = "Our additions to the paper"
TRAINING_GROUP = "Training"

FeatureTypeSetting = Annotated[
    Literal["gradients", "pixels"],
    declare_setting(
        "Features",
        "Oriented gradient (HOG-like) features, or raw pixels. Points are unchanged.",
        images_only=True,
    ),
]
ComponentsSetting = Annotated[
    int,
    declare_setting(
        "PCA components",
        "The number of principal components of the image features to keep.",
        minimum=2,
        maximum=500,
        images_only=True,
    ),
]
NeighborsSetting = Annotated[
    int,
    declare_setting(
        "Neighbors k",
        "The number of nearest neighbors of each sample in the k-NN graph.",
        minimum=2,
        maximum=100,
    ),
]
AugmentationSetting = Annotated[
    float,
    declare_setting(
        "Augmentation strength",
        "Data augmentation: how far training images are randomly rotated, scaled and shifted.",
        minimum=0,
        maximum=2,
        group=ADDITIONS_GROUP,
    ),
]
BatchSizeSetting = Annotated[
    int,
    declare_setting(
        "Batch size",
        "The number of images in each training step.",
        minimum=8,
        maximum=512,
        group=TRAINING_GROUP,
    ),
]
LearningRateSetting = Annotated[
    float,
    declare_setting(
        "Learning rate",
        "The optimizer's step size at the peak of the one-cycle schedule.",
        minimum=1e-4,
        maximum=0.1,
        group=TRAINING_GROUP,
    ),
]


def declare_image_size(maximum: int) -> Any:
    """Return the declaration of `side`, for a method that accepts sizes up to `maximum` pixels."""
    return declare_setting(
        "Image size",
        "Larger images are downscaled until their longer edge has this many pixels.",
        minimum=8,
        maximum=maximum,
        group=TRAINING_GROUP,
    )


class ClassifierSettings(Settings):
    """The train/test split of a method that also trains a classifier."""

    requires_images: ClassVar[bool] = True

    test_fraction: Annotated[
        float,
        declare_setting(
            "Test fraction",
            "The fraction held out as the test set; "
            "auto (0) uses the dataset's own split, or else 20%.",
            minimum=0,
            maximum=0.9,
            zero_label="auto",
        ),
        BeforeValidator(lambda fraction: fraction or 0),
    ] = 0.0
    swap_parts: Annotated[
        bool,
        declare_setting(
            "Swap train and test",
            "Train on the test set and test on the training set, as the second of two folds.",
            group=TRAINING_GROUP,
        ),
    ] = False


def count_resized_pixels(sample_shape: tuple[int, ...], max_size: int) -> float:
    """Return an image's pixel count after it is shrunk to at most `max_size` pixels a side."""
    height, width = (*sample_shape, max_size, max_size)[:2]
    scale = min(1, max_size / max(height, width))
    return height * width * scale**2
