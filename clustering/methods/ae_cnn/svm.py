"""The RBF support vector machine, and the grid search for its C and γ (section 3.3, figure 11)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.svm import SVC

from clustering.core.arrays import ArrayDict, make_batch_slices, sample_indices
from clustering.core.progress import NULL_PROGRESS, ProgressReporter
from clustering.datasets.splits import compute_stratified_quantiles

C_GRID = 2.0 ** np.arange(-1, 8, 2)
# γ times the mean squared distance between samples, which makes the grid independent of scale.
RELATIVE_GAMMA_GRID = 2.0 ** np.arange(-4, 3)
DEFAULT_GRID_INDEX = (2, 3)  # The center, used if there are too few samples to cross-validate.
FOLD_COUNT = 3
MAX_SEARCH_SAMPLES = 1500
TIE_BREAK_WEIGHT = 1e-6

KERNEL_CACHE_MEGABYTES = 600
MAX_BATCH_ELEMENTS = 4_000_000  # Of an intermediate array in `predict`.
BINARY_CLASS_COUNT = 2


class GridSearchResult(NamedTuple):
    """The cross-validation errors of all (C, γ) pairs, and the selected pair."""

    error_rates: np.ndarray  # (C values, γ values); NaN if there were too few samples
    best_index: tuple[int, int]
    cost: float  # C
    gamma: float


def search_hyperparameters(
    features: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    seed: int,
    progress: ProgressReporter = NULL_PROGRESS,
) -> GridSearchResult:
    """Select C and γ by stratified cross-validation on at most `MAX_SEARCH_SAMPLES` samples.

    Args:
        features: Shape (n_samples, n_features).
        labels: Class indices, shape (n_samples,).
        groups: Samples with the same value are in the same fold, shape (n_samples,).
        seed: For the subsample and the folds.
        progress: Updated once for each γ.
    """
    indices = sample_indices(len(features), MAX_SEARCH_SAMPLES, seed)
    labels = labels[indices]
    squared_distances = euclidean_distances(features[indices].astype(float), squared=True)
    gammas = RELATIVE_GAMMA_GRID / (squared_distances.mean() or 1.0)

    validation_masks = _make_validation_masks(labels, groups[indices], seed)
    if validation_masks:
        error_counts = np.zeros((len(C_GRID), len(gammas)))
        for column, gamma in enumerate(gammas):
            progress.update("Grid search for C and γ", column / len(gammas))
            kernel = np.exp(-gamma * squared_distances)
            for is_validation in validation_masks:
                error_counts[:, column] += _count_validation_errors(kernel, labels, is_validation)
        error_rates = error_counts / np.count_nonzero(validation_masks)
        row, column = _find_best_index(error_rates)
    else:
        error_rates = np.full((len(C_GRID), len(gammas)), np.nan)
        row, column = DEFAULT_GRID_INDEX
    return GridSearchResult(error_rates, (row, column), cost=C_GRID[row], gamma=gammas[column])


def _make_validation_masks(labels: np.ndarray, groups: np.ndarray, seed: int) -> list[np.ndarray]:
    """Return a mask for each fold that is nonempty and leaves several classes for training."""
    fold_indices = (compute_stratified_quantiles(labels, groups, seed) * FOLD_COUNT).astype(int)
    masks = [fold_indices == fold_index for fold_index in range(FOLD_COUNT)]
    return [mask for mask in masks if mask.any() and len(np.unique(labels[~mask])) > 1]


def _count_validation_errors(
    kernel: np.ndarray, labels: np.ndarray, is_validation: np.ndarray
) -> list[int]:
    """Return one fold's error count for each C, given the kernel matrix of all samples."""
    is_train = ~is_validation
    train_kernel = kernel[np.ix_(is_train, is_train)]
    validation_kernel = kernel[np.ix_(is_validation, is_train)]
    error_counts = []
    with config_context(assume_finite=True):
        for cost in C_GRID:
            classifier = SVC(C=cost, kernel="precomputed").fit(train_kernel, labels[is_train])
            predicted = classifier.predict(validation_kernel)
            error_counts.append(int(np.count_nonzero(predicted != labels[is_validation])))
    return error_counts


