"""The pipeline from a dataset to feature vectors: optional cropping, extraction, optional PCA."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Self

import numpy as np
import torch
from torch import Tensor

from clustering.core.arrays import ArrayDict, sample_indices
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.datasets.image_set import ImageSet
from clustering.exceptions import InputError
from clustering.features.backbone import Backbone
from clustering.features.object_cropping import ObjectCropper
from clustering.features.oriented_gradients import compute_gradient_features
from clustering.features.pca import PCAProjection
from clustering.features.pretrained import extract_pooled_features
from clustering.features.rotation_invariant import MAX_LANDMARK_COUNT, RotationInvariantFeatures
from clustering.nn.batching import map_batches
from clustering.nn.tensors import load_image_tensor, to_channels_first

# Larger images are downscaled to these sizes, in pixels.
MAX_IMAGE_SIZE = 48
MAX_IMAGE_SIZE_BEFORE_CROPPING = 128
# The crop window is fitted to this many images.
CROPPER_SAMPLE_SIZE = 300

CPU_BATCH_SIZE = 128
GPU_BATCH_SIZE = 2048
PRETRAINED_CPU_BATCH_SIZE = 32
PRETRAINED_GPU_BATCH_SIZE = 256

_STAGE = "Extracting features"


class FeatureType(StrEnum):
    """The features that are extracted from an image. The values are stored in fitted.npz."""

    GRADIENTS = "gradients"
    PIXELS = "pixels"
    PRETRAINED = "pretrained"
    PRETRAINED_LAYERS = "pretrained_layers"
    PRETRAINED_CENTER = "pretrained_center"
    ROTATION_INVARIANT = "turnless"


# The vectors of `extract_pooled_features` that each pretrained type concatenates, and their
# weights. Earlier layers encode texture, and the center excludes the background of an object.
PRETRAINED_VECTOR_WEIGHTS = {
    FeatureType.PRETRAINED: {"output": 1.0},
    FeatureType.PRETRAINED_LAYERS: {"output": 1.5, "mean_late": 1.0, "mean_middle": 0.7},
    FeatureType.PRETRAINED_CENTER: {
        "center_middle": 1.0,
        "center_late": 1.0,
        "center_penultimate": 1.0,
    },
}


class FeatureExtractor:
    """Maps images to feature vectors. Points are copied unchanged.

    With `normalize`, the user's own image embeddings are reduced and normalized as features are.

    Args:
        feature_type: A `FeatureType` or its value.
        n_components: Maximum number of principal components; None skips PCA.
        normalize: Whether to half-whiten the components and scale each sample to unit length.
        device: The torch device that extracts the features.
        pretrained_image_size: Input size of the pretrained network, in pixels.
        backbone: The pretrained network; by default DINOv2-small.
        cropper: Crops each image before extraction; see `fit_object_cropper`.
    """

    def __init__(
        self,
        feature_type: str,
        n_components: int | None,
        *,
        normalize: bool = False,
        device: str = "cpu",
        pretrained_image_size: int = 0,
        backbone: Backbone | None = None,
        cropper: ObjectCropper | None = None,
    ) -> None:
        self.feature_type = FeatureType(feature_type)
        self.n_components = n_components
        self.normalize = normalize
        self.device = device
        self.pretrained_image_size = pretrained_image_size
        self.backbone = backbone or Backbone()
        self.cropper = cropper
        self._pca: PCAProjection | None = None
        self._rotation_invariant: RotationInvariantFeatures | None = None

    @property
    def is_pretrained(self) -> bool:
        """Whether the features come from `backbone`."""
        return self.feature_type in PRETRAINED_VECTOR_WEIGHTS

    def fit_transform(
        self, dataset: ImageSet, progress: ProgressReporter = NULL_PROGRESS
    ) -> np.ndarray:
        """Fit to the unique images, and return all features, shape (n_samples, n_features).

        Duplicate images get identical features.
        """
        if not dataset.is_images:
            n_features = dataset.values.shape[1]
            is_reducible = self.n_components is not None and n_features > self.n_components
            if dataset.is_image_embeddings and self.normalize and is_reducible:
                self._fit_pca([dataset.values[dataset.unique_rows.indices]])
            return self.transform(dataset)
        unique_rows = dataset.unique_rows
        unique_images = dataset.take(unique_rows.indices)

        if self.feature_type is FeatureType.ROTATION_INVARIANT:
            landmarks = unique_images.take(sample_indices(len(unique_images), MAX_LANDMARK_COUNT))
            landmark_images = torch.cat(list(self.iter_image_batches(landmarks, MAX_IMAGE_SIZE)))
            self._rotation_invariant = RotationInvariantFeatures.fit(landmark_images)

        blocks = self._extract_blocks(unique_images, progress.subrange(0, 0.8))
        if self.n_components is not None:
            progress.update("Reducing dimensionality", 0.8)
            self._fit_pca(blocks)
        return self._apply_pca(blocks)[unique_rows.inverse]

    def fit_transform_records(self, records: np.ndarray) -> np.ndarray:
        """Like `fit_transform`, from the output of `iter_record_batches` for unique images."""
        blocks = self._select_blocks(records)
        self._fit_pca(blocks)
        return self._apply_pca(blocks)

    def transform(self, dataset: ImageSet) -> np.ndarray:
        """Return the features of new samples, shape (n_samples, n_features)."""
        if not dataset.is_images:
            return self._apply_pca([dataset.values.copy()])
        return self._apply_pca(self._extract_blocks(dataset, NULL_PROGRESS))

    def iter_image_batches(self, dataset: ImageSet, max_size: int) -> Iterator[Tensor]:
        """Yield the images, cropped if there is a cropper, and otherwise downscaled to `max_size`.

        Yields:
            Values in [0, 1] on the device, shape (batch, channels, height, width).
        """
        if self.cropper:
            max_size = MAX_IMAGE_SIZE_BEFORE_CROPPING
        batch_size = CPU_BATCH_SIZE if self.device == "cpu" else GPU_BATCH_SIZE
        for batch in dataset.iter_batches(max_size, batch_size):
            images = to_channels_first(torch.tensor(batch, device=self.device) / 255)
            yield self.cropper.transform(images) if self.cropper else images

    def iter_record_batches(
        self, dataset: ImageSet, progress: ProgressReporter
    ) -> Iterator[np.ndarray]:
        """Yield the backbone's records, which hold the vectors of every pretrained type."""
        image_size = self.pretrained_image_size
        is_cpu = self.device == "cpu"
        batch_size = PRETRAINED_CPU_BATCH_SIZE if is_cpu else PRETRAINED_GPU_BATCH_SIZE
        # Twice the input size, so that the shorter edge of a wide image keeps its detail.
        for index, batch in enumerate(dataset.iter_batches(2 * image_size, batch_size)):
            progress.update(_STAGE, index * batch_size / len(dataset))
            yield extract_pooled_features(batch, self.backbone, image_size, self.device, progress)

    def get_state(self) -> ArrayDict:
        """Return all that `transform` needs, under the stored keys."""
        cropper = self.cropper
        state: ArrayDict = {
            "kind": self.feature_type.value,
            "photo_side": self.pretrained_image_size,
            "framing": (cropper.window_fraction, cropper.output_size) if cropper else (),
        }
        if self.is_pretrained and not self.backbone.is_default:
            # A local path is not stored, because a run can be shared.
            state["backbone"] = self.backbone.name
            state["backbone_fingerprint"] = self.backbone.fingerprint
        if self._pca:
            state |= self._pca.get_state()
        if self._rotation_invariant:
            state |= self._rotation_invariant.get_state()
        return state

    @classmethod
    def from_state(cls, arrays: ArrayDict, device: str, local_weights: str = "") -> Self:
        """Rebuild a fitted extractor from `get_state`'s arrays. Other keys are ignored.

        Raises:
            InputError: The backbone's weights, which may be in `local_weights`, have changed.
        """
        extractor = cls(
            str(arrays["kind"]),
            n_components=None,
            device=device,
            pretrained_image_size=int(arrays["photo_side"]),
        )
        if "backbone" in arrays:
            extractor.backbone = Backbone(str(arrays["backbone"]), local_weights)
            if extractor.backbone.fingerprint != str(arrays["backbone_fingerprint"]):
                raise InputError(
                    f"The weights {extractor.backbone.label} differ from those that the run was "
                    "trained with; restore them, or train a new run."
                )
        if len(arrays["framing"]):
            window_fraction, output_size = arrays["framing"]
            extractor.cropper = ObjectCropper(float(window_fraction), int(output_size))
        if "projection" in arrays:
            extractor._pca = PCAProjection.from_state(arrays)
        if "landmarks" in arrays:
            extractor._rotation_invariant = RotationInvariantFeatures.from_state(arrays)
        return extractor

    def _extract_blocks(self, dataset: ImageSet, progress: ProgressReporter) -> list[np.ndarray]:
        """Return the features before PCA, as blocks of shape (n_samples, block_size)."""
        blocks: list[np.ndarray] = []
        extracted_count = 0
        for batches in self._iter_block_batches(dataset, progress):
            if not blocks:  # Concatenating the batches would need twice the memory.
                blocks = [
                    np.empty((len(dataset), batch.shape[1]), batch.dtype) for batch in batches
                ]
            rows = slice(extracted_count, extracted_count + len(batches[0]))
            for block, batch in zip(blocks, batches, strict=True):
                block[rows] = batch
            extracted_count = rows.stop
        return blocks

    def _iter_block_batches(
        self, dataset: ImageSet, progress: ProgressReporter
    ) -> Iterator[list[np.ndarray]]:
        if self.is_pretrained:
            yield from map(self._select_blocks, self.iter_record_batches(dataset, progress))
            return
        extracted_count = 0
        for images in self.iter_image_batches(dataset, MAX_IMAGE_SIZE):
            progress.update(_STAGE, extracted_count / len(dataset))
            yield [self._extract_batch(images)]
            extracted_count += len(images)

    def _select_blocks(self, records: np.ndarray) -> list[np.ndarray]:
        names = PRETRAINED_VECTOR_WEIGHTS[self.feature_type]
        return [np.ascontiguousarray(records[name]) for name in names]

    def _extract_batch(self, images: Tensor) -> np.ndarray:
        outputs = map_batches(
            lambda batch: self._compute_batch_features(images[batch]), len(images), len(images)
        )
        return torch.cat(outputs).cpu().numpy()

    def _compute_batch_features(self, images: Tensor) -> Tensor:
        if self._rotation_invariant:
            return self._rotation_invariant.transform(images)
        if self.feature_type is FeatureType.GRADIENTS:
            return compute_gradient_features(images)
        return images.permute(0, 2, 3, 1).flatten(start_dim=1)  # pixels, channels last

    def _fit_pca(self, blocks: list[np.ndarray]) -> None:
        """Fit the PCA. Several blocks are first scaled to the norms that their weights give."""
        assert self.n_components is not None
        if len(blocks) == 1:
            self._pca = PCAProjection.fit(blocks[0], self.n_components, normalize=self.normalize)
            return
        weights = PRETRAINED_VECTOR_WEIGHTS[self.feature_type].values()
        norms = [np.sqrt(block.var(axis=0).sum()) or 1 for block in blocks]
        block_scales = np.divide(list(weights), norms, dtype=np.float32)
        scales = np.repeat(block_scales, [block.shape[1] for block in blocks])
        pca = PCAProjection.fit(
            np.hstack(blocks) * scales, self.n_components, normalize=self.normalize
        )
        self._pca = pca.scale_inputs(scales)

    def _apply_pca(self, blocks: list[np.ndarray]) -> np.ndarray:
        raw_features = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        return self._pca.transform(raw_features) if self._pca else raw_features


def fit_object_cropper(dataset: ImageSet) -> ObjectCropper | None:
    """Fit a cropper to a sample of the unique images, or return None if cropping would not help."""
    unique_indices = dataset.unique_rows.indices
    sample = dataset.take(unique_indices[sample_indices(len(unique_indices), CROPPER_SAMPLE_SIZE)])
    images = load_image_tensor(sample, MAX_IMAGE_SIZE_BEFORE_CROPPING, "cpu")
    return ObjectCropper.fit(images / 255)
