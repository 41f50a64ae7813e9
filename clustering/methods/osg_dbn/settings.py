"""Hyperparameters of one RBM and of the deep belief network."""

import math
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, override

from pydantic import BeforeValidator

from clustering.core.settings import Settings, declare_setting
from clustering.methods.settings import (
    ADDITIONS_GROUP,
    TRAINING_GROUP,
    AugmentationSetting,
    BatchSizeSetting,
    ClassifierSettings,
    count_resized_pixels,
    declare_image_size,
)

# Constants of the duration estimate, measured on two CPU cores.
SECONDS_PER_BATCH = 0.001
SECONDS_PER_WEIGHT_AND_IMAGE = 1e-10


class Variant(NamedTuple):
    """The penalties of one of the models that the paper compares."""

    has_groups: bool
    has_overlap: bool
    unit_penalty: Literal["l1", "tanh"] | None


VARIANTS = {
    "DBN": Variant(has_groups=False, has_overlap=False, unit_penalty=None),
    "SR": Variant(has_groups=False, has_overlap=False, unit_penalty="l1"),
    "MN": Variant(has_groups=True, has_overlap=False, unit_penalty=None),  # eq. 1
    "MSS": Variant(has_groups=True, has_overlap=False, unit_penalty="l1"),
    "OGS": Variant(has_groups=True, has_overlap=True, unit_penalty=None),  # eq. 8
    "OSG": Variant(has_groups=True, has_overlap=True, unit_penalty="tanh"),  # eq. 11
    "OVERLAP-L1": Variant(has_groups=True, has_overlap=True, unit_penalty="l1"),  # Our addition.
}


def _normalize_variant_name(name: object) -> str:
    """Accept any letter case and the paper's full names, such as "OSG-DBN"."""
    return str(name).upper().removesuffix("-DBN")


class RBMSettings(Settings):
    """Settings of one RBM."""

    variant: Annotated[
        Literal["DBN", "SR", "MN", "MSS", "OGS", "OSG", "OVERLAP-L1"],
        BeforeValidator(_normalize_variant_name),
        declare_setting(
            "Variant",
            "The penalties. DBN: none; SR: L1; MN: groups; MSS: groups and L1; OGS: overlapping "
            "groups; OSG: overlapping groups and tanh; OVERLAP-L1 (ours): overlapping groups "
            "and L1.",
        ),
    ] = "OSG"
    groups: Annotated[
        int,
        declare_setting(
            "Groups J",
            "The number of groups of hidden units in each layer.",
            minimum=1,
            maximum=200,
        ),
    ] = 20
    overlap: Annotated[
        float,
        declare_setting(
            "Overlap ratio",
            "The units that a group shares with the next, as a fraction of its size without them.",
            short_label="overlap",
            minimum=0,
            maximum=1,
        ),
    ] = 0.2
    group_weight: Annotated[
        float,
        declare_setting(
            "Group weight λ",
            "The weight of the group lasso penalty.",
            short_label="λ",
            minimum=0,
            maximum=2,
        ),
    ] = 0.3
    unit_weight: Annotated[
        float,
        declare_setting(
            "Unit weight β",
            "The weight of the L1 or tanh penalty on each unit's activation.",
            minimum=0,
            maximum=1,
        ),
    ] = 0.1
    steepness: Annotated[
        float,
        declare_setting(
            "tanh steepness a",
            "The unit penalty is tanh(a·p); the paper has a = 1.",
            minimum=0.5,
            maximum=10,
            group=ADDITIONS_GROUP,
        ),
    ] = 1.0
    shared_penalty: Annotated[
        Literal["sum", "mean"],
        declare_setting(
            "Shared units' penalty",
            "A shared unit counts fully in both of its groups (sum, the paper's), or half in "
            "each (mean), so that overlap does not also raise the penalty.",
            group=ADDITIONS_GROUP,
        ),
    ] = "sum"
    momentum: Annotated[
        float,
        declare_setting(
            "Momentum",
            "The momentum of RBM pretraining; the paper's algorithm 1 has none.",
            minimum=0,
            maximum=0.95,
            group=ADDITIONS_GROUP,
        ),
    ] = 0.8
    centering: Annotated[
        bool,
        declare_setting(
            "Center the inputs",
            "Subtract the training set's mean from the visible units. Without it, the penalties "
            "can silence every unit if the images have no dark background.",
            group=TRAINING_GROUP,
        ),
    ] = True
    mean_field: Annotated[
        bool,
        declare_setting(
            "Mean-field reconstruction",
            "End the Gibbs chain on the visible units' probabilities instead of a sample.",
            group=ADDITIONS_GROUP,
        ),
    ] = True
    cd_steps: Annotated[
        int,
        declare_setting(
            "Gibbs steps k",
            "The length of the Gibbs chain in contrastive divergence, CD-k.",
            minimum=1,
            maximum=10,
            group=TRAINING_GROUP,
        ),
    ] = 1
    batch_size: BatchSizeSetting = 100
    learning_rate: Annotated[
        float,
        declare_setting(
            "Learning rate",
            "The step size of RBM pretraining.",
            minimum=0.001,
            maximum=0.3,
            group=TRAINING_GROUP,
        ),
    ] = 0.05
    precision: Annotated[
        Literal["auto", "float32"],
        declare_setting(
            "Precision",
            "auto computes matrix products in bfloat16 on a CPU that supports it natively.",
            group=TRAINING_GROUP,
        ),
    ] = "auto"

    @property
    def has_tanh_penalty(self) -> bool:
        """Whether the unit penalty is tanh(a·p) rather than L1."""
        return VARIANTS[self.variant].unit_penalty == "tanh"

    @property
    def has_penalty(self) -> bool:
        """Whether λ or β is nonzero."""
        return bool(self.group_weight or self.unit_weight)

    @override
    def get_fixed_values(self) -> dict[str, Any]:
        variant = VARIANTS[self.variant]
        fixed_values = {}
        if not variant.has_overlap:
            fixed_values["overlap"] = 0.0
        if not variant.has_groups:
            fixed_values["group_weight"] = 0.0
        if variant.unit_penalty is None:
            fixed_values["unit_weight"] = 0.0
        return fixed_values


