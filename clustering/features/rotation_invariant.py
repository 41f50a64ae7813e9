"""Rotation-invariant features: an image's similarity to landmark images, at the best angle."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clustering.core.arrays import ArrayDict
from clustering.features.object_cropping import rotate_images
from clustering.features.oriented_gradients import compute_gradient_features

MAX_LANDMARK_COUNT = 400
ANGLE_COUNT = 24
N_COMPONENTS = 60


@dataclass(frozen=True, eq=False)
class RotationInvariantFeatures:
    """Cosine similarities to landmarks in a PCA space of gradient features, maximized over angles.

    Attributes:
        mean: Mean gradient features of the rotated landmark images, shape (n_features,).
        basis: Their principal axes, shape (n_features, n_components).
        landmarks: Unit-length projections of the landmark images, (n_landmarks, n_components).
    """

    mean: np.ndarray
    basis: np.ndarray
    landmarks: np.ndarray

    @classmethod
    def fit(cls, landmark_images: Tensor) -> Self:
        """Fit to images with values in [0, 1], shape (n_landmarks, channels, height, width)."""
        gradients = _compute_rotated_gradients(landmark_images).cpu()
        mean = gradients.mean(dim=(0, 1))
        centered = gradients - mean

        observations = centered.flatten(start_dim=0, end_dim=1)
        scatter_matrix = observations.T @ observations
        basis = torch.linalg.eigh(scatter_matrix).eigenvectors[:, -N_COMPONENTS:]

        unrotated = centered[:, 0]
        landmarks = F.normalize(unrotated @ basis, dim=1)
        return cls(mean=mean.numpy(), basis=basis.numpy(), landmarks=landmarks.numpy())

    def transform(self, images: Tensor) -> Tensor:
        """Map images, shape (batch, channels, height, width), to shape (batch, n_landmarks)."""
        mean = torch.tensor(self.mean, device=images.device)
        basis = torch.tensor(self.basis, device=images.device)
        landmarks = torch.tensor(self.landmarks, device=images.device)

        projected = F.normalize((_compute_rotated_gradients(images) - mean) @ basis, dim=2)
        similarities = projected @ landmarks.T  # (batch, angles, n_landmarks)
        return similarities.amax(dim=1)

    def get_state(self) -> ArrayDict:
        """Return the fitted arrays under their stored keys."""
        return {"edge_mean": self.mean, "edge_basis": self.basis, "landmarks": self.landmarks}

    @classmethod
    def from_state(cls, arrays: ArrayDict) -> Self:
        """Rebuild the features from `get_state`'s arrays. Other keys are ignored."""
        return cls(
            mean=arrays["edge_mean"], basis=arrays["edge_basis"], landmarks=arrays["landmarks"]
        )


def _compute_rotated_gradients(images: Tensor) -> Tensor:
    """Return the gradient features at each angle, shape (batch, ANGLE_COUNT, n_features)."""
    angles = [2 * math.pi * index / ANGLE_COUNT for index in range(ANGLE_COUNT)]
    features = [compute_gradient_features(rotate_images(images, angle)) for angle in angles]
    return torch.stack(features, dim=1)