def _find_best_index(error_rates: np.ndarray) -> tuple[int, int]:
    """Return the index of the lowest error. The mean error of the adjacent cells breaks ties."""
    local_means = uniform_filter(error_rates, size=3)
    flat_index = int((error_rates + TIE_BREAK_WEIGHT * local_means).argmin())
    return divmod(flat_index, error_rates.shape[1])


@dataclass(frozen=True, eq=False)
class SVMParameters:
    """libsvm's one-vs-one solution as arrays, which can be stored without pickle."""

    support_vectors: np.ndarray  # (n_vectors, n_features), sorted by class
    support_counts: np.ndarray  # (n_classes,)
    dual_coefficients: np.ndarray  # (n_classes − 1, n_vectors)
    intercepts: np.ndarray  # (n_class_pairs,)
    classes: np.ndarray  # (n_classes,)
    gamma: float

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, *, cost: float, gamma: float) -> Self:
        """Train an RBF SVM with the penalty C = `cost`."""
        svc = SVC(C=cost, gamma=gamma, cache_size=KERNEL_CACHE_MEGABYTES).fit(features, labels)
        # scikit-learn negates libsvm's solution for binary problems.
        sign = -1 if len(svc.classes_) == BINARY_CLASS_COUNT else 1
        return cls(
            support_vectors=svc.support_vectors_,
            support_counts=svc.n_support_,
            dual_coefficients=sign * svc.dual_coef_,
            intercepts=sign * svc.intercept_,
            classes=svc.classes_,
            gamma=float(gamma),
        )

    @classmethod
    def from_state(cls, arrays: ArrayDict) -> Self:
        """Rebuild the SVM from the result of `get_state`."""
        return cls(
            support_vectors=arrays["support"],
            support_counts=arrays["counts"],
            dual_coefficients=arrays["weights"],
            intercepts=arrays["intercepts"],
            classes=arrays["classes"],
            gamma=float(arrays["gamma"]),
        )

    def get_state(self) -> ArrayDict:
        """Return the parameters under their stored names."""
        return {
            "support": self.support_vectors,
            "counts": self.support_counts,
            "weights": self.dual_coefficients,
            "intercepts": self.intercepts,
            "classes": self.classes,
            "gamma": np.array(self.gamma),
        }

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the class of each row of `features`, shape (n_samples, n_features)."""
        elements_per_sample = max(len(self.support_vectors), len(self.classes) ** 2)
        batch_size = max(1, MAX_BATCH_ELEMENTS // elements_per_sample)
        batches = make_batch_slices(len(features), batch_size)
        return np.concatenate([self._predict_batch(features[batch]) for batch in batches])

    def _predict_batch(self, features: np.ndarray) -> np.ndarray:
        """Evaluate the binary classifier of each pair of classes, and take a majority vote."""
        kernel = rbf_kernel(features.astype(float), self.support_vectors, gamma=self.gamma)
        class_boundaries = self.support_counts.cumsum()[:-1]
        kernel_blocks = np.split(kernel, class_boundaries, axis=1)
        coefficient_blocks = np.split(self.dual_coefficients, class_boundaries, axis=1)

        # sums[:, i, j] is the contribution of class i's support vectors to the classifier of
        # class i against the j-th of the other classes.
        blocks = zip(kernel_blocks, coefficient_blocks, strict=True)
        sums = np.stack([block @ coefficients.T for block, coefficients in blocks], axis=1)

        first, second = np.triu_indices(len(self.classes), k=1)
        decisions = sums[:, first, second - 1] + sums[:, second, first] + self.intercepts
        votes = np.where(decisions > 0, first, second)  # (batch, n_class_pairs)
        return self.classes[[np.bincount(sample_votes).argmax() for sample_votes in votes]]
