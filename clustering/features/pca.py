"""Principal component analysis, with a state that can be stored as plain arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.decomposition import PCA

from clustering.core.arrays import ArrayDict, make_batch_slices, normalize_rows

# Components are divided by eigenvalue ** WHITENING_EXPONENT; 0.5 would be full whitening.
WHITENING_EXPONENT = 0.25
# Lower bounds on an eigenvalue, so that whitening does not amplify rounding errors.
MIN_RELATIVE_VARIANCE = 1e-6
MIN_VARIANCE = 1e-30

PROJECTION_BATCH_SIZE = 50_000  # Limits the size of the centered copy.


@dataclass(frozen=True, eq=False)
class PCAProjection:
    """A fitted projection onto principal components.

    Attributes:
        mean: Mean of the training features, shape (n_features,).
        projection: Principal axes as columns, shape (n_features, n_components).
        normalize: Whether the axes are half-whitened and each output row is scaled to unit length.
    """

    mean: np.ndarray
    projection: np.ndarray
    normalize: bool

    @classmethod
    def fit(cls, features: np.ndarray, n_components: int, *, normalize: bool) -> Self:
        """Fit at most `n_components` components to `features`, shape (n_samples, n_features)."""
        n_samples, n_features = features.shape
        pca = PCA(n_components=min(n_components, n_samples - 1, n_features), random_state=0)
        # The total variance is 0 if the images differ only in ways that the features ignore.
        with np.errstate(invalid="ignore"):
            pca.fit(features)

        variances = pca.explained_variance_
        variances = variances.clip(min=max(MIN_RELATIVE_VARIANCE * variances[0], MIN_VARIANCE))
        scales = variances**WHITENING_EXPONENT if normalize else 1
        return cls(mean=pca.mean_, projection=pca.components_.T / scales, normalize=normalize)

    def scale_inputs(self, scales: np.ndarray) -> Self:
        """Return the projection p for which p(x) equals this one of `scales * x`."""
        return replace(self, mean=self.mean / scales, projection=scales[:, None] * self.projection)

    def transform(self, features: np.ndarray) -> np.ndarray:
        """Project (n_samples, n_features) to (n_samples, n_components)."""
        batches = make_batch_slices(len(features), PROJECTION_BATCH_SIZE)
        projected = np.vstack([(features[rows] - self.mean) @ self.projection for rows in batches])
        return normalize_rows(projected) if self.normalize else projected

    def get_state(self) -> ArrayDict:
        """Return the fitted arrays under their stored keys."""
        return {"mean": self.mean, "normalise": self.normalize, "projection": self.projection}

    @classmethod
    def from_state(cls, arrays: ArrayDict) -> Self:
        """Rebuild the projection from `get_state`'s arrays. Other keys are ignored."""
        return cls(
            mean=arrays["mean"],
            projection=arrays["projection"],
            normalize=bool(arrays["normalise"]),
        )
