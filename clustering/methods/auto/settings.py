"""Settings of `auto`."""

from typing import Annotated, Any, ClassVar, Literal, override

from pydantic import BeforeValidator

from clustering.core.settings import declare_setting
from clustering.core.weights_files import WEIGHTS_SUFFIX, hash_weights_file, normalize_weights_path
from clustering.manifold.settings import TSNESettings

ADVANCED_GROUP = "Advanced"
STANDARD_PRESET = {"rounds": 10, "photo_side": 224, "checks": 4}

# A sample's shape is (height, width) for a grayscale image and (height, width, 3) for a color one.
GRAYSCALE_IMAGE_NDIM = 2
MAX_THUMBNAIL_SIZE = 32  # In pixels.
# With fewer samples, the clusters are usually too small for self-training to run.
TYPICAL_MIN_SELF_TRAINING_SAMPLES = 200


def is_grayscale_thumbnail(sample_shape: tuple[int, ...]) -> bool:
    """Return whether images of this shape have so little detail that gradients may suffice."""
    return len(sample_shape) == GRAYSCALE_IMAGE_NDIM and max(sample_shape) <= MAX_THUMBNAIL_SIZE


def _normalize_backbone(raw_value: object) -> str:
    """Return a model name unchanged, and the path of a weights file as an absolute one."""
    path = normalize_weights_path(raw_value)
    return path if path.endswith(WEIGHTS_SUFFIX) else str(raw_value or "").strip()


class AutoClusterSettings(TSNESettings):
    """Settings of `AutoCluster`, which include those of its t-SNE embedding."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "standard": STANDARD_PRESET,
        "paper": STANDARD_PRESET,
    }

    features: Annotated[
        Literal["auto", "gradients", "pixels", "pretrained"],
        declare_setting(
            "Features",
            "auto compares oriented gradients with a pretrained network's features on a sample, "
            "and takes those that cluster best.",
            images_only=True,
        ),
    ] = "auto"
    ignore_orientation: Annotated[
        bool,
        declare_setting(
            "Ignore orientation",
            "Use rotation-invariant features, for cells and other objects that lie at any angle.",
            images_only=True,
        ),
    ] = False
    cut: Annotated[
        Literal["auto", "peaks", "kmeans"],
        declare_setting(
            "Partition",
            "Merged density peaks suit well-separated clusters, and k-means on the t-SNE embedding "
            "suits overlapping ones; auto chooses.",
        ),
    ] = "auto"
    rounds: Annotated[
        int,
        declare_setting(
            "Self-training rounds",
            "How many times a small network trains on the pseudo-labels and corrects them.",
            minimum=0,
            maximum=30,
            images_only=True,
        ),
    ] = 0

    components: Annotated[
        int,
        declare_setting(
            "PCA components",
            "Number of principal components of the image features; half as many for pretrained "
            "features.",
            minimum=2,
            maximum=500,
            images_only=True,
            group=ADVANCED_GROUP,
        ),
    ] = 80
    neighbours: Annotated[
        int,
        declare_setting(
            "Neighbors k",
            "Number of neighbors of each sample in the k-NN graph.",
            minimum=2,
            maximum=100,
            group=ADVANCED_GROUP,
        ),
    ] = 15
    map_steps: Annotated[
        int,
        declare_setting(
            "t-SNE iterations",
            "Number of iterations after the 100 of early exaggeration.",
            minimum=50,
            maximum=2000,
            group=ADVANCED_GROUP,
        ),
    ] = 250
    framing: Annotated[
        bool,
        declare_setting(
            "Crop objects",
            "Crop and center objects that lie on a uniform background.",
            images_only=True,
            group=ADVANCED_GROUP,
        ),
    ] = True
    photo_side: Annotated[
        int,
        declare_setting(
            "Pretrained image size",
            "Input size of the pretrained network in pixels; larger is more accurate and slower.",
            minimum=28,
            maximum=224,
            images_only=True,
            group=ADVANCED_GROUP,
        ),
    ] = 112
    backbone: Annotated[
        str,
        BeforeValidator(_normalize_backbone),
        declare_setting(
            "Backbone",
            "The pretrained network, instead of DINOv2-small: a timm model name, "
            "hf-hub:OWNER/MODEL, or a .safetensors file that has timm's config.json beside it.",
            images_only=True,
            group=ADVANCED_GROUP,
        ),
    ] = ""
    weights: Annotated[
        str,
        BeforeValidator(normalize_weights_path),
        declare_setting(
            "Weights file",
            "Path of a .safetensors file with the backbone's weights, instead of a download.",
            images_only=True,
            group=ADVANCED_GROUP,
        ),
    ] = ""
    checks: Annotated[
        int,
        declare_setting(
            "Stability checks",
            "Number of random subsamples that are clustered again to measure cluster stability.",
            minimum=0,
            maximum=20,
            group=ADVANCED_GROUP,
        ),
    ] = 2

    @property
    def tsne_settings(self) -> TSNESettings:
        """Only the settings of the embedding."""
        return TSNESettings(perplexity=self.perplexity, exaggeration=self.exaggeration)

    @property
    def backbone_name(self) -> str:
        """`backbone`, unless it is a file."""
        return "" if self.backbone.endswith(WEIGHTS_SUFFIX) else self.backbone

    @property
    def local_weights(self) -> str:
        """The path of the backbone's weights, or "" if they are downloaded."""
        return self.weights or ("" if self.backbone_name else self.backbone)

    @property
    def feature_source(self) -> str:
        """`features`, except that a chosen backbone is always used."""
        has_backbone = self.backbone or self.weights
        return "pretrained" if self.features == "auto" and has_backbone else self.features

    def expects_pretrained_features(self, sample_shape: tuple[int, ...]) -> bool:
        """Return whether the backbone will probably run on samples of that shape."""
        if len(sample_shape) < GRAYSCALE_IMAGE_NDIM or self.ignore_orientation:
            return False
        if self.feature_source == "auto":
            return not is_grayscale_thumbnail(sample_shape)
        return self.feature_source == "pretrained"

    @override
    def hash_input_files(self) -> str:
        return hash_weights_file(self.local_weights)

    @override
    def estimate_relative_cost(self) -> float:
        return 0.6 + super().estimate_relative_cost() * (100 + self.map_steps) / 350

    @override
    def estimate_duration(self, n_samples: int, sample_shape: tuple[int, ...] = ()) -> float:
        stability_seconds = self.checks * min(1, n_samples / 2000)
        seconds = super().estimate_duration(n_samples) + stability_seconds

        if self.expects_pretrained_features(sample_shape):
            loading_seconds = 5
            extraction_seconds = n_samples * (self.photo_side / 224) ** 2 / 16
            return seconds + loading_seconds + extraction_seconds

        is_image = len(sample_shape) > 1
        if is_image and n_samples >= TYPICAL_MIN_SELF_TRAINING_SAMPLES:
            seconds_per_round = 3.5 * max(0.5, n_samples / 10_000)
            return seconds + self.rounds * seconds_per_round
        return seconds