class SparseGroupDBNSettings(ClassifierSettings, RBMSettings):
    """Settings of `SparseGroupDBN`. Every layer uses the same `RBMSettings`."""

    requires_images: ClassVar[bool] = True
    primary_fields: ClassVar[tuple[str, ...]] = ("overlap", "group_weight", "variant", "groups")
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": {"epochs": 20, "fine_epochs": 40},
        "paper": {
            "first_layer": 400,
            "epochs": 100,
            "fine_epochs": 50,
            "warp": 0.0,
            "fewest_batches": 1,
            "momentum": 0.0,
            "mean_field": False,
            "learning_rate": 0.25,
        },
    }

    first_layer: Annotated[
        int,
        declare_setting("First layer", "The number of hidden units.", minimum=4, maximum=2000),
    ] = 500
    second_layer: Annotated[
        int,
        declare_setting(
            "Second layer",
            "The number of hidden units; none (0) omits the layer.",
            zero_label="none",
            minimum=0,
            maximum=2000,
        ),
    ] = 250
    third_layer: Annotated[
        int,
        declare_setting(
            "Third layer",
            "The number of hidden units; none (0) omits the layer.",
            zero_label="none",
            minimum=0,
            maximum=2000,
        ),
    ] = 0
    epochs: Annotated[
        int,
        declare_setting(
            "Epochs", "The number of pretraining epochs for each RBM.", minimum=1, maximum=200
        ),
    ] = 15
    fine_epochs: Annotated[
        int,
        declare_setting(
            "Fine-tuning epochs",
            "The number of epochs of supervised backpropagation.",
            minimum=1,
            maximum=200,
        ),
    ] = 20

    warp: AugmentationSetting = 0.6
    fewest_batches: Annotated[
        int,
        declare_setting(
            "Minimum batches per epoch",
            "A small dataset is repeated until an epoch has this many batches.",
            minimum=1,
            maximum=200,
            group=ADDITIONS_GROUP,
        ),
    ] = 50
    side: Annotated[int, declare_image_size(maximum=64)] = 32

    @property
    def layer_sizes(self) -> list[int]:
        """The number of hidden units in each layer that is not omitted."""
        return [size for size in (self.first_layer, self.second_layer, self.third_layer) if size]

    def count_batches_per_epoch(self, n_samples: int) -> int:
        """Return the number of batches in an epoch, which is at least `fewest_batches`."""
        return max(self.fewest_batches, math.ceil(n_samples / self.batch_size))

    @override
    def estimate_duration(self, n_samples: int, sample_shape: tuple[int, ...] = ()) -> float:
        channel_count = math.prod(sample_shape[2:])
        input_size = count_resized_pixels(sample_shape, self.side) * channel_count
        sizes = [input_size, *self.layer_sizes]
        weight_count = sum(n_visible * n_hidden for n_visible, n_hidden in pairwise(sizes))

        batch_size = min(self.batch_size, n_samples)
        batch_seconds = SECONDS_PER_BATCH + SECONDS_PER_WEIGHT_AND_IMAGE * weight_count * batch_size
        batch_count = self.count_batches_per_epoch(n_samples) * (self.epochs + self.fine_epochs)
        return super().estimate_duration(n_samples) + batch_seconds * batch_count
