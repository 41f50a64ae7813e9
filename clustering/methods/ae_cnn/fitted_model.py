"""The trained parts that process new images, and their stored form."""

from dataclasses import dataclass
from typing import Self, override

import numpy as np
import torch
from torch import Tensor

from clustering.core.arrays import add_prefix, sample_indices, select_by_prefix
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.core.validation import validate_clusterable
from clustering.datasets.image_set import ImageSet
from clustering.features.pca import PCAProjection
from clustering.methods.ae_cnn.networks import FilteredCNN
from clustering.methods.ae_cnn.settings import FilteredAutoencoderCNNSettings
from clustering.methods.ae_cnn.svm import SVMParameters
from clustering.methods.classifier_base import ClassifyingModel
from clustering.methods.predictor import ModelState
from clustering.nn.augmentation import apply_random_affine
from clustering.nn.batching import apply_in_batches
from clustering.nn.tensors import load_image_tensor

SVM_COMPONENTS = 160
# Limits on the matrix of CNN outputs that PCA is fitted to.
MIN_PCA_SAMPLES = 2
MAX_PCA_SAMPLES = 2500
MAX_PCA_ELEMENTS = 50_000_000
KERNELS_PER_IMAGE_COST = 10  # This many feature maps count as one image when sizing a batch.

# Prefixes of keys in fitted.npz.
PCA_PREFIX = "components."
SVM_PREFIX = "svm."


@dataclass(frozen=True, eq=False)
class CNNFeatureExtractor:
    """The CNN followed by PCA, without which a large dataset's outputs would not fit in memory."""

    network: FilteredCNN
    pca: PCAProjection

    @classmethod
    def fit(
        cls, network: FilteredCNN, images: Tensor, seed: int, progress: ProgressReporter
    ) -> Self:
        """Fit PCA to the network's outputs for a subsample of the uint8 training `images`."""
        progress.update("Fitting PCA")
        output_size = network(images[:1] / 255).numel()
        sample_count = min(max(MIN_PCA_SAMPLES, MAX_PCA_ELEMENTS // output_size), MAX_PCA_SAMPLES)
        subsample = images[sample_indices(len(images), sample_count, seed)]
        outputs = apply_in_batches(network, subsample, shape=_get_cost_shape(network)).cpu().numpy()
        validate_clusterable(outputs, n_clusters=None)
        return cls(network, PCAProjection.fit(outputs, SVM_COMPONENTS, normalize=False))

    def extract_features(
        self,
        images: Tensor,
        progress: ProgressReporter = NULL_PROGRESS,
        *,
        augmentation_strength: float = 0,
    ) -> np.ndarray:
        """Return the features of uint8 images, shape (n_samples, n_components)."""
        mean = torch.tensor(self.pca.mean, device=images.device)
        projection = torch.tensor(self.pca.projection, device=images.device)

        def project_batch(batch: Tensor) -> Tensor:
            outputs = self.network(apply_random_affine(batch, augmentation_strength))
            return (outputs - mean) @ projection

        shape = _get_cost_shape(self.network)
        features = apply_in_batches(
            project_batch, images, progress, shape, is_stochastic=augmentation_strength > 0
        )
        return features.cpu().numpy()


@dataclass(frozen=True, eq=False, kw_only=True)
class FilteredCNNModel(ClassifyingModel):
    """A trained feature extractor and SVM.

    Attributes:
        extractor: Computes the inputs of both `projection` and `svm`.
        svm: Predicts an index into `classes`, or is None if there were no labels.
        device: The torch device of the network.
    """

    extractor: CNNFeatureExtractor
    svm: SVMParameters | None
    device: str

    @override
    def transform(self, dataset: ImageSet) -> np.ndarray:
        return self.projection.transform(self._extract_features(dataset))

    @override
    def classify(self, dataset: ImageSet) -> np.ndarray | None:
        if self.svm is None:
            return None
        return self.classes[self.svm.predict(self._extract_features(dataset))]

    @override
    def get_state(self) -> ModelState:
        arrays = self.get_common_arrays() | add_prefix(self.extractor.pca.get_state(), PCA_PREFIX)
        if self.svm is not None:
            arrays |= add_prefix(self.svm.get_state(), SVM_PREFIX)
        return ModelState(arrays, weights=self.extractor.network.get_state())

    @classmethod
    @override
    def from_state(
        cls, state: ModelState, settings: FilteredAutoencoderCNNSettings, device: str
    ) -> Self:
        network = FilteredCNN.from_state(state.weights, settings).to(device)
        pca = PCAProjection.from_state(select_by_prefix(state.arrays, PCA_PREFIX))
        classes = state.arrays["classes"]
        svm = None
        if len(classes):
            svm = SVMParameters.from_state(select_by_prefix(state.arrays, SVM_PREFIX))
        return cls(
            projection=PCAProjection.from_state(state.arrays),
            classes=classes,
            extractor=CNNFeatureExtractor(network, pca),
            svm=svm,
            device=device,
        )

    def _extract_features(self, dataset: ImageSet) -> np.ndarray:
        images = load_image_tensor(dataset, self.extractor.network.settings.side, self.device)
        return self.extractor.extract_features(images)


def _get_cost_shape(network: FilteredCNN) -> tuple[int, int]:
    """Return the (height, width) of an image whose memory cost equals that of the feature maps."""
    _, height, width = network.image_shape
    return height * max(1, network.settings.kernels // KERNELS_PER_IMAGE_COST), width
